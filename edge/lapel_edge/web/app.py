"""Puts the hub's routes beside those that it shares with the cloud."""

from collections.abc import Callable

from fastapi import FastAPI

from lapel import Memory
from lapel_edge.capture.http_feed import HttpFeeds
from lapel_edge.web import backend, unlock
from lapel_edge.web.hub_pages import hub_pages_router
from lapel_edge.web.logins import HubLogins
from lapel_edge.web.push import BODY_LIMITS, push_router
from lapel_edge.web.vault import vault_router
from lapel_web import create_app


def hub_app(memory: Memory, feeds: HttpFeeds, ready: Callable[[], bool]) -> FastAPI:
    logins = HubLogins(memory)
    return create_app(
        logins,
        on_hub=True,
        premises=backend.HubBackend(memory, logins),
        routers=[
            push_router(logins.token, feeds, memory.settings.zone),
            hub_pages_router(memory),
            vault_router(memory, logins),
            backend.router,
            unlock.unlocked_router,
        ],
        body_limits=BODY_LIMITS,
        ready=ready,
    )
