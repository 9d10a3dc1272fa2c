"""A made-up team with personal keys, and a forger who signs as docs/format.md says."""

from hashlib import sha256
from pathlib import Path

from ledger import Ledger
from ledger.core.log.merkle import leaf_hash
from ledger.store.home import Home
from tests.support.forger import Draft, canonical
from tests.support.passkey import SoftPasskey, base64url
from tests.support.samples import item, score

ROLES = {"ada": "admin", "bea": "admin", "rex": "reviewer", "sam": "reviewer"}


def acting(name, location="ledger.db"):
    """The team shares the test's home, which so has every personal key."""
    return Ledger(location, actor=name)


def start_roster(location="ledger.db"):
    """Put the team on the roster, and return the first admin's key."""
    ada = acting("ada", location)
    for name, role in ROLES.items():
        roster = ada.add_person(name, ada.personal_key(name), role=role)
    return roster.admin


def add_passkey(name, role, location="ledger.db", **options):
    passkey = SoftPasskey(**options)
    acting("ada", location).add_person(name, passkey.text, role=role)
    return passkey


def score_round(ledger, name="round"):
    """Ann's item-0 fails with 40, and Bob's item-1 and Cyd's item-2 pass."""
    items = [item(number, subject=subject) for number, subject in enumerate(("ann", "bob", "cyd"))]
    return score(ledger, [40, 80, 90], items, name=name)


def home_files():
    return {path: path.read_bytes() for path in Path(Home().folder).rglob("*") if path.is_file()}


def hashes(forger):
    forger.renumber()
    found = ["0" * 64]
    for event in forger.events:
        found.append(leaf_hash(event.row(found[-1]).body).hex())
    return found[1:]


def append_signed(forger, decision, key_of=None, passkey=None, **misbehaviour):
    """Append a decision with a true signature by its actor's key, by another's, or by a passkey."""
    forger.insert(decision)
    hashed, earlier = hashes(forger), forger.events[:-1]
    origin = [each for each in earlier if each.type in ("ledger.created", "ledger.forked")][-1].data["origin"]
    own = [each.seq for each in earlier if each.item == decision.item and each.type not in ("item.held", "item.rated")]
    envelope = [decision.type, decision.v, decision.actor, decision.run, decision.item, decision.commitment]
    lines = ["scoreledger decision v1", hashed[0], origin, f"{decision.seq} {hashed[-2]}"]
    lines += [hashed[own[-1]] if decision.item else "", canonical(envelope).decode(), canonical(decision.data).decode()]
    message = "".join(f"{line}\n" for line in lines)
    if passkey:
        options = {"challenge": base64url(sha256(message.encode()).digest())} | misbehaviour
        authenticator_data, client_data, signature = (each.hex() for each in passkey.sign(**options))
        assertion = {"authenticator_data": authenticator_data, "client_data": client_data}
        signed = {"scheme": "webauthn", "signature": signature, "assertion": assertion}
    else:
        key = next(key for key in Home().personal_keys() if key.name == (key_of or decision.actor))
        signed = {"scheme": "ed25519", "signature": key.sign(message).value.hex(), "assertion": None}
    forger.insert(Draft("decision.signed", {"size": decision.seq, "head": hashed[-2], **signed}))
    return decision


def override_draft(forger, actor):
    """An override that would make item-0 pass."""
    target, data = forger.item("round", "item-0"), {"final": "95", "passed": True, "clears_critical": False}
    return Draft("score.overridden", data, target.run, target.seq, b'{"reason":"Forged."}', actor=actor)
