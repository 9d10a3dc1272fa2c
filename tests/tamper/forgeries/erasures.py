"""Forgeries of erasures, and of what an erasure leaves."""

from fractions import Fraction

from tests.support.forger import Draft
from tests.tamper.forgeries.tools import erase, family, last, one


def an_erasure_under_a_hold(f):
    f.remove(
        one(f, "hold.released"), *(e for e in f.find("attachment.erased") if f[e.data["event"]].type == "hold.released")
    )
    return [("sequence", event) for event in f.find("item.erased") if not f[event.item].data["cites"]]


def an_erasure_under_a_hold_that_is_released_later(f):
    f.insert(released := one(f, "hold.released"))
    f.insert(next(event for event in f.find("attachment.erased") if event.data["event"] == released.seq))
    return [("sequence", event) for event in f.find("item.erased") if not f[event.item].data["cites"]]


def an_erasure_under_a_hold_on_the_run(f):
    return [("sequence", erase(f, f.item("lucky", "plain"))[1])]


def an_erasure_within_retention(f):
    _, erased = erase(f, item := last(f, "plain"), exception=False)
    erased.at = item.at
    return [("sequence", erased)]


def an_erasure_under_an_earlier_ones_exception(f):
    earlier = one(f, "erasure.opened")
    own, erased = erase(f, last(f, "plain"))
    f.remove(own)
    erased.data["erasure"] = earlier.seq
    return [("sequence", earlier)]


def an_erasure_that_takes_less_than_it_says(f):
    (erasure := one(f, "erasure.opened")).data["items"] += 1
    return [("sequence", erasure)]


def an_erasure_that_is_opened_afterwards(f):
    erasure, erased = erase(f, last(f, "plain"))
    f.insert(erasure)
    return [("sequence", erased)]


def an_erasure_that_spares_the_items_which_cite_the_text(f):
    origin, *citing = family(f, f.item("first", "blank"))
    erase(f, origin, members=[origin])
    return [*(("sequence", item) for item in citing), ("attachments", origin)]


def text_that_is_marked_erased_but_kept(f):
    response = one(f, "judge.responded", last(f, "plain"))
    content = response.content
    erase(f, last(f, "plain"))
    response.content = content
    return [("attachments", response)]


def _erase_attachment(f, event):
    return f.insert(Draft("attachment.erased", {"erasure": one(f, "erasure.opened").seq, "event": event.seq}))


def a_note_that_is_marked_erased_but_kept(f):
    _erase_attachment(f, f.run("last"))
    return [("attachments", f.run("last"))]


def a_note_that_is_erased_under_no_erasure(f):
    f.run("last").erase()
    _erase_attachment(f, f.run("last")).data["erasure"] = f.run("lucky").seq
    return [("sequence", f.run("lucky"))]


def statistics_that_are_erased(f):
    one(f, "run.closed").erase()
    return [("sequence", _erase_attachment(f, one(f, "run.closed")))]


def a_shared_rubric_that_is_erased(f):
    (registered := f[f.item("stricter", "plain").data["rubric"]]).erase()
    return [("sequence", _erase_attachment(f, registered)), ("attachments", registered)]


def an_inline_rubric_that_is_erased_while_in_use(f):
    """Its items could then only be tallied, though their texts are there to show the findings false."""
    (registered := f[f.item("stricter", "plain").data["rubric"]]).erase()
    registered.data["inline"] = True
    _erase_attachment(f, registered)
    return [("attachments", registered)]


def a_wrong_final_of_an_erased_item(f):
    (score := one(f, "score.finalized", f.run("inline"))).data["final"] = "94"
    f.retotal()
    return [("recompute", score)]


def findings_of_an_erased_item_that_do_not_fit_its_rubric(f):
    one(f, "reply.validated", f.run("inline")).data["result"]["scores"] = [["other", 85]]
    return [("recompute", one(f, "score.finalized", f.run("inline")))]


def terms_of_an_erased_rubric_that_give_more_than_100(f):
    f[one(f, "item.submitted", f.run("inline")).data["rubric"]].data["terms"]["criteria"][0]["high"] = 1
    return [("recompute", one(f, "score.finalized", f.run("inline")))]


def terms_of_an_erased_rubric_that_no_rubric_has(f):
    registered = f[one(f, "item.submitted", f.run("inline")).data["rubric"]]
    registered.data["terms"]["pass_threshold"] = str(Fraction(10**400, 3))
    return [("chain", registered)]


def a_weight_that_no_rubric_has(f):
    registered = f[one(f, "item.submitted", f.run("inline")).data["rubric"]]
    registered.data["terms"]["criteria"][0]["weight"] = str(Fraction(10**400, 3))
    return [("chain", registered)]
