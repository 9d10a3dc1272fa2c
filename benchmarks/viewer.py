"""Running `ledger serve`, and timing its pages."""

import json
import os
import secrets
import signal
import subprocess
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from benchmarks.processes import BIN, megabytes


class Viewer:
    """`ledger serve` on loopback. Once it has stopped, `memory` is its peak resident size in megabytes."""

    def __init__(self, work):
        self._token = secrets.token_hex(16)
        self._env = os.environ | work.env | {"LEDGER_VIEWER_TOKEN": self._token}

    def __enter__(self):
        command = [BIN / "ledger", "serve", "--port", "0", "--json"]
        self._process = subprocess.Popen(command, env=self._env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._address = urlsplit(json.loads(self._process.stdout.readline())["url"]).netloc
        return self

    def __exit__(self, *_):
        with self._process:
            self._process.send_signal(signal.SIGINT)
            self.memory = megabytes(os.wait4(self._process.pid, 0)[2])

    def seconds(self, path):
        """Return the elapsed time of one request for a page."""
        started = time.monotonic()
        with closing(HTTPConnection(self._address)) as connection:
            connection.request("GET", path, headers={"Authorization": f"Bearer {self._token}"})
            response = connection.getresponse()
            response.read()
        if response.status != 200:
            raise SystemExit(f"{path} answered {response.status}")
        return time.monotonic() - started
