"""The routes by which a hub trades its one-time code for a key, and finds the broker."""

import hmac

from fastapi import APIRouter, HTTPException, Request, Response

from lapel.sync import FORMAT, PAIR_PATH, FormatError, Grant, PairingRequest
from lapel.sync.pairing import BROKER_PATH, PLAIN_BROKER, REVOKED, BrokerAddress, BrokerQuery
from lapel.system.loopback import is_loopback
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.accounts.hubs import WRONG_CODE_WINDOW, TooManyCodesError, WrongCodeError
from lapel_cloud.mqtt.dynsec import BrokerError
from lapel_cloud.mqtt.mosquitto import Mosquitto

_BROKER_AWAY = "The cloud cannot reach its broker just now"


def pairing_router(
    directory: Directory, broker: BrokerAddress, mosquitto: Mosquitto | None
) -> APIRouter:
    router = APIRouter()

    @router.post(PAIR_PATH)
    def pair(request: Request, pairing: PairingRequest) -> Response:
        _check(pairing, broker)
        address = request.client.host if request.client else ""
        try:
            grant = _enrol(directory, mosquitto, pairing.code, address, broker.mqtt_port)
        except WrongCodeError as error:
            raise HTTPException(403, str(error)) from None
        except TooManyCodesError as error:
            retry = {"Retry-After": str(WRONG_CODE_WINDOW.seconds)}
            raise HTTPException(429, str(error), retry) from None
        except BrokerError:
            raise HTTPException(503, f"{_BROKER_AWAY}: try the same code again later") from None
        return Response(grant.at(broker).encode(), media_type="application/json")

    @router.post(BROKER_PATH)
    def locate(query: BrokerQuery) -> Response:
        hub = directory.hubs.get(query.hub)
        if not (hub and hmac.compare_digest(query.proof, BrokerQuery.of(hub.channel).proof)):
            raise HTTPException(410, REVOKED)
        if mosquitto:
            try:
                mosquitto.await_broker()
                mosquitto.admit(hub.channel)  # the hub may be asking because it was refused
            except BrokerError:
                raise HTTPException(503, f"{_BROKER_AWAY}: try again later") from None
        return Response(broker.encode(), media_type="application/json")

    return router


def _check(pairing: PairingRequest, broker: BrokerAddress) -> None:
    if pairing.format != FORMAT:
        raise FormatError(hub=pairing.format, cloud=FORMAT)
    elsewhere = broker.mqtt_host and not is_loopback(broker.mqtt_host)
    needs_tls = pairing.needs_tls or (elsewhere and not pairing.allow_plain_text)
    if needs_tls and not broker.mqtt_tls:
        raise HTTPException(409, PLAIN_BROKER)


def _enrol(
    directory: Directory, mosquitto: Mosquitto | None, code: str, address: str, port: int
) -> Grant:
    """Pair a hub. With Mosquitto, the code is spent only if the broker has taken the login."""
    if mosquitto is None:
        return directory.hubs.pair(code, address, port)
    mosquitto.await_broker()
    with directory.database.transaction():
        try:
            grant = directory.hubs.pair(code, address, port)
        except WrongCodeError as error:
            wrong = error  # raised after the commit, so that the attempt counts
        else:
            mosquitto.admit(grant.channel)
            return grant
    raise wrong
