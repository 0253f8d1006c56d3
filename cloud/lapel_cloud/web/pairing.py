"""The routes by which a hub gets its key, finds the broker, unpairs, and parts from a clone."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fastapi import APIRouter, HTTPException, Request, Response

from lapel import LapelError
from lapel.sync import FORMAT, PAIR_PATH, FormatError, Grant, PairingRequest
from lapel.sync.pairing import (
    BROKER_PATH,
    COPY,
    COPY_PATH,
    LOCATE,
    PLAIN_BROKER,
    UNPAIR,
    UNPAIR_PATH,
    BrokerAddress,
    CopyRequest,
    Proof,
)
from lapel.system.loopback import is_loopback
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.accounts.hubs import (
    WRONG_CODE_WINDOW,
    NoCopyError,
    TooManyCodesError,
    UnknownHubError,
    WrongCodeError,
)
from lapel_cloud.mqtt.dynsec import BrokerError
from lapel_cloud.mqtt.mosquitto import Mosquitto


def pairing_router(
    directory: Directory, broker: BrokerAddress, mosquitto: Mosquitto | None
) -> APIRouter:
    router, hubs = APIRouter(), directory.hubs

    @router.post(PAIR_PATH)
    def pair(request: Request, pairing: PairingRequest) -> Response:
        _check(pairing, broker)
        address = request.client.host if request.client else ""
        with _refusals(retry="try the same code again later"):
            grant = _enrol(directory, mosquitto, pairing, address, broker.mqtt_port)
        if pairing.former and hubs.get(pairing.former.hub) is None:
            with suppress(LapelError):  # the code is spent, so the hub must get its key
                directory.account(grant.account).memory.sync.drop_silences(pairing.former.hub)
        return _json(grant.at(broker))

    @router.post(BROKER_PATH)
    def locate(proof: Proof) -> Response:
        with _refusals():
            hub = hubs.proven(proof, LOCATE)
            if mosquitto:
                mosquitto.await_broker()
                mosquitto.admit(hub.channel)  # the hub may be asking because it was refused
        return _json(broker)

    @router.post(UNPAIR_PATH, status_code=204)
    def unpair(proof: Proof) -> None:
        with _refusals(), directory.database.transaction():
            hubs.revoke(hubs.proven(proof, UNPAIR).channel.hub)

    @router.post(COPY_PATH)
    def copy(request: CopyRequest) -> Response:
        """The card that synced last keeps the id, or both could leave it and make it a ghost."""
        with _refusals():
            original = hubs.proven(request, COPY)
            replica = directory.account(original.account).memory
            if replica.sync.synced_last(request.hub, request.position):
                return Response(status_code=204)
            return _json(hubs.copy(original, request.nonce, broker.mqtt_port).at(broker))

    return router


def _json(answer: BrokerAddress) -> Response:
    return Response(answer.encode(), media_type="application/json")


@contextmanager
def _refusals(retry: str = "try again later") -> Iterator[None]:
    try:
        yield
    except WrongCodeError as error:
        raise HTTPException(403, str(error)) from None
    except NoCopyError as error:
        raise HTTPException(409, str(error)) from None
    except UnknownHubError as error:
        raise HTTPException(410, str(error)) from None
    except TooManyCodesError as error:
        wait = {"Retry-After": str(WRONG_CODE_WINDOW.seconds)}
        raise HTTPException(429, str(error), wait) from None
    except BrokerError:
        raise HTTPException(503, f"The cloud cannot reach its broker just now: {retry}") from None


def _check(pairing: PairingRequest, broker: BrokerAddress) -> None:
    if pairing.format != FORMAT:
        raise FormatError(hub=pairing.format, cloud=FORMAT)
    elsewhere = broker.mqtt_host and not is_loopback(broker.mqtt_host)
    needs_tls = pairing.needs_tls or (elsewhere and not pairing.allow_plain_text)
    if needs_tls and not broker.mqtt_tls:
        raise HTTPException(409, PLAIN_BROKER)


def _enrol(
    directory: Directory,
    mosquitto: Mosquitto | None,
    asked: PairingRequest,
    address: str,
    port: int,
) -> Grant:
    """Pair a hub. With Mosquitto, the code is spent only if the broker has taken the login."""
    if mosquitto is None:
        return directory.hubs.pair(asked.code, address, port, asked.name, asked.former)
    mosquitto.await_broker()
    with directory.database.transaction():
        try:
            grant = directory.hubs.pair(asked.code, address, port, asked.name, asked.former)
        except WrongCodeError as error:
            wrong = error  # raised after the commit, so that the attempt counts
        else:
            mosquitto.admit(grant.channel)
            return grant
    raise wrong
