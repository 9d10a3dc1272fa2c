"""Records as a flat table, in which no text can run as a formula, and no score is an empty cell.

CSV has no way to say that a cell is text, so an apostrophe goes wherever a formula could begin. That is at the start of
a cell, and also after a semicolon, a tab or a line end within one: a spreadsheet that is set to another separator would
begin a new cell there.
"""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from io import StringIO
from itertools import chain
from typing import Literal, NamedTuple, Self

from ledger.core.events.runs import RubricRegistered
from ledger.core.reader import Reader
from ledger.reading.records import Record
from ledger_scoring.common.terms import CriterionTerms

Cell = str | int | float | bool | None
Kind = Literal["text", "count", "number", "flag"]

GROUP_COLUMNS = 250
"""The most columns of one group. That is as many criteria as one rubric can have."""


class Column(NamedTuple):
    name: str
    kind: Kind
    cell: Callable[[Record], Cell]


def _listed(names: Iterable[str]) -> str | None:
    return ", ".join(names) or None


def _deductions(record: Record, *, verified: bool) -> int | None:
    return None if record.final is None else sum((each.verdict == "verified") == verified for each in record.deductions)


def _member_finals(record: Record) -> str | None:
    return json.dumps([member.final for member in record.panel.members]) if record.panel else None


def _override_signers(record: Record) -> str | None:
    if record.override is None:
        return None
    return _listed(record.override.signed_by) or "(self-reported)"


FORMAT_1_COLUMNS = (
    Column("run", "text", lambda r: r.run),
    Column("item", "text", lambda r: r.item),
    Column("model", "text", lambda r: r.model),
    Column("subject", "text", lambda r: r.subject),
    Column("status", "text", lambda r: r.status),
    Column("effective_final", "number", lambda r: r.effective_final),
    Column("effective_passed", "flag", lambda r: r.effective_passed),
    Column("overridden", "flag", lambda r: r.override is not None),
    Column("final", "number", lambda r: r.final),
    Column("passed", "flag", lambda r: r.passed),
    Column("band", "text", lambda r: r.band),
    Column("weighted", "number", lambda r: r.weighted),
    Column("deducted", "number", lambda r: r.deducted),
    Column("capped", "number", lambda r: r.capped),
    Column("applied_cap", "text", lambda r: r.applied_cap),
    Column("caps", "text", lambda r: _listed(cap.id for cap in r.caps)),
    Column("critical_failed", "text", lambda r: _listed(r.critical_failed)),
    Column("deductions_verified", "count", lambda r: _deductions(r, verified=True)),
    Column("deductions_dropped", "count", lambda r: _deductions(r, verified=False)),
    Column("withheld", "text", lambda r: r.withheld),
    Column("rejections", "text", lambda r: _listed(r.rejections)),
    Column("contested", "flag", lambda r: r.contested),
    Column("override_actor", "text", lambda r: r.override.actor if r.override else None),
    Column("override_at", "text", lambda r: r.override.at if r.override else None),
    Column("erased", "flag", lambda r: r.erased),
    Column("seq", "count", lambda r: r.seq),
    Column("prompt_id", "text", lambda r: r.provenance.prompt_id),
    Column("rubric_id", "text", lambda r: r.rubric.id),
    Column("rubric_version", "text", lambda r: r.rubric.version),
    Column("rubric_checksum", "text", lambda r: r.rubric.checksum),
    Column("engine", "text", lambda r: r.engine),
    Column("judge", "text", lambda r: r.provenance.judge_policy.id if r.provenance.judge_policy else None),
    Column("answered_by", "text", lambda r: r.provenance.answered_by),
    Column("recorded", "flag", lambda r: r.provenance.recorded),
    Column("attempts", "count", lambda r: r.provenance.attempts),
    Column("input_tokens", "count", lambda r: r.provenance.usage.input_tokens if r.provenance.usage else None),
    Column("output_tokens", "count", lambda r: r.provenance.usage.output_tokens if r.provenance.usage else None),
    Column("cost", "number", lambda r: r.provenance.cost),
    Column("latency_ms", "count", lambda r: r.provenance.latency_ms),
)
"""The columns that every bundle's table must have, besides the criteria."""
BUNDLE_COLUMNS = (
    *FORMAT_1_COLUMNS,
    Column("passed_on_dropped", "flag", lambda r: None if r.final is None else r.passed_on_dropped),
    Column("panel_finals", "text", _member_finals),
    Column("panel_split", "flag", lambda r: r.panel.split if r.panel and r.final is not None else None),
    Column("override_signed_by", "text", _override_signers),
    Column("awaiting", "text", lambda r: r.awaiting.kind if r.awaiting else None),
    Column("unauthorised", "text", lambda r: _listed(map(str, r.unauthorised))),
)
OTHER_COLUMNS = (
    Column(
        "override_left_behind", "number", lambda r: r.override_left_behind.final if r.override_left_behind else None
    ),
)
"""These rest on other runs, so only tables for people have them."""


class ColumnGroup(NamedTuple):
    """A field of a record that maps names to values. Each name has a column, such as `criteria.safe`."""

    name: str
    kind: Kind
    values: Callable[[Record], Mapping[str, Cell]]

    @property
    def as_json(self) -> Column:
        """One column in place of the whole group."""
        return Column(self.name, "text", self._json)

    def _json(self, record: Record) -> str | None:
        values = self.values(record)
        return json.dumps(values, sort_keys=True) if values else None

    def csv_header(self, name: str) -> str:
        return as_csv_cell(f"{self.name}.{name}")

    def columns(self, names: Iterable[str]) -> list[Column]:
        """Return a column for each name, or one of JSON if they are too many or two would have the same header."""
        distinct: dict[str, None] = {}
        for name in names:
            distinct[name] = None
            if len(distinct) > GROUP_COLUMNS:
                return [self.as_json]
        if len(set(map(self.csv_header, distinct))) < len(distinct):
            return [self.as_json]
        return [self._column(name) for name in distinct]

    def _column(self, name: str) -> Column:
        return Column(f"{self.name}.{name}", self.kind, lambda record: self.values(record).get(name))


CRITERIA = ColumnGroup("criteria", "number", lambda r: r.criteria)
TAGS = ColumnGroup("tags", "number", lambda r: r.tags)
METADATA = ColumnGroup("metadata", "text", lambda r: r.metadata)
COLUMN_GROUPS = (CRITERIA, TAGS, METADATA)


class TableLayout(NamedTuple):
    columns: tuple[Column, ...]

    @classmethod
    def of(
        cls, log: Reader, rubrics: Iterable[int], metadata: Iterable[str], other_columns: tuple[Column, ...] = ()
    ) -> Self:
        """Lay out a table for records that have these rubrics, and these names in their metadata."""
        in_order = sorted(rubrics)

        def criteria() -> Iterator[CriterionTerms]:
            for seq in in_order:
                yield from log.event(seq, RubricRegistered).data.terms.criteria

        grouped = (
            *CRITERIA.columns(criterion.id for criterion in criteria()),
            *TAGS.columns(tag for criterion in criteria() for tag in criterion.tags),
            *METADATA.columns(metadata),
        )
        return cls((*BUNDLE_COLUMNS, *grouped, *other_columns))

    @property
    def header(self) -> list[Cell]:
        return [column.name for column in self.columns]

    def row(self, record: Record) -> list[Cell]:
        return [column.cell(record) for column in self.columns]


CELL_UNITS = 32_000
"""In UTF-16, as spreadsheets count. At 32,767 they cut a cell off, or spill the rest of it into a new one."""

_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_BEFORE_A_FORMULA = re.compile(r'^(?=[\t\r\n])|(?:^|(?<=[;\t\r\n]))(?=[ "\xa0\u3000\ufeff]*[-=+@＝＋－＠])')


def fit_for_a_cell(text: str) -> str:
    """With U+FFFD for what a spreadsheet's file cannot hold, and an ellipsis where it is cut."""
    text = _NOT_TEXT.sub("\ufffd", text[: CELL_UNITS + 1])
    units = text.encode("utf-16-le")
    if len(units) <= 2 * CELL_UNITS:
        return text
    return units[: 2 * CELL_UNITS].decode("utf-16-le", errors="ignore") + "…"


def csv_lines(layout: TableLayout, records: Iterable[Record]) -> Iterator[bytes]:
    return csv_rows(chain([layout.header], map(layout.row, records)))


def csv_rows(rows: Iterable[list[Cell]]) -> Iterator[bytes]:
    buffer = StringIO()
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(map(as_csv_cell, row))
        yield buffer.getvalue().encode()
        buffer.seek(0)
        buffer.truncate()


def as_csv_cell(cell: Cell) -> str:
    """Return a cell as CSV spells it, before any quoting."""
    if cell is None:
        return ""
    if isinstance(cell, str):
        return _as_csv_text(cell[: CELL_UNITS + 1])
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return str(cell)


@lru_cache(maxsize=64)  # Most of a row's texts are those of the row before.
def _as_csv_text(text: str) -> str:
    return fit_for_a_cell(_BEFORE_A_FORMULA.sub("'", text))
