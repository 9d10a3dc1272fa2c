"""What the forgeries share."""

from tests.support.forger import Draft, canonical
from tests.support.samples import reply

JUDGING = ("judge.requested", "judge.responded", "reply.validated", "deduction.proposed")
REASON = b'{"reason":"A reason."}'


def one(forger, kind, of=None):
    return forger.find(kind, of=of)[-1]


def last(forger, name="marked"):
    """An item that no other cites."""
    return forger.item("last", name)


def followed_through(forger, *items):
    for item in items:
        forger.retally(item)
    forger.retotal()


def family(forger, origin):
    return [e for e in forger.find("item.submitted") if origin.seq in (e.seq, (e.data["cites"] or {}).get("origin"))]


def erase(forger, origin, *, exception=True, members=None):
    opened = {"by": "item", "items": 1, "reason": "0" * 64, "exception": exception}
    erasure = forger.insert(Draft("erasure.opened", opened, content=REASON if exception else None))
    for item in members or family(forger, origin):
        for event in forger.find(of=item):
            event.erase()
        forger.insert(Draft("item.erased", {"erasure": erasure.seq}, item.run, item.seq))
    return erasure, forger.events[-1]


def valid_first_reply(f):
    item = f.item("first", "retried")
    (response := f.find("judge.responded", of=item)[0]).rewrite(reply=canonical(reply(10)).decode())
    return item, response, f.find("reply.validated", of=item)[0]
