"""Computing one item's events again, and comparing them with what was recorded.

While the text is kept, everything is derived anew from the rubric, the item and the raw replies. After an erasure only
the tally is, from the recorded findings.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache

from ledger.errors import DamagedError, UnverifiableError
from ledger.events import results
from ledger.events.base import Data, Event
from ledger.events.dossier import Dossier, Judging
from ledger.events.governance import ScoreOverridden
from ledger.events.items import ChecksEvaluated, Shares
from ledger.events.runs import RunOpened, Versioned
from ledger.events.trail import Trail
from ledger_scoring import ENGINE
from ledger_scoring.checks import Check
from ledger_scoring.item import Item
from ledger_scoring.prompt import build_prompt
from ledger_scoring.read import read_facts, uncovered_fields
from ledger_scoring.rubric import Rubric


def recompute(dossier: Dossier) -> None:
    """Raises DamagedError at the first event that differs, and UnverifiableError for another engine or library.

    A run says itself which libraries it had. So another version excuses only the shares of the checks that lean on it:
    another major version always, and a minor one if it gives other shares.
    """
    run, text, rubric = dossier.run.opened.data, dossier.text, dossier.rubric.text
    if run.engine != ENGINE:
        raise UnverifiableError(f"run {run.name} was scored by engine {run.engine}, which this release does not have")
    changed, has_same_shares = changed_libraries(run), True
    if text and rubric:
        item = text.item(dossier.trail.submitted.data)
        has_same_shares = _read_the_item_again(dossier.trail, item, rubric, changed)
        _read_the_replies_again(dossier.judging, item, rubric, text.nonce)
    _tally_again(dossier)
    for library in changed:
        if not has_same_shares or _major(library) != _major(installed(library.name)):
            raise UnverifiableError(f"run {run.name} needs {library.name} {library.version}, which is not installed")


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


def _read_the_item_again(trail: Trail, item: Item, rubric: Rubric, changed: Collection[Versioned]) -> bool:
    """False if a check that leans on a changed library gives another share."""
    facts = read_facts(rubric.terms, item)
    if facts != results.facts_of(trail.submitted.data) or uncovered_fields(rubric.terms, facts):
        raise DamagedError("recompute", trail.seq, "the recorded facts are not those of the item's text")
    if trail.checks is None or (found := results.checks_event(rubric, item)) == (recorded := trail.checks.data):
        return True
    names = {library.name for library in changed}
    excused = ChecksEvaluated(
        criteria=_excusing(names, rubric.criterion_checks, found.criteria, recorded.criteria),
        caps=_excusing(names, rubric.cap_checks, found.caps, recorded.caps),
    )
    _compare([excused], [trail.checks])
    return False


def _read_the_replies_again(judging: Judging, item: Item, rubric: Rubric, nonce: str) -> None:
    if (view := rubric.judge_view) is None or not judging.trail.calls:
        return
    digest = build_prompt(view, item, nonce).digest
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


def _excusing(libraries: set[str], checks: Mapping[str, Check], found: Shares, recorded: Shares) -> Shares:
    excused = {name for name, check in checks.items() if libraries.intersection(check.libraries)}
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


def changed_libraries(run: RunOpened) -> list[Versioned]:
    """Those of the run's libraries that are installed in another version, or not at all."""
    return [library for library in run.libraries if library != installed(library.name)]


@cache
def installed(library: str) -> Versioned:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return Versioned(name=library, version=version(library))
    except PackageNotFoundError:
        return Versioned(name=library, version=None)


def _major(library: Versioned) -> str:
    return (library.version or "").partition(".")[0]
