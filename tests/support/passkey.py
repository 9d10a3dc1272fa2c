"""A passkey in software, which signs as WebAuthn says. Its keyword arguments make it misbehave."""

import json
from base64 import urlsafe_b64encode
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from ledger.core.events.people import Assertion
from ledger.core.events.quality import ItemRated
from ledger.governance.drafts import commit_draft, draft_decision


def base64url(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


class SoftPasskey:
    def __init__(self, host="localhost", algorithm="ES256"):
        self.host = host
        if algorithm == "ES256":
            self._key, self._signing = ec.generate_private_key(ec.SECP256R1()), (ec.ECDSA(SHA256()),)
        else:
            self._key, self._signing = rsa.generate_private_key(65537, 2048), (padding.PKCS1v15(), SHA256())
        public = self._key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        self.text = f"passkey:{host}:{base64url(public)}"

    def sign(self, challenge, flags=0b101, host=None, **changes):
        """Gives the authenticator data, the client data and the signature. `challenge` is in base64url."""
        client = {"type": "webauthn.get", "challenge": challenge, "origin": f"http://{self.host}:8400"} | changes
        client_data = json.dumps(client).encode()
        authenticator_data = sha256((host or self.host).encode()).digest() + bytes([flags, 0, 0, 0, 0])
        signature = self._key.sign(authenticator_data + sha256(client_data).digest(), *self._signing)
        return authenticator_data, client_data, signature

    def answer(self, options, **changes):
        """The form field that a browser would send."""
        signed = map(base64url, self.sign(options["challenge"], **changes))
        response = dict(zip(("authenticatorData", "clientDataJSON", "signature"), signed, strict=True))
        return {"credential": json.dumps({"id": "AQ", "rawId": "AQ", "type": "public-key", "response": response})}

    def decide(self, ledger, actor, item, data, reason=None):
        """Appends a decision as the viewer would, with no server."""
        with ledger.connector.acting_as(actor).writer() as writer:
            log = writer.read()
            draft = draft_decision(log, log.dossier(item), actor, data, reason)
            authenticator_data, client_data, signature = self.sign(base64url(sha256(draft.message).digest()))
            assertion = Assertion(authenticator_data=authenticator_data.hex(), client_data=client_data.hex())
            commit_draft(writer, draft, signature, assertion)

    def rate(self, ledger, actor, sample, item, rating):
        self.decide(ledger, actor, item, ItemRated(sample=sample, rating=str(rating)))
