"""The README, the demo, and the code blocks that no other test runs."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.docs import ROOT, blocks, shell
from tests.support.judge_server import JudgeServer, valid_reply
from tests.support.needs import tool
from tests.support.samples import EXAMPLES, item, reply, rubric, score, write_json, write_lines
from tests.support.shell import cli


def test_the_readmes_first_commands_print_what_it_shows_and_the_demo_runs_again():
    """The new environment is a stand-in, whose Python only says what it was asked: an install takes the network."""
    tool("make")
    shutil.copytree(EXAMPLES, "examples")
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, name)
    (python := Path(".venv/bin/python")).parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "asked for: $*"\n')
    python.chmod(0o755)
    printed = shell(blocks("README.md")[0], PYTHON=str(python), MAKEFLAGS="", COLUMNS="100")
    (excerpt,) = blocks("README.md", "text")
    assert excerpt.strip() in printed
    assert "$ ledger verify\n" in printed
    assert "asked for: -m pytest" in printed
    assert "Verified, under the key" in shell("make demo", MAKEFLAGS="")


def test_the_readmes_own_file():
    Path("rubric.yaml").write_text(*blocks("README.md", "yaml"))
    Path("answers.csv").write_text(*blocks("README.md", "csv"))
    with JudgeServer() as server:
        printed = shell(blocks("README.md")[1], OPENAI_BASE_URL=server.url())
    assert "Score 80 of 100, passed" in printed
    cli("verify", "bundle.zip")


@pytest.mark.parametrize(
    ("page", "folder", "shown"),
    [
        ("examples/README.md", ".", "limits the score to 49"),
        ("docs/commands.md", "support-answers", "refund-window: 49 failed -> 30 failed"),
        ("docs/governance.md", "grant-applications", "2  scores only tallied again"),
    ],
)
def test_a_pages_commands_run_in_order(page, folder, shown):
    shutil.copytree(EXAMPLES / folder, ".", dirs_exist_ok=True)
    assert shown in shell("".join(blocks(page)))


def test_the_sample_item_and_manifest(ledger):
    lines, (manifest,) = blocks("docs/items.md", "json"), blocks("docs/items.md", "csv")
    Path("items.jsonl").write_text("".join(lines))
    Path("manifest.csv").write_text(manifest)
    Path("essays/week-1").mkdir(parents=True)
    Path("essays/week-1/ann.md").write_text("Keep what was read last.")
    check = {"id": "stop", "description": "It has a full stop.", "check": {"kind": "contains", "text": "."}}
    write_json("rubric.json", {"id": "computed", "criteria": [check]})
    cli("score", "items.jsonl", "--rubric", "rubric.json", "--name", "file")
    cli("score", "essays", "--manifest", "manifest.csv", "--rubric", "rubric.json", "--name", "folder")
    assert ledger.explain("file", "q1").model == "small"
    assert ledger.explain("file", "t1").final == 100
    assert ledger.explain("folder", "week-1/ann.md").subject == "ann@example.org"


def test_the_commands_that_score_with_a_hosted_model(ledger):
    write_json("rubric.yaml", rubric())
    write_lines("items.jsonl", [item(0)])
    with JudgeServer() as server:
        shell(*blocks("docs/judges.md"), OPENAI_BASE_URL=server.url())
    assert (len(server.calls), [record.final for record in ledger.scores()]) == (1, [80])


def test_the_sample_policy_file(ledger, monkeypatch):
    Path("judge.yaml").write_text(blocks("docs/judges.md", "yaml")[0])
    with JudgeServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url())
        run = ledger.score([item(0)], rubric(), "judge.yaml")
    assert (run.judge, run.mean, run.cost) == ("release-judge", 80, (100 * 2 + 20 * 8) / 10**6)


def test_the_sample_recorded_replies(ledger):
    Path("replies.jsonl").write_text(*blocks("docs/judges.md", "json"))
    helpful = {"id": "answers", "criteria": [{"id": "helpful", "description": "It answers the question."}]}
    ledger.score([item(0, id="a")], helpful, "recorded:replies.jsonl")
    assert [(record.rejections, record.final) for record in ledger.scores()] == [(["truncated"], 80)]


def test_the_sample_function(ledger):
    names = {"__name__": "sample", "gateway": SimpleNamespace(complete=lambda system, user: reply(75))}
    exec(*blocks("docs/judges.md", "python"), names)
    assert ledger.score([item(0)], rubric(), names["judge"]).mean == 75


def test_the_commands_of_inspect(ledger, tmp_path):
    """One server on loopback plays both the model under test and its judge."""
    (_, script), (task,) = blocks("docs/other-tools.md"), blocks("docs/other-tools.md", "python")
    Path("support.py").write_text(task)
    write_json("rubric.yaml", rubric())
    evaluating, scoring = script.split("\n\n")
    with JudgeServer(lambda call: valid_reply(call.schema) if call.schema else "Yes.") as server:
        variables = dict.fromkeys(("XDG_DATA_HOME", "XDG_CACHE_HOME"), str(tmp_path)) | {
            "INSPECT_DISPLAY": "none",
            "INSPECT_EVAL_CTL_SERVER": "false",
            "INSPECT_EVAL_MAX_TOKENS": "100",  # Or Inspect would ask for a stream, which the server cannot give.
            "INSPECT_EVAL_MAX_RETRIES": "0",
            "OPENAI_BASE_URL": server.url(),
            "ANTHROPIC_BASE_URL": server.url("anthropic"),
            "ANTHROPIC_API_KEY": "made-up",
        }
        # `inspect score` asks what to do with the earlier scores and file, and Enter takes its defaults.
        shell(f"{evaluating}\nmv logs/*.eval logs/earlier.eval\nyes '' | {scoring}", **variables)
    assert [(run.mean, run.closed) for run in ledger.runs()] == [(80, True)] * 2


def test_the_command_that_verifies_on_a_cluster(ledger):
    from distributed import LocalCluster

    (script,) = (block for block in blocks("docs/operations.md") if "--scheduler" in block)
    score(ledger, [80])
    pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    on_loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "scheduler_kwargs": pages}
    with LocalCluster(n_workers=1, processes=False, **on_loopback) as cluster:
        assert "Verified" in shell(script, SCHEDULER=cluster.scheduler_address)
