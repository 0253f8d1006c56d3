"""Streamable HTTP at /mcp, behind REST's tokens and rate limit, and in the cloud OAuth."""

from importlib import import_module

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.types import Message, Receive, Scope, Send

from lapel_web.logins import Account, logins_of, token_holder
from lapel_web.server.middleware import whole_body
from lapel_web.views.assistants import assistants_of

router = APIRouter()


@router.post("/mcp", include_in_schema=False)
async def exchange(request: Request) -> Response:
    account = await run_in_threadpool(_caller, request)
    message = await whole_body(request)
    # Import the SDK on first use, so that a hub which never speaks MCP does not hold it in memory.
    # The import is slow, so it runs off the event loop.
    await run_in_threadpool(import_module, "lapel_web.mcp.server")
    return _SdkResponse(account, message)


def _caller(request: Request) -> Account:
    """Unlike `Bearer`, it lets a read-only token POST: the server offers it no tool that writes."""
    account = _token_holder(request)
    if _is_from_another_site(request):
        raise HTTPException(403, "Pages of other sites may not call this server")
    if limit := request.app.state.rate_limit:
        limit.spend(account.name, account.memory)
    return account


def _token_holder(request: Request) -> Account:
    """An assistant's token works only here: over REST it could erase, or make lasting tokens."""
    by_token = logins_of(request).by_token
    if (assistants := assistants_of(request)) is None:
        return token_holder(request, by_token)
    return token_holder(
        request,
        lambda token: by_token(token) or assistants.by_access_token(request, token),
        assistants.challenge(request),
    )


def _is_from_another_site(request: Request) -> bool:
    """The protocol demands this check. Desktop apps send no origin, or a scheme of their own."""
    scheme, _, host = request.headers.get("origin", "").lower().partition("://")
    return scheme in ("http", "https") and host != request.headers.get("host", "").lower()


class _SdkResponse(Response):
    """Lets the SDK answer a message that was read already, within the limit on bodies."""

    def __init__(self, account: Account, message: bytes) -> None:
        super().__init__()
        self._account = account
        self._message = message

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from lapel_web.mcp.server import serve_request

        unread: list[Message] = [{"type": "http.request", "body": self._message}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await serve_request(self._account, scope, receive_again, send)
