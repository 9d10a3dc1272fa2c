"""The retention policy: how long items must be kept, and when they expire."""

from datetime import datetime, timedelta

from pydantic import Field, ValidationError

from ledger.core.events.governance import RetentionSet
from ledger.core.restrictions import Restrictions
from ledger.errors import InputError, RefusedError
from ledger.governance.decisions import note_committed, required_reason
from ledger.governance.log_scan import Selector
from ledger.reading.proved import ProvedLog
from ledger.result import Result
from ledger.store.home import Journal, NotedPolicy
from ledger.writer.commit import now
from ledger.writer.writer import Writer


class Retention(Result):
    least_days: int | None = Field(description="No younger item is erased, without a recorded exception.")
    expiry_days: int | None = Field(description="Older items are erased by `erase --expired`.")


def retention(log: ProvedLog) -> Retention:
    return Retention(**vars(Restrictions(log.find(RetentionSet)).retention(log.size)))


def set_retention(writer: Writer, least_days: int | None, expiry_days: int | None, reason: str) -> Retention:
    """Append a new policy. A period that is not given stays as it is."""
    note = required_reason(reason)
    given = {
        name: days for name, days in (("least_days", least_days), ("expiry_days", expiry_days)) if days is not None
    }
    if not given:
        raise InputError("give a least period, an expiry, or both")
    with writer.commit() as commit:
        try:
            policy = RetentionSet(**vars(retention(commit.log)) | given)
        except ValidationError:
            raise InputError("a period is a whole number of days, from 0 to 100,000") from None
        if policy.expiry_days is not None and policy.expiry_days < (policy.least_days or 0):
            raise InputError(
                f"items cannot expire after {policy.expiry_days} days, yet be kept for {policy.least_days}"
            )
        commit.append(policy, note)
    note_committed(writer.home, commit.log.identity, Journal(policy=NotedPolicy(**vars(policy), at=commit.at)))
    return Retention(**vars(policy))


def past_expiry(log: ProvedLog) -> Selector:
    """Return the selector for the items that are older than the policy's expiry."""
    days = retention(log).expiry_days
    if days is None:
        raise RefusedError("no expiry is set. Set one with `ledger retention set --expiry-days N`")
    cutoff = datetime.fromisoformat(now()) - timedelta(days=days)
    return Selector("expiry", lambda event: not event.data.cites and datetime.fromisoformat(event.at) <= cutoff)
