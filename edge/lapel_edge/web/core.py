"""The pages and routes that only a hub has: core, voices, mute, and what may leave it."""

from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from lapel import Memory, Record
from lapel.memory import BLOCK_LENGTH
from lapel.types.kinds import Block
from lapel_edge.web import forget_requests, mutes, sent_log, voices
from lapel_web.pages.csrf import Text
from lapel_web.pages.form_errors import REFUSALS, refused
from lapel_web.pages.render import render
from lapel_web.pages.sessions import LoggedIn, Posted
from lapel_web.pages.settings import settings_page
from lapel_web.views.backend import Here


@dataclass(frozen=True, slots=True)
class _Filled:
    name: Block
    facts: list[Record]
    length: int


def private_router(memory: Memory) -> APIRouter:
    router = APIRouter()

    @router.get("/core")
    def core_page(visitor: LoggedIn) -> Response:
        """It needs no paging, since a block's size is limited."""
        texts = memory.core()
        blocks = [_Filled(block, memory.core_facts(block), len(texts[block])) for block in Block]
        return render("core", visitor=visitor, blocks=blocks, room=BLOCK_LENGTH)

    @router.post("/settings/name")
    def set_name(request: Request, visitor: Posted, premises: Here, name: Text = "") -> Response:
        try:
            memory.set_name(name)
        except REFUSALS as error:
            return refused(error, partial(settings_page, request, visitor, premises, form="name"))
        return RedirectResponse("/settings?done=named#main", 303)

    @router.get("/memories/{id}/release")
    def what_would_sync(visitor: LoggedIn, id: str) -> Response:
        record = memory.get(id)
        record = memory.privacy.source_that_says_more(record) or record
        return render(
            "release", visitor=visitor, record=record, turns=memory.privacy.to_release(record)
        )

    @router.post("/memories/{id}/release")
    def release(visitor: Posted, id: str) -> Response:
        shown = next((each.id for each in memory.make_not_private(id)), id)
        return RedirectResponse(f"/memories/{quote(shown, safe='')}?did=released", 303)

    for part in (voices, mutes, sent_log, forget_requests):
        router.include_router(part.router)
    return router
