import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from ledger import Ledger
from tests.support.postgres import PostgresServer

# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("untimed", suppress_health_check=[HealthCheck.too_slow], parent=settings.default)
settings.load_profile("untimed")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test has its own folder and home, and sees none of the user's keys, ledgers or providers."""
    for name in list(os.environ):
        if name.startswith(("LEDGER_", "OPENAI_", "ANTHROPIC_")) and not name.startswith("LEDGER_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LEDGER_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("LEDGER_ACTOR", "tester")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path, monkeypatch):
    """Runs the test on both databases. It is also LEDGER_URL, so the command line and `ledger` use it."""
    if request.param == "sqlite":
        monkeypatch.setenv("LEDGER_URL", path := str(tmp_path / "ledger.db"))
        yield path
        return
    server = request.getfixturevalue("postgres")
    name = server.new_database()
    monkeypatch.setenv("LEDGER_URL", server.url(name))
    yield server.url(name)
    server.admin(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def ledger(request):
    """Not yet created. It is `ledger.db` in the test's folder, unless the test also asks for `location`."""
    return Ledger(request.getfixturevalue("location") if "location" in request.fixturenames else "ledger.db")
