"""The manual as a whole: each page is listed, each link leads somewhere, and each code block is accounted for."""

import re
from collections import Counter

import pytest

from tests.support.docs import ROOT, all_blocks, text

PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "examples/*.md")
    for path in ROOT.glob(pattern)
)

# For each page, the test modules that run its code blocks, and how many of each language.
RUN = {
    "README.md": {"release/test_docs.py": {"sh": 2, "text": 1, "yaml": 1, "csv": 1}},
    "docs/approvals.md": {"quality/test_approvals.py": {"sh": 4, "text": 3}},
    "docs/checker.md": {"checker/test_checker.py": {"sh": 1}},
    "docs/commands.md": {"release/test_docs.py": {"sh": 4}},
    "docs/engine.md": {
        "scoring/test_guide.py": {"text": 12, "yaml": 1, "console": 1},
        "release/test_guides.py": {
            'yaml title="rubric.yaml"': 1,
            'json title="items.jsonl"': 1,
            'json title="reply.json"': 1,
            "sh": 2,
            "text": 2,
        },
    },
    "docs/format.md": {"events/test_format_page.py": {"jsonl": 1, "text": 1}},
    "docs/governance.md": {"release/test_docs.py": {"sh": 10}},
    "docs/guides/audit-a-bundle.md": {"exports/test_guide.py": {"sh": 7, "text": 4}},
    "docs/guides/gate-a-release.md": {"quality/test_guides.py": {"sh": 5, "sh exit=1": 1, "text": 2, "yaml": 1}},
    "docs/guides/run-a-fair-selection.md": {"exports/test_guide.py": {"sh": 7, "text": 4, "python": 1}},
    "docs/guides/score-live-traffic.md": {"runs/test_shared.py": {"python": 2, "sh": 2, "text": 1}},
    "docs/items.md": {"release/test_docs.py": {"json": 2, "csv": 1}},
    "docs/judge-quality.md": {"quality/test_guides.py": {"sh": 4, "csv": 1}},
    "docs/judges.md": {
        "release/test_docs.py": {"sh": 1, "yaml": 1, "json": 1, "python": 1},
        "judges/test_clouds.py": {"yaml": 1},
        "judges/test_compatible.py": {"yaml": 2},
    },
    "docs/operations.md": {"store/test_guide.py": {"sh": 9, "sql": 1}, "release/test_docs.py": {"sh": 1}},
    "docs/rubrics.md": {"scoring/test_guide.py": {"sh": 1, "yaml": 5, "json": 1}},
    "docs/other-tools.md": {
        "intake/test_openai_batch.py": {"json": 1, "yaml": 1, "sh": 1, "text": 1},
        "inspect_ai/test_guide.py": {"python": 1},
        "release/test_docs.py": {"sh": 1},
    },
    "docs/python.md": {"inspect_ai/test_guide.py": {"python": 1}},
    "docs/panels.md": {"runs/test_panels.py": {"sh": 3, "text": 1}},
    "docs/statistics.md": {"quality/test_stats.py": {"sh": 3, "text": 1}},
    "docs/review.md": {"web/test_guide.py": {"sh": 3}},
    "docs/viewer.md": {"web/test_guide.py": {"sh": 2}},
    "docs/witnesses.md": {"witnesses/test_witnesses.py": {"sh": 4, "text": 1}},
    "examples/README.md": {"release/test_docs.py": {"sh": 1}},
}
# The others, each with the reason why no test runs it.
NOT_RUN = {
    "docs/architecture.md": {"a diagram": {"text": 1}},
    "docs/engine.md": {"a grammar and formulas": {"text": 2}},
    "docs/format.md": {"layouts of bytes, which events/stranger.py follows": {"": 7}},
    "docs/judges.md": {"sample output, whose figures depend on the input": {"text": 1}},
    "docs/performance.md": {"the benchmarks take longer than all the tests": {"console": 1}},
}
# test_guides.py runs every block of these pages, so they need no count.
FOLLOWED = [page for page in PAGES if page.startswith(("docs/tutorial.md", "docs/guides/")) and page not in RUN]


@pytest.mark.parametrize("page", sorted({*PAGES, *RUN, *NOT_RUN} - {*FOLLOWED}))
def test_each_code_block_is_run_or_has_a_reason_not_to_be(page):
    listed = sum(map(Counter, (RUN.get(page, {}) | NOT_RUN.get(page, {})).values()), Counter())
    found = Counter(language for language, _ in all_blocks(page))
    assert found == listed, "have a test run each block of this page, and then count it in RUN"
    for module in RUN.get(page, ()):
        assert f'{page.removeprefix("docs/")}"' in text(f"tests/{module}"), f"{module} does not read this page"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text(page), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\((docs/[\w/-]+\.md)", text("README.md")))
    assert listed == {page for page in PAGES if page.startswith("docs/")}
