"""Fetches a calendar from its address. The address is a secret, so no error or log has it."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import httpx

from lapel.errors import InputError
from lapel.system.loopback import is_loopback
from lapel.system.tls import certificate_error, client_context
from lapel_edge.calendars.ics import MAX_BYTES, TOO_LARGE

MOST_SECONDS = 60.0
_SILENCE = 15.0
_MOST_REDIRECTS = 5
_NO_ADDRESS = "A calendar's address starts with https:// or webcal://"
_HEADERS = {"Accept": "text/calendar, */*", "Accept-Encoding": "identity"}


def checked_address(text: str) -> httpx.URL:
    try:
        url = httpx.URL(re.sub(r"(?i)^webcals?:", "https:", text.strip()))
        is_local = url.scheme == "http" and is_loopback(url.host)
    except (httpx.InvalidURL, ValueError):
        raise InputError(_NO_ADDRESS) from None
    if not url.host or not (url.scheme == "https" or is_local) or (url.port or 0) > 65535:
        raise InputError(_NO_ADDRESS)
    return url


def fetch(address: str, stopping: Callable[[], bool] = lambda: False) -> bytes:
    """Raises `InputError`, with a reason that the owner can act on."""
    url, deadline = checked_address(address), time.monotonic() + MOST_SECONDS
    timeout = min(_SILENCE, MOST_SECONDS)
    client = httpx.Client(verify=client_context(None), timeout=timeout, headers=_HEADERS)
    try:
        with _unlogged(), client, closing(_followed(client, url)) as response:
            if response.status_code != httpx.codes.OK:
                raise InputError(f"the server answered with the status {response.status_code}")
            return _body(response, lambda: stopping() or time.monotonic() > deadline)
    except httpx.TimeoutException:
        raise InputError("the server took too long") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        refused = certificate_error(error)
        why = f"its certificate was refused: {refused}" if refused else "the connection failed"
        raise InputError(why) from None


def _followed(client: httpx.Client, url: httpx.URL) -> httpx.Response:
    request = client.build_request("GET", url)
    for _ in range(_MOST_REDIRECTS + 1):
        response = client.send(request, stream=True)
        if response.next_request is None:
            return response
        response.close()
        request = response.next_request
        is_same_server = (request.url.scheme, request.url.netloc) == (url.scheme, url.netloc)
        if not (request.url.scheme == "https" or is_same_server):
            raise InputError("the server redirects to an address that is not https")
    raise InputError("the server redirects too often")


def _body(response: httpx.Response, is_late: Callable[[], bool]) -> bytes:
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > MAX_BYTES:
            raise InputError(f"it is {TOO_LARGE}")
        if is_late():
            raise InputError("the server took too long")
    return bytes(data)


@contextmanager
def _unlogged() -> Iterator[None]:
    """httpx logs each request's address, and httpcore the headers of a redirect."""
    thread = threading.get_ident()

    def is_anothers(record: logging.LogRecord) -> bool:
        return record.thread != thread

    loggers = [logging.getLogger(name) for name in ("httpx", "httpcore.http11")]
    for logger in loggers:
        logger.addFilter(is_anothers)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_anothers)
