"""Which run a plan belongs to, and opening it if it is new.

Earlier runs, rubrics and policies are found through indexes, so that the cost does not grow with the ledger. Each one
that is found is proved, but not that none is hidden: see "What the other commands check" in docs/threat-model.md.
"""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from itertools import count
from typing import NamedTuple, cast

from ledger.core.dossier import Run
from ledger.core.events.attachments import Attachment, RunInput
from ledger.core.events.base import Event, checked_name
from ledger.core.events.codec import make, peek
from ledger.core.events.runs import PolicyRegistered, RubricRegistered, RunClosed, RunOpened, Versioned
from ledger.core.results import run_lineage
from ledger.errors import RefusedError
from ledger.extras import installed_version
from ledger.reading.proved import ProvedLog
from ledger.runs.approval import match_approval
from ledger.runs.plan import Judge, Plan, PlannedRubric, policy_registration
from ledger.store.lookups import POLICY_CHECKSUM, RUBRIC_ID, RUN_NAME, RunOfItems
from ledger.writer.commit import Commit

_FEW = 16
"""For more runs or rubrics than this, reading a whole list is quicker than looking each up."""


class RunNaming(NamedTuple):
    name: str | None = None
    again: bool = False
    """Whether to make a new run although one of the same input has finished."""


def _candidates(log: ProvedLog, items: str) -> list[RunOfItems]:
    return log.store.lookups().runs_of_items(items, log.size)


def _runs_of_the_same_items(log: ProvedLog, plan: Plan, *, same_input: bool) -> list[int]:
    """Return the seqs that an index gives, oldest first. `_first_proved` holds them to the log."""
    if plan.count is None:
        return []
    digests = plan.input.encode()
    candidates = log.once(_candidates, plan.input.items)
    return [run.seq for run in candidates if not same_input or run.digests == digests]


def _first_proved(log: ProvedLog, plan: Plan, seqs: Iterable[int], *, same_input: bool) -> int | None:
    """Return the first of these runs that is proved to have the plan's items, or its whole input."""
    for seq in seqs:
        if log.run(seq).opened.data.items != plan.count:
            continue
        digests = log.once(_input_of, seq)
        if digests is None or digests.items != plan.input.items:
            continue
        if digests == plan.input or not same_input:
            return seq
    return None


def _input_of(log: ProvedLog, run: int) -> RunInput | None:
    return log.content(log.run(run).opened, RunInput)


def _first_earlier_run(log: ProvedLog, plan: Plan, *, same_input: bool) -> int | None:
    return _first_proved(log, plan, _runs_of_the_same_items(log, plan, same_input=same_input), same_input=same_input)


def _seqs_named(log: ProvedLog, name: str) -> list[int]:
    return [opened.seq for opened in log.look_up(RUN_NAME, name, RunOpened)]


def run_to_continue(log: ProvedLog, plan: Plan, naming: RunNaming) -> Run | None:
    """Return the run that this plan resumes or reports, if there is one."""
    same = _runs_of_the_same_items(log, plan, same_input=True)[::-1]
    same = [seq for seq in same if seq not in log.abandonments]
    if same and naming.name is not None:
        same = [seq for seq in log.once(_seqs_named, naming.name) if seq in same]
    if len(same) <= _FEW:
        unfinished = [seq for seq in same if log.closing(log.run(seq)) is None]
    else:
        closed = {row.run for row in log.rows_of_type(RunClosed.type, same[-1])}
        unfinished = [seq for seq in same if seq not in closed]
    seq = _first_proved(log, plan, unfinished if naming.again else unfinished + same, same_input=True)
    return None if seq is None else log.run(seq)


def existing_run(log: ProvedLog, plan: Plan, naming: RunNaming) -> Run | None:
    """Return what `run_to_continue` does. If the plan makes a new run instead, refuse a name that is taken."""
    run = run_to_continue(log, plan, naming)
    if run or naming.name is None:
        return run
    for taken in log.once(_seqs_named, naming.name):
        if taken in log.abandonments:
            raise RefusedError(f"a run named {naming.name} exists and is abandoned. Choose another --name")
        why = "has other items, rubrics, judge or recorded replies, or had an erasure"
        if run_to_continue(log, plan, naming._replace(again=False)):
            why = "has finished"
        raise RefusedError(f"a run named {naming.name} exists and {why}. Choose another --name")
    return None


def refuse_changed_libraries(run: Run) -> None:
    """A run records its libraries as it opens, and that must hold for all of its items."""
    for library in run.changed_libraries:
        raise RefusedError(
            f"run {run.name} began with {library.name} {library.version}, and another version could give other scores. "
            "Install that one to go on, or end it with `ledger abandon` and start anew under another --name"
        )


def with_stored_rubrics(log: ProvedLog | None, plan: Plan) -> dict[str, PlannedRubric]:
    """Return the plan's rubrics, each as the ledger has it, if it does. Refuses one whose content has changed."""
    rubrics = dict(plan.rubrics)
    names = {(rubric.registered.id, rubric.registered.version) for rubric in rubrics.values()}
    if log is None:
        return rubrics
    for event in _registrations(log, names):
        checksum = log.rubric(event.seq).checksum if event.data.salted else event.data.checksum
        if checksum is None:
            continue  # It is erased, and has left nothing to compare with.
        if checksum not in rubrics and not _is_erased_twin(rubrics, event.data):
            raise RefusedError(
                f"rubric {event.data.name} is in the ledger with other content (event {event.seq}). "
                "An id and a version name one rubric for ever, so give the changed one a new version"
            )
        planned = rubrics.get(checksum)
        if planned is None or planned.seq is not None:
            continue
        if event.data.inline and event.seq in log.erased_attachments:  # No other kind can be erased.
            continue
        # An inline rubric is erased with its last item, so it cannot stand for one that was given as a file.
        if planned.registered.inline or not event.data.inline:
            rubrics[checksum] = PlannedRubric(event.data, planned.text, seq=event.seq)
    return rubrics


def _registrations(log: ProvedLog, names: set[tuple[str, str]]) -> Iterable[Event[RubricRegistered]]:
    """Return the registrations of these ids and versions, each id's in order."""
    ids = sorted({rubric_id for rubric_id, _ in names})
    if len(ids) > _FEW:
        return log.find(RubricRegistered, where=lambda event: (event.data.id, event.data.version) in names)
    rows = [row for rubric_id in ids for row in log.store.lookups().events_with(RUBRIC_ID, rubric_id, log.size)]
    # An id may have thousands of versions, and proving a row reads its block. A version has nothing that JSON escapes.
    versions = {f'"version":"{version}"'.encode() for _, version in names}
    events = (log.event(row.seq, RubricRegistered) for row in rows if any(each in row.body for each in versions))
    return [event for event in events if (event.data.id, event.data.version) in names]


def _is_erased_twin(rubrics: Mapping[str, PlannedRubric], registered: RubricRegistered) -> bool:
    """Tell whether the plan has a rubric of this name only as an erased one, whose content is not known."""
    named = [each for each in rubrics.values() if each.as_stored().name == registered.name]
    return all(each.as_stored().checksum is None for each in named)


def lineage_of(plan: Plan, rubrics: Mapping[str, PlannedRubric], policy_checksum: str | None) -> str:
    return run_lineage(plan.engine, policy_checksum, (rubric.registered.checksum for rubric in rubrics.values()))


def register_rubrics(commit: Commit, plan: Plan) -> dict[str, PlannedRubric]:
    """Return the plan's rubrics, each with its seq. Those that the ledger lacks are appended."""
    rubrics = with_stored_rubrics(commit.log, plan)
    for key, rubric in rubrics.items():
        if rubric.seq is None and rubric.text:
            content = rubric.text.canonical.encode()
            event = commit.append(rubric.registered, Attachment(rubric.salt, content) if rubric.salt else content)
            rubrics[key] = rubric._replace(seq=event.seq)
    return rubrics


def open_run(commit: Commit, plan: Plan, rubrics: Mapping[str, PlannedRubric], name: str | None) -> int:
    """Append a run's opening, after those of its members if it is a panel's, and return its seq."""
    log, policies = commit.log, register_policies(commit, plan.judges)
    name = name or _next_name(log)
    libraries = {library for rubric in rubrics.values() if rubric.text for library in rubric.text.libraries}
    opened = make(
        RunOpened,
        name=name,
        items=plan.count,
        benchmark=plan.benchmark,
        engine=plan.engine,
        libraries=tuple(Versioned(name=library, version=installed_version(library)) for library in sorted(libraries)),
        policy=policies[0] if len(policies) == 1 else None,
        lineage=lineage_of(plan, rubrics, plan.policy_checksum),
        approval=match_approval(log, plan, rubrics).approval,
        rescores=plan.rescores,
        repeats=_first_earlier_run(log, plan, same_input=True),
        same_items=_first_earlier_run(log, plan, same_input=False),
    )
    if plan.replies_of:
        cited = plan.replies_of
        panel = cited.opened.data.panel if cited.members else ()
        opened = opened.model_copy(update={"policy": cited.opened.data.policy, "panel": panel})
    if len(policies) > 1:
        opened = _open_members(commit, plan, rubrics, opened, policies)
    return commit.append(opened, plan.input, run=commit.next_seq).seq


def _open_members(
    commit: Commit, plan: Plan, rubrics: Mapping[str, PlannedRubric], opened: RunOpened, policies: list[int]
) -> RunOpened:
    """Append the opening of each member of a panel, and return the panel's own, which must come next."""
    first = commit.next_seq
    panel = opened.model_copy(update={"panel": tuple(range(first, first + len(policies))), "rescores": None})
    names = [checked_name(f"{opened.name}.{number}", "a member's name") for number in range(1, len(policies) + 1)]
    for name in names:
        if _seqs_named(commit.log, name):
            raise RefusedError(f"a run named {name} exists, and a member needs that name. Choose another --name")
    later = {"same_items": opened.same_items or first}
    for name, policy, judge in zip(names, policies, plan.judges, strict=True):
        own = {"name": name, "policy": policy, "lineage": lineage_of(plan, rubrics, judge.policy.checksum)}
        place = {"rescores": opened.rescores} if commit.next_seq == first else later
        digest = sha256(f"{plan.input.input} {name}".encode()).hexdigest()
        member = panel.model_copy(update={**own, **place, "repeats": None, "approval": None})
        commit.append(member, RunInput(input=digest, items=plan.input.items), run=commit.next_seq)
    return panel.model_copy(update=later)


def _next_name(log: ProvedLog) -> str:
    """Return `run-N` for the Nth run, not counting panels' members, or else the next such name that is free."""
    in_panels = log.store.lookups().openings_with_a_panel(log.size)
    members = sum(row.seq in cast("RunOpened", peek(row).data).panel for row in in_panels)
    runs = log.index.digests[RunOpened.type].events - members
    return next(f"run-{number}" for number in count(runs + 1) if not _seqs_named(log, f"run-{number}"))


def register_policies(commit: Commit, judges: Sequence[Judge]) -> list[int]:
    """Return the seq of each judge's policy. Those that the ledger lacks are appended."""
    wanted = {policy_registration(judge.policy): judge.policy for judge in judges}
    seqs: dict[PolicyRegistered, int] = {}
    for registered, policy in wanted.items():
        for event in commit.log.look_up(POLICY_CHECKSUM, registered.checksum, PolicyRegistered):
            seqs.setdefault(event.data, event.seq)
        if registered not in seqs:
            seqs[registered] = commit.append(registered, policy.canonical.encode()).seq
    return [seqs[policy_registration(judge.policy)] for judge in judges]
