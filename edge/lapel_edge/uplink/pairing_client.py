"""What the hub asks of its cloud over HTTP: the routes of `lapel.sync.pairing`."""

import ssl
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from lapel import InputError, SyncError
from lapel.packs.format import MAX_FILE_BYTES
from lapel.sync import FORMAT, PAIR_PATH, Grant, Pairing, PairingRequest
from lapel.sync.pairing import (
    BROKER_PATH,
    COPY,
    COPY_PATH,
    LOCATE,
    PLAIN_BROKER,
    REVOKED,
    UNPAIR,
    UNPAIR_PATH,
    BrokerAddress,
    CopyRequest,
    Proof,
    replacing,
)
from lapel.system.loopback import is_loopback
from lapel.system.tls import certificate_error, client_context

_PAIR_TIMEOUT = httpx.Timeout(30, connect=5)
_UNPAIR_TIMEOUT = httpx.Timeout(10, connect=5)
_LONGEST_REASON = 200
_LONGEST_ANSWER = MAX_FILE_BYTES  # a pack

Answer = TypeVar("Answer", bound=BrokerAddress)


class RefusedError(SyncError):
    """The cloud does not know this hub, or cannot be used safely. Trying again will not help."""


class LinkEndedError(RefusedError):
    """The cloud itself has said that it does not know this hub."""


class NoCopyError(SyncError):
    """The cloud will not give this clone an identity of its own."""


class _Refusal(BaseModel):
    detail: str


def apply(
    url: str,
    code: str,
    ca: str | None,
    *,
    allow_plain_text: bool,
    name: str | None = None,
    former: Pairing | None = None,
) -> Pairing:
    parsed = _parsed(url)
    needs_tls = not (allow_plain_text or is_loopback(parsed.host))
    if parsed.scheme == "http" and ca:
        raise InputError("--ca is for a cloud with TLS: give a URL that starts with https://")
    if parsed.scheme == "http" and needs_tls:
        raise InputError(
            f"With {url}, this hub's key would cross the network in plain text: "
            "use https://, or add --allow-plain-text if a VPN protects it"
        )
    try:
        request = PairingRequest(
            code=code,
            format=FORMAT,
            needs_tls=needs_tls,
            allow_plain_text=allow_plain_text,
            name=name,
            former=Proof.of(former.channel, replacing(code)) if former else None,
        )
    except ValidationError:
        raise InputError(
            "That is not a pairing code: get one on the cloud's Devices page"
        ) from None
    grant = _answer(Grant, url, _post(url, PAIR_PATH, request, ca, _PAIR_TIMEOUT))
    if not (grant.mqtt_tls or allow_plain_text or is_loopback(grant.mqtt_host)):
        raise SyncError(PLAIN_BROKER)
    return Pairing(**dict(grant), url=url, ca=ca, allow_plain_text=allow_plain_text)


def locate(pairing: Pairing, timeout: float) -> Pairing:
    """The pairing, with the broker where the cloud says that it is now."""
    response = ask(pairing, BROKER_PATH, Proof.of(pairing.channel, LOCATE), httpx.Timeout(timeout))
    return _moved(pairing, _answer(BrokerAddress, pairing.url, response))


def leave(pairing: Pairing) -> bool:
    """Ask the cloud to end this hub's login. Returns whether that is known to have ended."""
    try:
        response = ask(pairing, UNPAIR_PATH, Proof.of(pairing.channel, UNPAIR), _UNPAIR_TIMEOUT)
    except SyncError as error:
        return isinstance(error, LinkEndedError)
    return response.status_code == httpx.codes.NO_CONTENT


def ask_for_copy(pairing: Pairing, nonce: str, position: str) -> Pairing | None:
    """A clone's own identity. None if this card synced last, and so keeps the one that it has."""
    request = CopyRequest(**dict(Proof.of(pairing.channel, COPY)), nonce=nonce, position=position)
    response = ask(pairing, COPY_PATH, request, _PAIR_TIMEOUT)
    if response.status_code == httpx.codes.NO_CONTENT:
        return None
    if response.status_code == httpx.codes.CONFLICT and (reason := reason_in(response)):
        raise NoCopyError(reason)
    grant = _answer(Grant, pairing.url, response)
    own = pairing.model_copy(update={"hub": grant.hub, "key": grant.key, "name": grant.name})
    return _moved(own, grant.broker)


def ask(pairing: Pairing, path: str, proof: Proof, timeout: httpx.Timeout) -> httpx.Response:
    response = _post(pairing.url, path, proof, pairing.ca, timeout)
    if response.status_code == httpx.codes.GONE and reason_in(response):  # and not a proxy's page
        raise LinkEndedError(REVOKED)
    return response


def reason_in(response: httpx.Response) -> str | None:
    try:
        return _one_line(_Refusal.model_validate_json(response.content).detail)
    except ValidationError:
        return None


def _moved(pairing: Pairing, broker: BrokerAddress) -> Pairing:
    if not (broker.mqtt_tls or _may_be_plain(pairing, broker.mqtt_host)):
        raise RefusedError(
            f"The cloud's broker has moved to {broker.broker_url}, which has no TLS: give it "
            "TLS, or pair again with --allow-plain-text if a VPN protects it"
        )
    return pairing.at(broker)


def _may_be_plain(pairing: Pairing, host: str) -> bool:
    if pairing.mqtt_tls:
        return False
    return pairing.allow_plain_text or is_loopback(host) or host == pairing.mqtt_host


def _post(
    url: str, path: str, body: BaseModel, ca: str | None, timeout: httpx.Timeout
) -> httpx.Response:
    parsed = _parsed(url)
    # Loading the system's CAs costs more than the request. Without TLS it trusts nobody.
    trust = (
        client_context(ca) if parsed.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    )
    try:
        with httpx.stream(
            "POST",
            url + path,
            json=body.model_dump(mode="json"),
            headers={"Accept-Encoding": "identity"},
            timeout=timeout,
            verify=trust,
            trust_env=not is_loopback(parsed.host),  # a proxy's loopback is not ours
        ) as response:
            return httpx.Response(response.status_code, content=_content(response))
    except (httpx.HTTPError, UnicodeError) as error:
        if reason := certificate_error(error):
            raise SyncError(
                f"The certificate of {url} is not trusted ({reason}): check the URL and this "
                "hub's clock, and give a private CA with --ca"
            ) from None
        raise SyncError(
            f"Cannot reach the cloud at {url} ({_one_line(str(error))}): check that it runs, "
            "and whether its URL starts with http:// or https://"
        ) from None


def _content(response: httpx.Response) -> bytes:
    content = bytearray()
    for chunk in response.iter_raw():
        content += chunk
        if len(content) > _LONGEST_ANSWER:
            raise SyncError("The cloud's answer is too large")
    return bytes(content)


def _answer(kind: type[Answer], url: str, response: httpx.Response) -> Answer:
    status = response.status_code
    if response.is_error and status not in (404, 405) and (reason := reason_in(response)):
        raise SyncError(reason)
    try:
        answer = kind.model_validate_json(response.content)
    except ValidationError:
        if response.is_server_error:
            raise SyncError(f"The cloud at {url} is down (HTTP {status}): try again") from None
        raise SyncError(
            f"{url} did not answer as a Lapel cloud (HTTP {status}): check the URL"
        ) from None
    host = answer.mqtt_host or _parsed(url).raw_host.decode()
    return answer.model_copy(update={"mqtt_host": host})


def _parsed(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise InputError(f"{url!r} is not a cloud's URL: give one such as http://127.0.0.1:8600")


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text[:_LONGEST_REASON]) or "no answer"
