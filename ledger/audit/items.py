"""Every check that looks at one item: `sequence`, `attachments`, `recompute` and `projections`."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from ledger.audit.attachments import check_item_attachments
from ledger.audit.observations import Observations
from ledger.audit.projections import StoredRows
from ledger.audit.sequence import ErasureRules
from ledger.errors import CheckName, DamagedError, UnverifiableError
from ledger.events.codec import Row
from ledger.events.dossier import Dossier
from ledger.events.recompute import recompute
from ledger.events.trail import Trail
from ledger.reading.dossiers import Page
from ledger.reading.reader import Reader

ITEM_CHECKS: tuple[CheckName, ...] = ("sequence", "attachments", "recompute", "projections")
_FOUND = (DamagedError, UnverifiableError)


class ItemChecks:
    def __init__(self, reader: Reader, *, projections: bool = True) -> None:
        self._reader, self._projections = reader, projections
        self._erasure_rules = ErasureRules(reader)
        self.seen = Observations()
        reader.on_unknown = self.seen.note

    def check(self, rows: Sequence[Row]) -> None:
        """`rows` are all the events of some items, ordered by item."""
        only, trails, stored = self._reader.source.only_run, {}, None
        grouped = [list(events) for _, events in groupby(rows, key=itemgetter(3))]
        if grouped and self._projections:
            with self.seen.noting("projections"):
                stored = StoredRows(self._reader.source, [events[0][3] or 0 for events in grouped], self._reader.size)
                self.seen.counts["projection_rows"] += stored.count
        for events in grouped:
            try:
                trail = self._reader.trail(events)
            except _FOUND as error:
                seq, _, run, item, _ = events[0]
                self._skip(error, run if seq == item else None)
                continue
            # A bundle of one run holds parts of the items that it cites, which are checked through the citing item.
            if only in (None, trail.run):
                trails[trail.seq] = trail
        if trails:
            self._check_page(trails, stored)

    def _skip(self, error: DamagedError | UnverifiableError, run: int | None) -> None:
        """`run` is None if the events are of no submitted item."""
        self.seen.note(error, *ITEM_CHECKS)
        self.seen.counts["unreadable"] += 1
        if run is not None:
            self.seen.runs[run].unreadable += 1

    def _check_page(self, trails: dict[int, Trail], stored: StoredRows | None) -> None:
        try:
            page = Page(self._reader, trails)
        except _FOUND as error:
            for seq, trail in trails.items():
                if len(trails) == 1:
                    self._skip(error, trail.run)
                else:  # One of them cites something broken, which must not keep the others from being checked.
                    self._check_page({seq: trail}, stored)
            return
        # One check after the other over the whole page, which the processor's caches make faster than item by item.
        dossiers = [dossier for trail in trails.values() if (dossier := self._outline(page, trail))]
        for dossier in dossiers:
            self._check_order(page, dossier)
        for dossier in dossiers:
            self._check_with_text(page, dossier, stored)
        for dossier in dossiers:
            self._count(dossier)

    def _outline(self, page: Page, trail: Trail) -> Dossier | None:
        try:
            return page.outline(trail)
        except _FOUND as error:
            self._skip(error, trail.run)
            return None

    def _check_order(self, page: Page, dossier: Dossier) -> None:
        try:
            page.check_order(dossier)
            if (dossier.trail.erasure or dossier.trail.holds) and not self._reader.source.excerpt:
                self._erasure_rules.check(dossier)
        except _FOUND as error:
            self.seen.note(error)

    def _check_with_text(self, page: Page, dossier: Dossier, stored: StoredRows | None) -> None:
        """All that needs the text is done at once, so that only one item's is in memory."""
        seen, trail = self.seen, dossier.trail
        try:
            dossier = page.with_text(dossier)
            check_item_attachments(self._reader, dossier, page.attachments)
        except _FOUND as error:
            seen.note(error, "recompute")
        try:
            recompute(dossier)
            if trail.score and (dossier.text or trail.erased):
                seen.counts["recomputed" if dossier.text else "tally_only"] += 1
        except _FOUND as error:
            seen.note(error, "recompute")
            seen.counts["mismatches"] += isinstance(error, DamagedError)
        if stored:
            seen.report(*stored.faults(dossier))

    def _count(self, dossier: Dossier) -> None:
        seen, trail = self.seen, dossier.trail
        seen.runs[trail.run].add(dossier)
        if trail.score and dossier.run.recorded and dossier.judging.trail.calls:
            seen.counts["recorded"] += 1
        if trail.appeals and trail.override:
            seen.counts["overridden"] += 1
        if trail.erased:
            seen.counts["erased"] += 1
            if trail.erasure and trail.origin == trail.seq:
                seen.erased[trail.erasure.data.erasure] += 1
