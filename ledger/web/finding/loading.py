"""Reading many items' findings and text for a catalog, from rows as they are stored. Nothing here is proved."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import orjson

from ledger.core.dossier import Run
from ledger.core.events.attachments import ItemText, ReplyText
from ledger.core.events.items import GateDecided, ItemSubmitted, ReplyValidated, ScoreFinalized, ScoreWithheld
from ledger.core.events.runs import RubricRegistered
from ledger.errors import DamagedError
from ledger.reading.proved import ProvedLog
from ledger.web.finding.facts import Findings, ItemFacts, fields_of, scores_by_tag
from ledger.web.finding.text import Passage, item_passages, reasons_in, searchable
from ledger_scoring.common.exact import read_exact
from ledger_scoring.common.results import Reply


@contextmanager
def _as_damage(check: Literal["chain", "attachments"], seq: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise DamagedError(check, seq, "what is stored for this item, or for one soon after it, is malformed") from None


def load_findings(log: ProvedLog, items: list[ItemFacts]) -> None:
    """Fill in the `findings` of a page of items."""
    terms = {seq: log.event(seq, RubricRegistered).data.terms for seq in {item.rubric for item in items}}
    scores: dict[int | None, dict[str, Any]] = {}
    withheld: dict[int | None, str] = {}
    dropped = set()
    with _as_damage("chain", items[0].seq):
        for row in log.store.rows_of_items([item.seq for item in items], log.size):
            if row.type == ScoreFinalized.type:
                scores[row.item] = orjson.loads(row.body)["data"]
            elif row.type == ScoreWithheld.type:
                withheld[row.item] = orjson.loads(row.body)["data"]["reason"]
            elif row.type == GateDecided.type and orjson.loads(row.body)["data"]["verdict"] == "quote_not_found":
                dropped.add(row.item)
        for item in items:
            score, criteria = scores.get(item.seq, {}), None
            if score and terms[item.rubric].by_tag:
                criteria = {name: None if raw is None else read_exact(raw) for name, raw in score["criteria"]}
            item.findings = Findings(
                split=score.get("split", False),
                dropped=item.seq in dropped,
                passed_on_dropped=score.get("passed_on_dropped", False),
                tags=scores_by_tag(terms[item.rubric], criteria),
                deducted=float(read_exact(score["deducted"])) if score else 0,
                critical_failed=tuple(score.get("critical_failed", ())),
                withheld=withheld.get(item.seq),
            )


def load_text(log: ProvedLog, run: Run, items: list[ItemFacts]) -> None:
    """Fill in the `fields` and the `text` of a page of items. An erased item has no attachment, and so gets neither."""
    with _as_damage("chain", items[0].seq):
        submissions, valid = _submissions_and_valid_replies(log, [item.seq for item in items])
        origins = {item.seq: (submissions[item.seq]["cites"] or {}).get("origin", item.seq) for item in items}
        readers = {item.seq: _readers(item.seq, submissions[item.seq]) for item in items}
        elsewhere = {seq for seqs in readers.values() for seq in seqs} - submissions.keys()
        valid |= _submissions_and_valid_replies(log, elsewhere)[1]
    replies = {item: [reply for seq in seqs for reply in valid.get(seq, ())] for item, seqs in readers.items()}
    stored = log.store.attachments([*origins.values(), *(seq for seqs in replies.values() for seq in seqs)])
    with _as_damage("attachments", items[0].seq):
        for item in items:
            attached = stored.get(origins[item.seq])
            text = ItemText.decode(attached.content) if attached else None
            passages = list(item_passages(text)) if text else []
            for attached in filter(None, map(stored.get, replies[item.seq])):
                reply = ReplyText.decode(attached.content).reply or ""
                passages += [Passage("reasons", reason) for reason in _reasons(log, run, item, reply)]
            item.fields, item.text = fields_of(text), searchable(passages)


def _submissions_and_valid_replies(
    log: ProvedLog, items: Collection[int]
) -> tuple[dict[int, dict[str, Any]], dict[int | None, list[int]]]:
    """Return, by item, the data of its submission and the `judge.responded` event that it found valid."""
    submissions = {}
    valid: defaultdict[int | None, list[int]] = defaultdict(list)
    for row in log.store.rows_of_items(items, log.size):
        if row.type == ItemSubmitted.type:
            submissions[row.seq] = orjson.loads(row.body)["data"]
        elif row.type == ReplyValidated.type:
            validated = orjson.loads(row.body)["data"]
            if isinstance(validated["result"], dict):
                valid[row.item].append(validated["reply"])
    return submissions, valid


def _readers(item: int, submitted: dict[str, Any]) -> list[int]:
    """Return the items whose events say which replies this one rests on: a panel's members, or its `Trail.read_by`."""
    if submitted.get("members"):
        return list(submitted["members"])
    if submitted.get("findings") == "own":
        return [item]
    return [submitted.get("findings") or (submitted["cites"] or {}).get("judged") or item]


def _reasons(log: ProvedLog, run: Run, item: ItemFacts, reply: str) -> list[str]:
    """Return the words of a valid reply. Bare JSON is not validated again, which would take most of the time."""
    try:
        body = orjson.loads(reply)
    except ValueError:  # It is in a code fence, or follows the judge's reasoning.
        view = log.rubric(item.rubric).judge_view
        read = run.engine.read_reply(view, reply, "stop", other_rubric=False) if view else None
        return list(reasons_in(read)) if isinstance(read, Reply) else []
    deductions = body.get("deductions") or []
    entries = [*(body.get("criteria") or {}).values(), *deductions]
    return [body["explanation"], *(entry["reason"] for entry in entries), *(entry["quote"] for entry in deductions)]
