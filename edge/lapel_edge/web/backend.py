"""The hub behind the Devices and Settings pages, and the forms that only it has."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, Memory
from lapel_edge import uplink
from lapel_edge.devices import registry
from lapel_edge.spool.status import DeviceCaptureStatus, capture_status
from lapel_edge.web.logins import HubLogins
from lapel_edge.web.push import RELAY_PATH
from lapel_web import Account
from lapel_web.auth.api_tokens import TokenInfo, TokenScope
from lapel_web.logins import Bearer
from lapel_web.pages.csrf import FormText
from lapel_web.pages.devices import devices_page
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.sessions import CsrfChecked, LoggedIn
from lapel_web.views.backend import (
    CurrentBackend,
    DeviceStatus,
    HubStatus,
    UsageLine,
    size_in_words,
)

_KINDS_BY_FORM = ("omi", "microphone", "camera", "stream")
"""The kinds of device that the dashboard may add.

A folder or a screen would let a browser read what else is on the hub's machine.
"""

router = APIRouter()


class HubBackend:
    def __init__(self, memory: Memory, logins: HubLogins) -> None:
        self._memory = memory
        self._logins = logins

    @property
    def scopes(self) -> Sequence[TokenScope]:
        return list(TokenScope)

    def tokens(self, account: Account) -> list[TokenInfo]:
        return self._logins.tokens()

    def add_token(
        self,
        account: Account,
        name: str | None,
        scope: TokenScope,
        *,
        private: bool,
        maker: str | None = None,
    ) -> tuple[TokenInfo, str]:
        return self._logins.add_token(name, scope, private=private, maker=maker)

    def revoke_token(self, account: Account, name: str) -> None:
        self._logins.revoke_token(name)

    def hubs(self, account: Account) -> list[HubStatus]:
        memory = self._memory
        hub, pairing = capture_status(memory), uplink.pairing(memory)
        link = uplink.link_state(memory)
        syncs = link is uplink.LinkState.PAIRED
        status = HubStatus(
            id=pairing.hub if pairing else None,
            state="muted" if hub.muted_until else "running" if hub.running else "stopped",
            last_seen=memory.now(),
            sync_lag_seconds=uplink.lag(memory),
            pending=uplink.pending(memory) if syncs else 0,
            backlog_seconds=round(max(0.0, hub.backlog.seconds), 1),
            devices=[_status(each) for each in hub.devices],
            cloud=pairing.url if pairing else None,
            problem=(hub.sync_error if syncs else None) or uplink.held_back(memory),
            link=link,
            name=(pairing.name or None) if pairing else None,
        )
        return [status]

    def usage(self, account: Account) -> list[UsageLine]:
        disk = capture_status(self._memory).disk
        return [
            UsageLine("Memories", size_in_words(disk.store)),
            UsageLine("Waiting in the spool", size_in_words(disk.spool)),
            UsageLine(
                "Free on the disk", size_in_words(disk.free) + ", so capture waits" * disk.full
            ),
        ]


def _status(device: DeviceCaptureStatus) -> DeviceStatus:
    health = device.health
    return DeviceStatus(
        device.name,
        str(health.state),
        health.battery,
        datetime.fromtimestamp(round(health.last_seen), UTC) if health.last_seen else None,
        device.kind,
        health.error or (health.paused and f"Paused: {health.paused}") or health.warning,
    )


@router.post("/devices/add")
def add_device(
    user: CsrfChecked,
    backend: CurrentBackend,
    kind: FormText = "",
    name: FormText = "",
    address: FormText = "",
) -> Response:
    try:
        if kind not in _KINDS_BY_FORM:
            raise InputError("Add that kind on the hub itself, with `lapel devices add`")
        device = registry.device_class(kind)(address.strip(), {})
        new = registry.DeviceEntry(name.strip(), kind, device.address)
        registry.add(user.account.memory, new)
    except FORM_ERRORS as error:
        typed = {"kind": kind, "name": name, "address": address}
        return form_with_error(error, partial(devices_page, user, backend, form="add", typed=typed))
    return RedirectResponse(f"/devices/added?kind={kind}", 303)


@router.get("/devices/added")
def added(user: LoggedIn, backend: CurrentBackend, kind: str = "") -> Response:
    """Confirm the new device with its kind's notice, such as who else it records."""
    caution = registry.device_class(kind).notice
    notice = f"Added. A running hub starts it within a few seconds. {caution}"
    return devices_page(user, backend, notice=notice)


@router.post("/devices/omi-app")
def add_omi_app(
    user: CsrfChecked, backend: CurrentBackend, name: FormText = "", url: FormText = ""
) -> Response:
    """Make a token that only pushes, and show it once, within the app's settings."""
    try:
        address = _relay_address(url)
        _, token = backend.add_token(user.account, name.strip(), TokenScope.PUSH, private=False)
    except FORM_ERRORS as error:
        typed = {"phone": name, "hub_url": url}
        return form_with_error(
            error, partial(devices_page, user, backend, form="omi-app", typed=typed)
        )
    settings = {
        "url": address,
        "request_type": "multipart_form",
        "audio_field_name": "file",
        "headers": {"Authorization": f"Bearer {token}"},
    }
    return devices_page(user, backend, app_settings=json.dumps(settings, indent=2))


def _relay_address(hub: str) -> str:
    found = re.fullmatch(r"(https?://([^\s/?#@]+))/?", hub.strip())
    if not found:
        raise InputError("Give the hub's address with no path, such as https://hub.example:8700")
    if re.match(r"localhost(:|$)|127\.|\[::1\]", found[2]):
        raise InputError("On a phone, that address is the phone itself: give the hub's in your VPN")
    return found[1] + RELAY_PATH


@router.post("/devices/remove")
def remove_device_by_form(user: CsrfChecked, name: FormText = "") -> Response:
    registry.remove(user.account.memory, name)
    return RedirectResponse("/devices?done=removed", 303)


@router.post("/devices/pair")
def pair(
    user: CsrfChecked,
    backend: CurrentBackend,
    url: FormText = "",
    code: FormText = "",
    hub: FormText = "",
) -> Response:
    try:
        uplink.pair(user.account.memory, url, code.strip(), name=hub.strip() or None)
    except FORM_ERRORS as error:
        typed = {"url": url, "code": code, "hub": hub}
        return form_with_error(
            error, partial(devices_page, user, backend, form="pair", typed=typed)
        )
    return RedirectResponse("/devices?done=paired#main", 303)


@router.post("/devices/unpair")
def unpair(user: CsrfChecked) -> Response:
    done = "unpaired" if uplink.unpair(user.account.memory) else "unpaired-alone"
    return RedirectResponse(f"/devices?done={done}#main", 303)


@router.delete("/api/v1/devices/{name}", tags=["devices"], status_code=204)
def remove_device(account: Bearer, name: str) -> None:
    """Remove one of this hub's devices. What it captured stays in memory."""
    registry.remove(account.memory, name)
