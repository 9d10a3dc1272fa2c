"""RFC 3161 timestamps, which are part of the check `history`: each is a checkpoint that an outsider saw."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from ledger import extras
from ledger.audit.observations import Observations
from ledger.errors import DamagedError, InputError
from ledger.events.base import Event
from ledger.events.exports import TimestampRecorded
from ledger.files.text import read_text
from ledger.reading.reader import Reader
from ledger.reading.result import Result
from ledger_scoring.limits import MIB

if TYPE_CHECKING:
    from cryptography.x509 import Certificate


class Timestamp(Result):
    seq: int = Field(description="Its `timestamp.recorded` event.")
    size: int = Field(description="The size of the checkpoint that was stamped.")
    time: str | None = Field(description="When the authority saw it, in UTC; null if its signature was not checked.")


def read_roots(path: Path) -> list["Certificate"]:
    extras.require("timestamp", "rfc3161_client")
    from cryptography.x509 import load_pem_x509_certificates

    try:
        return load_pem_x509_certificates(read_text(path, MIB, "certificates").encode())
    except ValueError:
        raise InputError.at(path, "holds no certificate in PEM form") from None


def attested_time(token: bytes, note: str, roots: Sequence["Certificate"]) -> str:
    """Raises ValueError unless an authority under one of the roots signed this token for this note."""
    from rfc3161_client import VerificationError, VerifierBuilder, decode_timestamp_response

    try:
        response = decode_timestamp_response(token)
        VerifierBuilder(roots=list(roots)).build().verify_message(response, note.encode())
    except VerificationError as error:
        raise ValueError(str(error)) from None
    return f"{response.tst_info.gen_time:%Y-%m-%dT%H:%M:%S}Z"


def check_timestamps(reader: Reader, roots: Sequence["Certificate"], seen: Observations) -> list[Timestamp]:
    """The stamped checkpoints themselves are among the stored ones, which the check `signature` covers."""
    found = []
    with seen.noting():
        for event in reader.find(TimestampRecorded):
            with seen.noting():
                found.append(Timestamp(seq=event.seq, size=event.data.size, time=_check(reader, event, roots)))
    return found


def _check(reader: Reader, event: Event[TimestampRecorded], roots: Sequence["Certificate"]) -> str | None:
    size, token = event.data.size, reader.attachment(event)
    if size > event.seq or token is None or (note := reader.source.note(size)) is None:
        raise DamagedError("history", event.seq, f"the token, or the checkpoint of size {size}, is missing")
    # Anyone can make a token that no root has checked, so parsing it would show no more than this search does.
    if sha256(note.encode()).digest() not in token.content:
        raise DamagedError("history", event.seq, f"the timestamp is not of the checkpoint of size {size}")
    try:
        return attested_time(token.content, note, roots) if roots else None
    except ValueError as error:
        problem = f"the timestamp is not signed under any root that was given: {str(error)[:200]}"
        raise DamagedError("history", event.seq, problem) from None
