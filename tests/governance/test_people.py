"""The roster, personal signatures and the second reviewer, as people use them."""

import csv
import shutil
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.errors import RefusedError
from tests.exports.bundles import audit, faults, unpack
from tests.quality.making import anchors
from tests.support.databases import back_up, contents
from tests.support.roster import acting, home_files, score_round, start_roster
from tests.support.shell import cli
from tests.web.viewing import text_of, viewing

WHY = ("--reason", "r")
OVERRIDE = ("override", "round", "item-0", "--score", 95, "--reason", "The judge misread it.")


def said(*arguments, **options):
    ran = cli(*arguments, **options)
    return " ".join((ran.out + ran.err).split())


def test_without_a_roster_nothing_more_is_asked_and_names_are_called_self_reported(ledger):
    score_round(ledger)
    for command in (OVERRIDE, ["explain", "round", "item-0"], ["hold", "add", "--run", "round", *WHY]):
        assert "self-reported" in said(*command)
    for command in (["people", "list"], ["verify"]):
        assert "There is no roster, so all names are self-reported." in said(*command)
    assert ledger.verify().checks["authority"] == "skipped"
    assert ledger.gate("round", min_pass_rate=1).passed


def test_decisions_from_before_the_roster_stand_unsigned_and_later_ones_are_signed(ledger, location):
    score_round(ledger)
    cli(*OVERRIDE)
    admin = start_roster(location)
    assert "signed by rex" in said("override", "round", "item-1", "--score", 70, *WHY, "--actor", "rex")
    assert [each.override and each.override.signed_by for each in ledger.scores()] == [[], ["rex"], None]
    assert "passed authority a person on the roster signed" in said("verify")
    assert f"{admin}, which you trust" in said("verify")


@pytest.mark.parametrize(
    ("actor", "command"),
    [
        ("ci", OVERRIDE),
        ("ci", ["calibrate", "round", "--anchors", "anchors.csv"]),
        ("rex", ["refuse", "round", "item-1", *WHY]),
        ("rex", ["hold", "add", "--subject", "ann", *WHY]),
        ("rex", ["retention", "set", "--least-days", 1, *WHY]),
        ("rex", ["erase", "--subject", "ann", "--yes", *WHY]),
        ("rex", ["key", "rotate"]),
        ("rex", ["fork", *WHY]),
        ("rex", ["people", "remove", "sam"]),
        ("ada", ["people", "remove", "nobody"]),
        ("ada", ["people", "require", "--reviewers", 3]),
        ("ada", ["confirm", "round", "item-0"]),
        ("far", OVERRIDE),
    ],
)
def test_a_refusal_writes_nothing(ledger, actor, command):
    score_round(ledger)
    start_roster()
    acting("ada").add_person("far", Ledger(home="elsewhere").personal_key("far"), role="reviewer")
    acting("rex").contest("round", "item-1", reason="r")
    anchors(["fail", "pass", "pass"])
    before = contents("ledger.db"), home_files()
    cli(*command, "--actor", actor, expect=2)
    assert (contents("ledger.db"), home_files()) == before


def test_the_rules_of_the_roster(ledger):
    key = cli("people", "key", "ada").out.strip()
    assert "first entry is an admin" in said("people", "add", "ada", key, "--role", "admin", expect=2)
    assert not Path("ledger.db").exists()
    cli("people", "add", "ada", key, "--role", "admin", "--actor", "ada")
    for command, refusal in [
        (["add", "eve", key, "--role", "reviewer"], "one key has one name"),
        (["add", "ADA", ledger.personal_key("other"), "--role", "reviewer"], "on the roster already"),
        (["add", "ci", ledger.key().key, "--role", "reviewer"], "the ledger's key"),
        (["remove", "ada"], "the last admin"),
    ]:
        assert refusal in said("people", *command, "--actor", "ada", expect=2)
    (listed,) = cli("people", "list", "--json").json["people"]
    assert listed == {"name": "ada", "role": "admin", "key": key, "passkey": None}


@pytest.fixture
def waiting(ledger):
    """Two reviewers are required, and Rex has answered an appeal with an override."""
    score_round(ledger)
    admin = start_roster()
    cli("people", "require", "--reviewers", 2, "--actor", "ada")
    cli("contest", "round", "item-0", *WHY, "--actor", "bea")
    assert "no effect until a second person" in said(*OVERRIDE, "--actor", "rex")
    return admin


def test_an_override_takes_effect_when_a_second_person_confirms_it(ledger, waiting):
    record = ledger.explain("round", "item-0")
    assert (record.effective_final, record.contested, record.awaiting.final) == (40, True, 95)
    assert not ledger.gate("round", min_pass_rate=1).passed
    for actor in ("rex", "bea", "ci"):
        cli("confirm", "round", "item-0", "--actor", actor, expect=2)
    cli("confirm", "round", "item-0", "--event", record.awaiting.seq - 1, "--actor", "sam", expect=2)
    shown = said("confirm", "round", "item-0", "--actor", "sam")
    assert "rex overrode the score to 95, passed. Their reason: The judge misread it." in shown
    assert "signed by rex and sam" in shown
    assert ledger.gate("round", min_pass_rate=1).passed
    assert ledger.verify().ok


def test_a_decision_by_someone_whose_key_was_replaced_cannot_be_confirmed(waiting):
    acting("ada").remove_person("rex")
    acting("ada").add_person("rex", Ledger(home="new-laptop").personal_key("rex"), role="reviewer")
    with pytest.raises(RefusedError, match="has left the roster"):
        acting("sam").confirm("round", "item-0")


def test_one_admin_cannot_lower_the_number_of_reviewers(ledger, waiting):
    assert [acting("ada").require_reviewers(1).reviewers for _ in range(2)] == [2, 2]
    assert acting("ada").override("round", "item-0", score=99, reason="r").effective_final == 40
    assert acting("bea").require_reviewers(1).reviewers == 1
    assert acting("sam").override("round", "item-0", score=75, reason="r").effective_final == 75
    effects = [each.effect for each in ledger.explain("round", "item-0").appeals]
    assert effects == ["counts", "replaced", "replaced", "counts"]


def test_an_override_is_left_behind_only_once_it_counts_and_carrying_it_takes_two(ledger, waiting):
    score_round(ledger, "again")
    assert ledger.gate("again", min_mean=1).passed
    acting("sam").confirm("round", "item-0")
    assert "AWAITS" in said("overrides", "carry", "again", *WHY, "--actor", "rex")
    assert not ledger.gate("again", min_mean=1).passed
    acting("sam").confirm("again", "item-0")
    assert ledger.gate("again", min_pass_rate=1).passed


def test_expiry_passes_over_an_item_with_a_decision_that_waits(ledger, waiting):
    acting("rex").override("round", "item-1", score=10, reason="r")
    acting("ada").set_retention(expiry_days=0, reason="r")
    preview = acting("ada").erase(expired=True, reason="r")
    assert (preview.items, preview.held) == (["item-2"], 2)
    acting("ada").erase(subject="bob", reason="r", yes=True)
    erased = list(ledger.scores())[1]
    assert (erased.effective_final, erased.awaiting) == (80, None)
    assert ledger.verify().ok


def test_the_viewer_filters_by_the_decisions_that_count(ledger, waiting):
    client, record = viewing(ledger), ledger.explain("round", "item-0")
    run = ledger.runs()[0].seq

    def listed():
        queries = ("verdict=failed", "min=91", "review=overridden", "review=contested")
        pages = [client.get(f"/api/runs/{run}/scores?{query}").json() for query in queries]
        return [[each["item"] for each in page["records"]] for page in pages]

    assert listed() == [["item-0"], [], [], ["item-0"]]
    assert "no effect until a second person" in text_of(client.get(f"/scores/{record.seq}"))
    acting("sam").confirm("round", "item-0")
    assert listed() == [[], ["item-0"], ["item-0"], []]
    assert "signed by rex and sam" in text_of(client.get(f"/scores/{record.seq}"))


def test_one_person_cannot_drop_what_two_decided(ledger, waiting):
    acting("sam").confirm("round", "item-0")
    score_round(ledger, "again")
    assert "while two reviewers are required" in said("overrides", "drop", "again", *WHY, "--actor", "ada", expect=2)
    acting("rex").override("again", "item-0", score=ledger.explain("again", "item-0").final, reason="r")
    assert not ledger.gate("again", min_mean=1).passed
    acting("sam").confirm("again", "item-0")
    assert ledger.gate("again", min_mean=1).passed


def test_bundles_with_every_kind_of_signed_decision_verify(ledger, waiting):
    ada, key = acting("ada"), ledger.key().key
    ada.add_hold(item="item-0", reason="r")
    acting("sam").confirm("round", "item-0")
    ada.rotate_key()
    ada.fork(reason="r")
    acting("rex").calibrate("round", anchors=anchors(["fail", "pass", "pass"]))
    score_round(ledger, "again")
    acting("rex").carry_overrides("again", reason="r")
    ada.erase(subject="cyd", reason="r", yes=True)
    acting("rex").override("round", "item-1", score=10, reason="r")
    ada.remove_person("sam")
    for number, selection in enumerate([{"run": "again"}, {"subject": "ann"}, {}, {"run": "round"}]):
        file = ledger.export(f"{number}.zip", **selection).file
        result = Ledger(file, home="no-home", keys=key, admins=waiting).verify()
        assert (faults(result), result.checks["authority"], result.admin_trusted) == ([], "passed", True)
    files = unpack(file)
    rows = csv.DictReader(files["data/scores.csv"].decode().splitlines())
    assert [(row["override_signed_by"], row["awaiting"]) for row in rows][:2] == [("rex, sam", ""), ("", "overridden")]
    report = files["data/report.html"].decode()
    assert all(note in report for note in ("signed by rex and sam", "signed by ada", "awaits a second person"))
    assert ledger.verify().ok


def test_an_auditor_pins_the_admin_and_an_older_bundle_still_verifies(ledger, monkeypatch):
    score_round(ledger)
    key = ledger.export("early.zip").key
    admin, other = start_roster(), ledger.personal_key("rex")
    monkeypatch.setenv("LEDGER_HOME", "auditor")
    assert "That key is not trusted" in said("verify", "--key", key)
    for command in (["trust", key], ["verify", "--key", key], ["scores"]):
        cli(*command, "--admin", other, expect=4)
    assert not Path("auditor").exists()
    cli("trust", key, "--admin", admin)
    assert cli("verify", "--json").json["admin_trusted"]
    cli("verify", "early.zip")
    cli("verify", "early.zip", "--admin", admin, expect=4)


@pytest.mark.parametrize(("actor", "options"), [("ada", []), ("new", ["--reset-roster"])])
def test_a_fork_signs_what_it_repeats(ledger, actor, options):
    score_round(ledger)
    start_roster()
    key, restore, ada = ledger.key().key, back_up("ledger.db"), acting("ada")
    ada.add_hold(subject="ann", reason="r")
    ada.erase(subject="cyd", reason="r", yes=True)
    ada.rotate_key()
    restore()
    forked = cli("fork", *WHY, *options, "--actor", actor, "--json").json
    assert (forked["erased_again"], forked["rotated_again"]) == (1, True)
    assert [hold.signed_by for hold in ledger.holds()] == [[actor]]
    assert ledger.people().people[0].name == actor
    assert not audit("ledger.db", key).ok
    result = ledger.verify(accept_forks=[forked["origin"]])
    assert (faults(result), result.admin_trusted) == ([], True)


def roles(ledger):
    return {person.name: person.role for person in ledger.people().people}


def test_a_fork_repeats_a_lost_removal_and_the_need_for_two_reviewers(ledger):
    score_round(ledger)
    start_roster()
    restore, ada = back_up("ledger.db"), acting("ada")
    ada.remove_person("rex")
    ada.remove_person("bea")
    ada.require_reviewers(2)
    restore()
    told = said("fork", *WHY, "--actor", "ada")
    assert "Removed from the roster again: bea, rex Two reviewers are required again." in told
    assert (roles(ledger), ledger.people().reviewers) == ({"ada": "admin", "sam": "reviewer"}, 2)
    assert "rex is not on the roster" in said(*OVERRIDE, "--actor", "rex", expect=2)
    origin = told.partition("The new origin is ")[2].split()[0]
    assert faults(ledger.verify(accept_forks=[origin])) == []


def test_a_fork_keeps_what_was_decided_after_a_removal_or_in_a_copy(ledger):
    score_round(ledger)
    start_roster()
    ada = acting("ada")
    ada.remove_person("bea")
    ada.add_person("bea", ada.personal_key("bea"), role="reviewer")
    ada.require_reviewers(2)
    ada.require_reviewers(1)
    shutil.copy("ledger.db", "copy.db")
    in_the_copy = acting("ada", "copy.db")
    in_the_copy.fork(reason="A trial.")
    in_the_copy.remove_person("rex")
    ada.fork(reason="r")
    assert roles(ledger) == {"ada": "admin", "bea": "reviewer", "rex": "reviewer", "sam": "reviewer"}
    assert ledger.people().reviewers == 1


def test_a_removed_admin_who_forks_is_named_and_another_admins_fork_removes_them(ledger):
    score_round(ledger)
    start_roster()
    restore = back_up("ledger.db")
    acting("ada").remove_person("bea")
    restore()
    assert "NOT REPEATED: the removal of bea" in cli("fork", *WHY, "--actor", "bea").err
    assert acting("ada").fork(reason="r").people_removed_again == ["bea"]


def test_a_fork_that_resets_the_roster_repeats_no_change_to_the_old_one(ledger):
    score_round(ledger)
    start_roster()
    restore = back_up("ledger.db")
    acting("ada").remove_person("rex")
    acting("ada").require_reviewers(2)
    restore()
    forked = acting("sam").fork(reason="r", reset_roster=True)
    assert (roles(ledger), ledger.people().reviewers) == ({"sam": "admin"}, 1)
    assert faults(ledger.verify(accept_forks=[forked.origin])) == []
