"""Asking a cloud to pair, over HTTP."""

from ipaddress import ip_address
from pathlib import Path

import httpx
from pydantic import BaseModel, ValidationError

from lapel import InputError, Memory, SyncError
from lapel.sync import FORMAT, PAIR_PATH, Application, Grant, Pairing, adopt
from lapel.sync.pairing import PLAIN_BROKER
from lapel_edge.uplink.commands import note_settled, sole_sync
from lapel_edge.uplink.trust import distrust, read_ca, trusting

_TIMEOUT = httpx.Timeout(30, connect=5)
_LONGEST_REASON = 200


class _Refusal(BaseModel):
    detail: str


def pair(
    memory: Memory, url: str, code: str, *, ca: Path | None = None, allow_plain_text: bool = False
) -> Pairing:
    """Trade a one-time code for this hub's credentials, and queue all that may sync."""
    granted = _apply(url.strip().rstrip("/"), code, read_ca(ca) if ca else None, allow_plain_text)
    with sole_sync(memory):
        adopt(memory.store, granted)
        note_settled(memory)
    return granted


def _apply(url: str, code: str, ca: str | None, allow_plain_text: bool) -> Pairing:
    parsed = _parsed(url)
    needs_tls = not (allow_plain_text or _is_loopback(parsed.host))
    if parsed.scheme == "http" and ca:
        raise InputError("--ca is for a cloud with TLS: give a URL that starts with https://")
    if parsed.scheme == "http" and needs_tls:
        raise InputError(
            f"With {url}, this hub's key would cross the network in plain text: "
            "use https://, or add --allow-plain-text if a VPN protects it"
        )
    try:
        application = Application(code=code, format=FORMAT, needs_tls=needs_tls)
    except ValidationError:
        raise InputError("That is not a pairing code: get one with `lapel cloud invite`") from None
    grant = _grant(url, _post(url, application, ca))
    if needs_tls and not grant.mqtt_tls:  # an older cloud ignores `needs_tls`
        raise SyncError(PLAIN_BROKER)
    return Pairing(**dict(grant), url=url, mqtt_host=parsed.host, ca=ca)


def _post(url: str, application: Application, ca: str | None) -> httpx.Response:
    try:
        return httpx.post(
            url + PAIR_PATH,
            json=application.model_dump(),
            timeout=_TIMEOUT,
            verify=trusting(ca),
            trust_env=not _is_loopback(_parsed(url).host),  # a proxy's loopback is not ours
        )
    except (httpx.HTTPError, UnicodeError) as error:
        if reason := distrust(error):
            raise SyncError(
                f"The certificate of {url} is not trusted ({reason}): check the URL and this "
                "hub's clock, and give a private CA with --ca"
            ) from None
        raise SyncError(
            f"Cannot reach the cloud at {url} ({_one_line(str(error))}): check that it runs, "
            "and whether its URL starts with http:// or https://"
        ) from None


def _grant(url: str, response: httpx.Response) -> Grant:
    try:
        if response.is_client_error and response.status_code not in (404, 405):
            raise SyncError(_one_line(_Refusal.model_validate_json(response.content).detail))
        return Grant.model_validate_json(response.content)
    except ValidationError:
        raise SyncError(
            f"{url} did not answer as a Lapel cloud (HTTP {response.status_code}): check the URL"
        ) from None


def _parsed(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed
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
