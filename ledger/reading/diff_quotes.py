"""Comparing two reviews of one text, quote by quote."""

from collections import Counter
from collections.abc import Callable
from operator import eq
from typing import NamedTuple

from ledger.core.dossier import Dossier
from ledger.reading.conversation import quoted_text
from ledger.reading.diff_model import CategoryDiff, Quote, Regraded
from ledger_scoring.common.results import Span


class _Mark(NamedTuple):
    category: str
    span: Span
    severity: str | None

    def same_quote(self, other: "_Mark") -> bool:
        return (self.category, self.span) == (other.category, other.span)

    def meets(self, other: "_Mark") -> bool:
        same_place = (self.category, self.span.source) == (other.category, other.span.source)
        return same_place and self.span.start < other.span.end and other.span.start < self.span.end


class QuoteChanges(NamedTuple):
    only_before: list[Quote]
    only_after: list[Quote]
    regraded: list[Regraded]


def reply_holders(dossier: Dossier) -> set[int]:
    """Return the items that hold the replies: one, or one for each member of a panel."""
    return {each.judging.trail.seq for each in dossier.by_judge()}


def _marks(dossier: Dossier) -> list[_Mark]:
    """The verified deductions, by where they end, in which order a greedy matching is the largest."""
    marks = [
        _Mark(proposal.category, ruling.span, proposal.severity)
        for proposal, ruling in dossier.deductions()
        if ruling.span and proposal.category
    ]
    return sorted(marks, key=lambda mark: (mark.span.end, mark.span.start))


def _take_pairs(old: list[_Mark], new: list[_Mark], match: Callable[[_Mark, _Mark], bool]) -> list[tuple[_Mark, _Mark]]:
    """Remove the marks that match from both lists, one to one, and return them in pairs."""
    pairs = []
    for mark in list(old):
        other = next((other for other in new if match(mark, other)), None)
        if other:
            old.remove(mark)
            new.remove(other)
            pairs.append((mark, other))
    return pairs


def _quote(dossier: Dossier, mark: _Mark) -> Quote:
    return Quote(category=mark.category, severity=mark.severity, quote=quoted_text(dossier, mark.span))


def _stability(before: int, after: int, shared: int) -> float | None:
    return shared / (before + after - shared) if before or after else None


class Overlap:
    def __init__(self) -> None:
        self.reviewed = 0
        """Items of which the two runs each have a review of their own, of the same text."""
        self._before, self._after = Counter[str](), Counter[str]()
        self._shared, self._identical = Counter[str](), Counter[str]()

    def add(self, before: Dossier, after: Dossier) -> QuoteChanges:
        """Only two separate reviews count towards stability: a reply that was taken over agrees with itself."""
        old, new, identical, overlapping = _marks(before), _marks(after), [], []
        if before.same_text_as(after):
            identical = _take_pairs(old, new, eq)
            overlapping = _take_pairs(old, new, _Mark.same_quote) + _take_pairs(old, new, _Mark.meets)
            separate = reply_holders(before).isdisjoint(reply_holders(after))
            if separate and all(each.reviewed and each.trail.score for each in (before, after)):
                shared = [mark.category for mark, _ in (*identical, *overlapping)]
                self.reviewed += 1
                self._before.update([*shared, *(mark.category for mark in old)])
                self._after.update([*shared, *(mark.category for mark in new)])
                self._shared.update(shared)
                self._identical.update(mark.category for mark, _ in identical)
        return QuoteChanges(
            [_quote(before, mark) for mark in old],
            [_quote(after, mark) for mark in new],
            [
                Regraded(before=_quote(before, was), after=_quote(after, now))
                for was, now in overlapping
                if was.severity != now.severity
            ],
        )

    def categories(self) -> list[CategoryDiff]:
        return [
            CategoryDiff(
                category=name,
                before=self._before[name],
                after=self._after[name],
                shared=self._shared[name],
                identical=self._identical[name],
                stability=_stability(self._before[name], self._after[name], self._shared[name]),
            )
            for name in sorted(self._before | self._after)
        ]

    @property
    def stability(self) -> float | None:
        return _stability(self._before.total(), self._after.total(), self._shared.total())
