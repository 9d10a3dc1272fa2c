"""What a holder of the key might try. Each forgery edits the full story, and returns the faults that it must cause.

Where it can, a forgery covers its tracks: outcomes and totals are made to follow from the lie. So it is the rule that
the forgery is named for which catches it, and nothing else.
"""

from fractions import Fraction
from hashlib import sha256

from ledger.events.results import registration, run_lineage
from ledger_scoring.rubric import Rubric
from tests.support.forger import Draft, canonical
from tests.support.samples import reply
from tests.tamper import stories

OF_SCORES, OF_THE_REST = [], []
JUDGING = ("judge.requested", "judge.responded", "reply.validated", "deduction.proposed")
REASON = b'{"reason":"A reason."}'


def among(forgeries):
    return lambda forgery: forgeries.append(forgery) or forgery


of_scores, of_the_rest = among(OF_SCORES), among(OF_THE_REST)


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


# The score and the way to it


@of_scores
def a_wrong_final(f):
    (score := one(f, "score.finalized", last(f))).data["final"] = "94"
    f.retotal()
    return [("recompute", score)]


@of_scores
def a_dropped_deduction(f):
    f.remove(*f.find("deduction.proposed", of=last(f)))
    (validated := one(f, "reply.validated", last(f))).data["result"]["deductions"] = 0
    followed_through(f, last(f))
    return [("recompute", validated)]


@of_scores
def a_dropped_cap(f):
    (score := one(f, "score.finalized", f.item("first", "capped"))).data.update(
        caps=["unsourced", "untitled"], applied_cap=None, capped="76", final="76", band="good"
    )
    f.retotal()
    return [("recompute", score)]


@of_scores
def a_dropped_error_rule(f):
    (validated := one(f, "reply.validated", item := f.item("first", "capped"))).data["result"]["error_rules"] = []
    followed_through(f, *family(f, item))
    return [("recompute", validated)]


@of_scores
def a_swapped_rubric(f):
    """The stricter one, which shares its replies, for one item of a run that says it used the other."""
    last(f).data["rubric"] = f.item("stricter", "plain").data["rubric"]
    followed_through(f, last(f))
    return [("recompute", f.run("last"))]


@of_scores
def a_rubric_that_the_judge_did_not_see(f):
    rubric = Rubric.parse(stories.RUBRIC | {"version": "9", "guidance": "Be harsh."})
    data = registration(rubric, inline=False).model_dump(mode="json")
    registered = f.insert(Draft("rubric.registered", data, content=rubric.canonical.encode()), before=f.run("last"))
    for item in (items := f.find("item.submitted", of=f.run("last"))):
        item.data["rubric"] = registered.seq
    policy = f[f.run("last").data["policy"]].data["checksum"]
    f.run("last").data["lineage"] = run_lineage("1", policy, [rubric.checksum])
    followed_through(f, *items)
    return [("recompute", one(f, "judge.requested", item)) for item in items]


@of_scores
def a_reply_moved_to_another_item(f):
    """With its request. A reply that is put under the other item's own request is one that the ledger cannot tell."""
    item, donor = last(f), last(f, "plain")
    for kind in JUDGING[:3]:
        own, taken = one(f, kind, item), one(f, kind, donor)
        own.data |= {name: value for name, value in taken.data.items() if name not in ("request", "reply")}
        own.content = taken.content
    f.remove(*f.find("deduction.proposed", of=item))
    followed_through(f, item)
    return [("recompute", one(f, "judge.requested", item))]


@of_scores
def replies_exchanged_between_two_items(f):
    first, second = (one(f, "judge.responded", last(f, name)) for name in ("plain", "marked"))
    first.content, second.content = second.content, first.content
    return [("recompute", one(f, "reply.validated", f[response.item])) for response in (first, second)]


@of_scores
def a_score_that_rests_on_another_items_reply(f):
    (score := one(f, "score.finalized", last(f))).data["reply"] = one(f, "judge.responded", last(f, "plain")).seq
    return [("recompute", score)]


def valid_first_reply(f):
    item = f.item("first", "retried")
    (response := f.find("judge.responded", of=item)[0]).rewrite(reply=canonical(reply(10)).decode())
    return item, response, f.find("reply.validated", of=item)[0]


@of_scores
def a_valid_reply_recorded_as_rejected(f):
    _, _, validated = valid_first_reply(f)
    return [("recompute", validated)]


@of_scores
def a_valid_reply_followed_by_another_attempt(f):
    item, _, validated = valid_first_reply(f)
    validated.data["result"] = one(f, "reply.validated", item).data["result"] | {
        "scores": [["correct", 10], ["safe", 10]]
    }
    return [("sequence", one(f, "judge.requested", item))]


@of_scores
def a_dropped_item(f):
    f.remove(*f.find(of=last(f)))
    f.retotal()
    return [("sequence", one(f, "run.closed"))]


@of_the_rest
def a_valid_reply_recorded_as_a_timeout(f):
    item, response, validated = valid_first_reply(f)
    response.data["result"], one(f, "judge.requested", item).data["attempt"] = "timeout", 1
    f.remove(validated)
    f.retotal()
    return [("recompute", response)]


@of_the_rest
def a_dropped_outcome(f):
    f.remove(*f.find("checks.evaluated", "gate.decided", "score.finalized", of=last(f)))
    f.retotal()
    return [("sequence", last(f))]


@of_the_rest
def a_false_fact(f):
    last(f).data["missing"] = []
    followed_through(f, last(f))
    return [("recompute", last(f))]


@of_the_rest
def a_response_recorded_as_a_failure_to_generate(f):
    last(f).data["generation_failed"] = True
    f.remove(*f.find(*JUDGING, "checks.evaluated", of=last(f)))
    followed_through(f, last(f))
    return [("recompute", last(f))]


@of_the_rest
def an_item_without_the_reference_that_its_rubric_needs(f):
    rubric = Rubric.parse(stories.PADDING | {"verification": {"fields": ["reference"]}})
    data = registration(rubric, inline=False).model_dump(mode="json")
    registered = f.insert(Draft("rubric.registered", data, content=rubric.canonical.encode()))
    opened = f.insert(f.run("last").copy())
    opened.run, opened.data = opened.seq, opened.data | {"name": "new", "items": 1}
    item = f.insert(last(f).copy(run=opened.seq))
    item.item, item.data = item.seq, item.data | {"rubric": registered.seq, "missing": ["reference"]}
    return [("recompute", item)]


@of_the_rest
def a_forged_check_share(f):
    (checks := one(f, "checks.evaluated", last(f))).data["criteria"] = [["dated", "1"]]
    followed_through(f, last(f))
    return [("recompute", checks)]


@of_the_rest
def checks_of_an_empty_response(f):
    blank = f.item("first", "blank")
    f.insert(one(f, "checks.evaluated").copy(run=blank.run, item=blank.seq), before=f.find("gate.decided", of=blank)[0])
    f.retotal()
    return [("recompute", one(f, "score.finalized", blank))]


@of_the_rest
def a_dropped_gate(f):
    f.remove(one(f, "gate.decided", last(f)))
    return [("recompute", one(f, "score.finalized", last(f)))]


@of_the_rest
def a_low_score_withheld_as_erased(f):
    f.remove(*f.find("gate.decided", of=last(f)))
    outcome = one(f, "score.finalized", last(f))
    outcome.type, outcome.data = "score.withheld", {"reason": "erased"}
    f.retotal()
    return [("recompute", outcome)]


@of_the_rest
def terms_that_differ_from_the_attached_rubric(f):
    item = f.item("stricter", "plain")
    (registered := f[item.data["rubric"]]).data["terms"]["pass_threshold"] = "10"
    followed_through(f, *f.find("item.submitted", of=f.run("stricter")))
    return [("recompute", registered)]


@of_the_rest
def a_rubric_that_does_not_hash_to_its_checksum(f):
    (registered := f[f.item("stricter", "plain").data["rubric"]]).content += b" "
    return [("recompute", registered)]


@of_the_rest
def an_attached_rubric_that_is_none(f):
    (registered := f.insert(one(f, "rubric.registered").copy())).content = b'{"id":"answers"}'
    return [("recompute", registered)]


@of_the_rest
def two_rubrics_under_one_name(f):
    rubric = Rubric.parse(stories.RUBRIC | {"pass_threshold": 10})
    data = registration(rubric, inline=False).model_dump(mode="json")
    return [("sequence", f.insert(Draft("rubric.registered", data, content=rubric.canonical.encode())))]


@of_the_rest
def a_policy_that_differs_from_the_attached_one(f):
    (policy := f.find("policy.registered")[0]).data["model"] = "a-better-one"
    return [("recompute", policy)]


@of_the_rest
def false_totals(f):
    (closed := one(f, "run.closed")).data["totals"]["sum"] = "200"
    return [("recompute", closed)]


@of_the_rest
def false_statistics(f):
    (closed := one(f, "run.closed")).content = one(f, "run.closed", f.run("lucky")).content
    return [("recompute", closed)]


# Order


@of_the_rest
def giving_up_early(f):
    item = f.item("first", "retried")
    f.remove(*f.find(*JUDGING, of=item)[3:])
    followed_through(f, *family(f, item))
    return [("sequence", one(f, "score.withheld", each)) for each in family(f, item)]


@of_the_rest
def an_attempt_more_than_the_policy_allows(f):
    item = f.item("first", "retried")
    request, response, validated = (event.copy() for event in f.find(*JUDGING, of=item)[:3])
    request.data["attempt"], response.data["request"], validated.data["reply"] = 2, request.seq, response.seq
    f.insert(request, response, validated, before=(third := one(f, "judge.requested", item)))
    third.data["attempt"] = 3
    f.retotal()
    return [("sequence", third)]


@of_the_rest
def a_request_that_nothing_calls_for(f):
    failed = f.item("first", "failed")
    request = one(f, "judge.requested").copy(run=failed.run, item=failed.seq)
    f.insert(request, before=one(f, "score.withheld", failed))
    f.retotal()
    return [("sequence", request), ("recompute", request)]


@of_the_rest
def requests_in_a_run_that_has_no_judge(f):
    items, opened = f.find("item.submitted", of=f.run("last")), f.run("last").data
    opened |= {"policy": None, "lineage": run_lineage("1", None, [f[last(f).data["rubric"]].data["checksum"]])}
    followed_through(f, *items)
    return [("sequence", one(f, "judge.requested", item)) for item in items]


@of_the_rest
def a_second_outcome(f):
    return [("sequence", f.insert(one(f, "score.finalized", last(f)).copy()))]


@of_the_rest
def an_outcome_after_the_close(f):
    f.insert(score := one(f, "score.finalized", last(f)))
    return [("sequence", score)]


@of_the_rest
def a_judge_asked_before_all_items_are_in(f):
    f.insert(last(f), after=(request := one(f, "judge.requested", last(f, "plain"))))
    return [("sequence", request)]


@of_the_rest
def an_item_more_than_was_announced(f):
    f.remove(one(f, "run.closed"))
    f.run("last").data["items"] = 1
    return [("sequence", f.run("last"))]


@of_the_rest
def a_judge_asked_while_items_are_still_to_come(f):
    f.remove(one(f, "run.closed"))
    f.run("last").data["items"] = 3
    return [("sequence", f.run("last"))]


@of_the_rest
def a_run_closed_twice(f):
    return [("sequence", f.insert(one(f, "run.closed").copy()))]


@of_the_rest
def a_close_of_no_run(f):
    f.insert(one(f, "run.closed").copy(run=last(f).seq))
    return [("sequence", last(f))]


@of_the_rest
def two_runs_of_one_name(f):
    f.run("last").data["name"] = "lucky"
    return [("sequence", one(f, "run.opened"))]


@of_the_rest
def an_opening_of_another_run(f):
    return [("sequence", f.insert(f.run("last").copy(data=f.run("last").data | {"name": "new"})))]


@of_the_rest
def a_run_that_repeats_a_later_one(f):
    f.run("lucky").data["repeats"] = f.run("last").seq
    return [("sequence", f.run("lucky"))]


@of_the_rest
def a_policy_registered_after_its_run(f):
    f.insert(one(f, "policy.registered"))
    return [("sequence", f.run("inline"))]


@of_the_rest
def a_rubric_registered_after_its_items(f):
    f.insert(f[last(f).data["rubric"]], after=f.item("first", "plain"))
    return [("sequence", f.item("first", "plain"))]


@of_the_rest
def a_review_of_no_rubric(f):
    f.insert(Draft("rubric.reviewed", {"rubric": last(f).seq}, content=REASON))
    return [("sequence", last(f))]


# Re-scores


def cite(item, /, **cites):
    item.data["cites"] |= {name: event and event.seq for name, event in cites.items()}


@of_the_rest
def a_rescore_that_takes_another_runs_reply(f):
    cite(item := f.item("stricter", "marked"), judged=f.item("lucky", "marked"))
    followed_through(f, item)
    return [("sequence", item), ("recompute", one(f, "judge.requested", f.item("lucky", "marked")))]


@of_the_rest
def a_rescore_that_takes_another_runs_item(f):
    lucky = f.item("lucky", "marked")
    cite(item := f.item("late", "plain"), item=lucky, origin=lucky, judged=lucky)
    followed_through(f, item)
    return [("sequence", item), ("sequence", f.run("late"))]


@of_the_rest
def a_rescore_that_takes_another_items_text(f):
    cite(item := f.item("late", "blank"), origin=f.item("first", "failed"))
    return [("sequence", item), ("recompute", item)]


@of_the_rest
def a_rescore_that_repeats_an_item(f):
    plain = f.item("first", "plain")
    cite(item := f.item("stricter", "marked"), item=plain, origin=plain, judged=plain)
    followed_through(f, item)
    return [("sequence", f.run("stricter"))]


@of_the_rest
def a_rescore_that_leaves_an_item_out(f):
    f.remove(*f.find(of=f.item("stricter", "capped")))
    f.run("stricter").data["items"] -= 1
    f.retotal()
    return [("sequence", f.run("stricter"))]


@of_the_rest
def a_rescore_of_an_open_run(f):
    f.insert(one(f, "run.closed", f.run("first")), after=f.run("stricter"))
    return [("sequence", f.run("stricter"))]


@of_the_rest
def a_rescore_with_an_item_of_its_own(f):
    item, blank = f.item("stricter", "blank"), f.item("first", "blank")
    item.data["cites"], item.content = None, blank.content
    return [("sequence", item)]


@of_the_rest
def a_rescore_that_changes_a_fact(f):
    (item := f.item("stricter", "plain")).data["model"] = "a-rival"
    f.retotal()
    return [("sequence", item)]


@of_the_rest
def a_rescore_that_asks_anew_for_one_item(f):
    item, judged = f.item("stricter", "capped"), f.item("first", "capped")
    request, response, validated = (e.copy(run=item.run, item=item.seq) for e in f.find(*JUDGING, of=judged))
    response.data["request"], validated.data["reply"], validated.data["result"]["error_rules"] = (
        request.seq,
        response.seq,
        [],
    )
    response.rewrite(reply=canonical(reply(95)).decode())
    cite(item, judged=None)
    f.insert(request, response, validated, before=one(f, "checks.evaluated", item))
    followed_through(f, item)
    return [("sequence", request)]


@of_the_rest
def a_rescore_that_passes_replies_off_as_another_judges(f):
    policy = f.insert(f.find("policy.registered")[0].copy(), before=f.run("stricter"))
    policy.rewrite(model="a-better-one")
    policy.data |= {"model": "a-better-one", "checksum": sha256(policy.content).hexdigest()}
    items, opened = f.find("item.submitted", of=f.run("stricter")), f.run("stricter").data
    lineage = run_lineage("1", policy.data["checksum"], [f[items[0].data["rubric"]].data["checksum"]])
    opened |= {"policy": policy.seq, "lineage": lineage}
    followed_through(f, *items)
    return [("sequence", item) for item in items if item.data["cites"]["judged"]]


@of_the_rest
def an_item_that_cites_one_with_no_outcome_yet(f):
    cited, item = f.item("lucky", "plain"), last(f, "plain")
    f.remove(*f.find(*JUDGING, of=item))
    item.content, item.data["cites"] = (
        None,
        {"item": cited.seq, "origin": cited.seq, "judged": cited.seq, "erased": False},
    )
    item.attachment = None
    followed_through(f, item)
    f.insert(one(f, "score.finalized", cited), one(f, "run.closed", f.run("lucky")), after=item)
    return [("sequence", item)]


@of_the_rest
def an_item_that_cites_one_which_never_gets_an_outcome(f):
    ((_, item),) = an_item_that_cites_one_with_no_outcome_yet(f)
    f.remove(*f.find("checks.evaluated", "gate.decided", "score.finalized", of=f[item.data["cites"]["item"]]))
    f.remove(one(f, "run.closed", f.run("lucky")))
    return [("sequence", item)]


@of_the_rest
def a_streamed_run_that_counts_its_best_item_twice(f):
    best, item = last(f, "plain"), last(f)
    f.run("last").data["items"] = None
    f.remove(*f.find(*JUDGING, of=item))
    f.insert(*f.find(of=item), before=one(f, "run.closed"))
    item.content = item.attachment = None
    item.data["cites"] = {"item": best.seq, "origin": best.seq, "judged": best.seq, "erased": False}
    followed_through(f, item)
    return [("sequence", item)]


@of_the_rest
def an_item_that_cites_what_is_no_item(f):
    cite(f.item("stricter", "blank"), origin=f.run("first"))
    return [("sequence", f.run("first"))]


@of_the_rest
def a_rescore_that_finds_more_in_an_erased_text(f):
    item = one(f, "item.submitted", f.run("late"))
    one(f, "checks.evaluated", item).data["criteria"] = [["dated", "1"]]
    followed_through(f, item)
    return [("sequence", item)]


@of_the_rest
def a_rescore_that_finds_a_field_in_an_erased_text(f):
    (item := one(f, "item.submitted", f.run("late"))).data["missing"] = []
    followed_through(f, item)
    return [("sequence", item)]


@of_the_rest
def a_rescore_that_calls_a_kept_text_erased(f):
    (item := f.item("late", "plain")).data["cites"]["erased"] = True
    return [("sequence", item)]


# People's decisions


@of_the_rest
def an_override_that_passes_below_the_threshold(f):
    (override := one(f, "score.overridden")).data["passed"] = True
    return [("recompute", override)]


@of_the_rest
def an_override_that_clears_no_critical_failure(f):
    (override := one(f, "score.overridden")).data["clears_critical"] = True
    return [("recompute", override)]


@of_the_rest
def an_appeal_whose_reason_is_none(f):
    (contest := one(f, "score.contested")).content = b"[]"
    return [("attachments", contest)]


@of_the_rest
def a_retention_policy_whose_reason_is_none(f):
    (policy := one(f, "retention.set")).content = b"\xff"
    return [("attachments", policy)]


@of_the_rest
def a_run_whose_input_is_none(f):
    f.run("last").content = b"[" * 100_000
    return [("attachments", f.run("last"))]


@of_the_rest
def an_erasure_under_a_hold(f):
    f.remove(
        one(f, "hold.released"), *(e for e in f.find("attachment.erased") if f[e.data["event"]].type == "hold.released")
    )
    return [("sequence", event) for event in f.find("item.erased") if not f[event.item].data["cites"]]


@of_the_rest
def an_erasure_under_a_hold_that_is_released_later(f):
    f.insert(released := one(f, "hold.released"))
    f.insert(next(event for event in f.find("attachment.erased") if event.data["event"] == released.seq))
    return [("sequence", event) for event in f.find("item.erased") if not f[event.item].data["cites"]]


@of_the_rest
def an_erasure_under_a_hold_on_the_run(f):
    return [("sequence", erase(f, f.item("lucky", "plain"))[1])]


@of_the_rest
def an_erasure_within_retention(f):
    _, erased = erase(f, item := last(f, "plain"), exception=False)
    erased.at = item.at
    return [("sequence", erased)]


@of_the_rest
def an_erasure_under_an_earlier_ones_exception(f):
    earlier = one(f, "erasure.opened")
    own, erased = erase(f, last(f, "plain"))
    f.remove(own)
    erased.data["erasure"] = earlier.seq
    return [("sequence", earlier)]


@of_the_rest
def an_erasure_that_takes_less_than_it_says(f):
    (erasure := one(f, "erasure.opened")).data["items"] += 1
    return [("sequence", erasure)]


@of_the_rest
def an_erasure_that_is_opened_afterwards(f):
    erasure, erased = erase(f, last(f, "plain"))
    f.insert(erasure)
    return [("sequence", erased)]


@of_the_rest
def an_erasure_that_spares_the_items_which_cite_the_text(f):
    origin, *citing = family(f, f.item("first", "blank"))
    erase(f, origin, members=[origin])
    return [*(("sequence", item) for item in citing), ("attachments", origin)]


@of_the_rest
def text_that_is_marked_erased_but_kept(f):
    response = one(f, "judge.responded", last(f, "plain"))
    content = response.content
    erase(f, last(f, "plain"))
    response.content = content
    return [("attachments", response)]


def erase_attachment(f, event):
    return f.insert(Draft("attachment.erased", {"erasure": one(f, "erasure.opened").seq, "event": event.seq}))


@of_the_rest
def a_note_that_is_marked_erased_but_kept(f):
    erase_attachment(f, f.run("last"))
    return [("attachments", f.run("last"))]


@of_the_rest
def a_note_that_is_erased_under_no_erasure(f):
    f.run("last").erase()
    erase_attachment(f, f.run("last")).data["erasure"] = f.run("lucky").seq
    return [("sequence", f.run("lucky"))]


@of_the_rest
def statistics_that_are_erased(f):
    one(f, "run.closed").erase()
    return [("sequence", erase_attachment(f, one(f, "run.closed")))]


@of_the_rest
def a_shared_rubric_that_is_erased(f):
    (registered := f[f.item("stricter", "plain").data["rubric"]]).erase()
    return [("sequence", erase_attachment(f, registered)), ("attachments", registered)]


@of_the_rest
def an_inline_rubric_that_is_erased_while_in_use(f):
    """Its items could then only be tallied, though their texts are there to show the findings false."""
    (registered := f[f.item("stricter", "plain").data["rubric"]]).erase()
    registered.data["inline"] = True
    erase_attachment(f, registered)
    return [("attachments", registered)]


@of_the_rest
def a_wrong_final_of_an_erased_item(f):
    (score := one(f, "score.finalized", f.run("inline"))).data["final"] = "94"
    f.retotal()
    return [("recompute", score)]


@of_the_rest
def findings_of_an_erased_item_that_do_not_fit_its_rubric(f):
    one(f, "reply.validated", f.run("inline")).data["result"]["scores"] = [["other", 85]]
    return [("recompute", one(f, "score.finalized", f.run("inline")))]


@of_the_rest
def terms_of_an_erased_rubric_that_give_more_than_100(f):
    f[one(f, "item.submitted", f.run("inline")).data["rubric"]].data["terms"]["criteria"][0]["high"] = 1
    return [("recompute", one(f, "score.finalized", f.run("inline")))]


@of_the_rest
def terms_of_an_erased_rubric_that_no_rubric_has(f):
    registered = f[one(f, "item.submitted", f.run("inline")).data["rubric"]]
    registered.data["terms"]["pass_threshold"] = str(Fraction(10**400, 3))
    return [("chain", registered)]


@of_the_rest
def a_weight_that_no_rubric_has(f):
    registered = f[one(f, "item.submitted", f.run("inline")).data["rubric"]]
    registered.data["terms"]["criteria"][0]["weight"] = str(Fraction(10**400, 3))
    return [("chain", registered)]


@of_the_rest
def a_hold_released_twice(f):
    return [("sequence", f.insert(one(f, "hold.released").copy(content=REASON)))]


@of_the_rest
def a_release_of_no_hold(f):
    f.insert(Draft("hold.released", {"hold": last(f).seq}, content=REASON))
    return [("sequence", last(f))]


@of_the_rest
def a_hold_on_a_run_that_names_none(f):
    return [("sequence", f.insert(Draft("hold.placed", {"on": "run", "run": None}, content=REASON)))]


@of_the_rest
def a_hold_on_what_is_no_run(f):
    f.insert(Draft("hold.placed", {"on": "run", "run": last(f).seq}, content=REASON))
    return [("sequence", last(f))]


@of_the_rest
def an_item_held_by_no_hold(f):
    f.insert(Draft("item.held", {"hold": f.run("last").seq}, last(f).run, last(f).seq))
    return [("sequence", f.run("last"))]


# The ledger's identity, and the form of events


@of_the_rest
def a_ledger_created_twice(f):
    return [
        ("sequence", f.insert(f.events[0].copy(data=f.events[0].data | {"key": one(f, "key.rotated").data["key"]})))
    ]


@of_the_rest
def a_fork_back_to_the_same_origin(f):
    fork = Draft("ledger.forked", {"origin": f.events[0].data["origin"], "lost": None}, content=REASON)
    return [("sequence", f.insert(fork))]


@of_the_rest
def a_log_that_begins_with_something_else(f):
    f.insert(first := f.events[1], before=f.events[0])
    return [("sequence", first)]


@of_the_rest
def a_log_that_begins_with_a_rotation(f):
    return [("sequence", f.insert(one(f, "key.rotated"), before=f.events[0]))]


@of_the_rest
def an_event_of_an_item_that_names_none(f):
    return [("chain", f.insert(Draft("score.contested", {}, f.run("last").seq, content=REASON)))]


@of_the_rest
def an_event_without_its_commitment(f):
    return [("chain", f.insert(Draft("score.contested", {}, last(f).run, last(f).seq)))]


@of_the_rest
def an_event_of_an_item_in_another_run(f):
    return [("sequence", f.insert(Draft("score.contested", {}, f.run("lucky").seq, last(f).seq, REASON)))]


@of_the_rest
def an_event_of_what_is_no_item(f):
    return [("sequence", f.insert(Draft("item.held", {"hold": 0}, f.run("last").seq, f.run("last").seq)))]


@of_the_rest
def an_event_with_a_field_too_many(f):
    (score := one(f, "score.finalized")).data["note"] = "Free text."
    return [("chain", score)]


@of_the_rest
def an_event_of_a_day_that_there_is_not(f):
    last(f).at = "2100-02-29T00:00:00.000Z"
    return [("chain", last(f))]


@of_the_rest
def an_event_over_the_limit(f):
    return [("chain", f.insert(Draft("something.new", {"text": "x" * 65_535})))]
