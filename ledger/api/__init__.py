"""The Python API. `Ledger` has the same verbs as the command line, and each returns a typed result.

A verb imports its own machinery when it is called. So every command starts quickly, and verifying a bundle loads no
database, judge, intake or run code.
"""

from collections.abc import Iterable

from ledger.api.approving import Approving
from ledger.api.assessing import Assessing
from ledger.api.auditing import Auditing
from ledger.api.connector import Connector, PathLike
from ledger.api.exporting import Exporting
from ledger.api.governing import Governing
from ledger.api.keys import Keys
from ledger.api.people import People
from ledger.api.reading import Reading
from ledger.api.scoring import Scoring
from ledger.api.witnessing import Witnessing


class Ledger(Scoring, Reading, Auditing, Assessing, Approving, Governing, People, Exporting, Keys, Witnessing):
    """A ledger, or a bundle to read.

    It holds no connection between calls, so it needs no closing, and may be shared by threads or pickled for a process
    pool. Every call blocks until it is done, and works inside a running event loop, as in a notebook.
    """

    def __init__(
        self,
        ledger: PathLike | None = None,
        *,
        home: PathLike | None = None,
        actor: str | None = None,
        keys: Iterable[str] = (),
        admins: Iterable[str] = (),
    ) -> None:
        """
        Args:
            ledger: A path or a database URL, or the path of a bundle. The default is `LEDGER_URL`, or else `ledger.db`.
            home: The folder of keys and pins. The default is `LEDGER_HOME`, or else the user's data folder.
            actor: Who acts. The default is `LEDGER_ACTOR`, or else the login name.
            keys: Verifier keys, one of which must sign the ledger. By default, any key that the home knows may.
            admins: Personal keys, one of which must be that of the roster's first admin.
        """
        self.connector = Connector(ledger, home, actor, keys, admins)

    def __repr__(self) -> str:
        return f"Ledger({self.location!r})"

    @property
    def location(self) -> str:
        """Where the ledger is, without any credential."""
        return self.connector.location
