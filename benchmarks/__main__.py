"""Prints the table of docs/performance.md."""

import argparse
import compileall
import os
import platform
import sqlite3
import tempfile
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from benchmarks import history, measures

PARTS = {
    "inspect": lambda folder, scale: measures.against_inspect(folder, round(2000 * scale)),
    "floor": lambda folder, scale: measures.against_the_floor(folder, 1_000_000 * scale),
    "growth": lambda folder, scale: measures.growth(folder, round(10_000 * scale)),
    "disk": lambda folder, scale: measures.disk(folder),
    "viewer": lambda folder, scale: measures.viewer(folder, round(100_000 * scale)),
    "large": lambda folder, scale: measures.large(folder, 10_000_000 * scale),
    # It comes last, since it makes this process large, and a child's peak memory is never below its parent's.
    "history": history.history,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="one part; `large` needs 7 GB of temporary disk")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size, for a quick look")
    options = parser.parse_args()

    for package in ("ledger", "ledger_scoring", "ledger_cli", "ledger_migrations"):  # As pip does when it installs.
        compileall.compile_dir(find_spec(package).submodule_search_locations[0], quiet=1)

    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}"
    print(f"{machine}, SQLite {sqlite3.sqlite_version}, Inspect AI {version('inspect-ai')}\n")
    print("| Measure | Figures | Result | Target | Met |\n|---|---|---|---|---|")
    for part in options.only or PARTS:
        with tempfile.TemporaryDirectory(prefix="ledger-benchmark-") as folder:
            for *cells, met in PARTS[part](Path(folder), options.scale):
                print(f"| {' | '.join(cells)} | {'' if met is None else 'yes' if met else 'NO'} |", flush=True)


if __name__ == "__main__":
    main()
