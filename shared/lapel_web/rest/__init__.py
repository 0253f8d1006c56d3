"""The REST API: a thin adapter over the `Memory` of the token's account."""

from functools import cache, partial

from fastapi import FastAPI, Request, Response
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException

from lapel_web import mem0
from lapel_web.mcp import endpoint
from lapel_web.rest import add, capture, days, knowledge, memories, openapi, recall, status_export


def mount(app: FastAPI) -> None:
    """Adds all that takes a token: REST with its OpenAPI document, MCP and Mem0's API."""
    for area in (memories, add, recall, days, knowledge, capture, status_export):
        app.include_router(area.router, prefix=openapi.PREFIX)
    if app.state.on_hub:
        app.include_router(knowledge.hub_router, prefix=openapi.PREFIX)
    for router in (openapi.router, endpoint.router, mem0.router):
        app.include_router(router)
    app.add_exception_handler(405, _wrong_method)
    app.openapi = cache(partial(openapi.document, app))  # type: ignore[method-assign]


def _wrong_method(request: Request, _: Exception) -> Response:
    """Starlette's `Allow` has the methods of only the first route with that path."""
    methods = {
        method
        for route in iter_route_contexts(request.app.routes)
        if route.methods and route.path_regex.match(request.url.path)
        for method in route.methods
    }
    allowed = ", ".join(sorted(methods or ["GET"]))  # static files have no routes
    refusal = HTTPException(405, f"Use another method: {allowed}", {"Allow": allowed})
    response: Response = request.app.exception_handlers[HTTPException](request, refusal)
    return response
