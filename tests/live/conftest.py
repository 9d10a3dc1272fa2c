import asyncio
import os
from contextlib import asynccontextmanager

import pytest

from ledger.runs import live, retry_policy
from tests.live.job import Job
from tests.support.judge_server import JudgeServer


def pytest_collection_modifyitems(config, items):
    """A real model takes minutes, so even CI leaves it out unless a server is named."""
    if not os.environ.get("LEDGER_TEST_LLAMA_URL"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("llama")])
        items[:] = [item for item in items if not item.get_closest_marker("llama")]


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    """Retries come at once, and no reply loses a race with the grace that Ctrl-C gives."""
    monkeypatch.setattr(live, "_GRACE_SECONDS", 600)
    monkeypatch.setattr(retry_policy, "_FIRST_WAIT_SECONDS", 0.001)
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def time_out(monkeypatch):
    """Give a function that times out the requests in flight, in place of the clock. It takes `--timeout 1`."""
    deadlines, timeout = {}, asyncio.timeout

    @asynccontextmanager
    async def stopped_clock():
        async with timeout(None) as deadline:
            deadlines[deadline] = asyncio.get_running_loop()
            try:
                yield
            finally:
                del deadlines[deadline]

    def expire():
        for deadline, loop in deadlines.copy().items():
            loop.call_soon_threadsafe(deadline.reschedule, 0)

    monkeypatch.setattr(asyncio, "timeout", lambda seconds: stopped_clock() if seconds == 1 else timeout(seconds))
    return expire


@pytest.fixture
def server():
    with JudgeServer() as server:
        yield server


@pytest.fixture
def job(server):
    return Job(server, "openai")


@pytest.fixture(params=["openai", "anthropic"])
def each_sdk(request, server):
    """The job, once through each provider's SDK."""
    return Job(server, request.param)
