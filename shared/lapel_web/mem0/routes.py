"""The addresses that Mem0's client calls."""

import ast
import json
import string
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request

from lapel.errors import InputError
from lapel.memory import MAX_RESULTS
from lapel_web.mem0 import changes
from lapel_web.mem0.auth import Reader, Writer, body, unsupported
from lapel_web.mem0.filters import IDS, Filter
from lapel_web.mem0.items import entity_of, history_of, items_of, scopes_by_entity, visible_record
from lapel_web.mem0.requests import (
    AddRequest,
    BatchRequest,
    Json,
    ListRequest,
    SearchRequest,
    UpdateRequest,
)
from lapel_web.mem0.search import list_items, search_items

router = APIRouter(include_in_schema=False)

_LONGEST_FILTER = 4000
_PAGE_SIZE = 100


def _accepting(*names: str) -> list[Any]:
    """Route dependencies that refuse any query parameter but `names`."""

    def check(request: Request, _: Reader) -> None:
        for name in request.query_params.keys() - {*names}:
            raise unsupported("option", name)

    return [Depends(check)]


@router.get("/v1/ping/")
def ping(account: Reader) -> Json:
    return {
        "status": "ok",
        "org_id": "lapel",
        "project_id": account.name,
        # The TypeScript client sends it back in a header, where only ASCII is safe.
        "user_email": quote(account.name, safe=" " + string.punctuation),
    }


@router.post("/v3/memories/add/", dependencies=_accepting())
def add(account: Writer, call: Annotated[AddRequest, body(AddRequest)]) -> Json:
    return changes.add(account, call)


@router.post("/v3/memories/search/", dependencies=_accepting())
def search(account: Reader, call: Annotated[SearchRequest, body(SearchRequest)]) -> Json:
    return {"results": search_items(account, call)}


@router.post("/v3/memories/", dependencies=_accepting("page", "page_size"))
def get_all(
    request: Request,
    account: Reader,
    call: Annotated[ListRequest, body(ListRequest)],
    page: Annotated[int, Query(ge=1)] = 1,
    page_size: Annotated[int, Query(ge=1, le=MAX_RESULTS)] = _PAGE_SIZE,
) -> Json:
    count, items = list_items(account, call, (page - 1) * page_size, page_size)
    return _paged(request, items, count, page, page_size)


def _paged(request: Request, results: list[Json], count: int, page: int, page_size: int) -> Json:
    def address(number: int) -> str:
        return str(request.url.include_query_params(page=number, page_size=page_size))

    return {
        "count": count,
        "next": address(page + 1) if page * page_size < count else None,
        "previous": address(page - 1) if page > 1 else None,
        "results": results,
    }


@router.get("/v1/memories/{id}/", dependencies=_accepting())
def get(account: Reader, id: str) -> Json:
    return items_of(account.memory, [visible_record(account, id)])[0]


@router.get("/v1/memories/{id}/history/", dependencies=_accepting())
def history(account: Reader, id: str) -> list[Json]:
    return history_of(account, visible_record(account, id))


@router.put("/v1/memories/{id}/", dependencies=_accepting())
def update(account: Writer, id: str, call: Annotated[UpdateRequest, body(UpdateRequest)]) -> Json:
    return changes.update(account, [(visible_record(account, id), call)])[0]


@router.delete("/v1/memories/{id}/", dependencies=_accepting("delete_linked"))
def delete(account: Writer, id: str, delete_linked: bool = False) -> Json:
    record = visible_record(account, id)
    account.memory.agents.delete([record], account.audience, linked=delete_linked)
    return {"message": "Memory deleted successfully!", **changes.hub_notice(account, [record])}


@router.delete("/v1/memories/", dependencies=_accepting(*IDS, "filters", "metadata"))
def delete_all(request: Request, account: Writer) -> Json:
    given = [
        _decoded(value) if name == "filters" else {name: value if name in IDS else _decoded(value)}
        for name, value in request.query_params.multi_items()
    ]
    changes.delete_all(account, Filter.read(*given))
    return {"message": "Memories deleted successfully!"}


@router.put("/v1/batch/", dependencies=_accepting())
def update_batch(account: Writer, call: Annotated[BatchRequest, body(BatchRequest)]) -> Json:
    records = [visible_record(account, each.memory_id) for each in call.memories]
    results = changes.update(account, list(zip(records, call.memories, strict=True)))
    return {"message": f"Successfully updated {len(results)} memories", "results": results}


@router.delete("/v1/batch/", dependencies=_accepting())
def delete_batch(account: Writer, call: Annotated[BatchRequest, body(BatchRequest)]) -> Json:
    records = [visible_record(account, each.memory_id) for each in call.memories]
    account.memory.agents.delete(records, account.audience, linked=False)
    message = f"Successfully deleted {len(records)} memories"
    return {"message": message, **changes.hub_notice(account, records)}


@router.get("/v1/entities/", dependencies=_accepting("page", "page_size"))
def entities(
    request: Request,
    account: Reader,
    page: Annotated[int | None, Query(ge=1)] = None,
    page_size: Annotated[int | None, Query(ge=1, le=MAX_RESULTS)] = None,
) -> Json:
    """Unless a page is asked for, it lists all: the clients delete "all users" by one such call."""
    scopes = scopes_by_entity(account.memory)
    size = page_size or (_PAGE_SIZE if page else len(scopes))
    chosen = sorted(scopes)[((page or 1) - 1) * size :][:size]
    results = [entity_of(account, *each, scopes[each]) for each in chosen]
    return _paged(request, results, len(scopes), page or 1, size)


@router.delete("/v1/entities/{type}/{name:path}/", dependencies=_accepting())
@router.delete("/v2/entities/{type}/{name:path}/", dependencies=_accepting())
def delete_entity(account: Writer, type: str, name: str) -> Json:
    if f"{type}_id" not in IDS:
        raise unsupported("type", type)
    changes.delete_entity(account, f"{type}_id", name)
    return {"message": "Entity deleted successfully!"}


def _not_offered(_: Reader) -> None:
    raise InputError("Lapel does not offer that part of Mem0's API, or the final `/` is missing")


for _version in ("v1", "v2", "v3"):
    router.add_api_route(
        f"/{_version}/{{rest:path}}",
        _not_offered,
        methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
    )


def _decoded(text: str) -> Any:
    """The Python client puts a dictionary in the query as Python would print it."""
    if len(text) <= _LONGEST_FILTER:
        for decode in (json.loads, ast.literal_eval):
            try:
                return json.loads(json.dumps(decode(text), ensure_ascii=False).encode())
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    raise InputError(f"Give a filter as JSON, of at most {_LONGEST_FILTER:,} characters")
