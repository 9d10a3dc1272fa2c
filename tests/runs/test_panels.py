"""Panels, through `Ledger` and the command. Every reply is made up, and every ledger must verify afterwards."""

from contextlib import suppress

import pytest

from ledger.errors import InputError, RefusedError, StoppedError
from ledger.judges.function import named_judge
from tests.support.docs import blocks, shell
from tests.support.samples import item, panel, recorded, reply, rubric, score, write_json, write_lines
from tests.support.shell import cli, start

pytestmark = pytest.mark.usefixtures("verified")

ITEMS = [item(number, subject=f"person-{number}") for number in range(3)]
FINALS = [[90, 40, 75], [80, 60, 65], [20, 95, 72]]
MEDIANS = [80, 60, 72]


def finals(ledger, run=None):
    return [record.final for record in ledger.scores(run)]


def score_panel(ledger, replies=FINALS, **options):
    return ledger.score(ITEMS, rubric(), panel(replies), **options)


def erase(ledger, number):
    return ledger.erase(subject=f"person-{number}", reason="Asked.", yes=True)


class CutOffError(Exception):
    pass


def cut_off(ledger, member, stage):
    """Leave the panel `p` open, once that member (None for the panel's own run) has committed that stage."""

    def on_progress(progress):
        if (progress.member, progress.stage) == (member and f"{member} of 3", stage):
            raise CutOffError

    with suppress(CutOffError):
        score_panel(ledger, name="p", on_progress=on_progress)
    assert not ledger.summary("p").closed


STAGES = [(1, "submitting"), (1, "scoring"), (2, "submitting"), (3, "scoring"), (None, "submitting")]


def test_the_panel_takes_the_medians_and_is_the_default_run(ledger, location):
    scored = score_panel(ledger, name="p")
    assert (scored.run, scored.judge_calls, scored.closed, scored.split) == ("p", 9, True, 3)
    assert finals(ledger) == MEDIANS
    assert [finals(ledger, f"p.{number}") for number in (1, 2, 3)] == FINALS
    members = next(iter(ledger.scores())).panel.members
    assert [(each.run, each.final, each.passed) for each in members] == [
        ("p.1", 90, True),
        ("p.2", 80, True),
        ("p.3", 20, False),
    ]


def test_the_same_command_finds_its_run(ledger):
    judges = [part for judge in panel(FINALS) for part in ("--judge", judge)]
    command = ("score", write_lines("items.jsonl", ITEMS), "--rubric", write_json("r.json", rubric()), *judges)
    runs = [cli(*command, "--json", *more).json for more in ((), (), ("--again",))]
    assert [(run["run"], run["judge_calls"]) for run in runs] == [("run-1", 9), ("run-1", 0), ("run-2", 9)]
    assert ledger.verify().counts.repeated_runs == 1


def test_repeat_asks_each_function_that_often(ledger):
    given = iter([10, 90, 50])
    judge = named_judge(lambda request: reply(next(given)), model="made-up", version="1")
    assert ledger.score(ITEMS[:1], rubric(), judge, repeat=3).mean == 50
    assert ledger.score(ITEMS[:1], rubric(), judge, repeat=3).already_finished


def test_a_panel_of_one_is_an_ordinary_run(ledger):
    score_panel(ledger, FINALS[:1], repeat=1)
    assert [run.run for run in ledger.runs()] == ["run-1"]


def test_a_member_without_a_valid_reply_leaves_the_item_unscored(ledger):
    scored = score_panel(ledger, [FINALS[0], [80, "Prose.", 65], FINALS[2]])
    assert (scored.closed, scored.unscored, finals(ledger)) == (True, 1, [80, None, 72])


def test_items_that_need_no_judge_pass_through(ledger):
    computed = {"id": "c", "criteria": [{"id": "x", "description": "X.", "check": {"kind": "contains", "text": "."}}]}
    items = [item(0, rubric="answers", response=""), item(1, rubric=computed), item(2, rubric="answers")]
    items.append(item(3, rubric="answers", generation_error="It crashed."))
    assert ledger.score(items, rubric(), panel([[*each, 1] for each in FINALS], items)).judge_calls == 3
    ledger.rescore(rubric=rubric(version="2"), name="again")
    assert finals(ledger) == finals(ledger, "again") == [0, 100, 72, None]


def test_what_is_refused_writes_nothing(ledger):
    score(ledger, [80], name="taken.2")
    before, judges = ledger.checkpoint(), panel(FINALS)
    for given, options, words in [
        (judges, {"name": "taken"}, "a member needs that name"),
        (judges, {"reuse": "taken.2"}, "cannot reuse"),
        (judges[0], {"repeat": 3}, "cannot share their replies"),
        (judges, {"repeat": 6}, "18 is over the limit of 16"),
        (judges, {"repeat": 0}, "1 or more"),
        (judges, {"name": "x" * 200}, "a member's name"),
    ]:
        with pytest.raises((InputError, RefusedError), match=words):
            ledger.score(ITEMS, rubric(), given, **options)
    assert ledger.checkpoint() == before


def test_sixteen_members_take_the_worse_middle_and_a_warning(ledger, caplog):
    judges = panel([[60 + number] for number in range(16)])
    ledger.score(ITEMS[:1], rubric(), judges, dry_run=True)
    assert "A panel of 16 scores low" in caplog.text
    caplog.clear()
    assert ledger.score(ITEMS[:1], rubric(), judges).mean == 67
    assert "A panel of 16 scores low" in caplog.text


def test_a_dry_run_counts_no_call_and_no_token_for_recorded_replies(ledger):
    given = ("score", write_lines("items.jsonl", ITEMS), "--rubric", write_json("rubric.json", rubric()), "--dry-run")
    from_file, live = ("--judge", *panel([[80, 80, 80]], ITEMS)), ("--judge", "openai:made-up")
    said = cli(*given, *from_file).out
    assert "A new run would make no judge call." in said
    assert "prices" not in said
    assert "make 3 judge calls" in cli(*given, *from_file, *live).out
    mixed, alone = (cli(*given, *judges, "--json").json for judges in (from_file + live, live))
    assert (mixed["calls_needed"], mixed["recorded_calls"]) == (6, 3)
    assert mixed["estimated_input_tokens"] == alone["estimated_input_tokens"] > 0


def test_a_dry_run_counts_what_is_left(ledger, caplog):
    assert score_panel(ledger, dry_run=True).calls_needed == 9
    cut_off(ledger, 2, "submitting")
    dry = score_panel(ledger, dry_run=True)
    assert (dry.run, dry.calls_needed) == ("p", 6)
    score_panel(ledger)
    assert score_panel(ledger, dry_run=True).calls_needed == 0
    assert "scores low" not in caplog.text


@pytest.mark.parametrize(("member", "stage"), STAGES)
def test_resume_finishes_it_from_any_stage(ledger, verified, member, stage):
    cut_off(ledger, member, stage)
    verified.append(ledger.checkpoint())
    assert ledger.verify().ok
    if member:
        assert not ledger.gate("p", min_mean=0).passed
    assert ledger.resume("p", panel(FINALS)).closed
    assert finals(ledger) == MEDIANS


def test_resume_says_what_it_needs(ledger):
    cut_off(ledger, 1, "scoring")
    with pytest.raises(RefusedError, match="Give its 3 judges"):
        ledger.resume("p", panel(FINALS)[0])
    with pytest.raises(InputError, match="Name its judge"):
        ledger.resume("p")
    with pytest.raises(RefusedError, match="Resume p instead"):
        ledger.resume("p.3", panel(FINALS)[2])


def test_rescoring_a_panel_or_a_member_makes_no_call(ledger, verified):
    score_panel(ledger, name="p")
    verified.append(ledger.checkpoint())
    stricter = rubric(version="2", pass_threshold=75)
    assert ledger.rescore("p", stricter, dry_run=True).flipped == 1
    scored = ledger.rescore("p", stricter, name="q")
    assert (scored.judge_calls, scored.passed, scored.split, finals(ledger, "q")) == (0, 1, 3, MEDIANS)
    assert ledger.rescore("q", rubric(version="3", pass_threshold=10), name="r").split == 0
    assert ledger.rescore("p.2", stricter, name="alone").judge_calls == 0
    assert finals(ledger, "alone") == FINALS[1]
    assert ledger.summary().run == "p"
    with pytest.raises(RefusedError, match="cannot be read anew"):
        ledger.rescore("p", rubric(version="4", quotes="exact"))


def test_replay_with_judges_makes_a_panel_of_any_run(ledger):
    score(ledger, [1, 2, 3], ITEMS, name="single")
    judges = [part for judge in panel(FINALS) for part in ("--judge", judge)]
    runs = [cli("replay", "single", *judges, "--name", "p", "--json").json for _ in range(2)]
    assert [(run["run"], run["judge_calls"]) for run in runs] == [("p", 9), ("p", 0)]
    with start("replay", "p", *judges[:4], "--name", "two") as process:
        assert "A panel of 2 scores low" in process.communicate()[1]
    ledger.rescore("p", judge=recorded(ITEMS, [reply(5)] * 3), name="one")
    assert [finals(ledger, run) for run in ("p", "two", "one")] == [MEDIANS, [80, 40, 65], [5, 5, 5]]
    assert ledger.summary().run == "single"


@pytest.mark.parametrize(("member", "stage"), STAGES)
def test_an_unfinished_panel_is_resumed_after_an_erasure(ledger, member, stage):
    cut_off(ledger, member, stage)
    receipt = erase(ledger, 1)
    assert (receipt.open_runs, receipt.stranded_runs) == (["p"], [])
    assert ledger.resume("p", panel(FINALS)).closed
    assert finals(ledger) == [80, 60 if member in (3, None) else None, 72]
    ledger.rescore("p", rubric(version="2"), name="q")
    assert finals(ledger, "q") == finals(ledger)


def test_an_erasure_between_two_members_names_the_way_out(ledger, monkeypatch):
    monkeypatch.setattr("ledger.writer.commit.ITEMS", 1)

    def on_progress(progress):
        if (progress.member, progress.stage) == ("2 of 3", "submitting"):
            erase(ledger, 2)

    with pytest.raises(StoppedError, match="`ledger resume p` finishes it"):
        score_panel(ledger, name="p", on_progress=on_progress)
    ledger.resume("p", panel(FINALS))
    assert finals(ledger) == [80, 60, None]


def test_rescores_after_an_erasure(ledger):
    score_panel(ledger, name="p")
    assert erase(ledger, 1).runs == ["p.1", "p.2", "p.3", "p"]
    ledger.rescore("p", rubric(version="2"), name="kept")
    needs_text = {"id": "x", "description": "X.", "cap": 99, "unless": {"kind": "contains", "text": "."}}
    ledger.rescore("p", rubric(version="3", caps=[needs_text]), name="lost")
    ledger.rescore("lost", rubric(version="4"), name="still-lost")
    ledger.rescore("p", judge=panel(FINALS), name="anew")
    assert finals(ledger, "kept") == MEDIANS
    assert [finals(ledger, run) for run in ("lost", "still-lost", "anew")] == [[80, None, 72]] * 3


def test_a_hold_on_a_panel_covers_its_items_before_and_after_it_finishes(ledger):
    cut_off(ledger, 1, "scoring")
    hold = ledger.add_hold(run="p", reason="An audit.").hold
    with pytest.raises(RefusedError, match="under hold"):
        erase(ledger, 0)
    ledger.add_hold(subject="person-1", reason="A dispute.")
    ledger.resume("p", panel(FINALS))
    ledger.release_hold(hold, reason="It is over.")
    with pytest.raises(RefusedError, match="under hold"):
        erase(ledger, 1)
    assert erase(ledger, 0).records == 4


def test_an_unfinished_panel_can_be_erased_by_its_name(ledger):
    cut_off(ledger, 1, "scoring")
    assert len(ledger.erase(run="p", reason="A mistake.", yes=True).items) == 3


def test_overrides_are_left_behind_in_the_panels_run_and_never_move_a_median(ledger):
    score(ledger, [1, 2, 3], ITEMS, name="single")
    ledger.override("single", "item-0", score=11, reason="Before.")
    cut_off(ledger, 2, "submitting")
    ledger.override("p.1", "item-1", score=100, reason="During.")
    assert ledger.resume("p", panel(FINALS)).overrides_left_behind == ["item-0", "item-1"]
    ledger.drop_overrides("p", reason="The panel decides.")
    ledger.override("p", "item-2", score=99, reason="After.")
    assert finals(ledger) == MEDIANS
    assert [record.effective_final for record in ledger.scores()] == [80, 60, 99]
    assert ledger.gate(min_mean=79).passed
    assert erase(ledger, 0).erased


def test_the_guides_commands_print_what_it_shows(ledger):
    (shown,) = blocks("docs/panels.md", "text")
    assert shown.strip() in shell("".join(blocks("docs/panels.md")))
    assert [(each.passed, each.panel.split) for run in ("trio", "trio-stricter") for each in ledger.scores(run)] == [
        (True, True),
        (False, True),
    ]
