"""Puts the hub's routes beside those that it shares with the cloud."""

from collections.abc import Callable

from fastapi import FastAPI

from lapel import Memory
from lapel_edge.capture.http_feed import HttpFeeds
from lapel_edge.pipeline.upload_job import UploadJob
from lapel_edge.spool.clock_correction import ClockCorrector
from lapel_edge.web import backend, installing, packs, unlock
from lapel_edge.web.hub_pages import hub_pages_router
from lapel_edge.web.logins import HubLogins
from lapel_edge.web.push import BODY_LIMITS, push_router
from lapel_edge.web.recorder import UPLOAD_LIMITS, recorder_router
from lapel_edge.web.vault import vault_router
from lapel_web import create_app


def hub_app(
    memory: Memory,
    feeds: HttpFeeds,
    ready: Callable[[], bool],
    uploads: UploadJob | None = None,
    clock: ClockCorrector | None = None,
) -> FastAPI:
    logins = HubLogins(memory)
    return create_app(
        logins,
        on_hub=True,
        premises=backend.HubBackend(memory, logins),
        routers=[
            push_router(logins.token, feeds, memory.settings.zone),
            hub_pages_router(memory),
            vault_router(memory, logins),
            recorder_router(memory, feeds, uploads or UploadJob(memory), clock),
            installing.router,
            backend.router,
            unlock.unlocked_router,
        ],
        body_limits={**BODY_LIMITS, **UPLOAD_LIMITS, **packs.BODY_LIMITS},
        ready=ready,
    )
