"""The tables of format 2. Release 1.0.0 does not write to a ledger of this revision."""

import sqlalchemy as sa
from alembic import op

revision = "format_2"
down_revision = "format_1"

_LATER_ITEM_EVENT = sa.text(
    "type IN ('score.contested', 'score.overridden', 'contest.refused', 'decision.confirmed', 'item.rated', "
    "'item.held', 'item.erased')"
)


def upgrade() -> None:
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
