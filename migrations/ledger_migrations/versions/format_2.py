"""The tables of format 2. Release 1.0.0 does not write to a ledger of this revision."""

import sqlalchemy as sa
from alembic import op

revision = "format_2"
down_revision = "format_1"

_LATER_ITEM_EVENT = sa.text(
    "type IN ('score.contested', 'score.overridden', 'contest.refused', 'decision.confirmed', 'item.rated', "
    "'item.held', 'item.erased')"
)

_FIELDS = (
    # Each index holds the bytes of an event from one of its fields on: so far after the first match of a text.
    ("runs_by_name", "run.opened", '"lineage":"', 77),
    ("runs_by_panel", "run.opened", '"panel":', 0),
    ("rubrics_by_id", "rubric.registered", '"id":', 0),
    ("policies_by_checksum", "policy.registered", '"checksum":', 0),
)


def _index_fields() -> None:
    """`ledger.store.lookups` repeats these expressions, and says what they mean."""
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    binary = "BLOB" if is_sqlite else "bytea"
    for name, event_type, text, offset in _FIELDS:
        marker = f"CAST('{text}' AS {binary})"
        position = f"instr(body, {marker})" if is_sqlite else f"position({marker} IN body)"
        op.get_bind().exec_driver_sql(
            f"CREATE INDEX {name} ON events (type, substr(body, {position} + {offset}, 120)) "
            f"WHERE item IS NULL AND type = '{event_type}' AND {position} > 0"
        )
    op.get_bind().exec_driver_sql(
        "CREATE INDEX runs_by_items ON attachments (substr(content, 86)) "
        f"""WHERE length(content) <= 151 AND substr(content, 1, 10) = CAST('{{"input":"' AS {binary})"""
    )


def upgrade() -> None:
    _index_fields()
    op.create_index(
        "events_by_later_type",
        "events",
        ["type", "seq"],
        sqlite_where=_LATER_ITEM_EVENT,
        postgresql_where=_LATER_ITEM_EVENT,
    )
    op.create_table(
        "cosignatures",
        sa.Column("witness", sa.Text, primary_key=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
    )
