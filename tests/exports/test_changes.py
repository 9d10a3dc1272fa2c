"""No change to a bundle goes unnoticed, whether a stranger makes it or the key's holder does."""

import io

import pytest

from ledger import DamagedError, Ledger
from ledger.core.events.exports import ExportedSubject
from ledger.core.log.checkpoint import Checkpoint, Proof
from ledger.core.log.merkle import leaf_hash
from ledger.exports.contents import BundleContents
from ledger.store.home import new_key
from tests.exports.bundles import (
    audit,
    faults,
    lines_of,
    pack,
    signed_anew,
    unpack,
    with_lines,
    with_new_manifests,
)
from tests.support.shell import cli

_CHANGES = {
    "flipped": lambda data: bytes([*data[: len(data) // 2], data[len(data) // 2] ^ 1, *data[len(data) // 2 + 1 :]]),
    "longer": lambda data: data + b"\n",
    "removed": lambda data: None,
}


@pytest.mark.parametrize(("selection", "change"), [("ledger", "flipped"), *(("subject", each) for each in _CHANGES)])
def test_changing_any_file_fails_even_with_new_manifests(issued, selection, change):
    files = unpack(issued.paths[selection])
    assert with_new_manifests(files) == files
    for name, content in files.items():
        if not content and change == "flipped":
            continue
        changed = {each: data for each, data in {**files, name: _CHANGES[change](content)}.items() if data is not None}
        path = pack(with_new_manifests(changed, keep=name))
        bundle = Ledger(path, keys=issued.key)
        assert bundle.verify().faults, name
        with pytest.raises(DamagedError):
            bundle.runs()


@pytest.mark.parametrize("name", ["data/extra.txt", "README.txt", "subject.json", "DATA/scores.csv", "full/"])
def test_an_added_file_fails(issued, name):
    path = pack(with_new_manifests({**unpack(issued.paths["run"]), name: b"x"}))
    assert cli("verify", path, "--key", issued.key, "--json", expect=4).json["checks"]["signature"] == "failed"
    assert "fails a check (signature" in cli("scores", "--ledger", path, expect=4).err


def test_a_changed_score_is_named_by_its_file_and_its_event(issued):
    files = unpack(issued.paths["ledger"])
    seq = next(event["seq"] for event in lines_of(files, "events") if event["data"].get("final") == "61")
    files["data/events.jsonl"] = files["data/events.jsonl"].replace(b'"final":"61"', b'"final":"91"', 1)
    result = audit(pack(files), issued.key)
    assert "signature: the file 'data/events.jsonl' was changed" in faults(result)
    assert {("chain", seq), ("recompute", seq)} <= {(fault.check, fault.seq) for fault in result.faults}
    assert (result.bundle, result.checks["projections"]) == (None, "skipped")


def _with_checkpoint(files, checkpoint, proof=None):
    proof = proof or Proof.parse(files["export.tlog-proof"].decode())._replace(checkpoint=checkpoint)
    notes = {"checkpoint.txt": str(checkpoint).encode(), "export.tlog-proof": str(proof).encode()}
    return with_new_manifests(files | notes)


@pytest.mark.parametrize("signers", ["stranger", "both", "twice"])
def test_the_seal_must_have_the_ledgers_signature_alone(issued, signers):
    files = unpack(issued.paths["run"])
    signed = Checkpoint.parse(files["checkpoint.txt"].decode())
    own, other = signed.note.signatures, (new_key().sign(signed.note.text),)
    note = signed.note._replace(signatures={"stranger": other, "both": own + other, "twice": own + own}[signers])
    result = audit(pack(_with_checkpoint(files, signed._replace(note=note))), issued.key)
    assert faults(result) == ["signature: the export is not signed by the ledger's key, and by that alone"]


def test_the_seal_cannot_be_moved_to_a_later_checkpoint(issued):
    files = unpack(issued.paths["ledger"])
    proof = issued.ledger.proof(Proof.parse(files["export.tlog-proof"].decode()).seq)
    result = audit(pack(_with_checkpoint(files, proof.checkpoint, proof)), issued.key)
    assert faults(result) == ["signature: the checkpoints are not those of this export"]


def test_each_hash_of_the_link_between_the_checkpoints_counts(issued):
    files = unpack(issued.paths["run"])
    hashes = files["consistency.txt"].splitlines(keepends=True)
    for at in range(len(hashes)):
        changed = b"".join([*hashes[:at], b"A" * 43 + b"=\n", *hashes[at + 1 :]])
        result = audit(pack(with_new_manifests({**files, "consistency.txt": changed})), issued.key)
        assert faults(result) == ["signature: consistency.txt does not lead from the bundle's events to its export"]
    assert len(hashes) > 1


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("data/scores.csv", b",17,", b",71,"),
        ("data/scores.csv", b"effective_final", b"final_effective"),
        ("data/scores.jsonl", b'"final":61', b'"final":91'),
        ("data/scores.jsonl", b'"effective_final":17,', b""),
        ("data/scores.jsonl", b'"effective_final":17,', b'"effective_final":17,"rank":1,'),
        ("data/scores.jsonl", b'"effective_final":17,', b'"effective_final":17,"override_left_behind":null,'),
        ("data/scores.jsonl", b'"match":"exact"', b'"match":"folded"'),
        ("data/scores.jsonl", b'"points":2,', b""),
        ("data/scores.jsonl", b'"note":"ANN-MARK note"', b'"note":"made up"'),
        ("data/scores.csv", b"panel_split", b"rank"),
        ("data/scores.csv", b"passed_on_dropped", b"metadata.note"),
    ],
)
def test_the_keys_holder_cannot_sign_a_table_that_disagrees_with_the_events(issued, owner, name, old, new):
    files = unpack(original := issued.paths["run"])
    assert old in files[name]
    result = audit(signed_anew(owner, original, {**files, name: files[name].replace(old, new)}), issued.key)
    assert set(faults(result)) == {f"projections: {name} is signed, but does not follow from the events"}


@pytest.mark.parametrize("name", ["data/Scores.csv", "data/./scores.csv", "data//scores.csv"])
def test_the_keys_holder_cannot_sign_a_file_that_would_be_unpacked_over_a_table(issued, owner, name):
    files = {**unpack(original := issued.paths["run"]), name: b"item,final"}
    assert faults(audit(signed_anew(owner, original, files), issued.key)) == [f"signature: the file {name!r} was added"]


def test_a_table_may_leave_out_what_format_1_did_not_have(issued, owner):
    files = unpack(original := issued.paths["run"])
    records = lines_of(files, "scores")
    for record in records:
        del record["panel"], record["metadata"], record["deductions"][0]["match"]
    assert audit(signed_anew(owner, original, with_lines(files, "scores", records)), issued.key).ok


def test_a_bundle_with_another_releases_report_and_schemas_verifies(issued, owner):
    files = unpack(original := issued.paths["run"])
    files |= {"data/report.html": b"<p>Another template.", "data/schemas/record.schema.json": b"{}"}
    assert audit(signed_anew(owner, original, files), issued.key).ok


def test_a_bundle_of_a_later_format_is_unverifiable_and_not_damaged(issued, owner):
    path = signed_anew(owner, issued.paths["run"], unpack(issued.paths["run"]), format=99)
    assert "format 99" in cli("verify", path, "--key", issued.key, expect=5).out


def _hiding(files, hidden):
    """The bundle with a true hash in place of each of these events."""
    events = list(zip(lines_of(files, "events"), files["data/events.jsonl"].splitlines(), strict=True))
    gone = {event["seq"]: leaf_hash(body).hex() for event, body in events if hidden(event)}
    assert gone
    subtrees = [*lines_of(files, "subtrees"), *({"level": 0, "position": s, "hash": h} for s, h in gone.items())]
    files = with_lines(files, "subtrees", sorted(subtrees, key=lambda node: node["position"] << node["level"]))
    files = with_lines(
        files, "attachments", [each for each in lines_of(files, "attachments") if each["seq"] not in gone]
    )
    return with_lines(files, "events", [event for event, _ in events if event["seq"] not in gone])


def _with_tables_to_match(owner, original, files, **claims):
    """A dishonest exporter would also make the tables from what is left."""
    with Ledger(signed_anew(owner, original, files, **claims)).connector.log() as log:
        contents = BundleContents(log, io.BytesIO())
        for dossier in log.dossiers(log.store.selected_items()):
            contents.add(dossier)
        files = files | {name: b"".join(chunks) for name, chunks in contents.score_files()}
    return signed_anew(owner, original, files, **claims)


def test_a_hidden_override_shows_in_the_bundle_or_else_in_the_ledger(issued, owner):
    original = issued.paths["run"]
    files = _hiding(unpack(original), lambda event: event["data"].get("final") == "17")
    (fault,) = faults(audit(_with_tables_to_match(owner, original, files), issued.key))
    assert fault.startswith("sequence: the export attests 3 items with")
    assert owner.verify().ok

    fewer = Ledger(original).connector.bundle().store.seal.event.data.item_events - 1
    assert audit(_with_tables_to_match(owner, original, files, item_events=fewer), issued.key).ok
    assert f"attests 3 items with {fewer} events" in faults(owner.verify())[0]


def test_a_hidden_run_of_the_same_items_shows_in_the_bundle_or_else_in_the_ledger(issued, owner):
    original = issued.paths["run"]
    files = _hiding(unpack(original), lambda event: event["data"].get("name") == "stricter")
    assert "and 0 related runs" in faults(audit(signed_anew(owner, original, files), issued.key))[0]
    assert audit(signed_anew(owner, original, files, related_runs=0), issued.key).ok
    assert "and 1 related runs" in faults(owner.verify())[0]


def test_an_item_that_is_kept_from_its_subject_shows_in_the_ledger(issued, owner):
    original = issued.paths["subject"]
    kept, hidden = Ledger(original).connector.bundle().store.seal.subject.items
    files = _hiding(unpack(original), lambda event: event["item"] == hidden)
    count = sum(event["item"] == kept for event in lines_of(files, "events"))
    claims = {"items": 1, "item_events": count, "subject": ExportedSubject(subject="ann", items=[kept])}
    assert audit(_with_tables_to_match(owner, original, files, **claims), issued.key).ok
    assert f"sequence: the export leaves out an item of its subject: event {hidden}" in faults(owner.verify())


def test_a_bundle_cannot_claim_another_subject(issued, owner):
    original = issued.paths["subject"]
    claimed = Ledger(original).connector.bundle().store.seal.subject.model_copy(update={"subject": "bob"})
    for result in audit(signed_anew(owner, original, unpack(original), subject=claimed), issued.key), owner.verify():
        assert "the export has an item of someone else" in faults(result)[0]


def test_a_whole_ledgers_bundle_may_leave_nothing_out(issued, owner):
    original = issued.paths["ledger"]
    files = _hiding(unpack(original), lambda event: event["type"] == "hold.placed")
    found = faults(audit(signed_anew(owner, original, files), issued.key))
    assert "chain: a bundle of the whole ledger has hashes in place of events" in found
    assert "chain: the event is missing" in found


def _forged_under_a_true_hash(files):
    """A changed override stays in the bundle, while the true one's hash still makes the root."""
    hidden = _hiding(files, lambda event: event["data"].get("final") == "97")
    events = files["data/events.jsonl"].replace(b'"final":"97"', b'"final":"99"')
    return {**files, "data/events.jsonl": events, "data/subtrees.jsonl": hidden["data/subtrees.jsonl"]}


def _forged_within_a_subtree(files):
    large = next(node for node in lines_of(files, "subtrees") if node["level"] > 1)
    events = lines_of(files, "events")
    forged = {**next(e for e in events if e["type"] == "run.opened"), "seq": (large["position"] << large["level"]) + 1}
    return with_lines(files, "events", sorted([*events, forged], key=lambda event: event["seq"]))


def _changed_subtrees(change):
    return lambda files: with_lines(files, "subtrees", change(lines_of(files, "subtrees")))


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (_forged_under_a_true_hash, "chain: two things stand for this event"),
        (_forged_within_a_subtree, "chain: two things stand for this event"),
        (_changed_subtrees(lambda nodes: nodes[1:]), "missing"),
        (_changed_subtrees(lambda nodes: nodes[:-1]), "missing"),
        (_changed_subtrees(lambda nodes: [nodes[0], *nodes]), "is repeated or out of order"),
        (_changed_subtrees(lambda nodes: [{**nodes[0], "level": -1}, *nodes[1:]]), "is malformed"),
        (_changed_subtrees(lambda nodes: [{**nodes[0], "hash": "ab"}, *nodes[1:]]), "is malformed"),
        (_changed_subtrees(lambda nodes: [{**nodes[0], "hash": "0" * 64}, *nodes[1:]]), "the root that was signed"),
        (
            _changed_subtrees(lambda nodes: [*nodes, {**nodes[0], "level": 53, "position": 1}]),
            "chain: ",
        ),
    ],
)
def test_hashes_must_stand_in_for_exactly_what_is_left_out(issued, owner, forge, fault):
    original = issued.paths["subject"]
    path = signed_anew(owner, original, forge(unpack(original)))
    assert any(fault in found for found in faults(audit(path, issued.key)))
    with pytest.raises(DamagedError):
        list(Ledger(path).scores("first"))
