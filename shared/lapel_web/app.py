"""Puts the routes and their guards together."""

from collections.abc import Callable, Mapping, Sequence

from fastapi import APIRouter, FastAPI
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Lifespan

from lapel_web import rest
from lapel_web.failures import handle_failures
from lapel_web.guards import BodyLimit, SafeHeaders
from lapel_web.logins import Logins
from lapel_web.pages import routes, sessions
from lapel_web.rates import RateLimit


def create_app(
    logins: Logins,
    *,
    on_hub: bool = False,
    routers: Sequence[APIRouter] = (),
    body_limits: Mapping[str, int] | None = None,
    rate_limit: RateLimit | None = None,
    ready: Callable[[], bool] = lambda: True,
    lifespan: Lifespan[FastAPI] | None = None,
) -> FastAPI:
    """`routers` get the headers, the body limit and the error format, but check their own logins.

    Serve it without an access log: addresses hold login codes and what was searched for.
    """
    app = FastAPI(title="Lapel", openapi_url=None, lifespan=lifespan)
    app.state.logins = logins
    app.state.on_hub = on_hub
    app.state.rate_limit = rate_limit
    app.add_middleware(BodyLimit, limits=body_limits or {})
    app.add_middleware(SafeHeaders)
    handle_failures(app)
    for router in (health_router(ready), *routers, sessions.router, *routes.ROUTERS):
        app.include_router(router)
    rest.mount(app)
    app.mount("/static", StaticFiles(packages=[("lapel_web.pages", "static")]))
    return app


def health_router(ready: Callable[[], bool]) -> APIRouter:
    router = APIRouter()

    @router.get("/healthz")
    def health() -> JSONResponse:
        is_ready = ready()
        return JSONResponse({"ready": is_ready}, 200 if is_ready else 503)

    return router
