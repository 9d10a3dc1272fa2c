"""The result of a verification."""

from collections import Counter
from contextlib import suppress
from typing import Any, Self

from pydantic import Field

from ledger.core.events.exports import SelectionKind
from ledger.core.observations import ALL_CHECKS, BackdatedEvent, CheckStatus, Cosignature, Observations
from ledger.core.reader import Reader
from ledger.core.seal import Seal
from ledger.core.statistics import CallKey
from ledger.errors import CheckName, DamagedError, UnverifiableError
from ledger.result import Result


class FaultRecord(Result):
    check: CheckName
    seq: int | None = Field(description="The event at fault, where one can be named.")
    message: str


class AuditCounts(Result):
    """What an auditor would ask about."""

    runs: int
    items: int
    recomputed: int = Field(description="Scores computed again from the rubric, the item and the raw reply.")
    tally_only: int = Field(description="Scores of erased items, computed again from the recorded findings.")
    withheld: int = Field(description="Items whose outcome is that they have no score.")
    erased: int
    recorded: int = Field(description="Scores whose replies came from a file, so that the ledger did not see the call.")
    overridden: int
    open_runs: int
    abandoned_runs: int
    unanswered_requests: int = Field(description="Requests that a crash cut off. The provider may have answered them.")
    repeated_runs: int = Field(description="Runs of exactly the input of an earlier run.")
    backdated: int = Field(description="Events that are dated earlier than the event before them.")

    @classmethod
    def of(cls, seen: Observations) -> Self:
        counts = Counter(seen.counts)
        for run in seen.runs.values():
            totals = run.statistics.totals
            counts.update(items=totals.total, withheld=totals.unscored + totals.generation_failed)
            counts["unanswered_requests"] += run.statistics.calls[CallKey(None, "unanswered")]
        return cls(**{name: counts[name] for name in cls.model_fields})


class Timestamp(Result):
    seq: int = Field(description="Its `timestamp.recorded` event.")
    size: int = Field(description="The size of the checkpoint that was stamped.")
    time: str | None = Field(description="When the authority saw it, in UTC; null if its signature was not checked.")


class BundleFacts(Result):
    """What a bundle's signed export says of it."""

    selection: SelectionKind
    run: str | None
    subject: str | None
    items: int
    seq: int = Field(description="Its `export.created` event.")
    at: str
    actor: str

    @classmethod
    def of(cls, reader: Reader, seal: Seal) -> Self:
        event, subject = seal.event, seal.subject
        run = None
        if event.data.run is not None:
            with suppress(UnverifiableError):  # Its opening may be of a later version.
                run = reader.run(event.data.run).name
        return cls(
            selection=event.data.selection,
            run=run,
            subject=subject.subject if subject else None,
            items=event.data.items,
            seq=event.seq,
            at=event.at,
            actor=event.actor,
        )


class Verification(Result):
    ok: bool = Field(description="No fault, a trusted key, and nothing that this release could not check.")
    events: int = Field(description="How many events were read.")
    checks: dict[CheckName, CheckStatus]
    counts: AuditCounts
    faults: list[FaultRecord] = Field(description="The first 200 of each check.")
    unverified: list[str] = Field(description="What could not be checked, and why.")
    backdated: list[BackdatedEvent] = Field(description="The first 200 places where the times run backwards.")
    partial: str | None = Field(None, description="What was left out, if not the whole log was verified.")
    origin: str | None = None
    size: int = 0
    root: str | None = Field(None, description="In base64, as in the checkpoint.")
    key: str | None = Field(None, description="The key that the ledger names; trusted only if `signature` passed.")
    admin: str | None = Field(
        None, description="The key of the roster's first admin. With none, names are self-reported."
    )
    admin_trusted: bool = Field(False, description="Whether the verifier brought that key. Anyone could make another.")
    timestamps: list[Timestamp] = Field(default_factory=list)
    cosignatures: list[Cosignature] = Field(
        default_factory=list, description="Under a witness policy, those that count. Otherwise, those that are stored."
    )
    witnessed: bool = Field(False, description="Whether `history` passed with the quorum of a witness policy.")
    bundle: BundleFacts | None = Field(None, description="Null for a ledger, and for a bundle that is damaged.")

    @classmethod
    def of(cls, seen: Observations, **about_the_log: Any) -> Self:
        faults = fault_records(seen)
        return cls(
            ok=not faults and not seen.unverified,
            events=seen.counts["events"],
            checks={check: seen.status(check) for check in ALL_CHECKS},
            counts=AuditCounts.of(seen),
            faults=faults,
            unverified=sorted(seen.unverified),
            backdated=seen.backdated,
            cosignatures=seen.cosignatures,
            **about_the_log,
        )

    @classmethod
    def of_error(cls, error: DamagedError | UnverifiableError) -> Self:
        """Return the result for a ledger or a bundle that could not even be opened."""
        seen = Observations()
        seen.record(error, *ALL_CHECKS)
        return cls.of(seen)


def fault_records(seen: Observations) -> list[FaultRecord]:
    return [FaultRecord(**fault._asdict()) for fault in seen.faults()]
