"""A throwaway PostgreSQL server on loopback, and what may stand between it and a client."""

import os
import select
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.needs import tool

_SYNC = b"S\0\0\0\4"
"""The message with which a client ends an extended query, and waits for its answer."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class PostgresServer:
    """The superuser `ledger` needs no password. Any other role does."""

    def __init__(self, *settings, within=None):
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        self._bin = Path(tool("initdb", *debian)).resolve().parent
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="ledger-pg-", dir=within)), free_port()
        self.user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self._settings = " ".join(f"-c {each}" for each in ("listen_addresses=127.0.0.1", "fsync=off", *settings))
        self._run("initdb", "-D", "data", "-U", "ledger", "-A", "trust", "-E", "UTF8", "--no-sync", "--no-locale")
        rules = "host all ledger 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (self.folder / "data" / "pg_hba.conf").write_text(rules)

    def _run(self, program, *arguments):
        subprocess.run(
            [self._bin / program, *arguments], cwd=self.folder, user=self.user, check=True, capture_output=True
        )

    def start(self):
        options = f"-p {self.port} -k {self.folder} {self._settings}"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-w", "-o", options, "start")

    def crash(self):
        """Stops it with no checkpoint, so that the next start must recover. It may have stopped by itself."""
        with suppress(subprocess.CalledProcessError):
            self._run("pg_ctl", "-D", "data", "-m", "immediate", "stop")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def url(self, database, login="ledger"):
        return f"postgresql://{login}@127.0.0.1:{self.port}/{database}"

    def admin(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, options=""):
        name = f"test_{uuid.uuid4().hex}"
        self.admin(f"CREATE DATABASE {name} {options}")
        return name

    def new_role(self, password):
        name = f"role_{uuid.uuid4().hex}"
        self.admin(f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
        return name


@contextmanager
def pgbouncer(server, database, mode, pool_size):
    """Runs PgBouncer in front of the server, and gives the database's URL through it."""
    program, port = tool("pgbouncer", "/usr/sbin"), free_port()
    users, settings = server.folder / f"users-{port}", server.folder / f"pgbouncer-{port}.ini"
    users.write_text('"ledger" ""\n')
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = trust\nauth_file = {users}\npool_mode = {mode}\ndefault_pool_size = {pool_size}\n"
        "server_round_robin = 1\nlog_connections = 0\nlog_disconnections = 0\n"
    )
    with subprocess.Popen([program, settings], user=server.user, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("process up" in line for line in process.stderr)
            yield f"postgresql://ledger@127.0.0.1:{port}/{database}"
        finally:
            process.kill()


class Proxy(socketserver.ThreadingTCPServer):
    """Passes connections on to the server, and cuts one where a test says."""

    daemon_threads = True

    def __init__(self, server, database):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target, self.cuts, self.planned = ("127.0.0.1", server.port), 0, None
        self.queries = []
        """Each query or prepared statement's call that a client has sent and waited for, on any connection."""
        self.url = f"postgresql://ledger@127.0.0.1:{self.server_address[1]}/{database}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def cut_at(self, words, *, delivered=False, meanwhile=lambda: None):
        """Cuts the next connection that sends these words: before the server gets them, or before its answer is back.

        `meanwhile` is called when the server has lost the connection, and the client does not know yet.
        """
        self.planned = words, delivered, meanwhile

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, client = self.server, self.request
        with suppress(OSError), socket.create_connection(proxy.target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                sender = select.select([client, server], [], [])[0][0]
                data = sender.recv(1 << 16)
                if not data:
                    return
                if sender is client and proxy.planned and proxy.planned[0] in data:
                    self._cut(server, data)
                    return
                if sender is client and (data.startswith(b"Q") or data.endswith(_SYNC)):
                    proxy.queries.append(data)
                (server if sender is client else client).sendall(data)

    def _cut(self, server, data):
        (_, delivered, meanwhile), self.server.planned = self.server.planned, None
        if delivered:
            server.sendall(data)
            server.recv(1 << 16)
        server.close()
        meanwhile()
        self.server.cuts += 1
