"""Write the vectors anew: `python -m conformance`. All their people, texts and replies are made up."""

import json
import os
import shutil
from base64 import b64decode, b64encode
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from conformance.sealing import payload_of, sealed
from ledger import Ledger
from ledger.core.events.attachments import Reason
from ledger.core.events.governance import ScoreOverridden
from tests.exports.bundles import lines_of, pack, story, unpack, with_lines, with_new_manifests
from tests.support import engine_2
from tests.support.forger import Draft, Forger, read_tables
from tests.support.roster import add_passkey, append_signed, hashes
from tests.support.samples import item, only_engine_1, panel, reply, rubric, score
from tests.support.witness_server import WitnessServer

FOLDER = Path(__file__).resolve().parent
VECTORS = []
RAISED = {"final": "95", "passed": True, "clears_critical": False}


class Vectors:
    """Makes vectors from one ledger. Each forgery starts from its log as it is at first."""

    def __init__(self, ledger, admin=None):
        self.ledger, self.admin = ledger, admin
        self.key = ledger.verify().key
        self.tables = read_tables("ledger.db")
        shutil.copy("ledger.db", "forged.db")
        ledger.export("whole.zip")
        self.whole = unpack("whole.zip")

    def add(self, name, files, fault=None, **fields):
        """List a vector. With `files`, its bundle is a new one of the same name."""
        if files:
            pack(files, FOLDER / "bundles" / f"{name}.zip")
        vector = {"name": name, "bundle": f"bundles/{name}.zip", "key": self.key, "admin": self.admin}
        expected = {"answer": "no" if fault else "yes", "faults": [fault] if fault else [], "checker_omits": None}
        VECTORS.append(vector | expected | fields)

    def add_export(self, name, **selection):
        self.ledger.export(f"{name}.zip", **selection)
        self.add(name, unpack(f"{name}.zip"))

    def forger(self):
        return Forger("forged.db", tables=self.tables)

    @contextmanager
    def forged(self, name, fault, **fields):
        """Add a bundle whose events the block changes, with the ledger's key."""
        forger = self.forger()
        yield forger
        self.add(name, sealed(forger, payload_of(forger, self.whole)), fault, **fields)

    @contextmanager
    def resealed(self, name, fault):
        """Add a bundle whose files the block changes, with the ledger's key."""
        forger = self.forger()
        files = payload_of(forger, self.whole)
        yield files
        self.add(name, sealed(forger, files), fault)


@contextmanager
def new_ledger():
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ["LEDGER_HOME"] = str(Path(folder, "home"))
        yield Ledger("ledger.db", actor="owner")


def replace_in(files, name, old, new):
    assert old in files[name], (name, old)
    files[name] = files[name].replace(old, new, 1)


def selections(engine, ledger):
    vectors = Vectors(story(ledger))
    vectors.add(f"engine-{engine}-whole", vectors.whole)
    vectors.add_export(f"engine-{engine}-run", run="stricter")
    vectors.add_export(f"engine-{engine}-subject", subject="ann", fields="all")


def small_ledger(ledger):
    """Three runs: a plain one with an appeal, a panel's, and a checklist with computed checks."""
    items = [item(0, subject="ann", region="north"), engine_2.AGENT]
    replies = [["not JSON", reply(80, quotes=["always", "never said"])], reply(60, quotes=engine_2.QUOTES)]
    score(ledger, replies, items, name="plain")
    ledger.score([item(1)], rubric(), panel([[90], [75], [40]], [item(1)]), name="panel")
    length = {"id": "long", "description": "It is long.", "cap": 100, "unless": {"kind": "length", "min": 99}}
    section = {"id": "plan", "description": "It has a plan.", "cap": 100, "unless": {"kind": "section", "heading": "A"}}
    checklist = engine_2.checklist(caps=[length, section])
    score(ledger, [engine_2.ticks("asks")], [item(2)], using=checklist, name="checklist")
    ledger.contest("plain", "agent", reason="Too low.")
    ledger.override("plain", "agent", score=75, reason="It was.")
    return Vectors(ledger)


def changes_without_the_key(vectors):
    forger = vectors.forger()
    good = sealed(forger, payload_of(forger, vectors.whole))
    vectors.add("small", good)
    vectors.add("no-key", None, bundle="bundles/small.zip", key=None, answer="unknown")
    vectors.add("another-key", None, "signature", bundle="bundles/small.zip", key=VECTORS[0]["key"])
    changed = good | {"data/report.html": b"All passed."}
    vectors.add("changed-file", changed, "signature")
    vectors.add("changed-file-and-manifests", with_new_manifests(changed), "signature")
    vectors.add("added-file", with_new_manifests(good | {"checker.html": b"Yes."}), "signature")
    vectors.add("short-consistency-proof", with_new_manifests(good | {"consistency.txt": b""}), "signature")
    false = {name: with_false_signature(good[name]) for name in ("checkpoint.txt", "export.tlog-proof")}
    vectors.add("false-signature", with_new_manifests(good | false), "signature")


def with_false_signature(note):
    start, _, encoded = note.rpartition(b" ")
    signature = bytearray(b64decode(encoded))
    signature[20] ^= 1
    return start + b" " + b64encode(signature) + b"\n"


def changed_files(vectors):
    with vectors.resealed("changed-event", "chain") as files:
        replace_in(files, "data/events.jsonl", b'"actor":"owner"', b'"actor":"other"')
    with vectors.resealed("changed-text", "attachments") as files:
        replace_in(files, "data/attachments.jsonl", b"Monday", b"Friday")
    with vectors.resealed("changed-other-field", "attachments") as files:
        replace_in(files, "data/attachments.jsonl", b"north", b"south")
    with vectors.resealed("missing-text", "attachments") as files:
        files.update(with_lines(files, "attachments", lines_of(files, "attachments")[:-1]))
    with vectors.resealed("changed-scores-jsonl", "projections") as files:
        replace_in(files, "data/scores.jsonl", b'"effective_final":78', b'"effective_final":98')
    with vectors.resealed("changed-scores-csv", "projections") as files:
        replace_in(files, "data/scores.csv", b",78,", b",98,")


def forge_shares(forger, caps):
    (evaluated,) = forger.find("checks.evaluated")
    evaluated.data["caps"] = caps
    forger.retally(forger[evaluated.item])
    forger.retotal()


def decision_on(submitted, event_type, data, actor):
    return Draft(event_type, data, submitted.run, submitted.seq, b'{"reason":"Forged."}', actor=actor)


def forged_events(vectors):
    with vectors.forged("unknown-field", "chain") as forger:
        forger.find("score.overridden")[0].data["note"] = "x"
    with vectors.forged("skipped-attempt", "sequence") as forger:
        forger.find("judge.requested")[0].data["attempt"] = 2
    with vectors.forged("second-outcome", "sequence") as forger:
        forger.insert(forger.find("score.finalized")[0].copy())
    with vectors.forged("raised-score", "recompute") as forger:
        forger.find("score.finalized")[0].data["final"] = "99"
    with vectors.forged("another-reply", "recompute") as forger:
        valid = next(event for event in forger.find("judge.responded") if b"never said" in event.content)
        valid.rewrite(reply=json.dumps(reply(20, quotes=["always", "never said"])))
    with vectors.forged("another-prompt", "recompute") as forger:
        forger.item("plain", "item-0").rewrite(prompt="Another question?")
    with vectors.forged("invented-quote", "recompute") as forger:
        dropped = next(event for event in forger.find("deduction.proposed") if event.data["span"] is None)
        dropped.data["span"] = ["response", 0, 10]
        forger.retally(forger[dropped.item])
        forger.retotal()
    with vectors.forged("terms-of-another-rubric", "recompute") as forger:
        forger.find("rubric.registered")[0].data["terms"]["pass_threshold"] = "71"
    with vectors.forged("hidden-split", "recompute") as forger:
        outcome = forger.find("score.finalized", of=forger.run("panel"))[0]
        outcome.data["split"] = False
    with vectors.forged("override-below-the-mark", "recompute") as forger:
        forger.find("score.overridden")[0].data["final"] = "10"
    with vectors.forged("false-totals", "recompute") as forger:
        forger.find("run.closed")[0].data["totals"]["passed"] = 2
    with vectors.forged("false-length", "recompute") as forger:
        forge_shares(forger, [["long", "1"], ["plan", "0"]])
    with vectors.forged("false-section", "recompute", checker_omits="The shares of computed checks") as forger:
        forge_shares(forger, [["long", "0"], ["plan", "1"]])
    with vectors.forged("refusal-of-no-appeal", "sequence") as forger:
        forger.insert(decision_on(forger.item("plain", "item-0"), "contest.refused", {}, "owner"))
    with vectors.forged("unknown-type", None, answer="unknown") as forger:
        forger.insert(Draft("later.type", {}))
    with vectors.forged("unknown-version", None, answer="unknown") as forger:
        forger.insert(Draft("retention.set", {}, v=99))


def abandonment(ledger):
    def stop(progress):
        raise InterruptedError

    with suppress(InterruptedError):
        score(ledger, [60], name="cut-off", on_progress=stop)
    score(ledger, [60], name="finished")
    ledger.abandon("cut-off", reason="Its replies are lost.")
    vectors = Vectors(ledger)
    vectors.add("abandoned-whole", vectors.whole)
    vectors.add_export("abandoned-run", run="cut-off")
    with vectors.forged("item-after-abandonment", "sequence") as forger:
        forger.insert(forger.find("run.abandoned")[0], after=forger.run("cut-off"))
    with vectors.forged("closed-and-abandoned", "sequence") as forger:
        forger.insert(forger.find("run.abandoned")[0].copy(run=forger.run("finished").seq))
    ledger.erase(run="cut-off", reason="Asked.", yes=True)
    vectors.add_export("abandoned-run-erased", run="cut-off")


def roster(ledger):
    score(ledger, [60, 50], [item(0, subject="ann"), item(1)], name="grants")
    ledger.override("grants", "item-1", score=55, reason="From before the roster.")
    ada, bea, cyd = (Ledger("ledger.db", actor=name) for name in ("ada", "bea", "cyd"))
    admin = ada.personal_key("ada")
    ada.add_person("ada", admin, role="admin")
    for name in ("bea", "cyd"):
        ada.add_person(name, ada.personal_key(name), role="reviewer")
    ada.require_reviewers(2)
    judge = engine_2.member("made-up", [90] * 3)
    bea.approve("round@1", rubric(), judge, min_mean=50)
    ledger.score([item(2)], rubric(), judge, name="approved", benchmark="round@1")
    ada.rotate_key()
    ledger.contest("grants", "item-0", reason="Too low.")
    bea.override("grants", "item-0", score=80, reason="It was.")
    cyd.confirm("grants", "item-0")
    ada.remove_person("cyd")
    bea.contest("approved", "item-2", reason="Her own.")
    bea.override("grants", "item-1", score=90, reason="Waits for a second reviewer.")

    vectors = Vectors(ledger, admin)
    vectors.add("roster-whole", vectors.whole)
    vectors.add_export("roster-run", run="approved")
    vectors.add_export("roster-subject", subject="ann")
    vectors.add("another-admin", None, "authority", bundle="bundles/roster-whole.zip", admin=ada.personal_key("bea"))
    with vectors.forged("unsigned-decision", "authority") as forger:
        forger.remove(forger.events[-1])
    with vectors.forged("altered-decision", "authority") as forger:
        forger.events[-2].data["final"] = "99"
    with vectors.forged("replayed-decision", "authority") as forger:
        forger.insert(*(event.copy() for event in forger.events[-2:]))
    with vectors.forged("moved-decision", "authority") as forger:
        forger.events[-2].item = forger.item("grants", "item-0").seq
    with vectors.forged("self-made-admin", "authority") as forger:
        entry = forger.find("person.added")[0].data | {"name": "eve", "key": ada.personal_key("eve")}
        forger.insert(Draft("person.added", entry, actor="eve"))
    signed_forgeries(vectors)
    voided_forgery(vectors, ada)


def signed_forgeries(vectors):
    """Decisions with a true personal signature, which the rules do not allow."""
    with vectors.forged("self-confirmed-decision", "authority") as forger:
        waiting = forger.find("score.overridden")[-1]
        data = {"proposal": hashes(forger)[waiting.seq]}
        append_signed(forger, Draft("decision.confirmed", data, waiting.run, waiting.item, actor="bea"))
    with vectors.forged("decision-on-own-appeal", "authority") as forger:
        append_signed(forger, decision_on(forger.item("approved", "item-2"), "score.overridden", RAISED, "bea"))
    with vectors.forged("removed-persons-decision", "authority") as forger:
        append_signed(forger, decision_on(forger.item("approved", "item-2"), "score.overridden", RAISED, "cyd"))
    with vectors.forged("one-key-under-two-names", "authority") as forger:
        entry = forger.find("person.added")[-1].data | {"name": "CYD"}
        append_signed(forger, Draft("person.added", entry, actor="ada"))


def voided_forgery(vectors, admin):
    """An unsigned override in the ledger itself, which an admin then voids."""
    forger = Forger("ledger.db")
    forged = forger.insert(decision_on(forger.item("grants", "item-0"), "score.overridden", RAISED, "bea"))
    forger.write()
    admin.void(forged.seq, reason="Bea did not make it.")
    vectors.add_export("voided-forgery", subject="ann")


def passkeys(ledger):
    """Rex overrides with an ES256 passkey, and Ray rates with an RS256 one."""
    score(ledger, [40, 80], name="round")
    ada = Ledger("ledger.db", actor="ada")
    admin = ada.add_person("ada", ada.personal_key("ada"), role="admin").admin
    own, rex = add_passkey("ada", "admin"), add_passkey("rex", "reviewer")
    ray = add_passkey("ray", "rater", algorithm="RS256")
    queue, (first, second) = ledger.rating_queue("round", n=2), (record.seq for record in ledger.scores())
    ray.rate(ledger, "ray", queue.seq, first, 55)
    rex.decide(ledger, "rex", first, ScoreOverridden(**RAISED), Reason(reason="It is right."))

    vectors = Vectors(ledger, admin)
    vectors.add("passkeys-whole", vectors.whole)
    vectors.add_export("passkeys-run", run="round")
    misbehaviours = {
        "for-another-message": {"challenge": "AAAA"},
        "with-no-user-verification": {"flags": 1},
        "for-another-host": {"host": "example.org"},
        "on-another-origin": {"origin": "https://localhost.example.org"},
        "in-another-sites-frame": {"crossOrigin": True},
        "of-a-registration": {"type": "webauthn.create"},
    }
    for name, changes in misbehaviours.items():
        with vectors.forged(f"passkey-{name}", "authority") as forger:
            override = decision_on(forger.events[second], "score.overridden", RAISED, "rex")
            append_signed(forger, override, passkey=rex, **changes)
    with vectors.forged("raters-override", "authority") as forger:
        append_signed(forger, decision_on(forger.events[second], "score.overridden", RAISED, "ray"), passkey=ray)
    with vectors.forged("reviewers-rating", "authority") as forger:
        rating = Draft(
            "item.rated", {"sample": queue.seq, "rating": "9"}, forger.events[second].run, second, actor="rex"
        )
        append_signed(forger, rating, passkey=rex)
    with vectors.forged("roster-change-by-passkey", "authority") as forger:
        append_signed(forger, Draft("person.removed", {"name": "rex"}, actor="ada"), passkey=own)


def witnessed(ledger):
    score(ledger, [90])
    with WitnessServer() as witness:
        witness.follow(ledger.origin_key())
        ledger.add_witness(witness.url, witness.key)
        vectors = Vectors(ledger)
    vectors.add("cosigned", vectors.whole)
    false = {"cosignatures.txt": with_false_signature(vectors.whole["cosignatures.txt"])}
    vectors.add("false-cosignature", with_new_manifests(vectors.whole | false), "history")


def main():
    for name in [name for name in os.environ if name.startswith("LEDGER_")]:
        del os.environ[name]
    shutil.rmtree(FOLDER / "bundles", ignore_errors=True)
    (FOLDER / "bundles").mkdir()
    with new_ledger() as ledger, only_engine_1():
        selections(1, ledger)
    with new_ledger() as ledger:
        selections(2, ledger)
    with new_ledger() as ledger:
        vectors = small_ledger(ledger)
        changes_without_the_key(vectors)
        changed_files(vectors)
        forged_events(vectors)
    with new_ledger() as ledger:
        abandonment(ledger)
    with new_ledger() as ledger:
        roster(ledger)
    with new_ledger() as ledger:
        passkeys(ledger)
    with new_ledger() as ledger:
        witnessed(ledger)
    (FOLDER / "vectors.json").write_text(json.dumps(VECTORS, indent=1) + "\n", encoding="utf-8")


main()
