"""Asking a cloud to pair, over HTTP."""

from ipaddress import ip_address

import httpx
from pydantic import BaseModel, ValidationError

from lapel import InputError, Memory, SyncError
from lapel.sync import FORMAT, PAIR_PATH, Application, Grant, Pairing, adopt
from lapel_edge.uplink.commands import note_settled, sole_sync

_TIMEOUT = httpx.Timeout(30, connect=5)
_LONGEST_REASON = 200


class _Refusal(BaseModel):
    detail: str


def pair(memory: Memory, url: str, code: str) -> Pairing:
    """Trade a one-time code for this hub's credentials, and queue all that may sync."""
    granted = apply(url, code)
    with sole_sync(memory):
        adopt(memory.store, granted)
        note_settled(memory)
    return granted


def apply(url: str, code: str) -> Pairing:
    url = url.strip().rstrip("/")
    host = _host(url)
    try:
        application = Application(code=code, format=FORMAT)
    except ValidationError:
        raise InputError("That is not a pairing code: get one with `lapel cloud invite`") from None
    try:
        response = httpx.post(
            url + PAIR_PATH,
            json=application.model_dump(),
            timeout=_TIMEOUT,
            trust_env=not _is_loopback(host),  # a proxy's loopback is not ours
        )
    except (httpx.HTTPError, UnicodeError) as error:
        raise SyncError(f"Cannot reach the cloud at {url}: {_one_line(str(error))}") from None
    try:
        if response.is_client_error and response.status_code not in (404, 405):
            raise SyncError(_one_line(_Refusal.model_validate_json(response.content).detail))
        grant = Grant.model_validate_json(response.content)
    except ValidationError:
        raise SyncError(
            f"{url} did not answer as a Lapel cloud (HTTP {response.status_code}): check the URL"
        ) from None
    return Pairing(**dict(grant), url=url, mqtt_host=host)


def _host(url: str) -> str:
    try:
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed.host
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise InputError(f"{url!r} is not a cloud's URL: give one such as http://127.0.0.1:8600")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text[:_LONGEST_REASON]) or "no answer"
