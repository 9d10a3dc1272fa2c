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
from ledger.events.recompute import STEPS
from ledger.events.trail import Trail
from ledger.reading.dossiers import Page
from ledger.reading.pages import pages_of_dossiers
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
        # One step for the whole page and then the next, which the processor's caches make faster than item by item.
        outlines = [dossier for trail in trails.values() if (dossier := self._outline(page, trail))]
        for dossier in outlines:
            self._check_order(page, dossier)
        for dossiers in pages_of_dossiers(self._with_text(page, dossier) for dossier in outlines):
            self._recompute(dossiers)
            if stored:
                self.seen.report(*[fault for dossier in dossiers for fault in stored.faults(dossier)])
        for dossier in outlines:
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

    def _with_text(self, page: Page, dossier: Dossier) -> Dossier:
        try:
            dossier = page.with_text(dossier)
            check_item_attachments(self._reader, dossier, page.attachments)
        except _FOUND as error:
            self.seen.note(error, "recompute")
        return dossier

    def _recompute(self, dossiers: list[Dossier]) -> None:
        """An item that fails a step takes no part in the later ones."""
        seen = self.seen
        for step in STEPS:
            holding = []
            for dossier in dossiers:
                try:
                    step(dossier)
                    holding.append(dossier)
                except _FOUND as error:
                    seen.note(error, "recompute")
                    seen.counts["mismatches"] += isinstance(error, DamagedError)
            dossiers = holding
        seen.counts["recomputed"] += sum(1 for each in dossiers if each.trail.score and each.text)
        seen.counts["tally_only"] += sum(1 for each in dossiers if each.trail.score and each.trail.erased)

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
