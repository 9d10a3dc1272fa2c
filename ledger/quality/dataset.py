"""A judge's reviews as chat examples for fine-tuning, with only the deductions that the quote check verified.

A panel writes no reply of its own, so it gives the review of each member.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from pydantic import Field

from ledger.core.dossier import Dossier, Run
from ledger.core.verify import recompute_items
from ledger.errors import InputError
from ledger.files.new_file import new_file
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems
from ledger.result import Result
from ledger_scoring.common.engine import Engine
from ledger_scoring.common.item import encodable
from ledger_scoring.common.judge_view import JudgeView
from ledger_scoring.common.results import Assessment, Reply


class Dataset(Result):
    """What was written, and how many items were left out for each reason."""

    examples: int = 0
    deductions: int = Field(0, description="The verified ones, which the examples hold.")
    dropped: int = Field(0, description="Deductions that the quote check dropped, and so left the replies.")
    erased: int = 0
    unreviewed: int = Field(0, description="Items with no score from a valid reply under a rubric with deductions.")
    disputed: int = Field(0, description="Items that a person overrode, or that are contested.")
    repeated: int = Field(0, description="Items that share their review with an earlier one, as in a re-score.")


def write_dataset(log: ProvedLog, runs: Iterable[Run], out: IO[bytes]) -> Dataset:
    """Write a line of JSON for each review that makes an example. Raises InputError if there is none."""
    counts = Counter[str]()
    for dossier in _reviews(log, runs, counts):
        recompute_items(dossier)  # Among much else, it shows that the prompt built here has the digest of the one sent.
        out.write(_example(dossier, counts))
    if not counts["examples"]:
        left_out = ", ".join(f"{count:,} {why}" for why, count in counts.items()) or "no items"
        raise InputError(f"nothing to export ({left_out}). An example needs a valid reply to a rubric with deductions")
    return Dataset(**counts)


def save_dataset(log: ProvedLog, runs: Iterable[Run], path: Path) -> Dataset:
    with new_file(path) as file:
        return write_dataset(log, runs, file)


def _reviews(log: ProvedLog, runs: Iterable[Run], counts: Counter[str]) -> Iterator[Dossier]:
    """Yield each usable review once, and count the others by why they are left out.

    The newest run comes first, so that a dispute in a re-score also keeps the review out of the run that it came from.
    """
    seen: set[int] = set()
    for run in sorted({run.seq: run for run in runs}.values(), key=lambda run: -run.seq):
        for dossier in RunItems(log, run):
            trail = dossier.trail
            if dossier.text is None:
                counts["erased"] += 1
                continue
            for judged in log.dossiers(trail.submitted.data.members) if dossier.panel else (dossier,):
                replied = judged.judging.trail
                if not (judged.trail.score and replied.reviewed and judged.rubric.terms.deductions):
                    counts["unreviewed"] += 1
                elif replied.seq in seen:
                    counts["repeated"] += 1
                else:
                    seen.add(replied.seq)
                    if any(each.override or each.contested for each in (trail, judged.trail, replied)):
                        counts["disputed"] += 1
                    else:
                        yield judged


def _example(dossier: Dossier, counts: Counter[str]) -> bytes:
    engine, view, prompt = dossier.run.engine, dossier.rubric.judge_view, dossier.prompt()
    reviewed = dossier.judging.trail.reviewed
    raw = dossier.judging.replies.get(reviewed.reply or 0) if reviewed else None
    if not (view and prompt and raw):  # An erasure came while it was being read.
        counts["erased"] += 1
        return b""
    reply = engine.read_reply(view, raw.reply, "stop")
    assert isinstance(reply, Reply)
    stages = zip(reply.deductions, dossier.deductions(), strict=True)
    verified = tuple(quoted for quoted, (_, decided) in stages if decided.verdict == "verified")
    counts.update(examples=1, deductions=len(verified), dropped=len(reply.deductions) - len(verified))

    is_checklist = any(criterion.points for criterion in dossier.rubric.terms.criteria)
    answer = _written(engine, view, reply._replace(deductions=verified), is_checklist)
    turns = {"system": prompt.system, "user": prompt.user, "assistant": answer}
    return json.dumps({"messages": [{"role": role, "content": said} for role, said in turns.items()]}).encode() + b"\n"


def _assessment(given: Assessment, is_checklist: bool) -> dict[str, object]:
    if is_checklist:
        return {"reason": given.reason, "met": bool(given.score)}
    return given._asdict()


def _written(engine: Engine, view: JudgeView, reply: Reply, is_checklist: bool) -> str:
    """Return a reply as JSON, in the prompt's order. Text is unescaped, so a quote reads as in the item."""
    sections = reply._asdict() | {
        "criteria": {name: _assessment(reply.criteria[name], is_checklist) for name in view.criteria},
        "deductions": [quoted._asdict() for quoted in reply.deductions],
    }
    return encodable(
        json.dumps({name: sections[name] for name in engine.reply_schema(view)["required"]}, ensure_ascii=False)
    )
