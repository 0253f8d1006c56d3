"""The REST API: a thin adapter over the `Memory` of the token's account."""

from functools import cache, partial

from fastapi import FastAPI

from lapel_web.rest import capture, document, memories, recall


def mount(app: FastAPI) -> None:
    for area in (memories, recall, capture):
        app.include_router(area.router, prefix=document.PREFIX)
    app.include_router(document.router)
    app.openapi = cache(partial(document.document, app))  # type: ignore[method-assign]
