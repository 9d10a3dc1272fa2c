"""Why an item has its score: the answer first, then the evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger_cli.terminal import block, figure, heading, line, paragraph, table, verdict

if TYPE_CHECKING:
    from ledger.reading.conversation import ConversationPart
    from ledger.reading.explanation import Explanation
    from ledger.reading.explanation_lines import CriterionLine, DeductionLine, DeductionTotal
    from ledger.reading.other_runs import OtherScore
    from ledger.reading.replies import Attempt

_EXCERPT = 400
_APPEALS = {"contested": "Contested", "overridden": "Overridden", "refused": "Contest refused"}


def show(result: Explanation, *, raw: bool) -> None:
    line(f"{result.item} in run {result.run}{f', by {result.model}' if result.model else ''}", bold=True)
    colours = {True: "green", False: "red", None: "yellow"}
    line(result.verdict, bold=True, fg=colours[result.effective_passed])
    paragraph(" ".join(result.because))
    if result.response_matches is not None:
        said = "is the response that was scored" if result.response_matches else "is NOT the response that was scored"
        line(f"The file {said}.", bold=True, fg=colours[result.response_matches])
    for section in (_steps, _texts, _metadata, _criteria, _tags, _deductions, _caps, _judging, _panel):
        section(result)
    for section in (_appeals, _erasure, _other_runs, _proof):
        section(result)
    if raw:
        _raw(result)


def _steps(result: Explanation) -> None:
    if not result.steps:
        return
    heading("From the criteria to the score")
    rows = [(step.label, figure(step.after)) for step in result.steps]
    if result.override:
        rows.append((f"Overridden by a person: {verdict(result.override.passed)}", figure(result.override.final)))
    table(None, rows, right={1}, indent=2)


def _texts(result: Explanation) -> None:
    if result.texts or result.conversation:
        heading("What was scored")
    for part in result.conversation:
        line(f"  Message {part.message + 1}, {part.label}{' (scored)' if part.scored else ''}:", bold=part.scored)
        block(_marked(part, result))
    for name, text in result.texts.items():
        paragraph(f"{name}: {_excerpt(text)}", indent=2)


def _excerpt(text: str) -> str:
    return f"{text[:_EXCERPT]}{' [...]' if text[_EXCERPT:] else ''}"


def _marked(part: ConversationPart, result: Explanation) -> str:
    """Return a part's text with each quote as `>>quote<<[NUMBER]`. Only what lies between quotes is shortened."""
    from ledger.reading.highlights import highlighted

    pieces = []
    for piece in highlighted(part.text, part.source, result.deductions, part.start):
        if piece.within:
            pieces.append(f">>{piece.text}<<[{','.join(map(str, piece.within))}]")
        elif len(piece.text) > _EXCERPT:
            pieces.append(f"{piece.text[: _EXCERPT // 2]} [...] {piece.text[-_EXCERPT // 2 :]}")
        else:
            pieces.append(piece.text)
    return "".join(pieces)


def _metadata(result: Explanation) -> None:
    if result.metadata:
        heading("Metadata, which the rubric does not read")
    for name, value in result.metadata.items():
        paragraph(f"{name}: {_excerpt(value)}", indent=2)


def _worth(criterion: CriterionLine) -> str:
    if criterion.points is None:
        return "left out"
    if criterion.worth is None:
        return f"weight {figure(criterion.weight)}%, adds {figure(criterion.points)}"
    worth = f"a penalty of {figure(-criterion.worth)}" if criterion.worth < 0 else f"worth {figure(criterion.worth)}"
    return f"{worth}, adds {figure(criterion.points)}"


def _criteria(result: Explanation) -> None:
    if result.criterion_lines:
        heading("Criteria")
    for each in result.criterion_lines:
        tags = f" [{', '.join(each.tags)}]" if each.tags else ""
        critical = "  (critical)" if each.critical else ""
        if each.critical_failed:
            critical = "  CRITICAL FAILURE, set aside" if result.critical_set_aside else "  CRITICAL FAILURE"
        line(f"  {each.id}{tags}: {each.given}, {_worth(each)}{critical}", fg="red" if each.critical_failed else None)
        paragraph(each.description or "", indent=6, dim=True)
        for reason in each.reasons:
            paragraph(reason, indent=6)


def _tags(result: Explanation) -> None:
    if result.tags:
        heading("By tag")
        table(None, [(tag, figure(weighted)) for tag, weighted in result.tags.items()], right={1}, indent=2)


def _deductions(result: Explanation) -> None:
    if result.deduction_lines:
        heading("Deductions that the panel took" if result.panel else "Deductions that the judge proposed")
    for place, each in enumerate(result.deduction_lines, start=1):
        _deduction(each, indent=2, mark=f"[{place}] " if result.conversation else "")
    _total(result.deduction_lines, result.deduction_total, indent=2)


def _total(deductions: list[DeductionLine], total: DeductionTotal, indent: int) -> None:
    for over in total.over_maximum:
        paragraph(f"Over the maximum of {figure(over.maximum)} for {over.category}: +{figure(over.excess)}", indent)
    if len(deductions) > 1 or total.over_maximum:
        paragraph(f"Deducted in all: {figure(total.cost)}", indent)


def _deduction(each: DeductionLine, indent: int, mark: str = "") -> None:
    cost = f"-{figure(each.points)}" if each.verdict == "verified" else "no cost"
    paragraph(f"{mark}{each.category or 'unknown category'} ({each.severity or 'unknown severity'}): {cost}", indent)
    if each.quote is not None:
        paragraph(f'Quote: "{each.quote[:_EXCERPT]}"', indent + 4)
        paragraph(f"{each.member or 'Judge'}: {each.reason}", indent + 4)
    paragraph(f"Quote check: {each.ruling}{'' if each.seq is None else f' (event {each.seq})'}", indent + 4, dim=True)


def _caps(result: Explanation) -> None:
    if result.cap_lines:
        heading("Caps")
    for each in result.cap_lines:
        effect = "applied" if each.applied else "not applied, since the score is no higher"
        line(f"  {each.id}: at most {figure(each.cap)}, {effect}")
        paragraph(each.description or "", indent=6, dim=True)
        paragraph(f"Active because {each.why}.", indent=6)


def _judging(result: Explanation) -> None:
    origin, policy = result.provenance, result.provenance.judge_policy
    if not result.attempts or policy is None:
        return
    heading("The judge")
    if origin.recorded:
        line("  The replies came from a file, so the ledger did not see the calls.")
    else:
        line(f"  {policy.id}{f', answered by {origin.answered_by}' if origin.answered_by else ''}")
    if origin.replies_from:
        line(f"  They were taken over from run {origin.replies_from}, with no new call.")
    _replies(result.attempts, result.judge_explanation, indent=2)


def _replies(attempts: list[Attempt], summary: str | None, indent: int) -> None:
    for each in attempts:
        has_verdict = len(each.events) == 3  # A request, its reply, and the reply's validation.
        rejected = "rejected as " if has_verdict and each.result != "valid" else ""
        events, detail = ", ".join(map(str, each.events)), f": {each.detail}" if each.detail else ""
        paragraph(f"Attempt {each.attempt}: {rejected}{each.result}{detail} (events {events})", indent)
    if summary:
        paragraph(f"Its summary: {summary}", indent)


def _panel(result: Explanation) -> None:
    if result.disagreements:
        heading("Where the members disagree")
    for each in result.disagreements:
        findings = "; ".join(f"{finding} ({', '.join(runs)})" for finding, runs in each.findings.items())
        paragraph(f"{each.about}: {findings}", indent=2)
    if result.member_lines:
        heading("The panel's members")
    for member in result.member_lines:
        outcome = "no score" if member.final is None else f"{figure(member.final)}, {verdict(member.passed)}"
        line(f"  {member.run}: {outcome}", bold=True)
        judge = "Replies from a file" if member.recorded else f"Judge {member.judge}"
        paragraph(f"{judge}{f', answered by {member.answered_by}' if member.answered_by else ''}", 6, dim=True)
        for criterion in member.criteria:
            paragraph(f"{criterion.id}: {criterion.given}. {criterion.reason or ''}", indent=6)
        if member.error_rules:
            paragraph(f"Error rules: {', '.join(member.error_rules)}", indent=6)
        for deduction in member.deduction_lines:
            _deduction(deduction, indent=6)
        _total(member.deduction_lines, member.deduction_total, indent=6)
        _replies(member.attempts, member.judge_explanation, indent=6)


def _appeals(result: Explanation) -> None:
    if result.appeals:
        heading("Human review")
    for each in result.appeals:
        given = "" if each.final is None else f" to {figure(each.final)} ({verdict(each.passed)})"
        line(f"  {_APPEALS[each.kind]}{given} by {each.actor} on {each.at[:10]} (event {each.seq})")
        paragraph(f"({each.note})", indent=6)
        paragraph(each.reason or "The reason is erased.", indent=6)
    if result.unanswered:
        paragraph(result.unanswered, indent=2)


def _erasure(result: Explanation) -> None:
    if result.erasure:
        heading("Erasure")
        paragraph(" ".join(result.erasure.account), indent=2)


def _other_runs(result: Explanation) -> None:
    if result.other_runs:
        heading("In other runs")
    table(None, [_other_run(each) for each in result.other_runs], right={2}, indent=2)


def _other_run(other: OtherScore) -> tuple[str, ...]:
    notes = []
    if other.override:
        notes.append(f"overridden by {other.override.actor}; the engine gave {other.engine_outcome}")
    if not other.same_text:
        notes.append("another response under this id")
    outcome = other.status if other.effective_passed is None else verdict(other.effective_passed)
    return other.run, other.rubric, figure(other.effective_final), outcome, "; ".join(notes)


def _proof(result: Explanation) -> None:
    heading("Proof")
    checksum = (result.rubric.checksum or "erased")[:12]
    rubric, seqs = result.rubric, [event.seq for event in result.events]
    outcome = next((event.seq for event in result.events if event.type in ("score.finalized", "score.withheld")), None)
    line(f"  Rubric {rubric.name} (checksum {checksum}), engine {result.engine}.")
    paragraph(
        f"The item is event {result.seq}{'' if outcome is None else f', and its outcome event {outcome}'}. All its "
        f"{len(seqs)} events were just checked against the signed checkpoint of size {result.checkpoint_size}, and "
        "computed again.",
        indent=2,
    )
    if not result.trusted:
        paragraph(
            f"But you do not trust this ledger or its key, {result.key}. `ledger verify` says why.", 2, fg="yellow"
        )


def _raw(result: Explanation) -> None:
    for title, text in (("System message", result.system_prompt), ("User message", result.user_prompt)):
        if text is not None:
            heading(title)
            block(text)
    by_judge = {f" of {member.run}": member.attempts for member in result.member_lines} or {"": result.attempts}
    for whose, attempts in by_judge.items():
        for each in attempts:
            if each.reply is not None:
                heading(f"Reply {each.attempt}{whose}")
                block(each.reply)
    heading("Events")
    table(None, [(event.seq, event.type, event.at, event.actor) for event in result.events], right={0}, indent=2)
