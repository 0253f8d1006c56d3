"""The REST API: a thin adapter over the `Memory` of the token's account."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, ValidationError

from lapel.memory import MAX_RESULTS
from lapel_web.logins import Bearer

Json = dict[str, Any]
Count = Annotated[int, Query(ge=1)]

router = APIRouter(prefix="/api/v1")


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str


async def _change(request: Request, _: Bearer) -> Change:
    """FastAPI would parse the body before the token is checked, and so for anybody."""
    try:
        return Change.model_validate_json(await request.body())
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


@router.get("/search")
def search(account: Bearer, q: str, k: Count = 10, kind: str = "") -> Json:
    hits = account.memory.search(q, min(k, MAX_RESULTS), kind or None)
    return {"items": [hit.to_json() for hit in hits]}


@router.get("/ask")
def ask(account: Bearer, q: str) -> Json:
    return account.memory.ask(q).to_json()
