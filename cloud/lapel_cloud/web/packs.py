"""The routes by which hubs host and fetch memory packs, and the cloud's Packs page."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from lapel import InputError, NotFoundError
from lapel.packs import hosting
from lapel.packs.hosting import HostRequest, PackRequest, Published
from lapel.sync.pairing import Proof
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.accounts.hubs import UnknownHubError
from lapel_cloud.accounts.packs import HostedPacks
from lapel_web.pages.csrf import FormText
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn
from lapel_web.server.middleware import whole_body


def packs_router(directory: Directory) -> APIRouter:
    router, packs = APIRouter(), HostedPacks(directory)
    router.include_router(_hubs_router(directory, packs))

    @router.get("/packs")
    def packs_page(user: LoggedIn) -> Response:
        own = packs.of(directory.id_of(user.account.name))
        values = {"own": own, "published": packs.published(), "warning": hosting.CANNOT_RECALL}
        return render("hosted_packs", 200, user=user, **values)

    @router.post("/packs/withdraw")
    def withdraw_by_form(user: CsrfChecked, id: FormText = "") -> Response:
        account = directory.id_of(user.account.name)
        if id not in {each.id for each in packs.of(account)}:
            raise NotFoundError("This account hosts no such pack")
        packs.withdraw(account, id)
        return RedirectResponse("/packs", 303)

    return router


def _hubs_router(directory: Directory, packs: HostedPacks) -> APIRouter:
    router = APIRouter()

    def account_of(request: Request, proof: Proof, purpose: str) -> str:
        try:
            id = directory.hubs.proven(proof, purpose).account
        except UnknownHubError as error:
            raise HTTPException(410, str(error)) from None
        account = directory.account(id)
        request.app.state.rate_limit.spend(account.name, account.memory)
        return id

    def take(request: Request, body: bytes) -> None:
        try:
            asked = HostRequest.model_validate_json(body)
        except ValidationError:
            raise InputError("That is no request to host a pack") from None
        account = account_of(request, asked, hosting.hosting(asked.notice))
        packs.host(account, *asked.checked_notice(), asked.file)

    @router.post(hosting.HOST_PATH, status_code=204)
    async def host(request: Request) -> None:
        await run_in_threadpool(take, request, await whole_body(request))

    @router.post(hosting.WITHDRAW_PATH, status_code=204)
    def withdraw(request: Request, asked: PackRequest) -> None:
        account = account_of(request, asked, hosting.withdrawing(asked.id, asked.serial))
        packs.withdraw(account, asked.id, asked.serial)

    @router.post(hosting.FETCH_PATH)
    def fetch(request: Request, asked: PackRequest) -> Response:
        account_of(request, asked, hosting.fetching(asked.id))
        file = packs.newer_than(asked.id, asked.serial)
        return Response(file, 200 if file else 204, media_type="application/octet-stream")

    @router.post(hosting.PUBLISHED_PATH)
    def published(request: Request, proof: Proof) -> Response:
        account_of(request, proof, hosting.LIST_PUBLISHED)
        return Response(Published(packs=packs.published()).encode(), media_type="application/json")

    return router
