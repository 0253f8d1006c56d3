"""One memory."""

from fastapi import APIRouter, Response

from lapel_web.pages.rendering import render
from lapel_web.pages.sessions import LoggedIn
from lapel_web.pages.story import Story
from lapel_web.pages.timeline import pictured
from lapel_web.thumbnails import thumbnail

router = APIRouter()


@router.get("/memories/{id}")
def one_memory(visitor: LoggedIn, id: str) -> Response:
    memory = visitor.account.memory
    story = Story.of(memory, id)
    shown = [story.record, *(cited.record for cited in story.sources)]
    return render("memory", visitor=visitor, story=story, pictured=pictured(memory, shown))


@router.get("/memories/{id}/thumbnail")
def picture(visitor: LoggedIn, id: str) -> Response:
    return thumbnail(visitor.account.memory, id)
