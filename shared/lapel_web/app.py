"""Building the web app from its routers and middleware."""

from collections.abc import Callable, Mapping, Sequence

from fastapi import APIRouter, FastAPI
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Lifespan

from lapel.memory import system_clock
from lapel_web import rest
from lapel_web.auth.form_receipts import LocalReceipts, Receipts
from lapel_web.auth.read_log import LogReads
from lapel_web.errors import handle_failures
from lapel_web.idempotency import SubmitOnce, receipts_router
from lapel_web.logins import Logins
from lapel_web.pages import (
    commitments,
    days,
    devices,
    identity,
    knowledge,
    memories,
    poll,
    reads,
    review,
    search,
    sessions,
    settings,
    today,
)
from lapel_web.rest import management
from lapel_web.server.middleware import BodyLimit, SafeHeaders
from lapel_web.server.rate_limit import RateLimit
from lapel_web.views.assistants import Assistants
from lapel_web.views.backend import Backend

_PAGES = (sessions, today, commitments, days, poll, search, knowledge, identity, memories, review)


def create_app(
    logins: Logins,
    *,
    on_hub: bool = False,
    premises: Backend | None = None,
    assistants: Assistants | None = None,
    routers: Sequence[APIRouter] = (),
    body_limits: Mapping[str, int] | None = None,
    rate_limit: RateLimit | None = None,
    receipts: Receipts | None = None,
    ready: Callable[[], bool] = lambda: True,
    lifespan: Lifespan[FastAPI] | None = None,
) -> FastAPI:
    """Build the dashboard, REST, MCP and Mem0's API.

    `routers` get the headers, the body limit and the error format, but check their own logins.
    `premises` is the hub's or the cloud's `Backend`: without it there is no Devices or Settings
    page. With `assistants`, /mcp also takes OAuth's access tokens. Processes that serve one address
    must share their `receipts`.

    Serve it without an access log: addresses hold login codes and what was searched for.
    """
    app = bare_app(
        on_hub=on_hub, ready=ready, body_limits=body_limits, receipts=receipts, lifespan=lifespan
    )
    app.state.logins = logins
    app.state.backend = premises
    app.state.assistants = assistants
    app.state.rate_limit = rate_limit
    backend_routers = (
        (devices.router, settings.router, reads.router, management.router) if premises else ()
    )
    for router in (*routers, *backend_routers, *(page.router for page in _PAGES)):
        app.include_router(router)
    rest.mount(app)
    app.add_middleware(LogReads)
    return app


def bare_app(
    *,
    on_hub: bool,
    ready: Callable[[], bool],
    body_limits: Mapping[str, int] | None = None,
    receipts: Receipts | None = None,
    lifespan: Lifespan[FastAPI] | None = None,
) -> FastAPI:
    """An app with only what needs no `Memory`: the middleware, `/healthz` and static files."""
    app = FastAPI(title="Lapel", openapi_url=None, lifespan=lifespan)
    app.state.on_hub = on_hub
    receipts = receipts or LocalReceipts(system_clock)
    app.add_middleware(SubmitOnce, receipts=receipts)
    app.add_middleware(BodyLimit, limits=body_limits or {})
    app.add_middleware(SafeHeaders)
    handle_failures(app)
    app.include_router(health_router(ready))
    app.include_router(receipts_router(receipts))
    app.mount("/static", StaticFiles(packages=[("lapel_web.pages", "static")]))
    return app


def health_router(ready: Callable[[], bool]) -> APIRouter:
    router = APIRouter()

    @router.get("/healthz")
    def health() -> JSONResponse:
        is_ready = ready()
        return JSONResponse({"ready": is_ready}, 200 if is_ready else 503)

    return router
