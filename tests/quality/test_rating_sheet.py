"""A blind sheet, the record of its sample, and the corrections that rest on it."""

import subprocess

import openpyxl
import pytest

from ledger import Calibrated, Ledger, RatingSheet
from ledger.core.calibration import calibration_detail
from ledger.core.events.quality import JudgeCalibrated, SampleDrawn
from tests.quality.making import anchors, sign
from tests.support.needs import tool
from tests.support.samples import item, score
from tests.support.shell import cli

JUDGED = range(40, 100)


def fill_in(path):
    """People give 15 points less, and so pass a quarter of the run where the judge passes half."""
    book = openpyxl.load_workbook(path)
    for name, human, *_ in book["ratings"].iter_rows(min_row=2):
        human.value = JUDGED[int(name.value.removeprefix("item-"))] - 15
    book.save(path)
    return path


def test_a_sheet_saved_by_libreoffice_gives_a_corrected_pass_rate(ledger, tmp_path):
    score(ledger, JUDGED, [item(n, response=f"=1+{n}") for n in range(60)])
    cli("sample", "--n", 40, "--seed", "s", "--sheet", "sheet.xlsx")
    command = [tool("soffice"), f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    subprocess.run([*command, "--convert-to", "xlsx", "--outdir", "saved", fill_in("sheet.xlsx")], check=True)
    found = cli("calibrate", "--anchors", "saved/sheet.xlsx", "--json", expect=1).json
    assert [pair["item"] for pair in found["pairs"]] == [
        each.item for each in sorted(ledger.sample(n=40, seed="s"), key=lambda each: each.final)
    ]
    corrected = found["corrected"]
    assert (corrected["mean"], found["bias"], found["ignored_columns"]) == (pytest.approx(54.5), 15, [])
    assert corrected["pass_interval"][0] < 0.25 < corrected["pass_interval"][1] < corrected["judge_pass_rate"] == 0.5
    assert openpyxl.load_workbook("saved/sheet.xlsx", data_only=True)["ratings"]["E2"].value.startswith("=1+")
    assert "People would pass about" in cli("calibrate", "--anchors", "saved/sheet.xlsx", expect=1).out


def test_a_sheet_is_the_same_whatever_the_judge_said_and_cuts_no_text(ledger):
    chat = [{"role": "user", "content": "When?"}, {"role": "assistant", "content": "Soon."}]
    items, sheets = [item(0, response="x" * 40_000, model="m", note="n"), {"id": "chat", "messages": chat}], []
    for given in (11, 97):
        score(ledger, [given] * 2, items, again=True)
        rows = openpyxl.load_workbook(ledger.rating_sheet(out=f"{given}.xlsx", n=5).file)["ratings"].values
        sheets.append({name: "".join(filter(None, cells)) for name, *cells in rows})
    assert sheets[0] == sheets[1]
    assert "x" * 40_000 in sheets[0]["item-0"]
    assert all(text in sheets[0]["chat"] for text in ("When?", "Soon.", "It does no harm."))


def test_only_a_whole_sample_counts_and_a_forged_one_is_found_after_an_erasure_and_in_bundles(ledger):
    score(ledger, JUDGED, [item(n, subject=f"item-{n}") for n in range(60)])
    sheet = ledger.rating_sheet(out="sheet.xlsx", n=32, seed="s")
    other = ledger.rating_sheet(out="other.xlsx", n=32, seed="t")
    picked = anchors(JUDGED[:32])
    assert ledger.calibrate(anchors=picked).corrected is None
    assert ledger.calibrate(anchors=picked, random_sample=True).corrected.n == 32
    first, second, third = (each.item for each in ledger.sample(n=3, seed="s"))
    ledger.erase(subject=first, reason="Asked for.", yes=True)
    found = ledger.calibrate(anchors=fill_in("sheet.xlsx"))
    assert (type(sheet), type(found)) == (RatingSheet, Calibrated)
    assert (found.sample, found.corrected.n) == (sheet.seq, 31)
    ledger.erase(subject=second, reason="Asked for.", yes=True)
    assert ledger.verify().ok
    for name, selection in {"run.zip": {"run": "run-1"}, "subject.zip": {"subject": third}}.items():
        assert Ledger(ledger.export(name, **selection).file).verify().ok

    seq = ledger.calibrate(anchors="sheet.xlsx").seq
    with ledger.connector.log() as log:
        event = log.event(seq, JudgeCalibrated)
        data, detail = event.data, calibration_detail(log, event).encode()
    counts = data.confusion.model_copy(update={"true_fail": data.confusion.true_fail + 1})
    claims = [
        {"sample": other.seq},
        {"confusion": counts},
        {"confusion": None},
        {"rated": "verdicts"},
        {"passed": True},
    ]
    forged = [sign(ledger, data.model_copy(update=claim), detail, "run-1") for claim in claims]
    forged.append(sign(ledger, SampleDrawn(seed="s", size=59, queue=None), None, "run-1"))
    assert sorted({fault.seq for fault in ledger.verify().faults}) == forged
