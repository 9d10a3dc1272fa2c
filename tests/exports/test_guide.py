"""The guides to a selection and an audit, and the description of the format, hold for a real bundle."""

import json
import re
import shutil
import subprocess
import sys
from base64 import b64decode
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from ledger import Ledger
from tests.exports.bundles import lines_of, unpack
from tests.release.test_guides import shows
from tests.support.docs import blocks, shell, text
from tests.support.samples import EXAMPLES, score
from tests.support.shell import cli
from tests.support.witness_server import WitnessServer

AUDIT = "docs/guides/audit-a-bundle.md"
SELECTION = "docs/guides/run-a-fair-selection.md"


@contextmanager
def stand_in_judge():
    """Run the server that the guide to a selection prints, and yield the command that points a shell at it."""
    (source,) = blocks(SELECTION, "python")
    with subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline()
        finally:
            server.terminate()


def test_handing_over_a_bundle_and_checking_it(monkeypatch):
    shutil.copytree(EXAMPLES, "clone/examples")
    score_items, export, verify, sample, _, _, sign_off = blocks(AUDIT)
    exported, verified, explained, _ = blocks(AUDIT, "text")
    assert shows(shell(f"cd clone\n{score_items}{export}"), exported)

    monkeypatch.chdir("audit")
    Path("ledger.db").unlink()
    printed = shell(verify + sample + sign_off, LEDGER_HOME="no-home")
    assert shows(printed, verified)
    assert shows(printed, explained)
    assert not Path("no-home").exists()
    cli("verify", "bundle.zip", "--key", "owner.key", "--checkpoint", "audited.checkpoint")


def test_a_grants_round_from_approval_to_audit(monkeypatch):
    shutil.copytree(EXAMPLES, "clone/examples")
    copy, roster, *the_round = blocks(SELECTION)
    shell(f"cd clone\n{copy}{roster}")
    monkeypatch.chdir("selection")
    with WitnessServer() as witness, stand_in_judge() as use_judge:
        witness.follow(Path("log.key").read_text())
        printed = shell(use_judge + "".join(the_round), WITNESS_URL=witness.url, WITNESS_KEY=witness.key)
    for excerpt in blocks(SELECTION, "text"):
        assert shows(printed, excerpt)

    *_, process, witnessed, _ = blocks(AUDIT)
    printed = shell(process + witnessed, WITNESS_KEY=witness.key, LEDGER_HOME="no-home")
    for excerpt in (blocks(AUDIT, "text")[-1], "quorum is met", "which you trust"):
        assert shows(printed, excerpt)
    trusted = {"keys": [Path("owner.key").read_text()], "admins": [Path("ada.vkey").read_text()]}
    (own,) = Ledger("applicant.zip", **trusted).scores("grants")
    assert (own.override.final, own.override.signed_by) == (75, ["rex", "ada"])


def test_each_file_is_described(issued):
    described = text("docs/bundles.md")
    names = {re.sub(r"(?<=schemas/).*", "", name) for name in unpack(issued.paths["subject"])}
    assert [name for name in names if f"`{name}`" not in described] == ["tagmanifest-sha256.txt"]


def test_the_format_can_be_checked_without_the_product(issued):
    files = unpack(issued.paths["subject"])
    bodies = {json.loads(body)["seq"]: body for body in files["data/events.jsonl"].splitlines()}
    known = {(seq, seq + 1): sha256(b"\x00" + body).digest() for seq, body in bodies.items()}
    for node in lines_of(files, "subtrees"):
        known[node["position"] << node["level"], node["position"] + 1 << node["level"]] = bytes.fromhex(node["hash"])

    def root(start, stop):
        if (start, stop) in known:
            return known[start, stop]
        split = start + (1 << (stop - start - 1).bit_length() - 1)
        return sha256(b"\x01" + root(start, split) + root(split, stop)).digest()

    for note in lines_of(files, "checkpoints"):
        _, size, signed = note.splitlines()[:3]
        assert root(0, int(size)) == b64decode(signed)
    for each in lines_of(files, "attachments"):
        text, *other_fields = each["text"].encode().split(b"\x1e")
        assert all(sha256(field).hexdigest() in json.loads(text)["sealed"] for field in other_fields)
        committed = b"scoreledger attachment v1\x00" + bytes.fromhex(each["salt"]) + text
        assert sha256(committed).hexdigest() == json.loads(bodies[each["seq"]])["attachment"]
    assert sha256(files["manifest-sha256.txt"]).hexdigest() == json.loads(files["export.json"])["data"]["manifest"]


def test_a_sample_can_be_drawn_again_with_nothing_but_sha256(ledger):
    score(ledger, [80] * 40)
    ranked = sorted(ledger.scores(), key=lambda each: sha256(f"my seed:{each.seq}".encode()).digest())
    drawn = [each["item"] for each in cli("sample", "run-1", "--n", 5, "--seed", "my seed", "--json").lines]
    assert drawn == [each.item for each in ranked[:5]]
    assert drawn != [each.item for each in ledger.sample(n=5, seed="another seed")]
    assert len(ledger.sample(n=99, seed="my seed")) == 40
    cli("sample", "--n", 0, "--seed", "my seed", expect=2)
