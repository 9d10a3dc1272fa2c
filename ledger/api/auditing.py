"""The verbs that check."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.api.connector import Checkpoints, PathLike, Verbs, checkpoint_from, checkpoints_from
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.witness_policy import WitnessPolicy
from ledger.core.observations import Cosignature, Observations
from ledger.core.report import Verification
from ledger.core.signature import ClaimedLog, Trust, cosigned_checkpoints
from ledger.core.witnesses import check_witnesses
from ledger.errors import DamagedError, InputError, UnverifiableError
from ledger.files.text import read_text
from ledger.reading.proved import IndexedStore, ProvedLog
from ledger.reading.runs import run_named
from ledger_scoring.common.limits import MIB

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

    from ledger.audit.replay import Replay
    from ledger.quality.gate.decision import GateResult


def roots_from(given: PathLike | Iterable[PathLike]) -> list[Certificate]:
    from ledger.audit.timestamps import read_roots

    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [root for path in paths for root in read_roots(Path(path))]


def _with_witness_policy(trust: Trust, path: PathLike | None, since: datetime | str | None) -> Trust:
    if path is None:
        if since is not None:
            raise InputError("--witnessed-since needs --witness-policy, which says whose cosignatures count")
        return trust
    try:
        policy = WitnessPolicy.parse(read_text(Path(path), MIB, "a witness policy"))
    except ValueError as error:
        raise InputError.at(path, f"not a witness policy: {error}") from None
    return replace(trust, witness_policy=policy, witnessed_since=None if since is None else _posix_time(since))


def _posix_time(given: datetime | str) -> int:
    try:
        moment = datetime.fromisoformat(given) if isinstance(given, str) else given
    except ValueError:
        raise InputError("--witnessed-since takes a date or a time, such as 2026-03-31T12:00:00Z") from None
    return math.floor(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def _asking_witnesses(trust: Trust, store: IndexedStore) -> Trust:
    """Let the checks ask the policy's witnesses about a database, unless stored cosignatures will do."""
    if trust.witness_policy is None or trust.witnessed_since is not None or store.scope.is_bundle:
        return trust
    from ledger.audit.witness_client import ask_afresh

    return replace(trust, ask_witnesses=partial(ask_afresh, store, list(trust.witness_policy.witnesses.values())))


def _require_witnessed(log: ProvedLog, trust: Trust) -> list[Cosignature]:
    """Raise what `verify` would report of the witnesses. Return the cosignatures that the policy counts."""
    log.require_accepted_forks()
    seen = Observations()
    claimed = ClaimedLog(log.size, log.checkpoint, {}, log.identity, cosigned_checkpoints(log.store, log.size, seen))
    check_witnesses(log, claimed, _asking_witnesses(trust, log.store), log.tree.root_at, seen)
    for fault in seen.faults():
        raise DamagedError(*fault)
    for reason in seen.unverified:
        raise UnverifiableError(reason)
    log.has_history |= trust.needs_cosignatures
    return seen.cosignatures if trust.witness_policy else []


class Auditing(Verbs):
    def verify(
        self,
        *,
        checkpoints: Checkpoints = (),
        since: Checkpoint | PathLike | None = None,
        accept_forks: Iterable[str] = (),
        strict: bool = False,
        timestamp_roots: PathLike | Iterable[PathLike] = (),
        witness_policy: PathLike | None = None,
        witnessed_since: datetime | str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> Verification:
        """Runs every check, and never changes the ledger. Damage is reported in the result, and never raised.

        A full verification that passes ends the viewer's warning of an earlier one that failed.

        Args:
            checkpoints: Held outside the ledger; the log must extend each.
            since: A checkpoint that was verified before. Only what is new is checked, and the result says so.
                A bundle must be read whole anyway, so all of it is checked, and it must extend that checkpoint.
            accept_forks: The origins of forks whose lost events the verifier accepts.
            strict: Whether erased items, which can only be tallied again, keep the result from being ok.
            timestamp_roots: PEM files of the authorities that the verifier trusts. Each timestamp must be under one.
            witness_policy: A C2SP policy file, whose quorum must cosign the newest checkpoint. For a database, the
                witnesses are asked at the URLs in that file.
            witnessed_since: Ask no witness, and count the stored cosignatures from this time on (by default, UTC).
            workers: How many processes to use. By default, one for each core if the ledger is large.
            scheduler: The address of a Dask scheduler, whose workers then do the work.
        """
        from ledger.audit.executor import Executor
        from ledger.audit.timestamps import attested_time

        connector, executor = self.connector, Executor(workers, scheduler)
        earlier = None if since is None else checkpoint_from(since)
        trust = connector.trust([*checkpoints_from(checkpoints), *([earlier] if earlier else [])], accept_forks)
        trust = _with_witness_policy(trust, witness_policy, witnessed_since)
        roots = roots_from(timestamp_roots)
        if roots:
            trust = replace(trust, attested_time=partial(attested_time, roots=roots))
        started = time.time()
        try:
            bundle = connector.bundle()
            if bundle:
                executor.require_this_machine()
                result = bundle.verify(connector.home.extend_trust(trust, bundle.store, None), strict=strict)
            else:
                from ledger.audit.database import verify_database

                with connector.database(of_any_revision=True) as store:
                    trust = connector.home.extend_trust(trust, store, store.location)
                    result = verify_database(store, _asking_witnesses(trust, store), executor, earlier, strict=strict)
        except (DamagedError, UnverifiableError) as error:
            return Verification.of_error(error)
        if result.ok and (bundle or earlier is None):
            connector.home.clear_failure(connector.location, noted_before=started)
        return result

    def replay(self, run: str | None = None, *, workers: int | None = None, scheduler: str | None = None) -> Replay:
        """Computes a run again from its events and compares. It writes nothing; `rescore` makes a new run."""
        from ledger.audit.executor import Executor
        from ledger.audit.replay import replay

        with self.connector.log() as log:
            return replay(log, run_named(log, run), Executor(workers, scheduler))

    def gate(
        self,
        run: str | None = None,
        *,
        checkpoints: Checkpoints = (),
        accept_forks: Iterable[str] = (),
        witness_policy: PathLike | None = None,
        witnessed_since: datetime | str | None = None,
        **conditions: Any,
    ) -> GateResult:
        """Say whether a run is good enough, for each model, by its effective scores. See `Gate` for the conditions.

        `checkpoints`, `accept_forks`, `witness_policy` and `witnessed_since` are as for `verify`.
        """
        from ledger.quality.gate.conditions import Gate
        from ledger.quality.gate.decision import apply_gate

        gate = Gate(**conditions)
        trust = _with_witness_policy(self.connector.trust(checkpoints, accept_forks), witness_policy, witnessed_since)
        with self.connector.log(trust) as log:
            cosignatures = _require_witnessed(log, trust)
            return apply_gate(log, run_named(log, run), gate).model_copy(update={"cosignatures": cosignatures})

    def rebuild(self) -> int:
        """Makes every projection again from the log. Returns the number of events."""
        from ledger.writer.rebuild import rebuild

        with self.connector.database() as store:
            return rebuild(store, self.connector.home.extend_trust(self.connector.trust(), store, store.location))
