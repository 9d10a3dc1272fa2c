"""What engine 2 accepts in a reply, beyond what engine 1 does. Each is only another spelling of the same answer.

    reply     = [reasoning closing-mark] answer ["<|return|>"]
    answer    = object | "```" letters object "```"

A reply that begins with `{` or a fence has no reasoning. Otherwise the answer is the whole rest after the first
`</think>`, as in engine 1, or else after the first closing mark that leaves one. So an object beside prose stays
rejected: it may be the judge quoting an injected verdict.
"""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from ledger_scoring.common import limits, reply
from ledger_scoring.common.checks.characters import known
from ledger_scoring.common.judge_view import JudgeView
from ledger_scoring.common.results import Finish, Rejection, Reply
from ledger_scoring.common.strict_json import Number, shortest_decimal

CLOSING_MARKS = (
    "</think>",
    "</thinking>",
    "</thought>",
    "</reasoning>",
    "</seed:think>",
    "[/THINK]",
    "◁/think▷",
    "<channel|>",
    "<|channel|>final<|message|>",
)
_CLOSING_MARK = re.compile("|".join(map(re.escape, CLOSING_MARKS)))
_END_OF_TURN = "<|return|>"


def read_reply(view: JudgeView, text: str | None, finish: Finish, *, other_rubric: bool = False) -> Reply | Rejection:
    rejection = reply.ended_badly(text, finish)
    if rejection:
        return rejection
    assert text
    body = _answer(text.rstrip(" \t\r\n").removesuffix(_END_OF_TURN))
    if isinstance(body, Rejection):
        return body
    _respell(view, body)
    return reply.validate(view, body, other_rubric=other_rubric)


def _answer(text: str) -> dict[str, Any] | Rejection:
    """Parse the reply's object, with any reasoning taken off."""
    answer = reply.parse_object(reply.after_think(text))
    if reply.starts_as_json(text):
        return answer
    for mark in islice(_CLOSING_MARK.finditer(text), limits.CLOSING_MARKS):
        if not isinstance(answer, Rejection) or answer.code != "not_json":
            break
        answer = reply.parse_object(text[mark.end() :])
    return answer


def _respell(view: JudgeView, body: dict[str, Any]) -> None:
    """Write `90.0` as `90`, and each id in the rubric's own letter case. Whatever has the wrong shape is left alone."""
    criteria, rules, deductions = body.get("criteria"), body.get("error_rules"), body.get("deductions")
    for entry in criteria.values() if isinstance(criteria, dict) else ():
        if isinstance(entry, dict) and isinstance(entry.get("score"), Number) and not entry["score"].text.isdecimal():
            with suppress(ValueError):
                entry["score"] = Number(shortest_decimal(entry["score"].text))
    if isinstance(rules, list):
        rules[:] = [_as_in(view.error_rules, rule) for rule in rules]
    for entry in deductions if isinstance(deductions, list) else ():
        if isinstance(entry, dict) and isinstance(entry.get("category"), str) and "severity" in entry:
            entry["category"] = _as_in(view.deductions, entry["category"])
            if entry["category"] in view.deductions:
                entry["severity"] = _as_in(view.deductions[entry["category"]].severities, entry["severity"])


def _caseless(name: str) -> str:
    """Fold a name's letter case. One with a character from after Unicode 14 stays, as Pythons would differ on it."""
    return name.casefold() if known(name) == name else name


def _as_in(ids: Collection[str], given: object) -> object:
    """Return the id that differs from `given` only in letter case, or else `given`."""
    if not isinstance(given, str) or given in ids:
        return given
    return {_caseless(name): name for name in ids}.get(_caseless(given), given)


@lru_cache(maxsize=256)
def clashing_ids(view: JudgeView) -> str | None:
    """Say which two ids differ only in letter case, if any do. A reply could not tell them apart."""
    groups: list[Iterable[str]] = [view.error_rules, view.deductions]
    groups += [category.severities for category in view.deductions.values()]
    for ids in groups:
        seen: dict[str, str] = {}
        for name in ids:
            first = seen.setdefault(_caseless(name), name)
            if first != name:
                return f"the ids {first!r} and {name!r} differ only in letter case"
    return None
