"""Passkeys (WebAuthn) as personal keys, and checking their signatures with no server.

    passkey    = passkey:HOST:base64url(the public key as DER SubjectPublicKeyInfo), with no padding
    challenge  = SHA-256(message)
    signature  = ES256 or RS256 over authenticator data ‖ SHA-256(client data)

The client data is JSON from the browser, which holds the challenge and the page's origin. The authenticator data begins
with SHA-256(HOST) and a byte of flags. An authenticator never shows the message, so a signature proves that the person
approved something on that host. That they saw this message rests on the server's honesty.
"""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

import orjson
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_der_public_key

PublicKey = ec.EllipticCurvePublicKey | rsa.RSAPublicKey

_FORM = re.compile(r"passkey:([a-z0-9_.-]{1,253}):([A-Za-z0-9_-]+)")
_RP_ID_HASH, _FLAGS, _LEAST_AUTHENTICATOR_BYTES = slice(0, 32), 32, 37
_USER_PRESENT_AND_VERIFIED = 0b101


def challenge_for(message: bytes) -> bytes:
    return sha256(message).digest()


def is_passkey(text: str) -> bool:
    """Tell a passkey from a verifier key, which always has a plus sign."""
    return text.startswith("passkey:") and "+" not in text


def _base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


@dataclass(frozen=True)
class Passkey:
    host: str
    """The relying party's id: the name under which the viewer is reached."""
    key: PublicKey

    @classmethod
    def of(cls, host: str, key: object) -> Self:
        """Raises ValueError unless the key is of one of the two kinds."""
        if isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1):
            return cls(host, key)
        if isinstance(key, rsa.RSAPublicKey) and 2048 <= key.key_size <= 4096:
            return cls(host, key)
        raise ValueError("a passkey is a P-256 key, or an RSA key of 2,048 to 4,096 bits")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError. Each key has one spelling, so that it cannot be added under two names."""
        found = _FORM.fullmatch(text)
        if found is None:
            raise ValueError("a passkey has the form passkey:HOST:KEY")
        host, encoded = found.groups()
        try:
            key = load_der_public_key(urlsafe_b64decode(encoded + "=="))
        except (ValueError, UnsupportedAlgorithm):
            raise ValueError("the passkey is cut off or mistyped") from None
        passkey = cls.of(host, key)
        if str(passkey) != text:
            raise ValueError("the passkey is not in its standard spelling")
        return passkey

    @property
    def public(self) -> bytes:
        return self.key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)

    def has_signed(self, message: bytes, signature: bytes, authenticator_data: bytes, client_data: bytes) -> bool:
        """Tell whether its holder, present and verified, signed this message on a page of its host."""
        if not self._is_for(message, client_data) or not self._has_verified_its_holder(authenticator_data):
            return False
        signed = authenticator_data + sha256(client_data).digest()
        try:
            if isinstance(self.key, rsa.RSAPublicKey):
                self.key.verify(signature, signed, padding.PKCS1v15(), SHA256())
            else:
                self.key.verify(signature, signed, ec.ECDSA(SHA256()))
        except InvalidSignature:
            return False
        return True

    def _is_for(self, message: bytes, client_data: bytes) -> bool:
        try:
            client = orjson.loads(client_data)
            origin = re.fullmatch(r"https?://([^:/]+)(:[0-9]+)?", client["origin"])
            return (
                client["type"] == "webauthn.get"
                and client["challenge"] == _base64url(challenge_for(message))
                and origin is not None
                and origin[1] == self.host
                and client.get("crossOrigin") is not True
            )
        except (ValueError, KeyError, TypeError):
            return False

    def _has_verified_its_holder(self, authenticator_data: bytes) -> bool:
        return (
            len(authenticator_data) >= _LEAST_AUTHENTICATOR_BYTES
            and authenticator_data[_RP_ID_HASH] == sha256(self.host.encode()).digest()
            and authenticator_data[_FLAGS] & _USER_PRESENT_AND_VERIFIED == _USER_PRESENT_AND_VERIFIED
        )

    def __str__(self) -> str:
        return f"passkey:{self.host}:{_base64url(self.public)}"
