"""Events that say who may decide, and who did. The log's key cannot show that, since every writer holds it."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from ledger.core.events.base import Attached, Count, Data, Digest, Name, Part, PersonRole, Seq
from ledger.core.log.note import VerifierKey
from ledger.core.log.passkey import Passkey

Scheme = Literal["ed25519", "webauthn"]
Hex = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{2})+$", max_length=4096)]


class PersonAdded(Data):
    """A person joins the roster, or gets a key of the other scheme. The first is an admin, who signs their entry."""

    type = "person.added"
    needs = "admin"

    name: Name
    role: PersonRole
    scheme: Scheme
    key: str = Field(max_length=1100, description="The verifier key of their personal key, or their passkey.")

    @property
    def public_key(self) -> VerifierKey | Passkey:
        if self.scheme == "webauthn":
            return Passkey.parse(self.key)
        return VerifierKey.parse(self.key)

    @model_validator(mode="after")
    def _has_a_key_of_its_scheme(self) -> Self:
        if str(self.public_key) != self.key:
            raise ValueError("the key is not in its standard spelling")
        return self


class PersonRemoved(Data):
    """A person leaves the roster. What they signed before stands."""

    type = "person.removed"
    needs = "admin"

    name: Name


class ReviewersRequired(Data):
    """How many people an override or a refusal takes from here on. Lowering it takes two admins, if there are two."""

    type = "reviewers.required"
    needs = "admin"

    reviewers: int = Field(ge=1, le=2)


class RosterReset(Data):
    """The roster is emptied. It comes directly after a fork, which every verifier must then accept."""

    type = "roster.reset"


class DecisionVoided(Attached):
    """An admin has seen an unauthorised decision, which then stops failing verification. The reason is attached."""

    type = "decision.voided"
    needs = "admin"

    event: Seq


class Assertion(Part):
    """What a passkey signs in place of the message. The client data holds the message's hash."""

    authenticator_data: Hex
    client_data: Hex


class DecisionSigned(Data):
    """A person's signature of the decision just before it. That of a key rotation comes just before the rotation."""

    type = "decision.signed"

    scheme: Scheme
    size: Count = Field(description="The size of the log as the person saw it.")
    head: Digest = Field(description="The hash of that log's last event, which commits to all before it.")
    signature: Hex
    assertion: Assertion | None = Field(description="Null unless the scheme is `webauthn`.")

    def is_by(self, key: VerifierKey | Passkey, message: bytes) -> bool:
        signature, assertion = bytes.fromhex(self.signature), self.assertion
        if isinstance(key, VerifierKey):
            return assertion is None and key.has_signed(message, signature)
        if assertion is None:
            return False
        authenticator_data, client_data = map(bytes.fromhex, (assertion.authenticator_data, assertion.client_data))
        return key.has_signed(message, signature, authenticator_data, client_data)


class DecisionConfirmed(Data):
    """A second person agrees with an override or a refusal, which takes effect here."""

    type = "decision.confirmed"
    belongs_to = "item"
    needs = "reviewer"

    proposal: Digest = Field(description="The hash of the event that it confirms.")
