"""The route by which a hub trades its one-time code for a broker login and a key."""

from fastapi import APIRouter, HTTPException, Request, Response

from lapel.sync import FORMAT, PAIR_PATH, Application, FormatError
from lapel.sync.pairing import PLAIN_BROKER
from lapel_cloud.hubs import WRONG_CODE_WINDOW, Hubs, TooManyCodesError, WrongCodeError


def pairing_router(hubs: Hubs, mqtt_port: int, *, mqtt_tls: bool) -> APIRouter:
    router = APIRouter()

    @router.post(PAIR_PATH)
    def pair(request: Request, application: Application) -> Response:
        if application.format != FORMAT:
            raise FormatError(hub=application.format, cloud=FORMAT)
        if application.needs_tls and not mqtt_tls:
            raise HTTPException(409, PLAIN_BROKER)
        address = request.client.host if request.client else ""
        try:
            grant = hubs.pair(application.code, address, mqtt_port)
        except WrongCodeError as error:
            raise HTTPException(403, str(error)) from None
        except TooManyCodesError as error:
            retry = {"Retry-After": str(WRONG_CODE_WINDOW.seconds)}
            raise HTTPException(429, str(error), retry) from None
        grant = grant.model_copy(update={"mqtt_tls": mqtt_tls})
        return Response(grant.encode(), media_type="application/json")

    return router
