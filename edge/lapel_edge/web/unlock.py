"""All that a hub serves until it has its passphrase. Unlocking it logs nobody in."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from lapel import LockedError
from lapel.store.keys import KeyFile
from lapel_edge.capture.http_feed import HttpFeeds
from lapel_edge.capture.locked import LockedCapture
from lapel_edge.web.push import BODY_LIMITS, push_router
from lapel_web.app import bare_app
from lapel_web.auth.api_tokens import TokenInfo, TokenScope
from lapel_web.auth.hashes import hashing_slot
from lapel_web.auth.passwords import WrongPasswordError
from lapel_web.auth.session_tokens import hash_secret
from lapel_web.auth.throttle import ThrottledError, network_of
from lapel_web.logins import bearer_token
from lapel_web.pages.csrf import AnonymousAddress, FormText, render_form
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.render import render

_WINDOW_SECONDS = 60
_FROM_ONE_ADDRESS = 5
_FROM_ALL = 30
_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
_LOCKED = "This hub is locked: open /unlock or run `lapel unlock`, then send this again"


unlocked_router = APIRouter()


@unlocked_router.api_route("/unlock", methods=["GET", "POST"])
def unlocked_already() -> Response:
    """The running hub's answer to a bookmark, or to a form in another tab."""
    return RedirectResponse("/", 303)


class Unlocker:
    """Tries passphrases one at a time. Wrong ones are counted in RAM: the store is locked."""

    def __init__(self, key_file: KeyFile, clock: Callable[[], float] = time.monotonic) -> None:
        self.passphrase: str | None = None
        """The right one, once it has been given."""
        self._key_file = key_file
        self._clock = clock
        self._lock = threading.Lock()
        self._wrong: deque[tuple[float, str]] = deque(maxlen=_FROM_ALL)

    def unlock(self, passphrase: str, address: str) -> None:
        network = network_of(address)
        with hashing_slot(), self._lock:
            self._check_rate(network)
            try:
                self._key_file.load(passphrase)
            except LockedError:
                self._wrong.append((self._clock(), network))
                raise WrongPasswordError("That is not this hub's passphrase") from None
            self.passphrase = passphrase

    def _check_rate(self, network: str) -> None:
        start = self._clock() - _WINDOW_SECONDS
        every = [at for at, _ in self._wrong if at > start]
        own = [at for at, each in self._wrong if at > start and each == network]
        for times, allowed in ((own, _FROM_ONE_ADDRESS), (every, _FROM_ALL)):
            if len(times) >= allowed:
                raise ThrottledError("Too many wrong passphrases", times[-allowed] - start)


def unlock_app(latch: Unlocker, capture: LockedCapture | None = None) -> FastAPI:
    app = bare_app(on_hub=True, ready=lambda: False, body_limits=BODY_LIMITS if capture else {})
    if capture:
        _add_push_routes(app, capture)

    @app.get("/unlock")
    def ask(request: Request) -> Response:
        return _unlocked() if latch.passphrase else _form(request, "")

    @app.post("/unlock")
    def unlock(request: Request, address: AnonymousAddress, passphrase: FormText = "") -> Response:
        try:
            latch.unlock(passphrase, address)
        except FORM_ERRORS as error:
            return form_with_error(error, partial(_form, request))
        return _unlocked()

    @app.api_route("/{path:path}", methods=_METHODS)
    def anything_else(request: Request, path: str) -> Response:
        is_page = "text/html" in request.headers.get("accept", "") or not path
        if is_page and not path.startswith(("api/", "mcp", "v1/")):
            return RedirectResponse("/unlock", 303)
        raise HTTPException(503, _LOCKED, {"Retry-After": "60"})

    return app


def _add_push_routes(app: FastAPI, capture: LockedCapture) -> None:
    def look_up(secret: str) -> TokenInfo | None:
        sender = capture.admit(hash_secret(secret).hex())
        return TokenInfo(sender.name, TokenScope(sender.scope)) if sender else None

    def require_sender(request: Request) -> None:
        """Answer an unknown token with 503, not 401: only the locked store can say it is wrong."""
        if not look_up(bearer_token(request) or ""):
            raise HTTPException(503, _LOCKED, {"Retry-After": "60"})

    router = push_router(look_up, HttpFeeds(capture.context), capture.context.memory.settings.zone)
    app.include_router(router, dependencies=[Depends(require_sender)])


def _form(request: Request, problem: str) -> Response:
    return render_form(request, "unlock", unlocked=False, problem=problem)


def _unlocked() -> Response:
    """A page that opens the dashboard after two seconds, while the hub starts.

    A redirect might still reach this server rather than the running hub.
    """
    page = render("unlock", unlocked=True)
    page.headers["Refresh"] = "2; url=/"
    return page
