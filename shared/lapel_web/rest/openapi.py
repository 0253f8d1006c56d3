"""The OpenAPI document. What holds for every route is written here, so that none can omit it."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.dependencies.models import Dependant
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse
from fastapi.routing import RouteContext, iter_route_contexts

from lapel.sync.pairing import PAIR_PATH, PROVEN_PATHS
from lapel_web.logins import Bearer
from lapel_web.rest.inputs import JsonBody

Json = dict[str, Any]

PREFIX = "/api/v1"
_HEALTH = "/healthz"
_SCHEMAS = "#/components/schemas/"
_ABOUT = (
    "Long-term memory for AI pins and glasses. The hub and the cloud serve the same routes; "
    "a hub adds those for capture and for what never leaves it. No route serves a vault value."
)
_ERROR = {
    "type": "object",
    "properties": {"detail": {"type": "string", "description": "One line: what to do next."}},
    "required": ["detail"],
}
_ERRORS = {
    400: "A parameter or the body cannot be used.",
    401: "The token is missing or wrong.",
    403: "The token only reads, or gets no private records.",
    404: "This account has nothing of that id or name.",
    409: "It cannot be done here, or in this state.",
    413: "The body is too large.",
    415: "The body is not in the form that the route takes.",
    429: "The account is over its rate limit: wait for `Retry-After` seconds.",
    503: "The store or a model cannot be reached: try again.",
    507: "The disk or the account is full, and nothing was kept.",
}

router = APIRouter()


@router.get("/openapi.json", include_in_schema=False)
@router.get(f"{PREFIX}/openapi.json", include_in_schema=False)
def served(request: Request, _: Bearer) -> JSONResponse:
    return JSONResponse(request.app.openapi())


def document(app: FastAPI) -> Json:
    """Build the document. It leaves out pages, the hubs' own protocol, MCP and Mem0's API."""
    routes = [each for each in iter_route_contexts(app.routes) if _is_rest(each)]
    whole = get_openapi(title="Lapel", version=version("lapel"), description=_ABOUT, routes=routes)
    schemas = whole["components"]["schemas"]
    for route in routes:
        for method in route.methods or ():
            operation = whole["paths"][route.path_format][method.lower()]
            operation["operationId"] = route.name
            _add_body(operation, route.dependant, schemas)
            _add_errors(operation, method, route.path or "")
            for parameter in operation.get("parameters", ()):
                parameter["schema"] = _not_null(parameter["schema"])
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    schemas["Error"] = _ERROR
    whole["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return whole | {"security": [{"token": []}]}


def _is_rest(route: RouteContext) -> bool:
    path = route.path or ""
    ours = path == _HEALTH or (path.startswith(PREFIX) and path not in (PAIR_PATH, *PROVEN_PATHS))
    return ours and getattr(route, "include_in_schema", False)


def _add_body(operation: Json, dependant: Dependant, schemas: Json) -> None:
    for each in dependant.dependencies:
        if isinstance(each.call, JsonBody):
            schema = each.call.model.model_json_schema(ref_template=_SCHEMAS + "{model}")
            for name, part in schema.pop("$defs", {}).items():
                schemas.setdefault(name, part)
            content = {"application/json": {"schema": schema}}
            operation["requestBody"] = {"required": "required" in schema, "content": content}


def _add_errors(operation: Json, method: str, path: str) -> None:
    responses = operation["responses"]
    responses.pop("422", None)  # those are answered with 400
    if path == _HEALTH:
        operation["security"] = []
        responses["503"] = responses["200"] | {"description": "The server is not ready."}
        return
    body = operation.get("requestBody", {}).get("content", {})
    raw = bool(body) and "application/json" not in body
    applies = {
        400: bool(body or operation.get("parameters")),
        403: method != "GET" or "403" in responses,
        404: "{" in path or "404" in responses,
        409: method != "GET" or "409" in responses,
        413: bool(body),
        415: raw,
        429: method != "DELETE",
        507: raw or "507" in responses,
    }
    content = {"application/json": {"schema": {"$ref": _SCHEMAS + "Error"}}}
    for status, description in _ERRORS.items():
        if applies.get(status, True):
            responses[str(status)] = {"description": description, "content": content}


def _not_null(schema: Json) -> Json:
    """Drop null from an optional parameter's schema, since a query has no way to say it."""
    others = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    if len(others) != 1:
        return schema
    only: Json = others[0]
    return {key: value for key, value in schema.items() if key != "anyOf"} | only
