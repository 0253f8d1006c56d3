"""The cloud behind the Devices and Settings pages, and the forms that only it has."""

import shlex
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, NotFoundError
from lapel.sync.health import Health, HealthReport
from lapel.sync.quota import MEGABYTE
from lapel.system.loopback import is_loopback
from lapel_cloud.accounts import scopes
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.accounts.hubs import PairedHub
from lapel_web import Account
from lapel_web.auth.api_tokens import TokenInfo, TokenScope
from lapel_web.logins import Bearer
from lapel_web.pages.csrf import FormText
from lapel_web.pages.devices import Invitation, devices_page
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.sessions import CsrfChecked, confirm_password, logged_out_redirect
from lapel_web.pages.settings import settings_page
from lapel_web.views.backend import (
    CurrentBackend,
    DeviceStatus,
    HubStatus,
    UsageLine,
    size_in_words,
)


class CloudBackend:
    def __init__(self, directory: Directory, rate_limit: int) -> None:
        self._directory = directory
        self._rate_limit = rate_limit

    @property
    def scopes(self) -> Sequence[TokenScope]:
        return TokenScope.READ, TokenScope.WRITE

    def tokens(self, account: Account) -> list[TokenInfo]:
        every = self._directory.tokens.of(self._id(account))
        return [TokenInfo(each.name, TokenScope(each.scope)) for each in every]

    def add_token(
        self,
        account: Account,
        name: str | None,
        scope: TokenScope,
        *,
        private: bool,
        maker: str | None = None,
    ) -> tuple[TokenInfo, str]:
        if private or scope not in self.scopes:
            raise InputError("Only a hub has private records and takes capture: make it there")
        made, secret = self._directory.tokens.add(
            self._id(account), scopes.CloudTokenScope(scope), name, maker
        )
        return TokenInfo(made.name, scope), secret

    def revoke_token(self, account: Account, name: str) -> None:
        self._directory.tokens.revoke(self._id(account), name)

    def hubs(self, account: Account) -> list[HubStatus]:
        memory = account.memory
        reports, paired = memory.sync.reports(), self._directory.hubs.of(self._id(account))
        return [_status(hub, reports.get(hub.channel.hub), memory.now()) for hub in paired]

    def usage(self, account: Account) -> list[UsageLine]:
        limits = account.memory.quota.limits()
        own = limits.requests_a_minute
        size = size_in_words(limits.megabytes * MEGABYTE) if limits.megabytes else "No limit"
        return [
            UsageLine("Used", f"About {size_in_words(account.memory.quota.estimated_size())}"),
            UsageLine("Size limit", size),
            UsageLine("Records a minute", _limit(limits.records_a_minute)),
            UsageLine("Requests a minute", _limit(self._rate_limit if own is None else own)),
        ]

    def _id(self, account: Account) -> str:
        return self._directory.id_of(account.name)


def backend_router(directory: Directory, public_url: str | None) -> APIRouter:
    router = APIRouter()
    router.include_router(_hubs_router(directory))

    @router.post("/api/v1/pairing-codes", tags=["devices"], status_code=201)
    def invite(request: Request, account: Bearer) -> Invitation:
        """A code that pairs one hub with this account, within 15 minutes."""
        return _invitation(public_url or str(request.base_url), directory.invite(account.name))

    @router.post("/devices/invite")
    def invite_by_form(request: Request, user: CsrfChecked, backend: CurrentBackend) -> Response:
        return devices_page(user, backend, invitation=invite(request, user.account))

    @router.post("/settings/delete")
    def delete_account(
        request: Request,
        user: CsrfChecked,
        backend: CurrentBackend,
        name: FormText = "",
        password: FormText = "",
    ) -> Response:
        try:
            if name.strip() != user.account.name:
                raise InputError("That is not this account's name, so nothing was erased")
            confirm_password(request, user, password)
        except FORM_ERRORS as error:
            page = partial(settings_page, request, user, backend, typed={"account": name})
            return form_with_error(error, partial(page, form="delete"))
        directory.delete_account(user.account.name)
        return logged_out_redirect(request, "/login?done=deleted")

    return router


def _hubs_router(directory: Directory) -> APIRouter:
    router = APIRouter()

    def own(account: Account, id: str) -> str:
        if id not in {hub.channel.hub for hub in directory.hubs.of(directory.id_of(account.name))}:
            raise NotFoundError("This account has no hub with that id")
        return id

    @router.delete("/api/v1/hubs/{id}", tags=["devices"], status_code=204)
    def revoke_hub(account: Bearer, id: str) -> None:
        """Cut off a hub and its unconfirmed copies. What they have sent stays in the account."""
        directory.hubs.revoke(own(account, id))

    @router.post("/devices/revoke")
    def revoke_by_form(user: CsrfChecked, id: FormText = "") -> Response:
        revoke_hub(user.account, id)
        return RedirectResponse("/devices?done=revoked", 303)

    @router.post("/devices/rename")
    def rename_by_form(
        user: CsrfChecked, backend: CurrentBackend, id: FormText = "", name: FormText = ""
    ) -> Response:
        own(user.account, id)
        try:
            directory.hubs.rename(id, name)
        except FORM_ERRORS as error:
            return form_with_error(
                error, partial(devices_page, user, backend, form=id, typed={id: name})
            )
        return RedirectResponse("/devices?done=renamed", 303)

    @router.post("/devices/confirm")
    def confirm_by_form(user: CsrfChecked, id: FormText = "") -> Response:
        directory.hubs.confirm(own(user.account, id))
        return RedirectResponse("/devices?done=confirmed", 303)

    return router


def _invitation(url: str, code: str) -> Invitation:
    parts = urlsplit(url)
    plain = parts.scheme == "http" and not is_loopback(parts.hostname or "")
    words = ["lapel", "pair", url.rstrip("/"), code, *["--allow-plain-text"] * plain]
    return Invitation(code, shlex.join(words))


def _status(hub: PairedHub, report: HealthReport | None, now: datetime) -> HubStatus:
    health = report or Health()
    complete = health.complete_until
    return HubStatus(
        id=hub.channel.hub,
        state=hub.state(report, now),
        last_seen=hub.last_seen(report),
        sync_lag_seconds=round(max(0.0, (now - complete).total_seconds()), 1) if complete else None,
        pending=health.pending,
        backlog_seconds=health.backlog_seconds,
        devices=[DeviceStatus(d.name, d.state, d.battery, d.last_seen) for d in health.devices],
        name=hub.name,
        copy_of=hub.copy_of,
    )


def _limit(count: int) -> str:
    return f"{count:,}" if count else "No limit"
