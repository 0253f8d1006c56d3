"""The pages and routes that only a hub has: core, voices, mute, and what may leave it."""

from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from lapel import Memory, Record
from lapel.privacy.release import source_that_says_more, to_release
from lapel.types.kinds import Block
from lapel.write.managers import core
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

    @property
    def length(self) -> int:
        return len(core.render(self.facts))


def private_router(memory: Memory) -> APIRouter:
    router = APIRouter()

    @router.get("/core")
    def core_page(visitor: LoggedIn) -> Response:
        """It needs no paging, since a block's size is limited."""
        blocks = [_Filled(block, core.block_facts(memory.store, block)) for block in Block]
        return render("core", visitor=visitor, blocks=blocks, room=core.BLOCK_LENGTH)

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
        record = source_that_says_more(memory.store, record) or record
        return render(
            "release", visitor=visitor, record=record, turns=to_release(memory.store, record)
        )

    @router.post("/memories/{id}/release")
    def release(visitor: Posted, id: str) -> Response:
        shown = next((each.id for each in memory.make_not_private(id)), id)
        return RedirectResponse(f"/memories/{quote(shown, safe='')}?did=released", 303)

    for part in (voices, mutes, sent_log, forget_requests):
        router.include_router(part.router)
    return router
