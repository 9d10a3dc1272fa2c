import json
from pathlib import Path

from tests.quality.making import live
from tests.support.databases import sql
from tests.support.samples import item, recorded, reply, rubric, score
from tests.support.shell import cli

FOUND = reply(quotes=["always"])


def answers(examples):
    return [example["messages"][2]["content"] for example in examples]


def test_each_example_has_the_very_messages_that_the_judge_was_sent(ledger):
    asked = []
    items = [item(0, response="Grüße 🙂\u2028\x00 \ud83d always (0)", truncated=True), item(1)]
    live(ledger, [reply(quotes=["Grüße 🙂", "\ud83d"]), FOUND], items=items, asked=asked, concurrency=1)
    examples = cli("dataset").lines
    assert [list(example) for example in examples] == [["messages"]] * 2
    assert [turn["role"] for turn in examples[0]["messages"]] == ["system", "user", "assistant"]
    assert [tuple(turn["content"] for turn in example["messages"][:2]) for example in examples] == asked
    assert '"quote": "Grüße 🙂"' in answers(examples)[0]
    assert '"quote": "\ufffd"' in answers(examples)[0]


def test_the_reply_is_valid_holds_only_verified_deductions_and_gives_the_same_score(ledger):
    quotes = ["never said", "always", ("always", "major"), ("Monday", "fatal"), "parcel"]
    wrapped = f"Hmm.</think>```json\n{json.dumps(reply(80, 60, rules=['invented'], quotes=quotes))}\n```"
    score(ledger, [["garbled", wrapped], reply(quotes=["never said"])], name="judge")
    report = cli("dataset", "--out", "train.jsonl", "--json").json
    written = answers(map(json.loads, Path("train.jsonl").read_text().splitlines()))
    assert list(map(json.loads, written)) == [
        reply(80, 60, rules=["invented"], quotes=[("always", "major"), "parcel"]),
        reply(),
    ]
    assert (report["examples"], report["deductions"], report["dropped"]) == (2, 2, 4)

    score(ledger, written, name="pupil")
    assert ledger.diff("judge", "pupil").items == []
    assert {each.verdict for record in ledger.scores("pupil") for each in record.deductions} == {"verified"}


def test_a_review_comes_once_however_often_it_was_rescored(ledger):
    score(ledger, [FOUND, FOUND], name="first")
    ledger.rescore("first", rubric(version="2", pass_threshold=1), name="rescored")
    ledger.rescore("first", judge=recorded([item(0), item(1)], [reply(), reply()]), name="rejudged")
    assert cli("dataset", "rescored").out == cli("dataset", "first").out
    ran = cli("dataset", "first", "rescored", "first", "rejudged")
    assert len(ran.lines) == 4
    assert "left out: 2 repeated" in ran.err


def test_erased_disputed_and_unreviewed_items_are_left_out_and_counted(ledger):
    items = [*(item(n, subject=f"person-{n}") for n in range(5)), item(5, response="")]
    score(ledger, [FOUND] * 4 + ["garbled", FOUND], items, name="first")
    ledger.rescore("first", rubric(version="2", pass_threshold=1), name="rescored")
    ledger.erase(subject="person-0", reason="Asked for.", yes=True)
    ledger.override("first", "item-1", score=100, reason="The quote is no fault.")
    ledger.contest("first", "item-2", reason="Unfair.")
    for run in ("first", "rescored"):
        ran = cli("dataset", run)
        (example,) = ran.lines
        assert "Question 3?" in example["messages"][1]["content"]
        assert "left out: 1 erased, 2 unreviewed, 2 disputed" in ran.err


def test_no_file_is_replaced_and_none_is_left_after_a_failure(ledger):
    score(ledger, [90], using=rubric(id="plain", deductions=[]), name="no-deductions")
    score(ledger, [FOUND, FOUND], name="judged")
    assert "exists already" in cli("dataset", "--out", "ledger.db", expect=2).err
    assert "nothing to export (1 unreviewed)" in cli("dataset", "no-deductions", "--out", "train.jsonl", expect=2).err
    sql("ledger.db", "UPDATE attachments SET salt = x'00' WHERE seq = (SELECT max(seq) FROM items)")
    cli("dataset", "judged", "--out", "train.jsonl", expect=4)
    assert not Path("train.jsonl").exists()


def test_only_its_owner_can_read_the_file(ledger):
    score(ledger, [FOUND])
    cli("dataset", "--out", "train.jsonl")
    assert Path("train.jsonl").stat().st_mode & 0o077 == 0
