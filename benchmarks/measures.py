"""Each measure yields rows of the table. Where two things are compared they take turns, and the median counts."""

import json
import operator
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import BIN, Workspace, measure, median, module
from benchmarks.viewer import Viewer

EVENTS_AN_ITEM = 7.08
"""A little less than the input gives, so that a ledger has at least the events that were asked for."""
TURNS = 3
VIEWER_QUERIES = {
    "sorted": "sort=score",
    "filtered": "verdict=failed&model=model-3&sort=item",
    "searched": "q=MADE-UP&sort=-score",
    "by dropped quote": "dropped=false",
}


class Row(NamedTuple):
    measure: str
    figures: str
    result: str
    target: str
    met: bool | None


def compared(name, figures, value, holds, target, unit="×"):
    bound = "at least" if holds is operator.ge else "at most"
    return Row(name, figures, f"{value:.3g}{unit}", f"{bound} {target}{unit}", holds(value, target))


def shown(cost):
    return f"{cost.cpu:.3g} s, {cost.memory:.0f} MB"


def in_turns(*runs, by="cpu"):
    return [median(costs, by) for costs in zip(*([run() for run in runs] for _ in range(TURNS)), strict=True)]


def less_cpu(name, ours, theirs, target):
    return compared(
        name, f"{shown(ours)}; Inspect {shown(theirs)}", theirs.cpu / ours.cpu, operator.ge, target, "× less"
    )


def against_inspect(folder, items):
    work, turns = Workspace(folder / "inspect", items), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "benchmarks.judge"], **pipes) as server:
        url = server.stdout.readline().strip()
        env = {"BENCHMARK_ITEMS": str(work.folder / "items.jsonl"), "JUDGE_BASE_URL": url, "JUDGE_API_KEY": "none"}
        shutil.copy(Path(__file__).with_name("inspect_task.py"), work.folder)

        def inspect(*arguments):
            return measure(BIN / "inspect", *arguments, "--display", "none", env=env, cwd=work.folder)

        for turn in range(TURNS):
            work.env["LEDGER_URL"], logs = f"turn-{turn}.db", work.folder / f"logs-{turn}"
            judge = ("--judge", "openai:made-up", "--base-url", url, "--concurrency", 10)
            ours = work.ledger("score", "items.jsonl", "--rubric", "rubric.json", *judge, "--json")
            theirs = inspect(
                "eval", "inspect_task.py", "--model", "mockllm/model", "--max-connections", 10, "--log-dir", logs
            )
            (log,) = logs.glob("*.eval")
            ours_again = work.ledger("replay", "--rubric", "rubric-2.json", "--json")
            theirs_again = inspect("score", log, "--action", "overwrite", "--overwrite")
            results = json.loads(measure(BIN / "inspect", "log", "dump", "--header-only", log).output)["results"]
            scored = {json.loads(cost.output)["scored"] for cost in (ours, ours_again)}
            if scored | {results["scores"][0]["scored_samples"]} != {items}:
                sys.exit("not every item was scored, so the costs cannot be compared")
            turns.append((ours, theirs, ours_again, theirs_again))
    ours, theirs, ours_again, theirs_again = map(median, zip(*turns, strict=True))
    yield less_cpu(f"`score` through the OpenAI SDK, {items:,} items", ours, theirs, 10)
    yield less_cpu("`replay --rubric`, the same run", ours_again, theirs_again, 30)
    yield less_cpu(
        "`ledger --help`", *in_turns(lambda: work.ledger("--help"), lambda: measure(BIN / "inspect", "--help")), 15
    )


def against_the_floor(folder, events):
    work = Workspace(folder / "floor", round(events / EVENTS_AN_ITEM))
    scored, appended = work.score(), module("floor", "append", work.path, work.folder / "copy.db")

    def export():
        (work.folder / "bundle.zip").unlink(missing_ok=True)
        return work.ledger("export", "bundle.zip")

    floor, chain, one, two, exported = in_turns(
        lambda: module("floor", "scan", work.path),
        lambda: module("inside", "chain", env=work.env),
        lambda: work.ledger("verify", "--workers", 1, "--json"),
        lambda: work.ledger("verify", "--workers", 2, "--json"),
        export,
    )
    events = json.loads(one.output)["events"]

    def each(cost):
        return f"{1e6 * cost.cpu / events:.3g} µs"

    figures = f"{each(scored)} an event; bare append {each(appended)}"
    yield Row("`score` with recorded replies", figures, f"{scored.cpu / appended.cpu:.3g}×", "", None)
    for name, cost, target in (("Chain, tree and signature check", chain, 2), ("Full verify", one, 6)):
        yield compared(name, f"{each(cost)} an event; floor {each(floor)}", cost.cpu / floor.cpu, operator.le, target)
    figures = f"{each(exported)} an event; verify {each(one)}"
    yield compared("`export`, against a verify", figures, exported.cpu / one.cpu, operator.le, 2)
    figures = f"{two.wall:.3g} s elapsed; on one {one.wall:.3g} s"
    yield compared(f"Full verify on 2 cores, {events:,} events", figures, one.wall / two.wall, operator.ge, 1.6)
    for name, milliseconds in json.loads(module("inside", "lookups", env=work.env).output).items():
        yield compared(f"`{name}` at {events:,} events", "after start-up", milliseconds, operator.le, 20, " ms")


def growth(folder, items):
    def costs(count):
        work = Workspace(folder / f"growth-{count}", count)
        return {
            "score": work.score(),
            "verify": work.ledger("verify", "--workers", 1),
            "replay": work.ledger("replay", "--workers", 1),
            "export": work.ledger("export", "bundle.zip"),
            "replay --rubric": work.ledger("replay", "--rubric", "rubric-2.json"),
        }

    small, large = costs(items), costs(10 * items)
    for name, before in small.items():
        cpu, memory = large[name].cpu / before.cpu, large[name].memory / before.memory
        yield Row(
            f"`{name}`, {items:,} to {10 * items:,} items",
            f"{shown(before)} to {shown(large[name])}",
            f"{cpu:.3g}× CPU, {memory:.3g}× memory",
            "at most 11×, 1.5×",
            cpu <= 11 and memory <= 1.5,
        )


def disk(folder):
    data = Path(os.environ.get("LEDGER_TEST_DATA", ""), "translation-errors").resolve()
    if not data.is_dir():
        yield Row("Disk, translation-errors", "LEDGER_TEST_DATA does not hold it", "not measured", "", None)
        return
    work = Workspace(folder / "disk")
    cost = work.score(data, "rubric.yaml")
    items = json.loads(cost.output)["total"]
    figures = f"{items:,} items, scored in {shown(cost)}"
    yield compared(
        "Disk an item, translation-errors", figures, work.path.stat().st_size / items / 1000, operator.le, 4.5, " KB"
    )


def viewer(folder, items):
    work = Workspace(folder / "viewer", items)
    scores = f"/runs/{json.loads(work.score().output)['seq']}/scores"
    first = {}
    for name, query in VIEWER_QUERIES.items():
        with Viewer(work) as server:
            server.seconds("/calibrations")  # It has started, and has loaded nothing of the run for this page.
            first[name] = server.seconds(f"{scores}?{query}")
    with Viewer(work) as server:
        loading = server.seconds(f"{scores}?q=anything&split=false")  # This needs the whole catalog.
        loaded = {name: server.seconds(f"{scores}?{query}") for name, query in VIEWER_QUERIES.items()}
    for name, seconds in loaded.items():
        figures = f"once loaded; {first[name]:.3g} s elapsed just after start-up"
        yield compared(f"Viewer, a page of {items:,} scores, {name}", figures, seconds, operator.le, 0.5, " s")
    yield Row("Viewer, loading the catalog", f"{server.memory:.0f} MB in all", f"{loading:.3g} s elapsed", "", None)


def large(folder, events):
    from distributed import LocalCluster

    work = Workspace(folder / "large", round(events / EVENTS_AN_ITEM))
    scored, cost = work.score(), work.ledger("verify", "--json")
    events, size = json.loads(cost.output)["events"], work.path.stat().st_size / 1e9
    figures = f"{cost.wall:.0f} s elapsed, {cost.cpu:.0f} s CPU; {size:.1f} GB, scored in {shown(scored)}"
    yield compared(f"Full verify, {events:,} events", figures, cost.memory, operator.le, 300, " MB a process")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        on_dask = work.ledger("verify", "--json", "--scheduler", cluster.scheduler_address)
    is_same = on_dask.output == cost.output
    result = "the same report" if is_same else "another report"
    yield Row("The same on Dask, with 2 workers", f"{on_dask.wall:.0f} s elapsed", result, "the same report", is_same)
