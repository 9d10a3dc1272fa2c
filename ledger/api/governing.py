"""The verbs that record people's decisions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, overload

from ledger.api.connector import Verbs
from ledger.errors import InputError
from ledger.reading.records import Record

if TYPE_CHECKING:
    from ledger.governance.erasure import Erasure
    from ledger.governance.holds import Hold
    from ledger.governance.retention import Retention


def _one_or_all(changed: list[Hold], subject: str | Iterable[str] | None) -> Hold | list[Hold]:
    if subject is None or isinstance(subject, str):
        return changed[0]
    return changed


class Governing(Verbs):
    def contest(self, run: str, item: str, *, reason: str) -> Record:
        """Records an appeal, which stays open until an override or a refusal answers it."""
        from ledger.governance import appeals

        with self.connector.writer() as writer:
            return appeals.contest(writer, run, item, reason)

    def override(self, run: str, item: str, *, score: float | str, reason: str, clear_critical: bool = False) -> Record:
        """Records a person's score beside the engine's. A critical failure stands unless it is cleared."""
        from ledger.governance import appeals

        with self.connector.writer() as writer:
            return appeals.override(writer, run, item, score, reason, clear_critical=clear_critical)

    def refuse(self, run: str, item: str, *, reason: str) -> Record:
        """Turns the open appeal down."""
        from ledger.governance import appeals

        with self.connector.writer() as writer:
            return appeals.refuse(writer, run, item, reason)

    def confirm(self, run: str, item: str, *, event: int | None = None) -> Record:
        """Agree, as a second person, with the override or the refusal that waits. It takes effect now.

        Args:
            event: The seq of the decision that was read. If another has taken its place, nothing is confirmed.
        """
        from ledger.governance import appeals

        with self.connector.writer() as writer:
            return appeals.confirm(writer, run, item, event)

    def carry_overrides(self, run: str, *items: str, reason: str) -> list[Record]:
        """Repeat in this run the overrides that these items, or all its items, have left behind in earlier runs."""
        from ledger.governance import appeals

        with self.connector.writer() as writer:
            return appeals.carry_overrides(writer, run, items, reason)

    def drop_overrides(self, run: str, *items: str, reason: str) -> list[Record]:
        """Record that this run goes without the overrides that these items, or all its items, have left behind."""
        from ledger.governance import appeals

        with self.connector.writer() as writer:
            return appeals.drop_overrides(writer, run, items, reason)

    @overload
    def add_hold(  # type: ignore[overload-overlap]  # A string is an iterable of strings too.
        self, *, reason: str, subject: str | None = None, run: str | None = None, item: str | None = None
    ) -> Hold: ...

    @overload
    def add_hold(self, *, reason: str, subject: Iterable[str]) -> list[Hold]: ...

    def add_hold(
        self,
        *,
        reason: str,
        subject: str | Iterable[str] | None = None,
        run: str | None = None,
        item: str | None = None,
    ) -> Hold | list[Hold]:
        """Blocks the erasure of a subject's items (near matches and later items too), of a run, or of an item.

        Given a list of subjects, it places a hold on each or on none, and returns a list.
        """
        from ledger.governance import holds

        with self.connector.writer() as writer:
            return _one_or_all(holds.add_holds(writer, subject, run, item, reason), subject)

    @overload
    def release_hold(  # type: ignore[overload-overlap]
        self, hold: int | None = None, *, reason: str, subject: str | None = None
    ) -> Hold: ...

    @overload
    def release_hold(self, *, reason: str, subject: Iterable[str]) -> list[Hold]: ...

    def release_hold(
        self, hold: int | None = None, *, reason: str, subject: str | Iterable[str] | None = None
    ) -> Hold | list[Hold]:
        """Ends the hold with this number or on this subject. Given a list of subjects, it returns a list."""
        from ledger.governance import holds

        with self.connector.writer() as writer:
            return _one_or_all(holds.release_holds(writer, hold, subject, reason), subject)

    def holds(self) -> list[Hold]:
        """Released ones too."""
        from ledger.governance import holds

        with self.connector.log() as log:
            return holds.holds(log)

    def retention(self) -> Retention:
        from ledger.governance import retention

        with self.connector.log() as log:
            return retention.retention(log)

    def set_retention(self, *, reason: str, least_days: int | None = None, expiry_days: int | None = None) -> Retention:
        """A period that is not given stays as it is."""
        from ledger.governance import retention

        with self.connector.writer() as writer:
            return retention.set_retention(writer, least_days, expiry_days, reason)

    def erase(
        self,
        *,
        reason: str,
        subject: str | Iterable[str] | None = None,
        run: str | None = None,
        item: str | None = None,
        exact: bool = False,
        expired: bool = False,
        exception: str | None = None,
        yes: bool = False,
    ) -> Erasure:
        """Previews an erasure or, with `yes`, carries it out and returns the receipt. It cannot be undone.

        Args:
            reason: Only a commitment to it is kept, since it may name the person.
            subject: One or several. If one of them has no item, nothing is erased.
            exact: Leave the near matches of a subject or an id, such as `1042.0` for `1042`. Otherwise they refuse
                the erasure, unless they are among the subjects.
            exception: Why items may be erased within the least retention period. This reason is kept.
        """
        from ledger.governance.erasure import Eraser
        from ledger.governance.log_scan import select
        from ledger.governance.retention import past_expiry

        if expired and any(given is not None for given in (subject, run, item, exception)):
            raise InputError("expired items are selected by the retention policy alone")
        with self.connector.writer() as writer:
            log = writer.read()
            selector = past_expiry(log) if expired else select(log, subject, run, item)
            eraser = Eraser(writer, selector, reason, exception, exact=exact)
            return eraser.erase() if yes else eraser.preview()
