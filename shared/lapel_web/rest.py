"""The REST API: a thin adapter over the `Memory` of the token's account."""

from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from lapel.memory import MAX_RESULTS
from lapel.store.rows import EPOCH
from lapel.store.stretches import FOREVER
from lapel.sync.mutes import lift_range, mute_range
from lapel_web.logins import Bearer
from lapel_web.silences import silences
from lapel_web.thumbnails import thumbnail

Body = TypeVar("Body", bound=BaseModel)
Json = dict[str, Any]
Count = Annotated[int, Query(ge=1)]

router = APIRouter(prefix="/api/v1")


def mount(app: FastAPI) -> None:
    app.include_router(router)


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str


class Range(BaseModel):
    model_config = ConfigDict(extra="forbid")

    since: AwareDatetime
    until: AwareDatetime


async def _change(request: Request, _: Bearer) -> Change:
    return await _body(request, Change)


async def _range(request: Request, _: Bearer) -> Range:
    return await _body(request, Range)


async def _body(request: Request, kind: type[Body]) -> Body:
    """FastAPI would parse the body before the token is checked, and so for anybody."""
    try:
        return kind.model_validate_json(await request.body())
    except ValidationError as error:
        problems = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(problems) from None


@router.get("/memories")
def list_memories(account: Bearer, kind: str = "", limit: Count = 50, cursor: str = "") -> Json:
    page = account.memory.page(kind or None, min(limit, MAX_RESULTS), cursor or None)
    return {"items": [record.to_json() for record in page.items], "next": page.next}


@router.get("/memories/{id}")
def get_memory(account: Bearer, id: str) -> Json:
    return account.memory.get(id).to_json()


@router.patch("/memories/{id}")
def edit_memory(account: Bearer, id: str, change: Annotated[Change, Depends(_change)]) -> Json:
    return account.memory.edit(id, change.text).to_json()


@router.delete("/memories/{id}")
def forget_memory(account: Bearer, id: str) -> Json:
    erasure = account.memory.forget(id)
    return {
        "erased": [record.id for record in erasure.erased],
        "blanked": [record.id for record in erasure.blanked],
    }


@router.get("/memories/{id}/history")
def memory_history(account: Bearer, id: str) -> Json:
    return {"items": [revision.to_json() for revision in account.memory.history(id)]}


@router.get("/memories/{id}/thumbnail")
def memory_thumbnail(account: Bearer, id: str) -> Response:
    return thumbnail(account.memory, id)


@router.get("/gaps")
def list_gaps(
    account: Bearer, since: AwareDatetime = EPOCH, until: AwareDatetime = FOREVER
) -> Json:
    return {"items": [each.to_json() for each in silences(account.memory, since, until)]}


@router.post("/mutes", status_code=201)
def mute(account: Bearer, range: Annotated[Range, Depends(_range)]) -> Json:
    mute_range(account.memory.store, range.since, range.until)
    return {"since": range.since.isoformat(), "until": range.until.isoformat()}


@router.delete("/mutes")
def unmute(account: Bearer, since: AwareDatetime, until: AwareDatetime) -> Json:
    lift_range(account.memory.store, since, until)
    return {"since": since.isoformat(), "until": until.isoformat()}


@router.get("/search")
def search(account: Bearer, q: str, k: Count = 10, kind: str = "") -> Json:
    hits = account.memory.search(q, min(k, MAX_RESULTS), kind or None)
    return {"items": [hit.to_json() for hit in hits]}


@router.get("/ask")
def ask(account: Bearer, q: str) -> Json:
    return account.memory.ask(q).to_json()
