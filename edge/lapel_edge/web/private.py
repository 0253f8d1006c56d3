"""The pages and routes that only a hub has: core, voices, mute, and what has left it."""

from dataclasses import dataclass

from fastapi import APIRouter, Response

from lapel import Memory, Record
from lapel.kinds import Block
from lapel.managers import core
from lapel_edge.web import private_muting, private_sharing, private_voices
from lapel_web.pages.rendering import render
from lapel_web.pages.sessions import LoggedIn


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

    for part in (private_voices, private_muting, private_sharing):
        router.include_router(part.router)
    return router
