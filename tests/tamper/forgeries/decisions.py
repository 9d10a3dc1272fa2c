"""Forgeries of people's decisions: overrides, reasons and holds."""

from tests.support.forger import Draft
from tests.tamper.forgeries.tools import REASON, last, one


def an_override_that_passes_below_the_threshold(f):
    (override := one(f, "score.overridden")).data["passed"] = True
    return [("recompute", override)]


def an_override_that_clears_no_critical_failure(f):
    (override := one(f, "score.overridden")).data["clears_critical"] = True
    return [("recompute", override)]


def an_appeal_whose_reason_is_none(f):
    (contest := one(f, "score.contested")).content = b"[]"
    return [("attachments", contest)]


def a_retention_policy_whose_reason_is_none(f):
    (policy := one(f, "retention.set")).content = b"\xff"
    return [("attachments", policy)]


def a_hold_released_twice(f):
    return [("sequence", f.insert(one(f, "hold.released").copy(content=REASON)))]


def a_release_of_no_hold(f):
    f.insert(Draft("hold.released", {"hold": last(f).seq}, content=REASON))
    return [("sequence", last(f))]


def a_hold_on_a_run_that_names_none(f):
    return [("sequence", f.insert(Draft("hold.placed", {"on": "run", "run": None}, content=REASON)))]


def a_hold_on_what_is_no_run(f):
    f.insert(Draft("hold.placed", {"on": "run", "run": last(f).seq}, content=REASON))
    return [("sequence", last(f))]


def an_item_held_by_no_hold(f):
    f.insert(Draft("item.held", {"hold": f.run("last").seq}, last(f).run, last(f).seq))
    return [("sequence", f.run("last"))]
