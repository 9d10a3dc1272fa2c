"""`verify --since` checks what is new, and that the log only grew."""

import pytest

from tests.support.forger import Draft, read_tables, write_tables
from tests.support.shell import cli
from tests.tamper.forgeries import erasures, form, grounds, order, scores
from tests.tamper.forgeries.tools import REASON, last, one
from tests.tamper.test_database import hide


def since(target, name="rotated", **expect):
    return target.faults("--since", target.outside(name), **expect)


def appended(target, forgery):
    """Forges only what comes after the checkpoint. Returns the faults that it must cause."""
    expected = forgery(forger := target.forger())
    forger.write()
    size = target.story.checkpoints["rotated"].size
    assert read_tables(target.location)["events"][:size] == target.story.tables["events"][:size]
    return {(check, event.seq) for check, event in expected}


def test_it_reads_what_is_new_and_says_so(long, location):
    start = long.story.checkpoints["rotated"].size
    assert since(long, expect=0) == set()
    assert (long.result["events"], long.result["counts"]["runs"]) == (long.size - start, 2)
    assert f"from {start} on" in long.result["partial"]
    assert "This check is partial" in cli("verify", "--since", "rotated").out
    assert since(long, "end", expect=0) == set()
    assert long.result["events"] == 0


def test_it_reads_everything_after_an_erasure(full):
    assert since(full, "first", expect=0) == set()
    assert (full.result["events"], full.result["partial"]) == (full.size, None)


def test_it_finds_damage_to_what_is_new(full, location):
    start, item = full.story.checkpoints["rotated"].size, last(full.honest)
    score = one(full.honest, "score.finalized").seq
    for statement, fault in (
        (f"DELETE FROM events WHERE seq = {start}", ("chain", start)),
        (f"UPDATE events SET item = NULL WHERE seq = {score}", ("chain", score)),
        (f"DELETE FROM attachments WHERE seq = {item.seq}", ("attachments", item.seq)),
        (
            f"INSERT INTO attachments SELECT {score}, salt, compressed, content FROM attachments LIMIT 1",
            ("attachments", score),
        ),
        (f"UPDATE scores SET final = 99 WHERE seq = {score}", ("projections", score)),
        (f"INSERT INTO scores VALUES ({start}, 1, 1, 'scored', NULL, 100, true)", ("projections", None)),
    ):
        full.restore()
        full.sql(statement)
        assert fault in since(full), statement


def an_item_added_to_an_old_run(f):
    added = f.insert(f.item("first", "failed").copy())
    added.item = added.seq
    outcome = f.insert(Draft("score.withheld", {"reason": "generation_failed"}, added.run, added.seq))
    closed, request = one(f, "run.closed", f.run("first")), f.find("judge.requested")[0]
    return [("sequence", outcome), ("sequence", request), ("sequence", closed), ("recompute", closed)]


def a_second_outcome_for_an_old_item(f):
    return [("sequence", f.insert(one(f, "score.finalized", f.item("lucky", "plain")).copy()))]


@pytest.mark.parametrize(
    "forgery",
    [
        scores.a_wrong_final,
        scores.a_dropped_item,
        grounds.false_totals,
        order.two_runs_of_one_name,
        grounds.two_rubrics_under_one_name,
        form.an_event_over_the_limit,
        form.an_event_of_an_item_that_names_none,
        erasures.an_erasure_that_spares_the_items_which_cite_the_text,
        erasures.an_erasure_under_an_earlier_ones_exception,
        an_item_added_to_an_old_run,
        a_second_outcome_for_an_old_item,
    ],
    ids=lambda forgery: forgery.__name__,
)
def test_it_finds_a_forgery_in_what_is_new(audited, forgery):
    expected = appended(audited, forgery)
    assert since(audited) == expected


def test_it_holds_a_run_that_closes_to_its_old_items_too(audited):
    forger = audited.forger()
    forger.remove(closed := one(forger, "run.closed"))
    audited.story.checkpoints["open"] = forger.write()
    for total, expect in (("126", 0), ("200", 4)):
        forger.insert(closed).data["totals"]["sum"] = total
        forger.write()
        assert since(audited, "open", expect=expect) <= {("recompute", closed.seq)}
        assert audited.result["partial"]


@pytest.mark.parametrize("forgery", [a_second_outcome_for_an_old_item, order.a_run_closed_twice])
def test_it_finds_a_new_event_that_an_index_hides(audited, forgery):
    ((_, event),) = forgery(forger := audited.forger())
    forger.write()
    hide(audited, event)
    assert ("chain", None) in since(audited)


def test_it_does_not_know_a_new_type_either(audited):
    appended(audited, lambda f: f.insert(Draft("something.new", {})) and [])
    assert since(audited, expect=5) == set()


def test_it_never_passes_a_rewrite_of_the_old_part(long, location):
    long.audit()
    for seq in long.some([300, 0, long.story.checkpoints["rotated"].size - 1]):
        forger = long.forger()
        forger[seq].actor = "other"
        forger.write()
        assert since(long) == {("history", None)}
        write_tables(location, {"tree": long.story.tables["tree"]})  # The nodes that the old checkpoint rests on.
        assert ("history", None) in since(long)


def test_it_does_not_read_the_old_part(long):
    """What is stored there may be damaged, though what is signed is not. That is why the result says it is partial."""
    item = long.honest.item("first", "plain")
    long.sql(f"DELETE FROM attachments WHERE seq = {item.seq}")
    assert since(long, expect=0) == set()
    assert long.faults() == {("attachments", item.seq)}


def test_a_checkpoint_of_a_lost_branch_vouches_for_nothing(audited):
    forger = audited.forger()
    origin = forger.events[0].data["origin"][:-32] + "0" * 32
    forger.insert(Draft("ledger.forked", {"origin": origin, "lost": None}, content=REASON), before=forger.run("last"))
    (score := one(forger, "score.finalized", forger.run("lucky"))).data["final"] = "94"
    forger.write(totals=True)
    assert score.seq < audited.size < len(forger.events)
    assert audited.faults("--since", audited.outside("end"), "--accept-fork", origin) == {("recompute", score.seq)}
