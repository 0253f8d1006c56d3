"""Puts the routes and their guards together."""

from collections.abc import Callable, Mapping, Sequence

from fastapi import APIRouter, FastAPI
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Lifespan

from lapel_web import rest
from lapel_web.errors import handle_failures
from lapel_web.logins import Logins
from lapel_web.pages import devices, routes, sessions, settings
from lapel_web.rest import management
from lapel_web.server.middleware import BodyLimit, SafeHeaders
from lapel_web.server.rate_limit import RateLimit
from lapel_web.views.backend import Backend


def create_app(
    logins: Logins,
    *,
    on_hub: bool = False,
    premises: Backend | None = None,
    routers: Sequence[APIRouter] = (),
    body_limits: Mapping[str, int] | None = None,
    rate_limit: RateLimit | None = None,
    ready: Callable[[], bool] = lambda: True,
    lifespan: Lifespan[FastAPI] | None = None,
) -> FastAPI:
    """`routers` get the headers, the body limit and the error format, but check their own logins.

    Without `premises` there is no Devices or Settings page.

    Serve it without an access log: addresses hold login codes and what was searched for.
    """
    app = bare_app(on_hub=on_hub, ready=ready, body_limits=body_limits, lifespan=lifespan)
    app.state.logins = logins
    app.state.premises = premises
    app.state.rate_limit = rate_limit
    managing = (devices.router, settings.router, management.router) if premises else ()
    for router in (*routers, *managing, sessions.router, *routes.ROUTERS):
        app.include_router(router)
    rest.mount(app)
    return app


def bare_app(
    *,
    on_hub: bool,
    ready: Callable[[], bool],
    body_limits: Mapping[str, int] | None = None,
    lifespan: Lifespan[FastAPI] | None = None,
) -> FastAPI:
    """The guards, `/healthz` and the pages' files: all that needs no memory."""
    app = FastAPI(title="Lapel", openapi_url=None, lifespan=lifespan)
    app.state.on_hub = on_hub
    app.add_middleware(BodyLimit, limits=body_limits or {})
    app.add_middleware(SafeHeaders)
    handle_failures(app)
    app.include_router(health_router(ready))
    app.mount("/static", StaticFiles(packages=[("lapel_web.pages", "static")]))
    return app


def health_router(ready: Callable[[], bool]) -> APIRouter:
    router = APIRouter()

    @router.get("/healthz")
    def health() -> JSONResponse:
        is_ready = ready()
        return JSONResponse({"ready": is_ready}, 200 if is_ready else 503)

    return router
