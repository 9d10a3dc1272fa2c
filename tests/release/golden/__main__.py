"""Writes the ledger and bundles of format 2, with every event and every part of engine 2 that format 1 lacks."""

import json
import os
import shutil
from contextlib import chdir
from tempfile import TemporaryDirectory

from ledger import Ledger
from ledger.core.events.attachments import Reason
from ledger.core.events.governance import ScoreOverridden
from tests.quality.making import SCORES, live
from tests.release.golden import FOLDER
from tests.support import engine_2
from tests.support.forger import Draft, Forger
from tests.support.roster import acting, add_passkey
from tests.support.samples import item, only_engine_1, reply, rubric, score
from tests.support.witness_server import WitnessServer

IMAGE = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "https://example.org/a.png"}}]}]
RAISED = {"final": "95", "passed": True, "clears_critical": False}


def score_under_engine_2(ledger):
    with only_engine_1():
        score(ledger, [json.dumps(reply(90)).replace("90", "90.0"), reply(80, quotes=["ships  on"])], name="old")
    ledger.rescore("old", engine=2, name="reread")
    items = [
        engine_2.AGENT,
        {"id": "image", "messages": IMAGE, "response": "A cat."},
        item(2, subject="ana", rubric=rubric(id="inline")),
        item(3, subject="bo", rubric=rubric(id="erased")),
    ]
    replies = [reply(60, quotes=engine_2.QUOTES), 50, reply(71, quotes=["never said"]), 40]
    score(ledger, replies, items, name="agent")
    ticks = [engine_2.ticks("asks", "refers"), engine_2.ticks("dose")]
    score(ledger, ticks, [item(4), item(5)], using=engine_2.checklist(), name="checklist")
    engine_2.panel(ledger, [90, 90], [80, 85], [40, 80])
    ledger.erase(subject="bo", reason="Asked for.", yes=True)
    shared = ledger.open_run("shared", rubric(), engine_2.member("made-up", [75] * 7))
    shared.add(item(6))
    shared.close()


def decide_under_a_roster(ledger):
    ada, rex, sam = map(acting, ("ada", "rex", "sam"))
    for name in ("rex", "sam"):
        ada.add_person(name, ada.personal_key(name), role="reviewer")
    judge = engine_2.member("made-up", SCORES)
    rex.approve("round@1", rubric(), judge, min_mean=50)
    items = [item(number, prompt=f"Application {number}") for number in range(len(SCORES))]
    ledger.score(items, rubric(), judge, name="round", benchmark="round@1")
    records, queue = list(ledger.scores("round")), ledger.rating_queue("round", n=len(SCORES))
    ray = add_passkey("ray", "rater", algorithm="RS256")
    for record in records:
        ray.rate(ledger, "ray", queue.seq, record.seq, record.final + 2)
    rex.calibrate("round")
    add_passkey("rex", "reviewer").decide(
        ledger, "rex", records[0].seq, ScoreOverridden(**RAISED), Reason(reason="Yes.")
    )
    ledger.rescore("round", rubric(version="2", pass_threshold=60), name="lenient")
    rex.drop_overrides("lenient", reason="The new pass mark covers it.")
    live(ledger, [80, RuntimeError("down")], name="stopped", retries=0)
    rex.abandon("stopped", reason="The judge was retired.")

    ada.require_reviewers(2)
    ledger.contest("agent", "agent", reason="Too low.")
    rex.override("agent", "agent", score=70, reason="A first thought.")
    rex.refuse("agent", "agent", reason="It is right.")
    sam.confirm("agent", "agent")
    ada.remove_person("sam")

    forger = Forger("ledger.db")
    target = forger.item("round", "item-1")
    forged = forger.insert(Draft("score.overridden", RAISED, target.run, target.seq, b'{"reason":"No."}', actor="rex"))
    forger.write()
    ada.void(forged.seq, reason="Rex did not make it.")


def write(folder):
    ledger = Ledger("ledger.db", actor="owner")
    (folder / "key.txt").write_text(f"{ledger.init().key}\n")
    score_under_engine_2(ledger)
    lost, ada = acting("lee"), acting("ada")
    lost.add_person("lee", lost.personal_key("lee"), role="admin")
    origin = ada.fork(reason="Lee's key was lost.", reset_roster=True).origin
    ledger.trust(ledger.key().key, accept_forks=[origin])
    (folder / "forks.txt").write_text(f"{origin}\n")
    decide_under_a_roster(ledger)
    score(ledger, [70] * 30, [item(number) for number in range(100, 130)], name="long enough for index digests")
    with WitnessServer() as witness:
        witness.follow(ledger.origin_key())
        ada.add_witness(witness.url, witness.key)
        ledger.export(folder / "run.zip", run="round")
        ledger.export(folder / "subject.zip", subject="ana", fields="all")
        ada.remove_witness(witness.key)
    ledger.export(folder / "bundle.zip")
    shutil.copy("ledger.db", folder / "ledger.sqlite")
    finals = {run.run: {record.item: record.final for record in ledger.scores(run.run)} for run in ledger.runs()}
    (folder / "finals.json").write_text(json.dumps(finals, indent=1) + "\n")


(FOLDER / "format-2").mkdir()
with TemporaryDirectory() as scratch, chdir(scratch):
    os.environ["LEDGER_HOME"] = f"{scratch}/home"
    write(FOLDER.resolve() / "format-2")
