"""A stored ledger and bundle of each released format, which together hold every version of every event.
All their content is made up.

Every later release must open, verify and replay them, so never replace one. `python -m tests.release.golden` writes
those of the current format, if they are not there yet.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
