"""The Devices page. A hub and a cloud each add the routes of their own forms."""

import math
from dataclasses import dataclass

from fastapi import APIRouter, Response

from lapel_web.pages.render import render, templates
from lapel_web.pages.sessions import LoggedIn, WebUser
from lapel_web.views.backend import Backend, CurrentBackend

_NOTICES = {
    "removed": "The device is removed. What it captured stays in memory.",
    "paired": "This hub is paired, and will sync by itself while it runs.",
    "unpaired": "This hub is unpaired, and the cloud has ended its login.",
    "unpaired-alone": "This hub is unpaired. The cloud could not be told, so revoke the hub there.",
    "renamed": "The hub is renamed.",
    "confirmed": "The copy is now a hub like any other, and stays if its original is revoked.",
    "revoked": "The hub is cut off. What it sent stays here, and it keeps its own memories.",
}
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Invitation:
    code: str
    command: str
    """What to run on the hub, within 15 minutes."""


@router.get("/devices")
def devices(user: LoggedIn, backend: CurrentBackend, done: str = "") -> Response:
    return devices_page(user, backend, notice=_NOTICES.get(done, ""))


def devices_page(
    user: WebUser,
    backend: Backend,
    problem: str = "",
    *,
    form: str = "",
    notice: str = "",
    typed: dict[str, str] | None = None,
    invitation: Invitation | None = None,
    app_settings: str = "",
) -> Response:
    """Render the page. `form` names the form with the `problem`, and `typed` has its fields."""
    memory = user.account.memory
    return render(
        "devices",
        user=user,
        hubs=backend.hubs(user.account),
        now=memory.now(),
        zone=memory.zone,
        problems={form: problem},
        notice=notice,
        typed=typed or {},
        invitation=invitation,
        app_settings=app_settings,
    )


def _time_span(seconds: float) -> str:
    for unit, length in _UNITS:
        if (count := math.floor(seconds / length)) >= (1 if unit == "minute" else 2):
            return f"{count:,} {unit}{'s' * (count > 1)}"
    return "under a minute"


templates.filters.update(time_span=_time_span)
