"""The items of a panel's runs. The first member holds the texts. All the other runs cite its items."""

from collections.abc import Iterator

from ledger.core.dossier import Run
from ledger.core.results import combined_findings, facts_of
from ledger.core.verify import recompute_items
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems, run_statistics
from ledger.runs.item_job import TallyInputs
from ledger.runs.plan import PlannedItem, PlannedItems, PlannedRubric
from ledger.runs.takeover import Takeover, tally_inputs


def member_items(log: ProvedLog, panel: Run) -> PlannedItems:
    """Return the items of any member but the first, which must be closed."""

    def entries() -> Iterator[PlannedItem]:
        for dossier in RunItems(log, panel.members[0]):
            facts, inputs = facts_of(dossier.trail.submitted.data), None
            if not facts.has_response:
                inputs = TallyInputs(None, None)
            elif dossier.item is None:
                inputs = tally_inputs(dossier, panel, dossier.rubric, None)
            yield PlannedItem.citing(dossier, str(dossier.rubric.seq), facts, None, inputs)

    return PlannedItems(entries(), _rubrics(log, panel), log.size)


def combined_items(log: ProvedLog, panel: Run) -> PlannedItems:
    """Return the items of the panel's own run, each with its members' findings. All members must be closed."""

    def entries() -> Iterator[PlannedItem]:
        for members in zip(*(RunItems(log, member) for member in panel.members), strict=True):
            recompute_items(*members)
            first, seqs = members[0], tuple(member.trail.seq for member in members)
            reviewed = combined_findings(panel.engine, first.rubric.terms, [member.judging for member in members])
            checks = first.trail.checks.data if first.trail.checks else None
            inputs = TallyInputs(checks, reviewed, any(member.trail.withheld_as_erased for member in members))
            facts = facts_of(first.trail.submitted.data)
            yield PlannedItem.citing(first, str(first.rubric.seq), facts, Takeover(reviewed, members=seqs), inputs)

    return PlannedItems(entries(), _rubrics(log, panel), log.size)


def _rubrics(log: ProvedLog, panel: Run) -> dict[str, PlannedRubric]:
    seqs = {key.rubric for key in run_statistics(log, panel.members[0]).rubrics}
    return {str(seq): PlannedRubric.of_stored(log.rubric(seq)) for seq in seqs}
