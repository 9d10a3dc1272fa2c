"""Scoring with no call to wait for: computed checks, recorded replies, or replies that are taken over."""

from collections import deque
from collections.abc import Iterable

from ledger.judges.recorded import RecordedJudge
from ledger.reading.pages import characters
from ledger.runs.pages import pages
from ledger.runs.session import Session
from ledger.runs.work import Work


def score_offline(session: Session, works: Iterable[Work], judge: RecordedJudge | None) -> None:
    for page in pages(works, lambda work: characters(work.item)):
        waiting = deque(page)
        while waiting:
            with session.commit() as commit:
                while waiting and not commit.is_full:
                    work = waiting.popleft()
                    while judge and work.wants_reply:
                        if (answer := judge.answer(work.dossier.label, work.trail.attempts + 1)) is None:
                            break
                        session.request(commit, work)
                        work.record_response(commit, answer, judge.policy)
                    session.conclude(commit, work)
            session.report()
