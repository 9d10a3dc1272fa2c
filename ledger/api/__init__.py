"""The Python API. `Ledger` has the same verbs as the command line, and each returns a typed result.

Every command pays for what this package imports, so a verb imports its own machinery when it is called.
"""

from ledger.api.assessing import Assessing
from ledger.api.auditing import Auditing
from ledger.api.exporting import Exporting
from ledger.api.governing import Governing
from ledger.api.keys import Keys
from ledger.api.reading import Reading
from ledger.api.scoring import Scoring


class Ledger(Scoring, Reading, Auditing, Assessing, Governing, Exporting, Keys):
    """A ledger, or a bundle to read.

    It holds no connection between calls, so it needs no closing, and may be shared by threads. Every call blocks until
    it is done, and works inside a running event loop, as in a notebook.
    """
