"""Puts the hub's routes beside those that it shares with the cloud."""

from collections.abc import Callable

from fastapi import FastAPI

from lapel import Memory
from lapel_edge.service.pushes import Pushes
from lapel_edge.web.logins import HubLogins
from lapel_edge.web.pushing import BODY_LIMITS, push_router
from lapel_web import create_app


def hub_app(memory: Memory, pushes: Pushes, ready: Callable[[], bool]) -> FastAPI:
    logins = HubLogins(memory)
    routers = [push_router(logins, pushes, memory.settings.zone)]
    return create_app(logins, on_hub=True, routers=routers, body_limits=BODY_LIMITS, ready=ready)
