"""What a bundle discloses: its fields and kinds of text. The report and a dry run both count them here."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ledger.core.dossier import PAGE, Dossier
from ledger.core.events.attachments import Attachment, ItemText, ReplyText
from ledger.core.events.base import Data, Event
from ledger.core.events.codec import ProvedRow, decode, has_commitment
from ledger.core.events.items import ItemSubmitted, JudgeResponded
from ledger.core.events.runs import RunOpened
from ledger.exports.results import ExportPreview, PreviewedItem
from ledger.exports.selection import Selection
from ledger.reading.proved import ProvedLog

_KINDS = {
    "item.submitted": "item_text",
    "score.contested": "appeal_reason",
    "score.overridden": "override_reason",
    "contest.refused": "refusal_reason",
    "override.dropped": "override_reason",
    "rubric.registered": "rubric",
    "rubric.reviewed": "rubric_review_note",
    "policy.registered": "judge_policy",
    "run.opened": "run_digests",
    "run.closed": "run_statistics",
    "run.abandoned": "abandonment_reason",
    "judge.calibrated": "calibration_figures",
    "hold.placed": "hold_reason",
    "hold.released": "hold_reason",
    "retention.set": "retention_reason",
    "erasure.opened": "erasure_reason",
    "ledger.forked": "fork_reason",
    "export.created": "exported_subject",
    "timestamp.recorded": "timestamp_token",
}


class StoredText(NamedTuple):
    event: Event[Data]
    attachment: Attachment

    @property
    def kind(self) -> str:
        """Return what the text is, such as `judge_reply`."""
        if self.event.type == JudgeResponded.type:
            return _kind_of_reply(ReplyText.decode(self.attachment.content))
        return _KINDS.get(self.event.type, self.event.type)


def _kind_of_reply(text: ReplyText) -> str:
    return "provider_error" if text.reply is None else "judge_reply"


class Inventory:
    """Counts the items' fields and the kinds of text."""

    def __init__(self) -> None:
        self.fields: Counter[str] = Counter()
        """How many stored items have each field. A re-score cites an item and does not store it again."""
        self.texts: Counter[str] = Counter()
        """How many texts there are of each kind."""
        self.withheld = 0
        """How many fields were left out, over all items. A bundle does not hold their names."""

    def add(self, text: StoredText) -> None:
        if isinstance(text.event.data, ItemSubmitted):
            self._add_item(ItemText.decode(text.attachment.content), text.event.data)
        else:
            self.texts[text.kind] += 1

    def add_text_and_replies(self, dossier: Dossier) -> None:
        """Count the text and the replies that are attached to this item itself, and not those that it cites."""
        trail = dossier.trail
        if dossier.text and trail.origin == trail.seq:
            self._add_item(dossier.text, trail.submitted.data)
        if trail.judged == trail.seq:
            self.texts.update(map(_kind_of_reply, dossier.judging.replies.values()))

    def _add_item(self, text: ItemText, submitted: ItemSubmitted) -> None:
        self.texts[_KINDS[submitted.type]] += 1
        self.fields.update(set(_field_names(text, submitted)))
        self.withheld += len(text.sealed)


def stored_texts(log: ProvedLog, rows: Iterable[ProvedRow]) -> Iterator[StoredText]:
    """Yield the attachment of each of these events, unless it was erased or left out."""
    remaining = (row for row in rows if has_commitment(row.body))
    while events := [decode(row) for row in islice(remaining, PAGE)]:
        page = log.store.attachments([event.seq for event in events])
        for event in events:
            if page.get(event.seq) is None:
                continue
            attachment = log.attachment(event, page)
            if attachment is not None:
                yield StoredText(event, attachment)


def item_fields(text: ItemText, submitted: ItemSubmitted) -> list[tuple[str, str]]:
    """Return the name and value of each of an item's fields but its messages, whether or not a rubric uses it."""
    standard = text.model_dump(exclude={"nonce", "metadata", "messages", "sealed"}) | {"model": submitted.model}
    return [(name, value) for name, value in (*standard.items(), *text.metadata.items()) if value is not None]


def _field_names(text: ItemText, submitted: ItemSubmitted) -> list[str]:
    names = [name for name, _ in item_fields(text, submitted)]
    return [*names, "messages"] if text.messages else names


def preview(selection: Selection) -> ExportPreview:
    """List what a bundle of this selection would hold, without writing anything."""
    log = selection.log
    runs: dict[str, int] = {}
    item_seqs = []
    for row, _ in selection.rows():
        seq, event_type, *_ = row
        if event_type == RunOpened.type:
            runs[log.run(seq).name] = 0
        elif event_type == ItemSubmitted.type:
            item_seqs.append(seq)

    items = []
    for dossier in log.dossiers(item_seqs):
        runs[dossier.run.name] += 1
        names = _disclosed_names(selection, dossier)
        items.append(PreviewedItem(run=dossier.run.name, item=dossier.label, seq=dossier.trail.seq, fields=names))

    inventory = Inventory()
    for event, whole in stored_texts(log, (row for row, with_text in selection.rows() if with_text)):
        inventory.add(StoredText(event, selection.disclosed(event.seq, whole)))
    return ExportPreview(
        selection=selection.kind,
        runs=runs,
        items=items,
        fields=dict(sorted(inventory.fields.items())),
        withheld_fields=selection.withheld_fields,
        refusal=selection.refusal,
        texts=dict(sorted(inventory.texts.items())),
    )


def _disclosed_names(selection: Selection, dossier: Dossier) -> list[str]:
    """Return the names of an item's fields that the bundle would hold."""
    attachment = selection.log.attachment(dossier.origin.submitted) if dossier.text else None
    if attachment is None:
        return []
    text = ItemText.decode(selection.disclosed(dossier.origin.seq, attachment).content)
    return _field_names(text, dossier.trail.submitted.data)
