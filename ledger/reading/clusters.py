"""Which items answer the same prompt. Intervals are clustered by that, and comparisons are paired by it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple, Self, cast

from ledger.core.dossier import PAGE, Dossier, Run
from ledger.core.events.attachments import ItemText
from ledger.core.events.base import Event
from ledger.core.events.codec import decode
from ledger.core.events.items import ItemSubmitted, ScoreFinalized
from ledger.reading.item_texts import holders_of_the_text
from ledger.reading.proved import ProvedLog
from ledger_scoring.common.conversation import as_texts
from ledger_scoring.common.item import Item


def prompt_name(item: Item) -> str | None:
    """Return the id or the text of the item's prompt, if it has either."""
    return item.prompt_id or as_texts(item, "last").prompt


def prompt_key(item: Item) -> bytes:
    """Return what two items, of any run or model, share if they answer one task: its id, its text, or their own id."""
    name = prompt_name(item) or item.id
    return blake2b(name.encode(errors="surrogatepass"), digest_size=12).digest()


class PromptScore(NamedTuple):
    """A score, or a difference of two, with the prompt that it belongs to."""

    prompt: bytes | None
    """None once the item is erased."""
    value: float


def clustered(scores: Sequence[PromptScore]) -> list[list[float]]:
    """Group scores by prompt. If there is one prompt, each item is a cluster of its own.

    Erased items may have shared a prompt if other items do, and are then kept together.
    """
    by_prompt: defaultdict[bytes, list[float]] = defaultdict(list)
    erased = []
    for prompt, value in scores:
        if prompt is None:
            erased.append(value)
        else:
            by_prompt[prompt].append(value)
    if len(by_prompt) == 1:
        return [[score.value] for score in scores]
    if erased and any(len(values) > 1 for values in by_prompt.values()):
        return [*by_prompt.values(), erased]
    return [*by_prompt.values(), *([value] for value in erased)]


class RunScores:
    """The engine's scores of a run, with their prompts."""

    def __init__(self) -> None:
        self.empty = 0
        """How many items score 0 because their response is empty."""
        self.by_model: defaultdict[str | None, list[PromptScore]] = defaultdict(list)

    @classmethod
    def read(cls, log: ProvedLog, run: Run) -> Self:
        """Read them from the log. That takes two events of each item, and no reply."""
        scores, closed = cls(), log.closing(run)
        finals: dict[int | None, float] = {}

        def submissions() -> Iterator[Event[ItemSubmitted]]:
            """Yield the run's submissions, and note each score on the way."""
            for row in log.scan(run.seq, closed.seq if closed else None):
                if row.run == run.seq and row.type == ScoreFinalized.type:
                    finals[row.item] = float(cast("ScoreFinalized", decode(row).data).final)
                elif row.run == run.seq and row.type == ItemSubmitted.type:
                    event = cast("Event[ItemSubmitted]", decode(row))
                    scores.empty += event.data.empty
                    yield event

        for seq, model, prompt in list(_with_prompts(log, submissions())):
            if seq in finals:
                scores.by_model[model].append(PromptScore(prompt, finals[seq]))
        return scores

    def add(self, dossier: Dossier) -> None:
        """Add an item that the caller has read already."""
        submitted, score = dossier.trail.submitted.data, dossier.trail.score
        self.empty += submitted.empty
        if score:
            prompt = prompt_key(dossier.item) if dossier.item else None
            self.by_model[submitted.model].append(PromptScore(prompt, float(score.final)))

    @property
    def pooled(self) -> list[PromptScore]:
        return [score for scores in self.by_model.values() for score in scores]


def _with_prompts(
    log: ProvedLog, submissions: Iterator[Event[ItemSubmitted]]
) -> Iterator[tuple[int, str | None, bytes | None]]:
    """Yield each item's seq, model and prompt."""
    while page := list(islice(submissions, PAGE)):
        origins = holders_of_the_text(log, page)
        attachments = log.store.attachments([origin.seq for origin in origins])
        for event, origin in zip(page, origins, strict=True):
            if origin.seq in attachments:
                text = log.content(origin, ItemText, attachments)
                item = text.item(event.data) if text else None
            else:
                item = log.dossier(event.seq).item  # This raises unless an erasure accounts for it.
            yield event.seq, event.data.model, prompt_key(item) if item else None
