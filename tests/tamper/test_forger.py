"""A forger who holds the real key and signs everything anew, against an auditor who has no earlier checkpoint."""

import pytest

from ledger import Ledger
from ledger.store.home import new_key
from tests.support.forger import Draft, read_tables
from tests.support.samples import write_json
from tests.support.shell import cli
from tests.tamper import commands, stories
from tests.tamper.forgeries import all_in, decisions, erasures, form, grounds, order, rescores, scores
from tests.tamper.forgeries.tools import REASON, erase, followed_through, last, one


def by_name(forgery):
    return forgery.__name__


def commit(target, forgery):
    """Returns the faults that it must cause."""
    expected = forgery(forger := target.forger())
    forger.write()
    return {(check, event.seq) for check, event in expected}


def test_an_unchanged_forgery_is_the_ledger(audited, location):
    audited.forger().write(totals=True)
    written, honest = read_tables(location), audited.story.tables
    assert {name: written[name] for name in written if name != "attachments"}.items() <= honest.items()
    assert audited.faults(expect=0) == set()


def test_the_forgers_tools_leave_no_trace_of_their_own(audited):
    forger = audited.forger()
    forger.insert(
        Draft("retention.set", {"least_days": 0, "expiry_days": None}, content=REASON), after=forger.events[0]
    )
    forger.write()  # Every seq that is cited has moved.
    assert audited.faults(expect=0) == set()
    followed_through(forger, *forger.find("item.submitted"))
    erase(forger, forger.item("first", "plain"))
    erase(forger, last(forger, "plain"), exception=False)  # In 2040, long after the least period.
    forger.write()
    assert audited.faults(expect=0) == set()


def test_each_forgery_of_a_score(audited, location):
    for forgery in all_in(scores):
        expected = commit(audited, forgery)
        assert audited.faults() == expected, forgery.__name__
        assert audited.is_postgres or 4 in (cli("replay", run, expect=None).code for run in ("last", "first"))


@pytest.mark.parametrize("forgery", all_in(grounds, order, rescores, decisions, erasures, form), ids=by_name)
def test_each_other_forgery(audited, forgery):
    expected = commit(audited, forgery)
    assert audited.faults() == expected


@pytest.mark.parametrize(
    "forgery",
    [
        scores.a_wrong_final,
        scores.a_dropped_deduction,
        grounds.a_forged_check_share,
        order.a_second_outcome,
        grounds.a_dropped_outcome,
    ],
    ids=by_name,
)
def test_no_command_vouches_for_a_forged_score(audited, forgery, monkeypatch):
    key = Ledger(home=audited.story.home).export_key()
    commit(audited, forgery)
    rescore = ("replay", "last", "--rubric", write_json("new.json", stories.RUBRIC | {"version": "9"}))
    for command in (
        ("explain", "last", "marked"),
        ("gate", "last", "--min-mean", 0),
        ("replay", "last"),
        (*rescore, "--dry-run"),
    ):
        cli(*command, expect=4)
    monkeypatch.setenv("LEDGER_SIGNING_KEY", key)
    assert "the ledger fails a check" in cli(*rescore, expect=4).err


def test_no_command_vouches_for_a_score_that_came_about_against_the_rules(audited):
    for forgery, run, item in (
        (order.giving_up_early, "first", "retried"),
        (rescores.a_rescore_that_asks_anew_for_one_item, "stricter", None),
        (rescores.a_rescore_that_changes_a_fact, "stricter", "plain"),
        (grounds.terms_that_differ_from_the_attached_rubric, "stricter", "plain"),
        (erasures.an_inline_rubric_that_is_erased_while_in_use, "stricter", "plain"),
    ):
        commit(audited, forgery)
        of_the_item = [("explain", run, item), ("gate", run, "--min-mean", 0), ("scores", run)] if item else []
        for command in [("replay", run), *of_the_item]:
            assert "the ledger fails a check" in cli(*command, expect=4).err, forgery.__name__


def test_a_list_of_scores_holds_a_run_to_its_items(audited):
    def an_event_of_another_runs_item(f):
        held = Draft("item.held", {"hold": 0}, f.run("last").seq, f.item("lucky", "plain").seq)
        f.insert(held, before=f.find("run.closed", of=f.run("last"))[0])
        return []

    def an_event_before_the_runs_items(f):
        f.insert(Draft("item.held", {"hold": 0}, f.run("last").seq, last(f).seq), after=f.run("last"))
        return []

    for forgery in (
        scores.a_dropped_item,
        grounds.a_dropped_outcome,
        an_event_of_another_runs_item,
        an_event_before_the_runs_items,
    ):
        commit(audited, forgery)
        assert "sequence at event" in cli("scores", "last", expect=4).err


def rewritten_reply(f):
    response = one(f, "judge.responded", item := f.item("lucky", "plain"))
    response.rewrite(reply=response.text["reply"].replace("100", "99"))
    one(f, "reply.validated", item).data["result"]["scores"] = [["correct", 99], ["safe", 99]]
    followed_through(f, item)


def item_dropped_from_the_count(f):
    f.remove(*f.find(of=last(f)))
    f.run("last").data["items"] = 1
    f.retotal()


def override_dropped(f):
    f.remove(one(f, "score.overridden"))


def run_dropped(f):
    f.remove(*f.find(of=f.run("last")))


def backdated(f):
    f.events[0].at = "2020-01-01T00:00:00.000Z"


def test_a_rewrite_that_agrees_with_itself_shows_only_against_an_outside_checkpoint(audited, location):
    for rewrite in audited.some(
        [rewritten_reply, item_dropped_from_the_count, override_dropped, run_dropped, backdated]
    ):
        rewrite(forger := audited.forger())
        size = forger.write().size
        assert audited.faults(expect=0) == set(), rewrite.__name__
        outside = ("--checkpoint", audited.outside("end"))
        assert audited.faults(*outside) == {("history", size if size < audited.size else None)}, rewrite.__name__


def test_a_fork_does_not_cover_a_cut_tail(audited):
    forger = audited.forger()
    run_dropped(forger)
    origin = forger.events[0].data["origin"][:-32] + "0" * 32
    fork = forger.insert(Draft("ledger.forked", {"origin": origin, "lost": None}, content=REASON))
    forger.write()
    assert audited.faults("--checkpoint", audited.outside("rotated"), expect=0) == set()
    assert audited.faults("--checkpoint", audited.outside("end")) == {("history", fork.seq)}


@pytest.mark.parametrize("alone", [0, 1], ids=["the old key", "the new key"])
def test_a_rotation_that_one_key_signs_alone(audited, alone):
    audited.forger().write(signers=lambda size, keys: [keys[alone]] if len(keys) == 2 else keys)
    assert audited.faults() == {("signature", one(audited.honest, "key.rotated").seq)}
    assert set(commands.survive(commands.VOUCHING).values()) == {4}


def test_a_rotation_to_a_strangers_key(audited):
    forger, stranger = audited.forger(), new_key()
    forger.keys[str(stranger.verifier)] = stranger
    rotation = forger.insert(Draft("key.rotated", {"key": str(stranger.verifier)}))
    forger.write(signers=lambda size, keys: [stranger] if stranger in keys else keys)
    assert audited.faults() == {("signature", rotation.seq)}


def test_a_retired_key_signs_on(audited):
    forger = audited.forger()
    retired = forger.keys[audited.story.first_key]
    forger.write(signers=lambda size, keys: keys if len(keys) == 2 else [retired])
    assert audited.faults() == {("signature", audited.size - 1)}


def test_a_retired_key_writes_the_rotation_out_of_history(audited):
    forger = audited.forger()
    forger.remove(one(forger, "key.rotated"))
    forger.write()
    assert audited.faults(expect=0) == set()  # To one who knows only that key, this is an honest ledger.
    assert audited.faults("--key", audited.story.key) == {("signature", None)}
    assert audited.faults("--checkpoint", audited.outside("rotated")) == {("history", None)}
