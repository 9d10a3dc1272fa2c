"""Which run a plan belongs to, and opening it if it is new."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import count
from typing import NamedTuple

from ledger.core.dossier import Run
from ledger.core.events.attachments import Attachment, RunInput
from ledger.core.events.base import checked_name
from ledger.core.events.codec import make
from ledger.core.events.runs import PolicyRegistered, RubricRegistered, RunOpened, Versioned
from ledger.core.results import run_lineage
from ledger.errors import RefusedError
from ledger.extras import installed_version
from ledger.reading.proved import ProvedLog
from ledger.runs.approval import match_approval
from ledger.runs.plan import Judge, Plan, PlannedRubric, policy_registration
from ledger.writer.commit import Commit


class RunNaming(NamedTuple):
    name: str | None = None
    again: bool = False
    """Whether to make a new run although one of the same input has finished."""


def _comparable(log: ProvedLog, plan: Plan) -> Iterator[tuple[Run, RunInput]]:
    if plan.count is not None:
        for opened in log.find(RunOpened, where=lambda event: event.data.items == plan.count):
            if digests := log.content(opened, RunInput):
                yield log.run(opened.seq), digests


def _runs_of_the_same_input(log: ProvedLog, plan: Plan, naming: RunNaming) -> list[Run]:
    same = [run for run, digests in _comparable(log, plan) if digests == plan.input]
    return [run for run in same if naming.name in (None, run.name)]


def run_to_continue(log: ProvedLog, plan: Plan, naming: RunNaming) -> Run | None:
    """Return the run that this plan resumes or reports, if there is one."""
    same = [run for run in _runs_of_the_same_input(log, plan, naming) if run.seq not in log.abandonments]
    unfinished = [run for run in same if log.closing(run) is None]
    if unfinished:
        return unfinished[-1]
    return same[-1] if same and not naming.again else None


def existing_run(log: ProvedLog, plan: Plan, naming: RunNaming) -> Run | None:
    """Return what `run_to_continue` does. If the plan makes a new run instead, refuse a name that is taken."""
    run = run_to_continue(log, plan, naming)
    if run:
        return run
    for taken in log.find(RunOpened, where=lambda event: event.data.name == naming.name):
        if taken.seq in log.abandonments:
            raise RefusedError(f"a run named {naming.name} exists and is abandoned. Choose another --name")
        why = (
            "has finished"
            if _runs_of_the_same_input(log, plan, naming)
            else "has other items, rubrics, judge or recorded replies, or had an erasure"
        )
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
    for event in log.find(RubricRegistered, where=lambda event: (event.data.id, event.data.version) in names):
        checksum = log.rubric(event.seq).checksum if event.data.salted else event.data.checksum
        if checksum is None:
            continue  # It is erased, and has left nothing to compare with.
        if checksum not in rubrics and not _is_erased_twin(rubrics, event.data):
            raise RefusedError(
                f"rubric {event.data.id}@{event.data.version} is in the ledger with other content (event {event.seq}). "
                "An id and a version name one rubric for ever, so give the changed one a new version"
            )
        planned = rubrics.get(checksum)
        if planned is None or planned.seq is not None or event.seq in log.erased_attachments:
            continue
        # An inline rubric is erased with its last item, so it cannot stand for one that was given as a file.
        if planned.registered.inline or not event.data.inline:
            rubrics[checksum] = PlannedRubric(event.data, planned.text, seq=event.seq)
    return rubrics


def _is_erased_twin(rubrics: Mapping[str, PlannedRubric], registered: RubricRegistered) -> bool:
    """Tell whether the plan has a rubric of this name only as an erased one, whose content is not known."""
    named = [each for each in rubrics.values() if each.as_stored().name == f"{registered.id}@{registered.version}"]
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
    earlier = list(_comparable(log, plan))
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
        repeats=next((run.seq for run, digests in earlier if digests == plan.input), None),
        same_items=next((run.seq for run, digests in earlier if digests.items == plan.input.items), None),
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
    for taken in commit.log.find(RunOpened, where=lambda event: event.data.name in names):
        raise RefusedError(f"a run named {taken.data.name} exists, and a member needs that name. Choose another --name")
    later = {"same_items": opened.same_items or first}
    for name, policy, judge in zip(names, policies, plan.judges, strict=True):
        own = {"name": name, "policy": policy, "lineage": lineage_of(plan, rubrics, judge.policy.checksum)}
        place = {"rescores": opened.rescores} if commit.next_seq == first else later
        digest = sha256(f"{plan.input.input} {name}".encode()).hexdigest()
        member = panel.model_copy(update={**own, **place, "repeats": None, "approval": None})
        commit.append(member, RunInput(input=digest, items=plan.input.items), run=commit.next_seq)
    return panel.model_copy(update=later)


def _next_name(log: ProvedLog) -> str:
    openings = list(log.find(RunOpened))
    taken = {opened.data.name for opened in openings}
    runs = sum(opened.seq not in opened.data.panel for opened in openings)
    return next(f"run-{number}" for number in count(runs + 1) if f"run-{number}" not in taken)


def register_policies(commit: Commit, judges: Sequence[Judge]) -> list[int]:
    """Return the seq of each judge's policy. Those that the ledger lacks are appended."""
    wanted = {policy_registration(judge.policy): judge.policy for judge in judges}
    seqs: dict[PolicyRegistered, int] = {}
    for event in commit.log.find(PolicyRegistered, where=lambda event: event.data in wanted):
        seqs.setdefault(event.data, event.seq)
    for registered, policy in wanted.items():
        if registered not in seqs:
            seqs[registered] = commit.append(registered, policy.canonical.encode()).seq
    return [seqs[policy_registration(judge.policy)] for judge in judges]
