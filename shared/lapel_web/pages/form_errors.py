"""Showing a form again, with what was wrong with it."""

from collections.abc import Callable

from fastapi import Response

from lapel import InputError, SyncError
from lapel_web.auth.passwords import WrongPasswordError
from lapel_web.auth.throttle import ThrottledError

FORM_ERRORS = (InputError, SyncError, ThrottledError)
"""The errors that the sender of a form can do something about."""


def form_with_error(error: Exception, page: Callable[[str], Response]) -> Response:
    """Show a form again, with the status that fits `error`. `page` renders it from the message."""
    response = page(f"{str(error).rstrip('.')}.")
    response.status_code = 403 if isinstance(error, WrongPasswordError) else 400
    if isinstance(error, ThrottledError):
        response.status_code = 429
        response.headers["Retry-After"] = str(error.seconds)
    return response
