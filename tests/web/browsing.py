"""The viewer on loopback in a thread of this process, and headless Chromium in front of it."""

import os
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from tests.support.needs import missing


@contextmanager
def listening(app):
    """Gives the port."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


def serious_violations(page):
    """What axe-core finds on the open page, by rule."""
    script = os.environ.get("LEDGER_TEST_AXE") or missing("LEDGER_TEST_AXE does not name axe.min.js")
    page.evaluate(Path(script).read_text(encoding="utf-8"))
    found = page.evaluate("axe.run()")["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    return {each["id"]: [node["html"] for node in each["nodes"]] for each in serious}
