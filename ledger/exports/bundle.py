"""Making a bundle.

1. The selected events and attachments are copied into the zip, at one checkpoint and with no lock held.
2. That copy is loaded and verified, as an auditor would. Tables and report are made from the items that this reads,
   and not from the ledger, so they cannot tell of anything that the bundle leaves out.
3. `export.created` is appended, the witnesses cosign its checkpoint, and the tag files follow from those.
"""

import logging
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

from ledger.audit.bundle import Bundle
from ledger.audit.bundle_store import BundleStore
from ledger.audit.bundle_zip import BundleZip, create_bundle_zip
from ledger.core.events.exports import ExportCreated, ExportedSubject
from ledger.core.events.governance import ErasureOpened
from ledger.core.events.identity import KeyRotated, LedgerForked
from ledger.core.exports import ExportCounts, count_selection
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.note import Signature
from ledger.core.seal import BUNDLE_FORMAT, Seal, manifest
from ledger.core.signature import Trust
from ledger.core.store import Scope
from ledger.errors import DamagedError, InputError, RefusedError, UnverifiableError
from ledger.exports.contents import BundleContents
from ledger.exports.log_copy import LogCopy
from ledger.exports.report import report
from ledger.exports.results import Exported
from ledger.exports.schemas import schema_files
from ledger.exports.selection import Selection
from ledger.files.new_file import new_file, refuse_existing, sync
from ledger.files.temporary import temporary_file
from ledger.reading.proved import ProvedLog
from ledger.store.stored_log import DatabaseStore
from ledger.writer.writer import Writer

_ATTEMPTS = 3
_OVERTAKING = {kind.type for kind in (ErasureOpened, KeyRotated, LedgerForked)}


class _Overtaken(Exception):
    """The payload is out of date: it may hold text that is now erased, or name a key or origin that no longer signs."""


def export(
    writer: Writer, path: Path, select: Callable[[ProvedLog], Selection], since: Sequence[Checkpoint]
) -> Exported:
    """Write a bundle of what `select` chooses from the log, and log the disclosure."""
    for _ in range(_ATTEMPTS):
        try:
            return _attempt(writer, path, select, since)
        except _Overtaken:
            continue
    raise RefusedError(
        "an erasure, a key rotation or a fork overtook each attempt to export. Try again when it is done"
    )


def _attempt(
    writer: Writer, path: Path, select: Callable[[ProvedLog], Selection], since: Sequence[Checkpoint]
) -> Exported:
    log = writer.read()
    if since:
        ProvedLog(log.store, Trust(checkpoints=tuple(since)), at=log.checkpoint)  # Raises unless each one links.
    with new_file(path) as file, create_bundle_zip(file) as archive:
        selection = select(log)
        if selection.refusal:
            raise InputError(selection.refusal)
        LogCopy(selection, since).write(archive)
        try:
            counts = _write_the_rest(archive, selection)
        except DamagedError:
            _refuse_if_overtaken(writer.read(), log.size)  # An erasure during the copy leaves attachments missing.
            raise
        archive.check_size(path, file.tell())
        sync(file)  # So that a full disk shows before the event is appended.

        payload = dict(archive.sums)
        created = ExportCreated(
            format=BUNDLE_FORMAT,
            selection=selection.kind,
            run=selection.run,
            size=log.size,
            manifest=sha256(manifest(payload)).hexdigest(),
            **counts._asdict(),
        )
        refuse_existing(path)
        seal = sign(writer, created, selection.subject)
        seal = seal._replace(cosignatures=_cosignatures(writer.store, seal.checkpoint))
        for name, data in seal.tag_files(payload).items():
            archive.write(name, [data])
    return Exported(
        file=str(path),
        selection=selection.kind,
        items=counts.items,
        withheld_fields=selection.withheld_fields,
        size=log.size,
        seq=seal.event.seq,
        key=str(log.identity.key),
    )


def _write_the_rest(archive: BundleZip, selection: Selection) -> ExportCounts:
    """Verify the log that was just copied, and write the tables and the report from it."""
    identity = selection.log.identity
    trust = Trust(required_keys=(identity.key,), accepted_forks=frozenset(identity.origins.values()))
    store = BundleStore(archive, Scope(selection.kind, is_bundle=True, run=selection.run), seal=None)
    for error in store.errors:
        raise error
    with temporary_file() as spool:
        contents = BundleContents(ProvedLog(store, trust), spool)
        verification = Bundle(store, None, [], contents.add).verify(trust)
        for fault in verification.faults:
            raise DamagedError(fault.check, fault.seq, fault.message)
        for reason in verification.unverified:
            raise UnverifiableError(reason)
        for name, chunks in contents.score_files():
            archive.write(name, chunks)
    archive.write("data/report.html", report(contents, verification, selection))
    for name, schema in schema_files().items():
        archive.write(f"data/schemas/{name}", [schema])
    return count_selection(contents.log, contents.log.size, selection.run)


def sign(writer: Writer, created: ExportCreated, subject: ExportedSubject | None) -> Seal:
    with writer.commit() as commit:
        _refuse_if_overtaken(commit.log, created.size)
        event = commit.append(created, subject)
    log = ProvedLog(writer.store, Trust(), at=commit.checkpoint)
    attachment = log.attachment(event) if event.attachment else None
    if event.attachment and attachment is None:
        raise _Overtaken
    return Seal(event, attachment, log.proof(event.seq), tuple(log.consistency(created.size)))


def _cosignatures(store: DatabaseStore, checkpoint: Checkpoint) -> tuple[Signature, ...]:
    """Send the export's checkpoint to the witnesses, and return their cosignatures of it."""
    if not store.names_a_witness():
        return ()
    from ledger.governance.witnesses import send_after_a_write

    signatures = []
    for answer in send_after_a_write(store, checkpoint):
        # If another writer reached the witness first, it has cosigned a later checkpoint instead.
        if answer.cosigned and answer.cosigned.size == checkpoint.size:
            signatures += answer.cosigned.note.signatures_of(answer.witness)
        else:
            message = "The bundle has no cosignature of %s. If its reader needs one, export it again."
            logging.getLogger("ledger").warning(message, answer.witness.name)
    return tuple(signatures)


def _refuse_if_overtaken(log: ProvedLog, size: int) -> None:
    if any(row.type in _OVERTAKING for row in log.scan(size)):
        raise _Overtaken
