"""A loopback server that hands out made-up tokens, and an environment in which the clouds' libraries ask only it."""

import json
import os
import threading
import time
from datetime import UTC, datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

ABOUT_TO_EXPIRE = 60
"""A lifetime in seconds at which each library renews a token whenever it is asked for one."""
AWS_SECRET = "made-up-aws-secret-0123456789"
_CLOUD_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_", "GCLOUD_", "GCE_", "CLOUD", "IDENTITY_", "MSI_", "IMDS_")


def token(number):
    return f"made-up-token-{number:04}"


def sign_out(monkeypatch):
    """Leaves each chain of credentials with nothing to find, and with no metadata address or login host to try."""
    for name in list(os.environ):
        if name.startswith(_CLOUD_VARIABLES):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "CLOUDSDK_CONFIG"):
        monkeypatch.setenv(name, str(Path("absent").resolve()))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    # google-auth reads NO_GCE_CHECK only when it is imported, but a named file always ends its search.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(Path("account.json").resolve()))


class TokenServer(ThreadingHTTPServer):
    """Plays Azure's managed identity, AWS's container credentials and Google's token endpoint."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issued, self.lifetime, self.refusal = 0, 3600, None
        self.before_reply = lambda: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def sign_in(self, monkeypatch):
        url = f"http://127.0.0.1:{self.server_port}/token"
        monkeypatch.setenv("IDENTITY_ENDPOINT", url)
        monkeypatch.setenv("IDENTITY_HEADER", "made-up")
        monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", url)
        self.account = {"type": "service_account", "project_id": "made-up-project", "token_uri": url}
        self.account |= {"client_email": "judge@made-up.example", "private_key": _private_key()}
        Path("account.json").write_text(json.dumps(self.account))

    def next_reply(self):
        self.before_reply()
        if self.refusal:
            return 400, {"error": "invalid_grant", "error_description": self.refusal, "message": self.refusal}
        self.issued += 1
        expiry = int(time.time()) + self.lifetime
        return 200, {
            "access_token": token(self.issued),
            "expires_on": expiry,
            "expires_in": self.lifetime,
            "AccessKeyId": f"MADEUPKEYID{self.issued:04}",
            "SecretAccessKey": AWS_SECRET,
            "Token": token(self.issued),
            "Expiration": datetime.fromtimestamp(expiry, UTC).isoformat(),
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.next_reply()
        data = json.dumps(reply).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_POST(self):
        self.do_GET()


@cache
def _private_key():
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*form).decode()
