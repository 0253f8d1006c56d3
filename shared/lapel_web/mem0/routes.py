"""The addresses that Mem0's client calls."""

import ast
import json
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request

from lapel.errors import InputError
from lapel.memory import MAX_RESULTS
from lapel_web.mem0 import changes
from lapel_web.mem0.auth import Reader, Writer, body, unsupported
from lapel_web.mem0.filters import IDS, Filter
from lapel_web.mem0.items import history_of, items_of, visible_record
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
        "user_email": account.name,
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
    page_size: Annotated[int, Query(ge=1, le=MAX_RESULTS)] = 100,
) -> Json:
    def address(number: int) -> str:
        return str(request.url.include_query_params(page=number, page_size=page_size))

    count, items = list_items(account, call, (page - 1) * page_size, page_size)
    return {
        "count": count,
        "next": address(page + 1) if page * page_size < count else None,
        "previous": address(page - 1) if page > 1 else None,
        "results": items,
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


@router.get("/v1/entities/", dependencies=_accepting())
def entities(account: Reader) -> Json:
    scopes = account.memory.agents.scopes()
    named = {(name, id) for scope in scopes for name, id in asdict(scope).items() if id}
    results = [
        {"id": id, "name": id, "type": name.removesuffix("_id")} for name, id in sorted(named)
    ]
    return {"count": len(results), "next": None, "previous": None, "results": results}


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
