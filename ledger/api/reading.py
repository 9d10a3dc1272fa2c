"""The verbs that show what a ledger holds. Each proves what it reads against the checkpoint."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.api.connector import PathLike, Verbs
from ledger.core.dossier import Dossier
from ledger.core.log.checkpoint import Checkpoint, Proof
from ledger.errors import InputError, RefusedError
from ledger.files.text import read_text
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.records import Record, records
from ledger.reading.runs import RunItems, each_run, item_named, run_named
from ledger.reading.summary import Summary, summarize
from ledger_scoring.common.conversation import as_texts
from ledger_scoring.common.limits import ITEM_BYTES
from ledger_scoring.common.rubric import Rubric

if TYPE_CHECKING:
    from ledger.api.options import Rubrics
    from ledger.quality.stats.model import Stats
    from ledger.reading.diff_model import Diff
    from ledger.reading.explanation import Explanation
    from ledger.reading.rubrics import CheckedRubric, RubricDescription, RubricDiff


class Reading(Verbs):
    def runs(self) -> list[Summary]:
        """Oldest first."""
        with self.connector.log() as log:
            overrides = EarlierOverrides(log, log.size)
            return [summarize(log, run, overrides=overrides) for run in each_run(log)]

    def summary(self, run: str | None = None) -> Summary:
        """Here and below, no name means the latest run that is not a re-score."""
        with self.connector.log() as log:
            return summarize(log, run_named(log, run))

    def scores(self, run: str | None = None) -> Iterator[Record]:
        """A record for each item, in the order of the input. They are read as they are asked for."""
        with self.connector.log() as log:
            chosen = run_named(log, run)
            yield from records(log, chosen, RunItems(log, chosen))

    def stats(
        self,
        run: str | None = None,
        *,
        by: str | Sequence[str] = (),
        cluster: str | None = None,
        impact: bool = False,
        groups: PathLike | None = None,
        map: Mapping[str, str] | None = None,
        sheet: str | None = None,
        encoding: str = "utf-8",
    ) -> Stats:
        """Rank a run's models, with confidence intervals. `map`, `sheet` and `encoding` say how to read `groups`."""
        from ledger.intake.row import ReadOptions
        from ledger.quality.stats.report import run_stats

        with self.connector.log() as log:
            return run_stats(
                log,
                run_named(log, run),
                by=[by] if isinstance(by, str) else by,
                cluster=cluster,
                impact=impact,
                groups=None if groups is None else Path(groups),
                options=ReadOptions(map=map or {}, encoding=encoding, sheet=sheet),
            )

    def explain(
        self, run: str | None, item: str, *, response: PathLike | None = None, encoding: str = "utf-8"
    ) -> Explanation:
        """Why an item has its score. `response` is a file to compare with the response that was scored."""
        from ledger.reading.explanation import explain
        from ledger.reading.other_runs import other_scores

        with self.connector.log() as log:
            dossier, matches = item_named(log, run_named(log, run), item), None
            if response is not None:
                matches = _is_what_was_scored(Path(response), encoding, dossier)
            more = {"other_runs": other_scores(log, dossier), "response_matches": matches}
            return explain(log, dossier).model_copy(update=more)

    def diff(self, before: str, after: str) -> Diff:
        """What changed between two runs, and why."""
        from ledger.reading.diff import diff

        with self.connector.log() as log:
            return diff(log, run_named(log, before), run_named(log, after))

    def sample(self, run: str | None = None, *, n: int, seed: str) -> list[Record]:
        """A random sample that the same seed draws again."""
        from ledger.reading.records import sample

        with self.connector.log() as log:
            return sample(log, run_named(log, run), n, seed)

    def events(self, *, run: str | None = None, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """The exact bytes of each event."""
        with self.connector.log() as log:
            only = None if run is None else run_named(log, run).seq
            yield from (row.body for row in log.scan(max(start, only or 0), stop) if only in (None, row.run))

    def checkpoint(self) -> Checkpoint:
        """The newest one. `str()` gives the signed note, to keep somewhere that the ledger's writers cannot reach."""
        with self.connector.log() as log:
            return log.checkpoint

    def proof(self, seq: int) -> Proof:
        """That event `seq` is in the log. `str()` gives a C2SP tlog-proof."""
        with self.connector.log() as log:
            rows = log.store.rows(seq, seq + 1) if 0 <= seq < log.size else []
            if not rows:
                raise InputError(f"there is no event {seq} here. The log has events 0 to {log.size - 1}")
            log.prove(rows[0])
            return log.proof(seq)

    @staticmethod
    def check_rubric(rubric: Rubrics) -> list[CheckedRubric]:
        """Validates a rubric, or a folder of them. It needs no ledger."""
        from ledger.api.options import rubrics_from
        from ledger.reading.rubrics import CheckedRubric

        return [CheckedRubric.of(each) for each in rubrics_from(rubric)]

    def rubrics(self, name: str | None = None) -> list[RubricDescription]:
        """The registered rubrics, or the one that is named: id@version, or an id for its latest version."""
        from ledger.reading import rubrics

        with self.connector.log() as log:
            return rubrics.describe_rubrics(log, None if name is None else rubrics.rubric_named(log, name).seq)

    def diff_rubrics(self, before: PathLike, after: PathLike) -> RubricDiff:
        """Each is a file, or the name of a registered rubric."""
        from ledger.reading import rubrics

        return rubrics.diff_rubrics(self._rubric(before), self._rubric(after))

    def _rubric(self, name: PathLike) -> Rubric:
        from ledger.intake.rubrics import load_rubric
        from ledger.reading import rubrics

        if Path(name).suffix.lower() in (".yaml", ".yml", ".json"):
            return load_rubric(Path(name))
        with self.connector.log() as log:
            text = rubrics.rubric_named(log, str(name)).text
            if text is None:
                raise RefusedError(f"the text of rubric {name} is erased")
            return text


def _is_what_was_scored(path: Path, encoding: str, dossier: Dossier) -> bool:
    """Tell whether a file holds the item's response, or is the document that the response was extracted from."""
    from ledger.intake.documents import DocumentFile, is_document
    from ledger.intake.row import DIGEST_FIELD

    item = dossier.item
    if item is None:
        raise RefusedError(f"item {dossier.label} is erased, so no file can be compared with it")
    if is_document(path):
        document = DocumentFile.read(path)
        if DIGEST_FIELD in item.metadata:  # Another version of a library may extract other text from the same file.
            return document.digest == item.metadata[DIGEST_FIELD]
        given = document.text()
    else:
        given = read_text(path, ITEM_BYTES, "an item", encoding)
    scored = as_texts(item, dossier.rubric.terms.scope).response
    return scored is not None and _as_saved(given) == _as_saved(scored)


def _as_saved(text: str) -> str:
    """Saving a text to a file may change its line ends, and add one at the end."""
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
