"""Answering, in the dashboard, what the cloud has asked the hub to forget."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from lapel_web.pages.memories import done, rehearsal
from lapel_web.pages.sessions import Posted

router = APIRouter(prefix="/forget-requests/{id}")


@router.post("/review")
def review(visitor: Posted, id: str) -> Response:
    """It may read every record while other writers wait, so no mere link sets it off."""
    memory = visitor.account.memory
    request = memory.forget_requests.named(id).request
    return rehearsal(visitor, memory.confirm_request(id, dry_run=True), request=request)


@router.post("/confirm")
def confirm(visitor: Posted, id: str) -> Response:
    return done(visitor.account.memory.confirm_request(id))


@router.post("/decline")
def decline(visitor: Posted, id: str) -> Response:
    visitor.account.memory.decline_request(id)
    return RedirectResponse("/forget-requests?declined=1", 303)
