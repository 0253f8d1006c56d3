"""The pages that only a hub has: core, the wearer's name, releasing, and forget requests.

Its router also takes in the hub's other pages.
"""

from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from lapel import Memory, Record
from lapel.memory import BLOCK_LENGTH
from lapel.types.kinds import Block
from lapel_edge.web import audio, calendars, mutes, notifications, packs, review, sent_log, voices
from lapel_web.pages.csrf import FormText
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.memories import Unticked, erasure_preview, forgotten_redirect
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn
from lapel_web.pages.settings import settings_page
from lapel_web.views.backend import CurrentBackend


@dataclass(frozen=True, slots=True)
class _CoreBlock:
    name: Block
    facts: list[Record]
    length: int


def hub_pages_router(memory: Memory) -> APIRouter:
    router = APIRouter()

    @router.get("/core")
    def core_page(user: LoggedIn) -> Response:
        """It needs no paging, since a block's size is limited."""
        texts = memory.core()
        blocks = [_CoreBlock(block, memory.core_facts(block), len(texts[block])) for block in Block]
        return render("core", user=user, blocks=blocks, room=BLOCK_LENGTH)

    @router.post("/settings/name")
    def set_name(
        request: Request, user: CsrfChecked, backend: CurrentBackend, name: FormText = ""
    ) -> Response:
        try:
            memory.set_name(name)
        except FORM_ERRORS as error:
            return form_with_error(
                error, partial(settings_page, request, user, backend, form="name")
            )
        return RedirectResponse("/settings?done=named#main", 303)

    @router.get("/memories/{id}/release")
    def preview_release(user: LoggedIn, id: str) -> Response:
        record = memory.get(id)
        record = memory.privacy.source_that_says_more(record) or record
        return render("release", user=user, record=record, turns=memory.privacy.to_release(record))

    @router.post("/memories/{id}/release")
    def release(user: CsrfChecked, id: str) -> Response:
        shown = next((each.id for each in memory.make_not_private(id)), id)
        return RedirectResponse(f"/memories/{quote(shown, safe='')}?did=released", 303)

    @router.post("/forget-requests/{id}/review")
    def review_request(user: CsrfChecked, id: str) -> Response:
        """A POST, not a link: other writers wait for this dry run, which shows hidden records."""
        request = memory.forget_requests.named(id).request
        return erasure_preview(user, memory.confirm_request(id, dry_run=True), request=request)

    @router.post("/forget-requests/{id}/confirm")
    def confirm_request(user: CsrfChecked, id: str, keep: Unticked) -> Response:
        return forgotten_redirect(memory.confirm_request(id, keep=keep))

    @router.post("/forget-requests/{id}/decline")
    def decline_request(user: CsrfChecked, id: str) -> Response:
        memory.decline_request(id)
        return RedirectResponse("/forget-requests?declined=1", 303)

    for part in (voices, audio, calendars, notifications, mutes, review, sent_log):
        router.include_router(part.router)
    router.include_router(notifications.feed_router(memory))
    router.include_router(packs.packs_router())
    return router
