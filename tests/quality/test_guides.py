"""The commands of docs/guides/gate-a-release.md and docs/judge-quality.md, as they are written there."""

import re
import shlex
import shutil
from pathlib import Path
from typing import get_args

import pytest
from ruamel.yaml import YAML

from ledger.quality.health.model import Monitor
from tests.quality.making import anchors
from tests.release.test_guides import shows
from tests.support.databases import sql
from tests.support.docs import blocks, first_column, shell
from tests.support.judge_server import JudgeServer
from tests.support.samples import EXAMPLES, item, reply, rubric, write_json, write_lines
from tests.support.shell import cli

PAGE = "docs/judge-quality.md"
GATE_GUIDE = "docs/guides/gate-a-release.md"
SCORES = range(76, 100, 2)


def answers(scores):
    write_lines("answers.jsonl", [item(n, response=f"It always earns {score}") for n, score in enumerate(scores)])


@pytest.fixture
def judge():
    with JudgeServer(lambda call: reply(int(call.response.split()[-1]), quotes=["always"])) as server:
        for name in ("judge", "candidate"):
            write_json(f"{name}.yaml", {"provider": "openai", "model": name, "endpoint": server.url()})
        write_json("rubric.yaml", rubric())
        answers(SCORES)
        anchors(SCORES, "ratings.csv")
        yield server


def test_the_example_of_a_failed_gate():
    shutil.copytree(EXAMPLES, "clone/examples")
    scoring, comparing, *_ = blocks(GATE_GUIDE)
    (gating,) = blocks(GATE_GUIDE, "sh exit=1")
    verdict, difference = blocks(GATE_GUIDE, "text")
    assert shows(shell(f"cd clone\n{scoring}{gating}", expect=1), verdict)
    assert shows(shell(f"cd release-gate\n{comparing}"), difference)


def test_the_guide_to_ci(judge, postgres, tmp_path):
    def run(script, home, **more):
        return shell(script, **{"LEDGER_URL": url, "LEDGER_HOME": str(tmp_path / home), **more})

    *_, set_up, job, scheduled = blocks(GATE_GUIDE)
    url = postgres.url(database := postgres.new_database())
    run(set_up, "laptop")
    postgres.admin(f"CREATE DATABASE {database}_backup TEMPLATE {database}")
    secret = {"LEDGER_SIGNING_KEY": Path("signing.key").read_text().strip()}

    run(job, "first", BUILD="build-1", **secret)
    answers([score - 3 for score in SCORES])
    printed = run(job, "second", BUILD="build-2", expect=1, **secret)
    assert re.search("FAIL .* drop from the baseline: 3 ", printed)
    assert Path("last.checkpoint").read_text().split("\n")[1] == str(sql(url, "SELECT count(*) FROM events")[0][0])
    run(scheduled, "auditor")

    calls = len(judge.calls)
    run(job, "third", BUILD="build-3", LEDGER_URL=f"{url}_backup", expect=4, **secret)
    assert len(judge.calls) == calls


@pytest.mark.parametrize(("loss", "code", "verdict"), [(0, 0, "passed"), (3, 1, "FAILED")])
def test_the_shell_steps_of_the_github_job(judge, tmp_path, loss, code, verdict):
    """All but the install, which takes the network. Only the step that names the signing key is given it."""
    *_, set_up, _, _ = blocks(GATE_GUIDE)
    shell(set_up)
    answers([score - loss for score in SCORES])
    steps = YAML(typ="safe").load(*blocks(GATE_GUIDE, "yaml"))["jobs"]["gate"]["steps"]
    _, scoring, gating = (step["run"] for step in steps if "run" in step)
    runner = {"BUILD": "build-1", "LEDGER_HOME": str(tmp_path / "runner"), "GITHUB_STEP_SUMMARY": "summary.md"}
    shell(scoring, LEDGER_SIGNING_KEY=Path("signing.key").read_text().strip(), **runner)
    shell(gating, expect=code, **runner)
    summary = Path("summary.md").read_text()
    assert f"### Gate {verdict} for run `build-1`" in summary
    assert "### Run `build-1` against `release-1`" in summary
    assert f'failures="{code}"' in Path("gate.xml").read_text()


def test_the_guide_to_judge_quality(judge):
    cli("score", "answers.jsonl", "--rubric", "rubric.yaml", "--judge", "judge.yaml", "--name", "reference")
    for command in "".join(blocks(PAGE)).splitlines():
        cli(*shlex.split(command)[1:])
    assert len(Path("train.jsonl").read_text().splitlines()) == 2 * len(SCORES)

    Path("sample.csv").write_text(*blocks(PAGE, "csv"))
    found = cli("calibrate", "--anchors", "sample.csv", "--json", expect=1).json
    assert [pair["human"] for pair in found["pairs"]] == [3.5, 1.5]


def test_each_monitor_is_in_the_guide():
    assert set(first_column(PAGE, "Health")) == set(get_args(Monitor))
