"""The WebAuthn ceremonies: making a passkey, and asking one for a signature. The `webauthn` library runs them."""

import re
from ipaddress import ip_address
from typing import Any, NamedTuple

import webauthn
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from starlette.requests import Request
from webauthn import helpers
from webauthn.helpers import structs
from webauthn.helpers.cose import COSEKTY, COSEAlgorithmIdentifier, COSEKey
from webauthn.helpers.exceptions import WebAuthnException

from ledger.core.log.passkey import Passkey
from ledger.errors import RefusedError

_ES256, _RS256 = COSEAlgorithmIdentifier.ECDSA_SHA_256, COSEAlgorithmIdentifier.RSASSA_PKCS1_v1_5_SHA_256
_VERIFIED = structs.UserVerificationRequirement.REQUIRED
_MALFORMED = (WebAuthnException, ValueError, KeyError, TypeError, IndexError, RecursionError)
_UNREADABLE = "the browser's answer is not a passkey's for this page"


class Site(NamedTuple):
    """Where the browser is, as WebAuthn names it."""

    host: str
    origin: str

    @classmethod
    def of(cls, request: Request) -> "Site":
        """Return the site of a request whose Host header is allowed. Refuses an IP address, as browsers do."""
        header = request.headers["host"].lower()
        host = re.sub(r":[0-9]+$", "", header)
        if host == "localhost":  # By our own port, since anyone on this machine can serve another.
            port = request.scope["server"][1]
            return cls(host, "http://localhost" if port == 80 else f"http://localhost:{port}")
        try:
            ip_address(host.strip("[]"))
        except ValueError:
            return cls(host, f"https://{header.removesuffix(':443')}")
        raise RefusedError("passkeys do not work at an IP address. Open the viewer at localhost, or by name over HTTPS")


class Answer(NamedTuple):
    """A browser's answer to a request for a signature, not yet checked."""

    credential: structs.AuthenticationCredential
    challenge: bytes

    @classmethod
    def parse(cls, given: Any) -> "Answer":
        try:
            credential = helpers.parse_authentication_credential_json(given)
            return cls(credential, helpers.parse_client_data_json(credential.response.client_data_json).challenge)
        except _MALFORMED:
            raise RefusedError(_UNREADABLE) from None

    def is_by(self, passkey: Passkey, site: Site) -> bool:
        """The caller must know the challenge for one of its own, which has not been used."""
        try:
            webauthn.verify_authentication_response(
                credential=self.credential,
                expected_challenge=self.challenge,
                expected_rp_id=site.host,
                expected_origin=site.origin,
                credential_public_key=_as_cose(passkey),
                credential_current_sign_count=0,  # Synced passkeys do not count.
                require_user_verification=True,
            )
        except _MALFORMED:
            return False
        return passkey.host == site.host


def _as_cose(passkey: Passkey) -> bytes:
    if isinstance(passkey.key, RSAPublicKey):
        numbers = passkey.key.public_numbers()
        modulus, exponent = (each.to_bytes((each.bit_length() + 7) // 8) for each in (numbers.n, numbers.e))
        return helpers.encode_cbor(
            {COSEKey.KTY: COSEKTY.RSA, COSEKey.ALG: _RS256, COSEKey.N: modulus, COSEKey.E: exponent}
        )
    return passkey.key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)  # The library takes it for ES256.


def signing_options(site: Site, challenge: bytes, credential_id: bytes | None = None) -> dict[str, Any]:
    """Return the options of `navigator.credentials.get`. With no id, the browser offers each passkey that it has."""
    allowed = [structs.PublicKeyCredentialDescriptor(id=credential_id)] if credential_id else None
    options = webauthn.generate_authentication_options(
        rp_id=site.host, challenge=challenge, allow_credentials=allowed, user_verification=_VERIFIED
    )
    return helpers.options_to_json_dict(options)


def creation_options(site: Site, challenge: bytes, name: str) -> dict[str, Any]:
    """Return the options of `navigator.credentials.create`, for a passkey that signs in with no user name."""
    selection = structs.AuthenticatorSelectionCriteria(
        resident_key=structs.ResidentKeyRequirement.REQUIRED, user_verification=_VERIFIED
    )
    options = webauthn.generate_registration_options(
        rp_id=site.host,
        rp_name="scoreledger",
        user_name=name,
        challenge=challenge,
        authenticator_selection=selection,
        supported_pub_key_algs=[_ES256, _RS256],
    )
    return helpers.options_to_json_dict(options)


def created_passkey(site: Site, given: Any) -> Passkey:
    """Return the public key that a browser has just made.

    That gives no right, so the challenge need not be fresh: an admin decides whether the key goes on the roster.
    """
    try:
        credential = helpers.parse_registration_credential_json(given)
        verified = webauthn.verify_registration_response(
            credential=credential,
            expected_challenge=helpers.parse_client_data_json(credential.response.client_data_json).challenge,
            expected_rp_id=site.host,
            expected_origin=site.origin,
            require_user_verification=True,
            supported_pub_key_algs=[_ES256, _RS256],
        )
        decoded = helpers.decode_credential_public_key(verified.credential_public_key)
        return Passkey.of(site.host, helpers.decoded_public_key_to_cryptography(decoded))
    except _MALFORMED:
        raise RefusedError(f"{_UNREADABLE}, whose address must begin with {site.origin}") from None
