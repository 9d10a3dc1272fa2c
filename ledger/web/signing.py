"""The only requests that write: a decision or a rating, signed with the passkey of the person who is signed in.

Each takes two requests. The first drafts the event, and answers with its hash as a WebAuthn challenge. The second
brings the passkey's signature, and commits the draft.
"""

from collections.abc import AsyncIterator
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, Request
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from ledger.api.connector import Connector
from ledger.core.dossier import Dossier
from ledger.core.events.people import Assertion
from ledger.core.events.quality import ItemRated
from ledger.core.log.passkey import Passkey, challenge_for
from ledger.core.sample import fits_the_queue
from ledger.core.verify import recompute_items
from ledger.errors import InputError, RefusedError
from ledger.governance.appeals import confirmation_of, override_of, read_score, refusal_of
from ledger.governance.decisions import required_reason
from ledger.governance.drafts import CHANGED, Draft, commit_draft, draft_decision
from ledger.reading.proved import ProvedLog
from ledger.web import passkeys
from ledger.web.responses import read_form
from ledger.web.sessions import CHALLENGE_SECONDS, Expiring, Person
from ledger.web.views.base import SeqInPath, Visiting
from ledger.web.views.rating import Queues, hide_faults_from_raters
from ledger.web.views.runs import item_at

Form = Annotated[dict[str, str], Depends(read_form)]


def _person(request: Request) -> Person:
    person: Person | None = request.scope["person"]
    if person is None:
        raise RefusedError("the link and the token can only read. Sign out, and sign in with your passkey")
    return person


Signer = Annotated[Person, Depends(_person)]


async def _mistakes_as_bad_requests() -> AsyncIterator[None]:
    try:
        yield
    except InputError as error:
        raise HTTPException(400, str(error)) from None


class _Unsigned(NamedTuple):
    draft: Draft
    onward: str


def signing_routes(connector: Connector, queues: Queues) -> APIRouter:
    for_errors = [Depends(hide_faults_from_raters), Depends(_mistakes_as_bad_requests)]
    router = APIRouter(include_in_schema=False, dependencies=for_errors)
    unsigned = Expiring[_Unsigned](CHALLENGE_SECONDS)

    def ask_to_sign(request: Request, person: Person, draft: Draft, onward: str) -> Response:
        challenge = challenge_for(draft.message)
        unsigned.put((person.entry.key, challenge), _Unsigned(draft, onward))
        return JSONResponse(passkeys.signing_options(passkeys.Site.of(request), challenge, person.credential_id))

    @router.post("/sign/decision/{item}")
    def draft_a_decision(request: Request, person: Signer, visit: Visiting, form: Form, item: SeqInPath) -> Response:
        dossier = item_at(visit.log, item)
        return ask_to_sign(request, person, _decision(visit.log, dossier, person, form), f"/scores/{item}")

    @router.post("/sign/rating/{sample}/{number}")
    def draft_a_rating(
        request: Request, person: Signer, visit: Visiting, form: Form, sample: SeqInPath, number: int
    ) -> Response:
        queue = queues.get(visit.log, sample)
        rated = ItemRated(sample=sample, rating=read_score(form.get("rating", "")))
        if not fits_the_queue(rated, queue.sample):
            raise InputError("this queue takes only pass or fail")
        dossier = visit.log.dossier(queue.item(number))
        if dossier.trail.erased:
            raise RefusedError("this item has been erased. Reload the page for the next one")
        return ask_to_sign(
            request, person, draft_decision(visit.log, dossier, person.entry.name, rated), f"/rate/{sample}"
        )

    @router.post("/sign/commit")
    def commit(request: Request, person: Signer, form: Form) -> Response:
        answer = passkeys.Answer.parse(form.get("credential"))
        waiting = unsigned.take((person.entry.key, answer.challenge))
        if waiting is None:
            raise RefusedError("that took too long, so nothing was recorded. Try again")
        if not answer.is_by(Passkey.parse(person.entry.key), passkeys.Site.of(request)):
            raise RefusedError(f"that is not the passkey of {person.entry.name}, so nothing was recorded")
        signed = answer.credential.response
        assertion = Assertion(
            authenticator_data=signed.authenticator_data.hex(), client_data=signed.client_data_json.hex()
        )
        with connector.acting_as(person.entry.name).writer() as writer:
            commit_draft(writer, waiting.draft, signed.signature, assertion)
        return JSONResponse({"next": request.scope["root_path"] + waiting.onward})

    return router


def _decision(log: ProvedLog, dossier: Dossier, person: Person, form: dict[str, str]) -> Draft:
    """Draft what a form on a score's page asks for. `seen` is the last of the item's events that the page showed."""
    name, seen = person.entry.name, form.get("seen", "")
    if not seen.isdecimal() or len(seen) > 16 or dossier.trail.latest_for(name, log.size).seq > int(seen):
        raise RefusedError(CHANGED)
    recompute_items(dossier)
    if form.get("decision") == "confirm":
        return draft_decision(log, dossier, name, confirmation_of(dossier))
    reason = required_reason(form.get("reason", ""))
    if form.get("decision") == "refuse":
        return draft_decision(log, dossier, name, refusal_of(dossier), reason)
    if form.get("decision") == "override":
        override = override_of(dossier, read_score(form.get("score", "")), passes="clear_critical" in form)
        return draft_decision(log, dossier, name, override, reason)
    raise InputError("a decision is override, refuse or confirm")
