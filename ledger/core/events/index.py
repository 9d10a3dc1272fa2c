"""The event against which a reader proves that an index hides nothing."""

from typing import Literal

from pydantic import Field

from ledger.core.events.base import Count, Data, Digest, Part

LaterItemType = Literal[
    "score.contested", "score.overridden", "contest.refused", "decision.confirmed", "item.rated", "item.held",
    "item.erased",
]  # fmt: skip
"""What can be added to an item long after its run."""
IndexedType = Literal[
    LaterItemType,
    "ledger.created", "key.rotated", "ledger.forked", "rubric.registered", "rubric.reviewed", "policy.registered",
    "benchmark.approved", "run.opened", "run.closed", "run.abandoned", "override.dropped", "sample.drawn",
    "judge.calibrated", "person.added", "person.removed", "reviewers.required", "roster.reset", "decision.signed",
    "decision.voided", "hold.placed", "hold.released", "retention.set", "erasure.opened", "attachment.erased",
    "export.created", "timestamp.recorded", "witness.added", "witness.removed",
]  # fmt: skip
"""Those, and every other type that belongs to no item. Another type takes another version of the event below."""


class TypeDigest(Part):
    of: IndexedType
    count: Count
    digest: Digest = Field(description="Of the hashes of all its events so far, in order.")


class IndexCommitted(Data):
    """What an index of the log must list up to here. A writer adds one every few hundred events."""

    type = "index.committed"

    types: tuple[TypeDigest, ...] = Field(max_length=64, description="Each type that has occurred, sorted.")
