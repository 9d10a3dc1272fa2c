"""What the verbs that write a file return."""

from typing import Literal

from pydantic import Field

from ledger.events.exports import SelectionKind
from ledger.reading.result import Result

TableFormat = Literal["csv", "xlsx", "parquet"]


class TableWritten(Result):
    file: str
    format: TableFormat
    rows: int = Field(description="One for each item, not counting the header.")


class Exported(Result):
    file: str
    selection: SelectionKind
    items: int
    size: int = Field(description="The size of the log from which the bundle was taken.")
    seq: int = Field(description="The `export.created` event, which signs the bundle and logs the disclosure.")
    key: str = Field(description="The verifier key. Send it to the auditor by another way than the bundle.")
