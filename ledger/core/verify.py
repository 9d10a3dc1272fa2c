"""Verifying a ledger or a bundle. This file lists every check, the tables of rules, and what each scope skips.

Each check that passed shows the following. Its rules are in the module of the same name.

    chain         The stored events are one list, each naming the hash of the one before.
    signature     A key that the verifier brought signs the Merkle root of that list, and each file of a bundle.
    history       The list begins with every list that the verifier, a timestamp authority or a witness saw earlier.
    sequence      The events come in a legal order. No valid reply is replaced, and no announced item is left out.
                  Each `index.committed` event lists what came before it (`index.py`).
    attachments   Each text is the one that its event commits to, or is erased on the record.
    recompute     The run's engine, given those texts, gives exactly the recorded findings, scores and totals.
    authority     A person on the roster signed each decision. It is skipped if the ledger has no roster.
    projections   The tables that are derived from the events agree with them. The driver brings these rules.

So someone without the key cannot change an event, and the key's holder cannot record a score that does not follow from
the recorded rubric, text and reply. There are three limits:

- No check shows that a reply is real, or that the judge was right.
- For an erased item only the arithmetic is checked. `strict` makes that unverified.
- A result can be ok with `history` skipped. Only an outside checkpoint catches the key's holder rewriting everything.

These invariants hold throughout:

1. Nothing stored is trusted. The root is computed from the events, and the key comes from outside.
2. Nothing is written, and a live writer does no harm: the checkpoint that is read first fixes the size of the log.
3. A fault in one item, run or event hides none in another.
4. A type, version or engine that this release lacks is never a fault and never a pass. It makes the result unverified,
   and excuses only what rests on it.
5. A check is *failed* if it found a fault, *skipped* if something kept it from finishing, and otherwise *passed*.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from heapq import merge
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Protocol, TypeVar

from ledger.core import (
    approval,
    attachments,
    authority,
    calibration,
    chain,
    exports,
    history,
    recompute,
    sample,
    sequence,
    signature,
    witnesses,
)
from ledger.core.chain import ComputedTree, Fingerprint
from ledger.core.dossier import PAGE, Dossier, pages_of_dossiers
from ledger.core.events.approvals import BenchmarkApproved
from ledger.core.events.base import Data, Event
from ledger.core.events.codec import EVENT_TYPES, Row
from ledger.core.events.exports import ExportCreated
from ledger.core.events.governance import AttachmentErased, ErasureOpened, HoldPlaced, HoldReleased
from ledger.core.events.identity import LedgerCreated
from ledger.core.events.quality import JudgeCalibrated, SampleDrawn
from ledger.core.events.runs import PolicyRegistered, RubricRegistered, RunAbandoned, RunClosed, RunOpened
from ledger.core.index import LATER_ITEM_TYPES, NOTED_TYPES, IndexDigests
from ledger.core.log.merkle import Node, leaf_hash
from ledger.core.log.note import to_base64
from ledger.core.observations import ALL_CHECKS, LogSoFar, Observations
from ledger.core.reader import ItemPage, Reader
from ledger.core.report import BundleFacts, Verification
from ledger.core.signature import ClaimedLog, RootAt, Trust
from ledger.core.store import Scope, ScopeKind, Store, TableRows, Tables
from ledger.core.trail import Trail
from ledger.errors import CheckName, DamagedError, Fault, UnverifiableError

T = TypeVar("T")
R = TypeVar("R")

SHARD = 1 << 14
"""How many events make one part of the work."""
_ROWS_AT_ONCE = 1 << 11
_ITEM_CHECKS: tuple[CheckName, ...] = ("sequence", "attachments", "recompute", "authority", "projections")


class Rule(NamedTuple):
    check: CheckName
    apply: Callable[..., None]
    """It raises DamagedError if the rule is broken."""
    of: type[Data] = Data
    """In EVENT_RULES, the type of event that it is for."""
    skipped_in: tuple[ScopeKind, ...] = ()


# What each scope leaves unchecked, besides the rules below that name it in `skipped_in`:
#
#     ledger    nothing
#     run       all other runs' items, and their RUN_RULES. A cited item's own score is not checked, and that its text
#               was erased is self-reported.
#     subject   everyone else's items, and all RUN_RULES
#     since     the stored tree; EVENT_RULES for old events; old items with no new event, unless their run got a new
#               item or was closed. `ledger.audit.database` finds what is new, and verifies the whole ledger instead if
#               that includes an erasure or a subject's export.
#
# A partial bundle has no holds, retention policies or `index.committed` events.
# It need not have any attachment but those of its items, rubrics
# and judge policies. It may leave out an item's other fields. A rule passes over whatever is left out.
# In any bundle, `history` passes over a pin that cannot be linked to it, since a bundle may be older than the pin.
PARTIAL: tuple[ScopeKind, ...] = ("run", "subject")

# For each item, once `Trail` has accepted the order of its own events, up to its first fault. Every command applies
# these to what it reads.
ORDER_RULES = (
    Rule("sequence", sequence.cited_item_is_the_same),
    Rule("sequence", sequence.cited_item_had_its_outcome, skipped_in=("run",)),
    Rule("sequence", sequence.erased_with_the_cited_text, skipped_in=("run",)),
    Rule("sequence", sequence.erased_text_gives_no_new_findings, skipped_in=("run",)),
    Rule("sequence", sequence.reused_replies_match_the_cited_item),
    Rule("sequence", sequence.item_has_every_member),
    Rule("sequence", sequence.panel_keeps_each_items_rubric),
    Rule("sequence", sequence.members_were_asked_the_same),
    Rule("sequence", sequence.members_had_their_outcomes, skipped_in=("run",)),
    Rule("sequence", sequence.member_has_replies_of_its_own),
    Rule("sequence", approval.approved_item_has_its_own_replies),
    Rule("sequence", sequence.item_follows_its_run_and_rubric),
    Rule("sequence", sequence.judge_is_asked_no_more_than_allowed),
    Rule("sequence", sequence.judge_is_not_given_up_on_early),
)
# For each item, once its text and replies have matched their commitments.
ITEM_RULES = (
    Rule("sequence", sequence.abandoned_run_takes_no_work),
    Rule("sequence", sequence.marks_name_earlier_holds, skipped_in=PARTIAL),
    Rule("sequence", sequence.erasure_respects_holds_and_retention, skipped_in=PARTIAL),
    Rule("sequence", exports.item_is_in_its_subjects_exports, skipped_in=PARTIAL),
    Rule("attachments", attachments.erased_item_has_none),
    Rule("attachments", attachments.other_fields_are_announced),
    Rule("attachments", attachments.appeals_have_their_reasons),
    Rule("authority", authority.item_decisions_are_authorised),
)
# For each item, from its text to its score. Each step needs those before it to have passed.
RECOMPUTE_RULES = (
    Rule("recompute", recompute.engine_is_known),
    Rule("recompute", recompute.facts_and_shares_follow_from_the_text),
    Rule("recompute", recompute.prompt_follows_from_the_text),
    Rule("recompute", recompute.findings_follow_from_the_replies),
    Rule("recompute", recompute.overrides_pass_as_the_rubric_says),
    Rule("recompute", recompute.outcome_follows_from_the_findings),
    Rule("recompute", recompute.libraries_give_the_same_shares),
)
# For each event that belongs to no item.
EVENT_RULES = (
    Rule("sequence", sequence.references_are_earlier_events),
    Rule("sequence", sequence.format_is_known, of=LedgerCreated),
    Rule("sequence", sequence.rubric_has_one_checksum, of=RubricRegistered),
    Rule("sequence", sequence.run_is_new, of=RunOpened),
    Rule("sequence", sequence.rescore_is_of_a_whole_closed_run, of=RunOpened, skipped_in=PARTIAL),
    Rule("sequence", sequence.panel_is_declared_at_once, of=RunOpened),
    Rule("sequence", approval.run_matches_its_approval, of=RunOpened),
    Rule("sequence", sequence.run_ends_once, of=RunClosed),
    Rule("sequence", sequence.run_ends_once, of=RunAbandoned),
    Rule("sequence", sequence.hold_names_its_run, of=HoldPlaced),
    Rule("sequence", sequence.hold_is_released_once, of=HoldReleased),
    Rule("sequence", sequence.erasure_takes_what_it_announced, of=ErasureOpened, skipped_in=PARTIAL),
    Rule("sequence", sequence.attachment_may_be_erased, of=AttachmentErased),
    Rule("sequence", exports.counts_are_those_of_the_log, of=ExportCreated, skipped_in=PARTIAL),
    Rule("attachments", attachments.is_as_committed_or_erased),
    Rule("authority", authority.decision_is_authorised),
    Rule("recompute", recompute.rubric_is_the_attached_one, of=RubricRegistered),
    Rule("recompute", recompute.policy_is_the_attached_one, of=PolicyRegistered),
    Rule("recompute", approval.approval_has_its_lineage, of=BenchmarkApproved),
    Rule("recompute", sample.sample_can_be_drawn_again, of=SampleDrawn),
    Rule("recompute", calibration.verdict_follows_from_the_figures, of=JudgeCalibrated),
    Rule("recompute", calibration.figures_follow_from_the_anchors, of=JudgeCalibrated),
    Rule("recompute", calibration.anchors_are_the_queues_ratings, of=JudgeCalibrated),
)
# For each run that has all its items in scope.
RUN_RULES = (
    Rule("sequence", sequence.run_has_the_items_it_announced),
    Rule("sequence", sequence.items_come_before_requests),
    Rule("sequence", sequence.rescore_cites_each_item_once),
    Rule("sequence", sequence.rescore_keeps_all_replies_or_none),
    Rule("sequence", sequence.closed_run_has_every_outcome),
    Rule("sequence", sequence.no_outcome_follows_the_close),
    Rule("recompute", recompute.lineage_follows_from_the_rubrics),
    Rule("recompute", recompute.totals_follow_from_the_items),
)


class Driver(Protocol):
    """Does for the verifier all that needs a machine. `ledger.audit` has one for a database and one for a bundle."""

    @property
    def store(self) -> Store: ...

    @property
    def tables(self) -> Tables | None:
        """None if they cannot be read, so that `projections` is skipped."""

    @property
    def opening_errors(self) -> Sequence[DamagedError | UnverifiableError]:
        """What was found as the store was opened. For a bundle, that includes `Seal.file_faults`."""

    def reader(self, log: ClaimedLog) -> Reader: ...

    def map(self, log: ClaimedLog, work: Callable[[Reader, Tables | None, T], R], jobs: Sequence[T]) -> Iterator[R]:
        """Yield the result of `work` for each job, in order. It may run in other processes."""


def verify(driver: Driver, trust: Trust, secret: int, *, strict: bool = False) -> Verification:
    """Run every check on a whole store.

    Args:
        secret: 255 random bits, for `chain.Fingerprint`.
        strict: Whether an erased item, which can only be tallied again, makes the result unverified.
    """
    store, seen = driver.store, Observations()
    for error in driver.opening_errors:
        seen.record(error)
    log = signature.read_claims(store, seen)
    reader = driver.reader(log)
    with seen.catching(skips=ALL_CHECKS):
        tree = _check_events_and_items(driver, log, trust, secret, seen)
        check_checkpoints(reader, log, trust, tree.roots.get, seen)
        check_other_events_and_runs(reader, store.scope, seen)
        seen.add_faults(attachments.faults_outside_the_log(store))
        if store.seal and not seen.faults("chain", "signature"):
            with seen.catching():
                exports.bundle_has_what_its_export_counts(reader, store.seal)
        if driver.tables is None or seen.status("chain") == "failed":
            seen.skip("projections")  # Broken events say nothing of the tables that were made from whole ones.
        else:
            with seen.catching(skips=["projections"]):
                seen.add_faults(driver.tables.other_faults(log.size, seen.counts["table_rows"], tree.nodes))
    return conclude(reader, store.scope, log, trust, seen, strict=strict)


class _ShardResult(NamedTuple):
    seen: Observations
    subtrees: list[Node]
    by_seq: Fingerprint
    by_index: Fingerprint
    noted: list[tuple[Row, bytes]]
    """The rows of the `NOTED_TYPES`, with their hashes."""


def _check_events_and_items(
    driver: Driver, log: ClaimedLog, trust: Trust, secret: int, seen: Observations
) -> ComputedTree:
    """Check the log shard by shard, and return the tree of its events."""
    sizes = {log.size, *log.older_checkpoints, *(each.size for each in (*trust.checkpoints, *log.cosigned))}
    if trust.pin:
        sizes.add(trust.pin.checkpoint.size)
    subtrees, by_seq, by_index = [], Fingerprint(secret), Fingerprint(secret)
    digests, of_the_index = IndexDigests(), Observations()

    seen.add_faults(chain.rows_before_the_first(driver.store))
    for shard in driver.map(log, partial(_check_shard, sizes, secret), _shards(driver.store, log.size)):
        seen.merge(shard.seen)
        subtrees += shard.subtrees
        by_seq.merge(shard.by_seq)
        by_index.merge(shard.by_index)
        for row, leaf in shard.noted:
            with of_the_index.catching():
                digests.add(row, leaf)
    signed_size = log.checkpoint.size if log.checkpoint else log.size
    tree = chain.compute_tree(subtrees, driver.store.stand_ins(), signed_size, sizes, seen)
    if not driver.store.scope.is_partial and seen.status("chain") != "failed":
        seen.add_faults(of_the_index.faults("sequence")[:1])  # Each later one repeats the first.
    if by_seq != by_index and seen.status("chain") != "failed":
        seen.add_faults([Fault("chain", None, "the indexes do not give the events that were hashed")])
    return tree


def _shards(store: Store, size: int) -> list[range]:
    """Return the ranges of seqs that hold any row. So one row with a huge seq cannot make verify run for ever."""
    shards = []
    seq = store.next_seq(0)
    while seq is not None and seq < size:
        start = seq - seq % SHARD
        shards.append(range(start, min(start + SHARD, size)))
        seq = store.next_seq(start + SHARD)
    return shards


def _check_shard(sizes: set[int], secret: int, reader: Reader, tables: Tables | None, seqs: range) -> _ShardResult:
    """Hash one range of events. Then check the items that were submitted in it, wherever their other events lie."""
    store, seen = reader.store, Observations()
    shard = _ShardResult(seen, [], Fingerprint(secret), Fingerprint(secret), [])
    types_outside_items: set[str] = set()
    for start in seqs[::_ROWS_AT_ONCE]:
        with seen.catching(skips=["chain"]):
            rows, leaves = chain.check_links(store, start, min(start + _ROWS_AT_ONCE, seqs.stop), seen)
            shard.subtrees.extend(chain.subtree_roots(rows, leaves, sizes))
            shard.by_seq.add(leaves)
            shard.noted.extend((row, leaf) for row, leaf in zip(rows, leaves, strict=True) if row.type in NOTED_TYPES)
            types_outside_items.update(str(row.type) for row in rows if row.item is None)
            seen.add_faults(attachments.uncommitted_faults(store, rows))

    for start in seqs[::PAGE]:
        with seen.catching(skips=_ITEM_CHECKS):
            rows = store.rows_of_items(range(start, min(start + PAGE, seqs.stop)), reader.size)
            shard.by_index.add([leaf_hash(row.body) for row in rows])
            _check_items(reader, tables, rows, seen)

    with seen.catching(skips=_ITEM_CHECKS):
        for name in sorted(types_outside_items):
            for row in store.rows_of_type(name, seqs.start, seqs.stop):
                shard.by_index.add([leaf_hash(row.body)])
                with seen.catching():
                    reader.load(row)  # It must be valid for its type.

    with seen.catching(skips=_ITEM_CHECKS):  # An item's later events are in a second index, so they count twice.
        for name in sorted({row.type for row, _ in shard.noted}.intersection(LATER_ITEM_TYPES)):
            shard.by_index.add(leaf_hash(row.body) for row in store.rows_of_type(name, seqs.start, seqs.stop))
            shard.by_seq.add(leaf for row, leaf in shard.noted if row.type == name)
    return shard


def check_listed_items(reader: Reader, tables: Tables | None, items: Sequence[int]) -> Observations:
    """Check just these items. The reader must prove each event, since nothing hashes the rest of the log."""
    seen = Observations()
    for first in range(0, len(items), PAGE):
        _check_items(reader, tables, reader.store.rows_of_items(items[first : first + PAGE], reader.size), seen)
    return seen


def _check_items(reader: Reader, tables: Tables | None, rows: Sequence[Row], seen: Observations) -> None:
    """Apply every rule for items to all the rows of some items, which are ordered by item."""
    reader.on_unknown = seen.record
    rows_by_item = {item or 0: list(own) for item, own in groupby(rows, key=attrgetter("item"))}
    table_rows = None
    if tables and rows_by_item:  # They are read before the texts, since an erasure that comes in between takes both.
        with seen.catching(skips=["projections"]):
            table_rows = tables.read_items(list(rows_by_item), reader.size)
            seen.counts["table_rows"] += table_rows.count

    trails = {}
    for item, own in rows_by_item.items():
        try:
            trail = reader.trail(own)
        except (DamagedError, UnverifiableError) as error:
            seen.add_unreadable_item(error, own[0].run if own[0].seq == item else None)
            continue
        if reader.scope.has_run(trail.run):
            trails[item] = trail
    if trails:
        _check_trails(reader, trails, table_rows, seen)


def _check_trails(reader: Reader, trails: dict[int, Trail], table_rows: TableRows | None, seen: Observations) -> None:
    try:
        page = ItemPage(reader, trails)
        without_text = [page.without_text(trail) for trail in trails.values()]
    except (DamagedError, UnverifiableError) as error:
        for item, trail in trails.items():
            if len(trails) == 1:
                seen.add_unreadable_item(error, trail.run)
            else:  # One of them cites something broken, which must not keep the others from being checked.
                _check_trails(reader, {item: trail}, table_rows, seen)
        return

    _apply_in_turn(rules_for(reader.scope, ORDER_RULES), without_text, seen)
    for dossiers in pages_of_dossiers(_with_text(page, dossier, seen) for dossier in without_text):
        for rule in rules_for(reader.scope, ITEM_RULES):
            _apply_in_turn([rule._replace(apply=partial(rule.apply, page))], dossiers, seen)
        for dossier in _apply_in_turn(rules_for(reader.scope, RECOMPUTE_RULES), dossiers, seen):
            if dossier.trail.score:
                seen.counts["recomputed"] += dossier.text is not None
                seen.counts["tally_only"] += dossier.trail.erased
            if reader.on_recomputed:
                reader.on_recomputed(dossier)
        for dossier in dossiers:
            seen.add_item(dossier)
            if table_rows:
                seen.add_faults(table_rows.faults(dossier))


def _with_text(page: ItemPage, dossier: Dossier, seen: Observations) -> Dossier:
    """Add the item's text and replies. If one does not match its commitment, only the tally can be checked."""
    try:
        return page.with_text(dossier)
    except (DamagedError, UnverifiableError) as error:
        seen.record(error, "recompute")
        return dossier


def _apply_in_turn(rules: Iterable[Rule], dossiers: list[Dossier], seen: Observations) -> list[Dossier]:
    """Apply each rule to the items that passed those before it, and return the items that passed all.

    Taking a page of items through one rule at a time is faster than taking each item through all.
    """
    for rule in rules:
        passed, apply = [], rule.apply
        for dossier in dossiers:
            try:
                apply(dossier)
                passed.append(dossier)
            except (DamagedError, UnverifiableError) as error:
                seen.record(error, rule.check)
                seen.counts["mismatches"] += rule.check == "recompute" and isinstance(error, DamagedError)
        dossiers = passed
    return dossiers


def rules_for(scope: Scope, rules: Iterable[Rule]) -> list[Rule]:
    return [rule for rule in rules if scope.kind not in rule.skipped_in]


def check_checkpoints(reader: Reader, log: ClaimedLog, trust: Trust, root_at: RootAt, seen: Observations) -> None:
    """Run the checks `signature` and `history`, given the roots of the log."""
    store, identity = reader.store, log.identity
    if identity is None:
        return
    if log.checkpoint:
        seen.add_faults(signature.checkpoint_faults(log.checkpoint, log.older_checkpoints, identity, root_at))
        seen.add_faults(signature.key_faults(identity, trust))
        if store.seal:
            seen.add_faults(store.seal.signature_faults(log.checkpoint, identity.key))
    doubt = trust.doubt(identity)
    if doubt and seen.status("signature") != "failed":
        seen.record(UnverifiableError(doubt), "signature")

    outside = history.outside_checkpoints(store, log.size, trust, root_at)
    seen.add_faults(history.outside_faults(outside, store, log.size, identity, trust, root_at))
    seen.add_faults(history.unaccepted_forks(identity, trust))
    reader.on_unknown = seen.record
    with seen.catching(skips=["history"]):
        witnesses.check_witnesses(reader, log, trust, root_at, seen)
    if not outside and not trust.needs_cosignatures:
        seen.skip("history")


def check_other_events_and_runs(reader: Reader, scope: Scope, seen: Observations) -> None:
    """Apply EVENT_RULES to each event that belongs to no item, and then RUN_RULES. Check the items first."""
    reader.on_unknown = seen.record
    log, rules = LogSoFar(reader, seen), rules_for(scope, EVENT_RULES)
    names = {name for (name, _), model in EVENT_TYPES.items() if model.belongs_to != "item"}
    for row in merge(*(reader.store.rows_of_type(name, 0, reader.size) for name in sorted(names))):
        try:
            event = reader.load(row)
        except (DamagedError, UnverifiableError) as error:
            seen.record(error, "sequence")
            log.unreadable_runs.add(row.run)
            continue
        for rule in rules:
            if event.seq >= scope.start and isinstance(event.data, rule.of):
                with seen.catching(skips=[rule.check]):
                    rule.apply(log, event)
        log.add(event)

    for seq, opened in log.runs.items():
        if scope.has_run(seq) and (seq >= scope.start or seq in seen.runs):
            seen.counts.update(runs=1, repeated_runs=opened.data.repeats is not None)
        if scope.has_all_items_of(seq):
            seen.counts["open_runs"] += seq not in log.closings and seq not in log.abandoned_runs
            seen.counts["abandoned_runs"] += seq in log.abandoned_runs
            check_run(reader, seq, log.closings.get(seq), seen)


def check_run(reader: Reader, run: int, closed: Event[RunClosed] | None, seen: Observations) -> None:
    """Apply RUN_RULES to a run whose items have all been checked."""
    items = replace(seen.runs[run], closed=closed)
    for rule in rules_for(reader.scope, RUN_RULES):
        with seen.catching(skips=[rule.check]):
            rule.apply(reader, reader.run(run), items)


def conclude(
    reader: Reader, scope: Scope, log: ClaimedLog, trust: Trust, seen: Observations, *, strict: bool
) -> Verification:
    """Check the timestamps and the roster, and return the result."""
    timestamps, admin = [], None
    with seen.catching(skips=["authority"]):
        seen.add_faults(authority.roster_faults(reader, trust))
        admin = reader.authority.roster.first_admin
        if reader.authority.start is None:
            seen.skip("authority")
    with seen.catching(skips=["history"]):
        timestamps = history.check_timestamps(reader, trust, seen)
    if strict and seen.counts["erased"]:
        seen.unverified.add(f"{seen.counts['erased']} items are erased, so their outcomes could only be tallied again")
    seal, is_sound = reader.store.seal, all(fault.check == "history" for fault in seen.faults())
    return Verification.of(
        seen,
        size=log.size,
        origin=log.checkpoint.origin if log.checkpoint else None,
        root=to_base64(log.checkpoint.root) if log.checkpoint else None,
        key=str(log.identity.key) if log.identity else None,
        partial=scope.left_out,
        timestamps=timestamps,
        witnessed=trust.needs_cosignatures and seen.status("history") == "passed",
        admin=admin.key if admin else None,
        admin_trusted=admin is not None and authority.trusts_the_roster(reader, trust),
        bundle=BundleFacts.of(reader, seal) if seal and is_sound else None,
    )


def recompute_items(*dossiers: Dossier) -> None:
    """Apply RECOMPUTE_RULES to some items, for a command that must not show or build on a score that does not hold."""
    for rule in RECOMPUTE_RULES:
        for dossier in dossiers:
            rule.apply(dossier)
