"""Computing one item's events again, and comparing them with what was recorded.

While the text is kept, everything is derived anew from the rubric, the item and the raw replies. After an erasure only
the tally is, from the recorded findings.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache

from ledger.errors import DamagedError, UnverifiableError
from ledger.events import results
from ledger.events.attachments import ItemText
from ledger.events.base import Data, Event
from ledger.events.dossier import Dossier
from ledger.events.governance import ScoreOverridden
from ledger.events.items import ChecksEvaluated, Shares
from ledger.events.runs import Versioned
from ledger_scoring import ENGINE
from ledger_scoring.checks import Check
from ledger_scoring.prompt import build_prompt
from ledger_scoring.read import read_facts, uncovered_fields
from ledger_scoring.rubric import Rubric


def recompute(dossier: Dossier) -> None:
    """Raises DamagedError at the first event that differs, and UnverifiableError for another engine or library.

    A run says itself which libraries it had. So another version excuses only the shares of the checks that lean on it.
    """
    run = dossier.run.opened.data
    if run.engine != ENGINE:
        raise UnverifiableError(f"run {run.name} was scored by engine {run.engine}, which this release does not have")
    lacking = {each.name: _major(each) for each in run.libraries if _major(each) != _major(installed(each.name))}
    if dossier.text and dossier.rubric.text:
        _read_again(dossier, dossier.text, dossier.rubric.text, lacking)
    _tally_again(dossier)
    for library, major in lacking.items():
        raise UnverifiableError(f"run {run.name} needs {library} {major}.x, which is not installed")


def _tally_again(dossier: Dossier) -> None:
    trail = dossier.trail
    for event in trail.appeals:
        if isinstance(given := event.data, ScoreOverridden):
            override = results.override_event(dossier.rubric, trail, given.final, clears_critical=given.clears_critical)
            _compare([override], [event])
    if trail.outcome is None or (trail.withheld_as_erased and not trail.gates):
        return
    submitted, checks = trail.submitted.data, trail.checks.data if trail.checks else None
    if results.needs_checks(dossier.rubric, submitted) != (checks is not None):
        raise DamagedError("recompute", trail.outcome.seq, "the recorded checks are not those of the rubric")
    reviewed = dossier.judging.trail.reviewed
    try:
        expected = results.outcome_events(dossier.run, dossier.rubric, submitted, checks, reviewed)
    except (KeyError, ValueError):
        raise DamagedError("recompute", trail.outcome.seq, "the recorded findings do not fit the rubric") from None
    _compare(expected, [*trail.gates, trail.outcome])


def _read_again(dossier: Dossier, text: ItemText, rubric: Rubric, lacking: Collection[str]) -> None:
    trail, judging, view = dossier.trail, dossier.judging, rubric.judge_view
    item = text.item(trail.submitted.data)
    facts = read_facts(rubric.terms, item)
    if facts != results.facts_of(trail.submitted.data) or uncovered_fields(rubric.terms, facts):
        raise DamagedError("recompute", trail.seq, "the recorded facts are not those of the item's text")
    if trail.checks:
        found, recorded = results.checks_event(rubric, item), trail.checks.data
        if lacking:
            found = ChecksEvaluated(
                criteria=_excusing(lacking, rubric.criterion_checks, found.criteria, recorded.criteria),
                caps=_excusing(lacking, rubric.cap_checks, found.caps, recorded.caps),
            )
        _compare([found], [trail.checks])
    if view is None or not judging.trail.calls:
        return
    digest = build_prompt(view, item, text.nonce).digest
    for call in judging.trail.calls:
        if call.request.data.prompt != digest:
            raise DamagedError("recompute", call.request.seq, "this is not the prompt of this item and rubric")
        if call.response is None or (raw := judging.replies.get(call.response.seq)) is None:
            continue
        if call.validation:
            reply = results.read_response(view, judging.rubric.registered.checksum, call.response.data, raw)
            proposals = judging.trail.proposals if call is judging.trail.calls[-1] else ()
            _compare(results.validation_events(view, item, call.response.seq, reply), [call.validation, *proposals])
        elif raw.reply is not None:
            raise DamagedError("recompute", call.response.seq, "it records a failed call, but a reply is attached")


def _excusing(lacking: Collection[str], checks: Mapping[str, Check], found: Shares, recorded: Shares) -> Shares:
    excused = {name for name, check in checks.items() if any(library in lacking for library in check.libraries)}
    return tuple((name, dict(recorded).get(name) if name in excused else share) for name, share in found)


def _compare(expected: Sequence[Data], recorded: Sequence[Event[Data]]) -> None:
    for data, event in zip(expected, recorded, strict=True):  # Lists of two lengths differ before either one ends.
        if type(data) is not type(event.data):
            raise DamagedError("recompute", event.seq, f"the engine gives {data.type} here")
        if data.__dict__ != event.data.__dict__:
            wanted_fields, found = data.model_dump(mode="json"), event.data.model_dump(mode="json")
            differences = (
                f"{name} {str(found[name])[:120]} where the engine gives {str(value)[:120]}"
                for name, value in wanted_fields.items()
                if value != found[name]
            )
            raise DamagedError("recompute", event.seq, f"{event.type} records {'; '.join(differences)}")


@cache
def installed(library: str) -> Versioned:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return Versioned(name=library, version=version(library))
    except PackageNotFoundError:
        return Versioned(name=library, version=None)


def _major(library: Versioned) -> str:
    return (library.version or "").partition(".")[0]
