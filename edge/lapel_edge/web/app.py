"""Puts the hub's routes beside those that it shares with the cloud."""

from collections.abc import Callable

from fastapi import FastAPI

from lapel import Memory
from lapel_edge.capture.http_feed import HttpFeeds
from lapel_edge.web import backend, unlock
from lapel_edge.web.core import private_router
from lapel_edge.web.logins import HubLogins
from lapel_edge.web.push import BODY_LIMITS, push_router
from lapel_edge.web.vault import vault_router
from lapel_web import create_app


def hub_app(memory: Memory, pushes: HttpFeeds, ready: Callable[[], bool]) -> FastAPI:
    logins = HubLogins(memory)
    return create_app(
        logins,
        on_hub=True,
        premises=backend.HubBackend(memory, logins),
        routers=[
            push_router(logins.token, pushes, memory.settings.zone),
            private_router(memory),
            vault_router(memory, logins),
            backend.router,
            unlock.afterwards,
        ],
        body_limits=BODY_LIMITS,
        ready=ready,
    )
