"""Forgeries of the ledger's identity, and of the form of events."""

from tests.support.forger import Draft
from tests.tamper.forgeries.tools import REASON, last, one


def a_run_whose_input_is_none(f):
    f.run("last").content = b"[" * 100_000
    return [("attachments", f.run("last"))]


def a_ledger_created_twice(f):
    return [
        ("sequence", f.insert(f.events[0].copy(data=f.events[0].data | {"key": one(f, "key.rotated").data["key"]})))
    ]


def a_fork_back_to_the_same_origin(f):
    fork = Draft("ledger.forked", {"origin": f.events[0].data["origin"], "lost": None}, content=REASON)
    return [("sequence", f.insert(fork))]


def a_log_that_begins_with_something_else(f):
    f.insert(first := f.events[1], before=f.events[0])
    return [("sequence", first)]


def a_log_that_begins_with_a_rotation(f):
    return [("sequence", f.insert(one(f, "key.rotated"), before=f.events[0]))]


def an_event_of_an_item_that_names_none(f):
    return [("chain", f.insert(Draft("score.contested", {}, f.run("last").seq, content=REASON)))]


def an_event_without_its_commitment(f):
    return [("chain", f.insert(Draft("score.contested", {}, last(f).run, last(f).seq)))]


def an_event_of_an_item_in_another_run(f):
    return [("sequence", f.insert(Draft("score.contested", {}, f.run("lucky").seq, last(f).seq, REASON)))]


def an_event_of_what_is_no_item(f):
    return [("sequence", f.insert(Draft("item.held", {"hold": 0}, f.run("last").seq, f.run("last").seq)))]


def an_event_with_a_field_too_many(f):
    (score := one(f, "score.finalized")).data["note"] = "Free text."
    return [("chain", score)]


def an_event_of_a_day_that_there_is_not(f):
    last(f).at = "2100-02-29T00:00:00.000Z"
    return [("chain", last(f))]


def an_event_over_the_limit(f):
    return [("chain", f.insert(Draft("something.new", {"text": "x" * 65_535})))]
