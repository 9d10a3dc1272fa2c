"""The verbs for witnesses, and the proofs that other transparency tools read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger.api.connector import Verbs
from ledger.core.log.checkpoint import Checkpoint, ConsistencyProof
from ledger.core.log.note import VerifierKey
from ledger.core.observations import Observations
from ledger.core.signature import cosigned_checkpoints
from ledger.errors import InputError

if TYPE_CHECKING:
    from ledger.governance.witnesses import WitnessStatus, WitnessSynced


class Witnessing(Verbs):
    def witnesses(self) -> list[WitnessStatus]:
        """Return the ledger's witnesses, each with its newest stored cosignature. None of them is asked."""
        from ledger.governance import witnesses

        with self.connector.log() as log:
            return witnesses.statuses(log)

    def add_witness(self, url: str, key: str) -> list[WitnessStatus]:
        """Record a witness, or its new URL, and send it the newest checkpoint. Return all the witnesses."""
        from ledger.governance import witnesses

        added = witnesses.parse_witness(url, key)
        with self.connector.first_writer() as writer:
            witnesses.add_witness(writer, added)
        return self.witnesses()

    def remove_witness(self, name_or_key: str) -> list[WitnessStatus]:
        """Stop sending checkpoints to a witness. Return those that are left."""
        from ledger.governance import witnesses

        with self.connector.writer() as writer:
            witnesses.remove_witness(writer, name_or_key)
        return self.witnesses()

    def sync_witnesses(self) -> list[WitnessSynced]:
        """Send the newest checkpoint to each witness. A failure is reported in the result, and not raised."""
        from ledger.governance import witnesses

        with self.connector.writer() as writer:
            return witnesses.sync(writer)

    def origin_key(self) -> str:
        """Return the ledger's verifier key under the origin's name, for a witness or a policy's `log` line."""
        with self.connector.log() as log:
            return str(VerifierKey(log.identity.origin, log.identity.key.public))

    def with_all_signatures(self, checkpoint: Checkpoint) -> Checkpoint:
        """Add to one of the ledger's checkpoints its signature under the origin's name, and its stored cosignatures."""
        with self.connector.log() as log:
            checkpoint = checkpoint.also_under_origin(log.identity.keys.values())
            for cosigned in cosigned_checkpoints(log.store, log.size, Observations()):
                if cosigned.note.text == checkpoint.note.text:
                    checkpoint = checkpoint.with_signatures(cosigned.note.signatures)
            return checkpoint

    def consistency_proof(self, old_size: int) -> ConsistencyProof:
        """Return the proof that the newest checkpoint extends the log's first `old_size` events."""
        with self.connector.log() as log:
            if not 0 < old_size <= log.size:
                raise InputError(f"the log has {log.size} events, so the older size must be from 1 to {log.size}")
            try:
                return ConsistencyProof(old_size, tuple(log.consistency(old_size)), log.checkpoint)
            except LookupError:
                raise InputError(f"this bundle leaves out the events that a proof from {old_size} needs") from None
