"""What only a hub can show, since it is never synced: its silences and its thumbnails."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import AwareDatetime

from lapel.errors import NotFoundError
from lapel.memory import Memory
from lapel.pictures import THUMBNAIL_TYPE
from lapel.store.rows import EPOCH
from lapel.store.stretches import FOREVER
from lapel_web.logins import Bearer
from lapel_web.pages.sessions import LoggedIn
from lapel_web.silences import silences

router = APIRouter()


@router.get("/api/v1/gaps")
def list_gaps(
    account: Bearer, since: AwareDatetime = EPOCH, until: AwareDatetime = FOREVER
) -> dict[str, Any]:
    return {"items": [each.to_json() for each in silences(account.memory, since, until)]}


@router.get("/api/v1/memories/{id}/thumbnail")
def thumbnail_for_a_token(account: Bearer, id: str) -> Response:
    return _thumbnail(account.memory, id)


@router.get("/memories/{id}/thumbnail")
def thumbnail_for_a_page(visitor: LoggedIn, id: str) -> Response:
    return _thumbnail(visitor.account.memory, id)


def _thumbnail(memory: Memory, id: str) -> Response:
    if (picture := memory.thumbnail(id)) is None:
        raise NotFoundError("No memory with that id has a picture")
    return Response(picture, media_type=THUMBNAIL_TYPE)
