"""The viewer on loopback in a thread of this process, and headless Chromium in front of it."""

import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from tests.support.needs import missing, tool


@contextmanager
def listening(app):
    """Gives the port."""
    # Idle connections stay open, since `page.request` fails if one is closed just as it is used again.
    config = uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=1, timeout_keep_alive=600)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


def follow(page, link):
    """Clicks a link, and waits until the next page is whole. A click alone waits only for its first bytes."""
    with page.expect_navigation():
        page.get_by_role("link", name=link).click()


def submit(page, button):
    """Presses a button, and waits until the next page is whole."""
    with page.expect_navigation():
        page.get_by_role("button", name=button).press("Enter")


def press(page, key):
    """Presses a key, and waits until the next page is whole."""
    with page.expect_navigation():
        page.keyboard.press(key)


def verify(page, button, until):
    """Starts a verification, and waits while the page reloads itself. To navigate meanwhile would race with that."""
    page.get_by_role("button", name=button).click()
    page.get_by_text(until).wait_for()


def go_back(page):
    """Goes back, and waits for the tasks that follow the load, in one of which Chromium restores a form."""
    page.go_back()
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


def serious_violations(page):
    """What axe-core finds on the open page, by rule."""
    script = os.environ.get("LEDGER_TEST_AXE") or missing("LEDGER_TEST_AXE does not name axe.min.js")
    if not page.evaluate("'axe' in window"):
        page.evaluate(Path(script).read_text(encoding="utf-8"))
    # Describing the elements that pass, and sending that back, would take most of the time.
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then(results => results.violations)")
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    return {each["id"]: [node["html"] for node in each["nodes"]] for each in serious}


def with_authenticator(page):
    """Gives the page a virtual authenticator, which keeps passkeys and approves every request."""
    session = page.context.new_cdp_session(page)
    session.send("WebAuthn.enable")
    abilities = {"hasResidentKey": True, "hasUserVerification": True, "isUserVerified": True}
    session.send(
        "WebAuthn.addVirtualAuthenticator", {"options": {"protocol": "ctap2", "transport": "internal", **abilities}}
    )
    return page


@contextmanager
def tls_proxy(upstream, name, folder):
    """nginx on loopback, with a self-signed certificate for `name`. Gives the port."""
    certificate = ["-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(
        [tool("openssl"), "req", *certificate, "-subj", f"/CN={name}"], cwd=folder, check=True, capture_output=True
    )
    temporary = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    command = [tool("nginx", "/usr/sbin"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    # Linux lets nginx share a port that is bound but not listening, and gives it to nobody who asks for a free one.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        Path(folder, "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{ access_log off; {temporary} server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
                location / {{ proxy_pass {upstream}; proxy_set_header Host $http_host; }}
            }} }}""")
        proxy = subprocess.Popen(command)
        while proxy.poll() is None and not Path(folder, "nginx.pid").exists():  # It is written once nginx listens.
            time.sleep(0.01)
    with proxy:
        try:
            yield port
        finally:
            proxy.kill()
