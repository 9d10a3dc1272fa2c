"""The verbs that score."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Unpack, overload

from ledger.api.connector import Verbs

if TYPE_CHECKING:
    from ledger.api.open_run import OpenRun
    from ledger.api.options import Items, JudgeOptions, Judges, OpenRunOptions, Rubrics, RunOptions, ScoreOptions
    from ledger.judges.resolve import JudgeSpec
    from ledger.reading.summary import Summary
    from ledger.runs.reports import DryRescore, DryRun, Scored


class Scoring(Verbs):
    @overload
    def score(
        self,
        items: Items,
        rubric: Rubrics | None = None,
        judge: Judges | None = None,
        *,
        dry_run: Literal[False] = False,
        **options: Unpack[ScoreOptions],
    ) -> Scored: ...

    @overload
    def score(
        self,
        items: Items,
        rubric: Rubrics | None = None,
        judge: Judges | None = None,
        *,
        dry_run: Literal[True],
        **options: Unpack[ScoreOptions],
    ) -> DryRun: ...

    def score(
        self,
        items: Items,
        rubric: Rubrics | None = None,
        judge: Judges | None = None,
        *,
        dry_run: bool = False,
        **options: Unpack[ScoreOptions],
    ) -> Scored | DryRun:
        """Scores a file, a folder or a list of items. The same input resumes its open run, or reports the finished one.

        Everything is validated before anything is written or paid for. Ctrl-C raises `RunInterrupted`.
        """
        from ledger.api import score_steps

        return score_steps.score(self.connector, items, rubric, judge, options, dry_run=dry_run)

    def rescore(
        self,
        run: str | None = None,
        rubric: Rubrics | None = None,
        judge: Judges | None = None,
        *,
        engine: str | int | None = None,
        dry_run: bool = False,
        **options: Unpack[RunOptions],
    ) -> Scored | DryRescore | DryRun:
        """Scores a run's items again, as a new run: under other rubrics or the newest engine, or by a new judge.

        Only a new judge is called. Rubrics are replaced by id. This is `ledger replay` with one of those options.
        """
        from ledger.api import score_steps

        return score_steps.rescore(self.connector, run, rubric, judge, options, engine=engine, dry_run=dry_run)

    def resume(self, run: str, judge: Judges | None = None, **options: Unpack[JudgeOptions]) -> Scored:
        """Finishes an open run from the items that the ledger holds, with no need of their file.

        A run that `open_run` opened stays open for more items. Any other is closed once it is finished.
        """
        from ledger.api import score_steps

        return score_steps.resume(self.connector, run, judge, options, close=False)

    def open_run(
        self, name: str, rubric: Rubrics, judge: JudgeSpec | None = None, **options: Unpack[OpenRunOptions]
    ) -> OpenRun:
        """Open a run that items are added to one at a time, or join it if another process has opened it.

        Every caller must give the same rubric and judge. The options apply to this process alone.
        """
        from ledger.api.open_run import OpenRun

        return OpenRun(self.connector, name, rubric, judge, options)

    def close(self, run: str, judge: Judges | None = None, **options: Unpack[JudgeOptions]) -> Scored:
        """Refuse new items, wait for those in flight, finish any that are pending, and close the run.

        The judge is needed only for pending items. If one stays pending, the run stays open, and `stopped` says why.
        """
        from ledger.api import score_steps

        return score_steps.resume(self.connector, run, judge, options, close=True)

    def abandon(self, run: str, *, reason: str) -> Summary:
        """End a run that can never finish. It stays visible, takes no more items or requests, and fails any gate."""
        from ledger.governance.abandon import abandon

        with self.connector.writer() as writer:
            return abandon(writer, run, reason)
