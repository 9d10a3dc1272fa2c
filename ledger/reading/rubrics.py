"""The registered rubrics."""

from collections.abc import Iterator
from typing import Any, Self

import orjson
from pydantic import Field

from ledger.core.dossier import StoredRubric
from ledger.core.events.codec import UnprovedEvent
from ledger.core.events.quality import RubricReviewed
from ledger.core.events.runs import RubricRegistered
from ledger.errors import InputError
from ledger.reading.proved import ProvedLog
from ledger.reading.records import RubricName
from ledger.result import Result
from ledger_scoring import ENGINES, newest_version
from ledger_scoring.common.changes import rubric_changes
from ledger_scoring.common.exact import ZERO, write_exact
from ledger_scoring.common.rubric import Rubric
from ledger_scoring.common.spec import nearest
from ledger_scoring.common.tally import tag_scores


class RubricDescription(RubricName):
    judge_view: str | None = Field(description="Rubrics with one judge view can share replies. Null if it needs none.")
    rubric: dict[str, Any] | None = Field(description="Its canonical form; null once it is erased.")
    seq: int | None = Field(None, description="Its `rubric.registered` event.")
    registered_at: str | None = None
    reviewed_at: str | None = None


class CheckedRubric(RubricDescription):
    features: list[str] = Field(description="A sentence on each feature that changes how its scores are to be read.")

    @classmethod
    def of(cls, rubric: Rubric) -> Self:
        """Describe a rubric. Raises InputError if a new run would refuse it."""
        problem = ENGINES[newest_version()].problem_with(rubric)
        if problem:
            raise InputError(f"the rubric {rubric.name} cannot be used: {problem}")
        return cls(
            id=rubric.id,
            version=rubric.version,
            checksum=rubric.checksum,
            judge_view=rubric.judge_view.checksum if rubric.judge_view else None,
            rubric=orjson.loads(rubric.canonical),
            features=list(_features(rubric)),
        )


def _features(rubric: Rubric) -> Iterator[str]:
    points = [criterion.points for criterion in rubric.criteria if criterion.points]
    if points:
        positive = write_exact(sum((each for each in points if each > 0), ZERO))
        negative = write_exact(sum((each for each in points if each < 0), ZERO))
        yield f"It is a checklist. Its positive points total {positive}, and its penalties {negative}."
    tags = tag_scores(rubric.terms, {criterion.id: ZERO for criterion in rubric.criteria})
    if tags:
        yield f"These tags get a score: {', '.join(tags)}."
    unscored = [tag for tag in rubric.terms.by_tag if tag not in tags]
    if unscored:
        yield f"These tags have only penalties, and get no score: {', '.join(unscored)}."
    if rubric.scope == "conversation":
        yield "It scores every assistant turn of a conversation."
    if "tool_calls" in rubric.beyond_engine_1:
        yield "It checks tool calls. An item that is not a conversation has made none."
    if rubric.quotes == "exact":
        yield "A quote must match exactly, in white space and typography too."
    for rule in rubric.error_rules:
        if rule.confidence:
            yield f"In a panel, the cap of {rule.id} eases as fewer members name it."
    for cap in rubric.caps:
        if cap.when == "quote_dropped":
            yield f"A dropped quote caps the score at {write_exact(cap.cap)}."


class FieldChange(Result):
    field: str
    before: str | None
    after: str | None


class RubricDiff(Result):
    before: str
    after: str
    changes: list[FieldChange]
    same_judge_view: bool = Field(description="Whether a run can be re-scored from one to the other with no call.")


def describe_rubrics(log: ProvedLog, only: int | None = None) -> list[RubricDescription]:
    reviewed = {event.data.rubric: event.at for event in log.find(RubricReviewed)}
    described = []
    for event in log.find(RubricRegistered, where=lambda event: only in (None, event.seq)):
        stored = log.rubric(event.seq)
        described.append(
            RubricDescription(
                id=event.data.id,
                version=event.data.version,
                checksum=stored.checksum,
                judge_view=stored.judge_view_checksum,
                rubric=orjson.loads(stored.text.canonical) if stored.text else None,
                seq=event.seq,
                registered_at=event.at,
                reviewed_at=reviewed.get(event.seq),
            )
        )
    return described


def rubric_named(log: ProvedLog, name: str) -> StoredRubric:
    """`name` is id@version, or an id for its latest version."""

    def matches(event: UnprovedEvent[RubricRegistered]) -> bool:
        return name in (event.data.id, event.data.name)

    found = list(log.find(RubricRegistered, where=matches))
    if found:
        return log.rubric(found[-1].seq)
    names = [event.data.name for event in log.find(RubricRegistered)]
    raise InputError(f"no rubric {name!r} is registered{f'; {nearest(name, names[-20:])}' if names else ''}")


def diff_rubrics(before: Rubric, after: Rubric) -> RubricDiff:
    views = [rubric.judge_view.checksum if rubric.judge_view else None for rubric in (before, after)]
    return RubricDiff(
        before=before.name,
        after=after.name,
        changes=[FieldChange(**change._asdict()) for change in rubric_changes(before, after)],
        same_judge_view=views[1] in (None, views[0]),
    )
