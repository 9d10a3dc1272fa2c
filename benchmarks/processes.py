"""Running a command, and reading what it cost from the operating system."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent


class Cost(NamedTuple):
    cpu: float
    """Seconds in user and system mode, of the process and all its children."""
    wall: float
    memory: float
    """The peak resident megabytes of its largest process."""
    output: str


def measure(*command, env=None, cwd=None):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.monotonic()
        process = subprocess.Popen(
            list(map(str, command)), env=os.environ | (env or {}), cwd=cwd, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} exited {process.returncode}\n{output.read()}{errors.read()}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, megabytes(usage), output.read())


def megabytes(usage):
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def median(costs, by="cpu"):
    return sorted(costs, key=lambda cost: getattr(cost, by))[len(costs) // 2]


def module(name, *arguments, **options):
    return measure(sys.executable, "-m", f"benchmarks.{name}", *arguments, **options)


class Workspace:
    """A folder with its own input, ledger and home."""

    def __init__(self, folder, items=None):
        self.folder, self.path = folder, folder / "ledger.db"
        self.env = {"LEDGER_URL": str(self.path), "LEDGER_HOME": str(folder / "home"), "LEDGER_SIGNING_KEY": ""}
        if items is None:
            folder.mkdir()
        else:
            module("inputs", folder, items)

    def ledger(self, *arguments):
        return measure(BIN / "ledger", *arguments, env=self.env, cwd=self.folder)

    def score(self, source=".", rubric="rubric.json"):
        given = (f"{source}/items.jsonl", "--rubric", f"{source}/{rubric}")
        return self.ledger("score", *given, "--judge", f"recorded:{source}/replies.jsonl", "--json")
