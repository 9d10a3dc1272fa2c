"""What the verifier reads a log through. A database and a bundle each implement it, and neither is trusted."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

from ledger.core.dossier import Dossier
from ledger.core.events.attachments import Attachment
from ledger.core.events.codec import Row
from ledger.core.log.merkle import Node
from ledger.core.seal import Seal
from ledger.errors import Fault

ScopeKind = Literal["ledger", "run", "subject", "since"]


class Scope(NamedTuple):
    """How much of a ledger is being verified. The tables in `verify.py` say which rules each kind skips.

    ledger    every event, in a database or a bundle
    run       a bundle of one run, with as much of other runs as its items cite
    subject   a bundle of one person's items, and so of only a part of each run
    since     the events from `start` on, and the older ones that they cite
    """

    kind: ScopeKind = "ledger"
    is_bundle: bool = False
    run: int | None = None
    """For `run`: the run that was selected."""
    start: int = 0
    changed_runs: frozenset[int] = frozenset()
    """For `since`: the runs that were opened, closed or given an item. All their items are read."""

    @property
    def is_partial(self) -> bool:
        """Whether hashes stand in for some of the events."""
        return self.kind in ("run", "subject")

    @property
    def left_out(self) -> str | None:
        """What a result of this scope does not cover, in words."""
        if self.kind == "since":
            return f"only the events from {self.start} on were checked; the earlier ones were not read again"
        if self.is_partial:
            return "the bundle holds part of a ledger, and you have only its signer's word that nothing is left out"
        return None

    def has_run(self, run: int) -> bool:
        """Tell whether the run's items are here for their own sake, and not because another run cites them."""
        return self.run in (None, run)

    def has_all_items_of(self, run: int) -> bool:
        return self.kind == "ledger" or run == self.run or run in self.changed_runs


class Head(NamedTuple):
    """The end of a log. Both fields are of one moment."""

    note: str | None
    """The newest checkpoint."""
    events: int
    """One more than the highest seq."""


class Attachments(Protocol):
    """The stored attachments of some events, by seq."""

    def __contains__(self, seq: int) -> bool: ...

    def get(self, seq: int) -> Attachment | None: ...


class Store(Protocol):
    """The stored rows of a log, exactly as they are. Each range of seqs includes `start` and excludes `stop`."""

    @property
    def scope(self) -> Scope: ...

    @property
    def seal(self) -> Seal | None:
        """What ties a finished bundle's files to the log's key."""

    def head(self) -> Head: ...

    def checkpoints(self) -> dict[int, str]:
        """Return every stored checkpoint, by the size that it is filed under."""

    def cosignatures(self) -> list[str]:
        """Return the stored checkpoints that have witnesses' cosignatures."""

    def next_seq(self, start: int) -> int | None:
        """Return the lowest stored seq from `start` on."""

    def rows(self, start: int, stop: int) -> list[Row]:
        """Return the rows of a range, in order."""

    def rows_of_type(self, name: str, start: int, stop: int) -> Iterator[Row]:
        """Yield the rows of a type that belongs to no item, or of a `LaterItemType`, in order. An index finds them."""

    def rows_of_types(self, names: Collection[str], size: int) -> list[Row]:
        """Return the rows before `size` of some rare types that belong to no item, in order. An index finds them."""

    def rows_of_items(self, items: Collection[int], size: int) -> list[Row]:
        """Return these items' rows before `size`, by item and then in order. An index finds them."""

    def count_item_events(self, run: int | None, size: int) -> tuple[int, int]:
        """Count the items of one run or of all, and their events other than `item.held`, before `size`."""

    def attachments(self, seqs: Collection[int]) -> Attachments: ...

    def attachment_seqs(self, start: int, stop: int) -> list[int]:
        """Return the seqs of the attachments that are stored in a range."""

    def stand_ins(self) -> Iterator[Node]:
        """Yield the hashes that a partial bundle has in place of events, from left to right."""


class TableRows(Protocol):
    """What the derived tables say of some items."""

    count: int

    def faults(self, dossier: Dossier) -> Iterator[Fault]:
        """Yield a fault for each row that is not what this item's events give."""


class Tables(Protocol):
    """The tables that are derived from a log, for the check `projections`.

    A database's are in `ledger.audit.lookup_tables`, and a bundle's in `ledger.audit.score_tables`.
    """

    def read_items(self, items: Sequence[int], size: int) -> TableRows: ...

    def other_faults(self, size: int, rows_read: int, tree: Iterable[Node]) -> Iterator[Fault]:
        """Yield the faults that concern no one item, such as rows besides the `rows_read` that belong to items."""
