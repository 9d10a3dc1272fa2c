"""Follows the tutorial and each guide from top to bottom, in one shell, as a reader with a fresh clone would.

| Code block | What the test does with it |
|---|---|
| `sh` | runs it. Every command must succeed |
| `sh exit=N` | runs it, and expects that exit code. Put the failing command last |
| `sh install` | skips it, since installing takes the network |
| `text` | looks for it in the output of the last `sh` block. Spacing may differ, and `...` stands for any text |
| `LANGUAGE title="FILE"` | saves it as that file |

OpenAI judges reach a server on loopback, which gives valid replies. A guide that needs more than this has a test of its
own, and a row in test_manual.RUN.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.release.test_manual import FOLLOWED
from tests.support.docs import all_blocks, shell, text
from tests.support.judge_server import JudgeServer
from tests.support.samples import EXAMPLES

END_OF_BLOCK = "<end of block>"


def shell_step(info, content):
    """Return the shell commands that carry out one code block, or "" if there is nothing to run."""
    if info in ("text", "sh install"):
        return ""
    if info == "sh":
        return content
    failing = re.fullmatch(r"sh exit=(\d+)", info)
    if failing:
        return f"status=0\n(\n{content}) || status=$?\n[ $status = {failing[1]} ]\n"
    file = re.fullmatch(r'\w+ title="(.+)"', info)
    assert file, f"no test would run the block marked {info!r}"
    return f"printf %s {shlex.quote(content)} > {shlex.quote(file[1])}\n"


def shows(printed, excerpt):
    pieces = [re.escape(" ".join(piece.split())) for piece in excerpt.split("...")]
    return re.search(".*".join(pieces), " ".join(printed.split())) is not None


def follow(page, blocks):
    """Carry out these blocks of a page, and check that each `text` block shows what was printed."""
    script = "".join(f"{shell_step(info, content)}echo '{END_OF_BLOCK}'\n" for info, content in blocks)
    with JudgeServer() as server:
        outputs = shell(f"exec 2>&1\n{script}", OPENAI_BASE_URL=server.url(), COLUMNS="100").split(END_OF_BLOCK)

    printed = ""
    for (info, content), output in zip(blocks, outputs[:-1], strict=True):
        if info.startswith("sh"):
            printed = output
        elif info == "text":
            assert shows(printed, content), f"{page} shows:\n{content}\nbut the command printed:\n{printed}"


@pytest.mark.parametrize("page", FOLLOWED)
def test_a_guides_commands_print_what_it_shows(page, monkeypatch):
    shutil.copytree(EXAMPLES, "clone/examples")
    monkeypatch.chdir(Path("clone").resolve())
    follow(page, all_blocks(page))


def test_the_engines_worked_example_prints_what_it_shows():
    page = "docs/engine.md"
    example = text(page).partition("\n## A worked example\n")[2].partition("\n## ")[0]
    blocks = [(info, content) for info, content in all_blocks(page) if content in example]
    assert [info for info, _ in blocks].count("text") == 2
    follow(page, blocks)
