"""Which items answer the same prompt. Intervals are clustered by that, and comparisons are paired by it."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from itertools import chain, islice
from math import isnan, nan
from struct import Struct
from sys import intern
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

_KEY_BYTES = 12


def prompt_name(item: Item) -> str | None:
    """Return the id or the text of the item's prompt, if it has either."""
    return item.prompt_id or as_texts(item, "last").prompt


def prompt_key(item: Item) -> bytes:
    """Return what two items, of any run or model, share if they answer one task: its id, its text, or their own id."""
    name = prompt_name(item) or item.id
    return blake2b(name.encode(errors="surrogatepass"), digest_size=_KEY_BYTES).digest()


class PromptScore(NamedTuple):
    """A score, or a difference of two, with the prompt that it belongs to."""

    prompt: bytes | None
    """None once the item is erased."""
    value: float


class PromptScores:
    """A list of `PromptScore`, packed. A run may have millions, and as objects they would take ten times the memory."""

    _PACKED = Struct(f"={_KEY_BYTES}s?d")

    def __init__(self) -> None:
        self._packed = bytearray()

    def append(self, prompt: bytes | None, value: float) -> None:
        self._packed += self._PACKED.pack(prompt or b"", prompt is not None, value)

    def __iter__(self) -> Iterator[PromptScore]:
        for prompt, is_known, value in self._PACKED.iter_unpack(self._packed):
            yield PromptScore(prompt if is_known else None, value)


def clustered(scores: Iterable[PromptScore]) -> list[list[float]]:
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
        return [[value] for values in (*by_prompt.values(), erased) for value in values]
    if erased and any(len(values) > 1 for values in by_prompt.values()):
        return [*by_prompt.values(), erased]
    return [*by_prompt.values(), *([value] for value in erased)]


class RunScores:
    """The engine's scores of a run, with their prompts."""

    def __init__(self) -> None:
        self.empty = 0
        """How many items score 0 because their response is empty."""
        self.by_model: defaultdict[str | None, PromptScores] = defaultdict(PromptScores)

    @classmethod
    def read(cls, log: ProvedLog, run: Run, on_item: Callable[[Event[ItemSubmitted], ItemText | None], None]) -> Self:
        """Read them from the log. That takes two events of each item, and no reply. `on_item` is shown each text."""
        scores, closed = cls(), log.closing(run)
        seqs, finals = array("q"), array("d")  # For each item in turn. NaN stands for no score.

        def submissions() -> Iterator[Event[ItemSubmitted]]:
            """Yield the run's submissions, and note each score on the way."""
            for row in log.scan(run.seq, closed.seq if closed else None):
                if row.run == run.seq and row.type == ScoreFinalized.type:
                    finals[bisect_left(seqs, row.item or 0)] = float(cast("ScoreFinalized", decode(row).data).final)
                elif row.run == run.seq and row.type == ItemSubmitted.type:
                    event = cast("Event[ItemSubmitted]", decode(row))
                    scores.empty += event.data.empty
                    seqs.append(row.seq)
                    finals.append(nan)
                    yield event

        models, prompts = [], PromptScores()
        for event, text in _with_texts(log, submissions()):
            on_item(event, text)
            models.append(event.data.model and intern(event.data.model))
            prompts.append(prompt_key(text.item(event.data)) if text else None, nan)
        for model, (prompt, _), final in zip(models, prompts, finals, strict=True):
            if not isnan(final):
                scores.by_model[model].append(prompt, final)
        return scores

    def add(self, dossier: Dossier) -> None:
        """Add an item that the caller has read already."""
        submitted, score = dossier.trail.submitted.data, dossier.trail.score
        self.empty += submitted.empty
        if score:
            prompt = prompt_key(dossier.item) if dossier.item else None
            self.by_model[submitted.model].append(prompt, float(score.final))

    @property
    def pooled(self) -> Iterator[PromptScore]:
        return chain.from_iterable(self.by_model.values())


def _with_texts(
    log: ProvedLog, submissions: Iterator[Event[ItemSubmitted]]
) -> Iterator[tuple[Event[ItemSubmitted], ItemText | None]]:
    """Yield each submission with its text, or with None if that is erased."""
    while page := list(islice(submissions, PAGE)):
        origins = holders_of_the_text(log, page)
        attachments = log.store.attachments([origin.seq for origin in origins])
        for event, origin in zip(page, origins, strict=True):
            if origin.seq in attachments:
                yield event, log.content(origin, ItemText, attachments)
            else:
                yield event, log.dossier(event.seq).text  # This raises unless an erasure accounts for it.
