"""The check `authority`: a person on the roster signed each decision, and the roster is the expected one.

`roster.py` says what a decision needs. One that lacks it has no effect, and is a fault until an admin voids it. An
erasure, a rotation and a fork cannot be undone, so voiding one only acknowledges it.
"""

from collections.abc import Iterator

from ledger.core.dossier import Dossier
from ledger.core.events.base import Data, Event
from ledger.core.events.people import PersonAdded, RosterReset
from ledger.core.observations import LogSoFar
from ledger.core.reader import ItemPage, Reader
from ledger.core.signature import Trust
from ledger.errors import DamagedError, Fault


def decision_is_authorised(log: LogSoFar, event: Event[Data]) -> None:
    if event.data.needs or isinstance(event.data, RosterReset):
        authority = log.reader.authority
        problem = authority.problem_with(event, authority.signature_of(event))
        if problem and event.seq not in authority.voided:
            raise _unauthorised(event, problem)


def item_decisions_are_authorised(page: ItemPage, dossier: Dossier) -> None:
    trail = dossier.trail
    for event in trail.events if trail.unauthorised else ():
        if event.seq in trail.unauthorised and event.seq not in page.reader.authority.voided:
            raise _unauthorised(event, trail.unauthorised[event.seq])


def _unauthorised(event: Event[Data], problem: str) -> DamagedError:
    way_out = f"An admin can void it with `ledger people void {event.seq}`"
    return DamagedError("authority", event.seq, f"this {event.type} event is not authorised: {problem}. {way_out}")


def roster_faults(reader: Reader, trust: Trust) -> Iterator[Fault]:
    """Yield a fault unless the roster begins with the admin whom the verifier expects, and each reset is accepted."""
    authority = reader.authority
    for fork in authority.resets:
        if fork.data.origin not in trust.accepted_forks:
            way_out = f"To accept that, pass --accept-fork {fork.data.origin}"
            yield Fault("authority", fork.seq, f"the ledger was forked, and its roster was reset. {way_out}")
    yield from admin_faults(reader, trust)


def admin_faults(reader: Reader, trust: Trust) -> Iterator[Fault]:
    """Yield a fault if the verifier expects an admin, and the present roster does not begin with them."""
    pin, roster = trust.pinned_admin, reader.authority.roster
    if pin and reader.scope.is_bundle and reader.size <= pin.seq and not trust.required_admins:
        return  # The bundle is older than the pinned roster.
    problem = unexpected_admin(roster.first_admin, trust)
    if problem:
        yield Fault("authority", roster.since if roster.first_admin else None, problem)


def unexpected_admin(admin: PersonAdded | None, trust: Trust) -> str | None:
    """Say how a roster's first admin differs from the one whom the verifier expects, if it expects any."""
    expected = trust.expected_admins
    if not expected or (admin and admin.public_key in expected):
        return None
    if admin is None:
        return f"the ledger has no roster, where one with the first admin {expected[0]} was expected"
    return (
        f"the roster's first admin has the key {admin.key}, where {expected[0]} was expected. "
        "If its holder confirms the new key, give that as --admin"
    )


def trusts_the_roster(reader: Reader, trust: Trust) -> bool:
    """Tell whether the verifier brought the key of the present roster's first admin. Anyone could have made another."""
    admin = reader.authority.roster.first_admin
    return admin is not None and admin.public_key in trust.expected_admins
