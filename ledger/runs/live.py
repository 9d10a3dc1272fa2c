"""Scoring with a live judge.

Each turn of the loop is one commit: it records the calls that ended, with what follows from them, and the requests
that go next. Only then are those requests sent, so the log holds every request that a provider could have seen.
"""

import heapq
import time
from collections import deque
from collections.abc import Callable, Iterator

from ledger.judges.protocol import Answer, Failure, LiveJudge
from ledger.runs.budget import Budget
from ledger.runs.calls import Calls, EndedCall
from ledger.runs.item_job import ItemJob
from ledger.runs.limits import Limits
from ledger.runs.refusals import Refusals
from ledger.runs.rejections import Rejections
from ledger.runs.retry_policy import RetryPolicy
from ledger.runs.session import Session
from ledger.runs.throttle import Throttle
from ledger.writer.commit import Commit

_GRACE_SECONDS = 3
_REPORT_SECONDS = 1
_WITHOUT_CALLS = 200


class LiveScoring:
    def __init__(
        self,
        session: Session,
        judge: LiveJudge,
        limits: Limits,
        on_done: Callable[[list[ItemJob]], None] = lambda _: None,
        taken_slots: Callable[[], int] = lambda: 0,
    ) -> None:
        """`on_done` hears of items once their outcomes are committed, or they are left pending.

        `taken_slots` says how much of the concurrency is in use elsewhere. Call `wake` when that falls.
        """
        self._taken_slots = taken_slots
        self._session, self._policy, self._on_done = session, judge.policy, on_done
        self._slots = limits.concurrency or judge.policy.concurrency
        self._calls = Calls(judge, limits.timeout or float(judge.policy.timeout))
        self._retry_policy, self._throttle = RetryPolicy(limits.retries), Throttle(self._slots)
        self._budget = Budget(limits.exact_cost, judge.policy)
        self._refusals = Refusals(accept_refusals=limits.accept_refusals)
        self._rejections = Rejections(judge.policy)
        if limits.exact_cost is not None:  # One limit covers a whole panel.
            for response in session.responses_of_other_members():
                self._budget.record_earlier(response)
        for response in session.earlier_responses():
            self._budget.record_earlier(response)
            if response:
                self._refusals.record_earlier(response)
                self._rejections.record_earlier(response)
        self._fresh: deque[ItemJob] = deque()
        self._retrying: list[tuple[float, int, ItemJob]] = []
        """A heap, by when each is due."""
        self._done: list[ItemJob] = []
        self._has_more = True
        self._cancel_at: float | None = None
        self._trouble: str | None = None
        self.stopped: str | None = None
        """Why no more requests are sent. Those in flight are waited for, since they are being paid for."""
        self.last_failure: str | None = None
        """Why an item was left pending, if one was."""
        self.wanted_slots = 0
        """How many items had a slot or waited for one after the latest turn. Another thread may read it."""

    @property
    def interrupted(self) -> bool:
        return self._cancel_at is not None

    def interrupt(self) -> None:
        """Stops the run, and gives the requests in flight only a moment. Safe in a signal handler or another thread."""
        self.stopped = self.stopped or "interrupted"
        self._cancel_at = self._cancel_at or time.monotonic() + _GRACE_SECONDS
        self.wake()

    def wake(self) -> None:
        self._calls.wake()

    def run(self, jobs: Iterator[ItemJob | None]) -> None:
        """`jobs` may give None to say that nothing is there yet; its owner then calls `wake` when there is."""
        ended: list[EndedCall] = []
        with self._calls as calls:
            while True:
                without_calls = self._refill(jobs)
                self._turn(ended, without_calls)
                if not calls and not without_calls and not self.stopped:
                    self._settle_refusals()
                    self.stopped = self.stopped or self._reason_to_stop()
                has_work = self._has_more or self._fresh or self._retrying or self._refusals.set_aside
                if not calls and (self.stopped or not has_work):
                    return
                overdue = self._cancel_at is not None and time.monotonic() >= self._cancel_at
                ended = calls.cancel() if overdue else calls.take(0 if without_calls else self._seconds_to_wait())

    def _refill(self, jobs: Iterator[ItemJob | None]) -> list[ItemJob]:
        """Reads ahead, outside the write lock. Returns the items that need no call."""
        without_calls: list[ItemJob] = []
        while not self.stopped and len(self._fresh) <= self._slots and len(without_calls) < _WITHOUT_CALLS:
            try:
                job = next(jobs)
            except StopIteration:
                job, self._has_more = None, False
            if job is None:
                break
            (self._fresh if job.needs_request else without_calls).append(job)
        return without_calls

    def _turn(self, ended: list[EndedCall], without_calls: list[ItemJob]) -> None:
        sending: list[ItemJob] = []
        if ended or without_calls or self._may_send(len(self._calls)):
            with self._session.commit() as commit:
                for call in ended:
                    self._record(commit, call)
                for job in without_calls:
                    self._conclude(commit, job)
                while self._may_send(len(self._calls) + len(sending)):
                    job = heapq.heappop(self._retrying)[2] if self._retry_is_due() else self._fresh.popleft()
                    if not self._session.owns(job):
                        self._done.append(job)
                        continue
                    sending.append(job)
                    self._session.request(commit, job)
                    self._throttle.sent(job.latest_seq, time.monotonic())
        for job in sending:
            self._calls.send(job)
        self.wanted_slots = len(self._calls) + len(self._retrying) + len(self._fresh)
        done, self._done = self._done, []
        self._on_done(done)
        trouble = self._trouble or self._rejections.warning
        self._session.report(self._budget.spent, trouble, stopping=bool(self.stopped and self._calls))

    def _settle_refusals(self) -> None:
        """Decide on the items that are set aside, if no other item is there to compare them with."""
        if self._fresh or self._retrying or not self._refusals.set_aside:
            return
        if self._has_more:  # A stream's next item may be waiting for these, so they are left pending.
            self._on_done(list(self._refusals.set_aside))
            self._refusals.set_aside.clear()
        elif not self._refusals.are_too_many:
            self._ask_again(self._refusals.release_last_items())

    def _reason_to_stop(self) -> str | None:
        """Return why the run cannot go on, given that no request is in flight."""
        has_requests = bool(self._fresh or self._retrying)
        refusal = self._refusals.latest
        if refusal and (self._refusals.are_too_many or (self._refusals.set_aside and not has_requests)):
            way_out = "if the judge works and only refuses these items, resume with --accept-refusals to end them"
            return f"{self._retry_policy.reason_to_stop(refusal)} ({way_out})"
        if has_requests and self._rejections.are_too_many:
            return self._rejections.reason_to_stop
        if has_requests and not self._budget.allows_another(0):
            return self._budget.refusal
        return None

    def _may_send(self, flying: int) -> bool:
        now = time.monotonic()
        if self.stopped or self._refusals.are_too_many or self._rejections.are_too_many:
            return False
        if now < self._throttle.next_send or not self._budget.allows_another(flying):
            return False
        # An item that waits to retry keeps its slot, so a failing provider is not hit with ever more items.
        has_slot = flying + len(self._retrying) + self._taken_slots() < self._throttle.concurrency(now)
        return self._retry_is_due() or (bool(self._fresh) and has_slot)

    def _retry_is_due(self) -> bool:
        return bool(self._retrying) and self._retrying[0][0] <= time.monotonic()

    def _seconds_to_wait(self) -> float:
        now = time.monotonic()
        moments = (self._cancel_at or 0, self._throttle.next_send, self._retrying[0][0] if self._retrying else 0)
        soonest = min(now + _REPORT_SECONDS, *(moment if moment > now else float("inf") for moment in moments))
        return 0 if self._may_send(len(self._calls)) else soonest - now

    def _record(self, commit: Commit, call: EndedCall) -> None:
        job, result, latency_ms = call
        if not self._session.owns(job):
            self._done.append(job)
            return
        if isinstance(result, Failure) and self._refusals.is_items_fault(job, result):
            result = Answer(result.message, "refusal", usage=result.usage)
        response = job.record_response(commit, result, self._policy, latency_ms)
        self._budget.record(response)
        if isinstance(result, Failure) and result.code != "too_long":
            self._failed(job, result, response.request)
            return
        self._retry_policy.answered(job.trail.seq)
        self._throttle.answered()
        self._rejections.record(job)
        self._ask_again(self._refusals.record(response))
        if not self._retrying and not self.stopped:
            self._trouble = None
        if job.needs_request:
            self._ask_again([job])
        else:
            self._conclude(commit, job)

    def _ask_again(self, jobs: list[ItemJob]) -> None:
        for job in jobs:
            heapq.heappush(self._retrying, (0, job.trail.seq, job))

    def _failed(self, job: ItemJob, failure: Failure, request: int) -> None:
        now = time.monotonic()
        self._trouble = f"{failure.code}: {failure.message}"
        if failure.cause != "judge":
            self._refusals.add(job, failure)
            return
        wait = self._retry_policy.wait_after(job.trail.seq, failure)
        self.stopped = self.stopped or self._retry_policy.reason_to_stop(failure)
        # A rate limit, or any wait that the provider names, concerns every item.
        if failure.code == "rate_limited":
            self._throttle.failed(now, failure.retry_after or wait or 0)
            self._throttle.rate_limited(request, now)
        else:
            self._throttle.failed(now, failure.retry_after or 0)
        if wait is None:
            self.last_failure = self._trouble
            self._done.append(job)
        else:
            heapq.heappush(self._retrying, (now + wait, job.trail.seq, job))

    def _conclude(self, commit: Commit, job: ItemJob) -> None:
        self._session.conclude(commit, job)
        self._done.append(job)
