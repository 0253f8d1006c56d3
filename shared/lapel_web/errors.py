"""Errors become a status and one line that says what to do."""

from collections.abc import Mapping
from dataclasses import dataclass

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from lapel.errors import FullError, InputError, LapelError, ModelError, NotFoundError, StoreError
from lapel_web.pages.render import render


@dataclass(frozen=True, slots=True)
class Failure:
    status: int
    message: str
    headers: Mapping[str, str] | None = None


def handle_failures(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, LapelError):
        app.add_exception_handler(kind, failure_response)


def failure_response(request: Request, error: Exception) -> Response:
    failure = _failure(error)
    if "text/html" in request.headers.get("accept", "") and "/api/" not in request.url.path:
        page = render("failure", failure.status, failure=failure)
        page.headers.update(failure.headers or {})
        return page
    return JSONResponse({"detail": failure.message}, failure.status, failure.headers)


def _failure(error: Exception) -> Failure:
    match error:
        case HTTPException():
            return Failure(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            # FastAPI's own answer echoes the input, which need not even be valid Unicode.
            problems = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
            return Failure(400, "; ".join(problems))
        case NotFoundError():
            return Failure(404, str(error))
        case InputError():
            return Failure(400, str(error))
        case FullError():
            return Failure(507, str(error))
        case StoreError() | ModelError():
            # Their messages name the server's files, which are no business of a client's.
            return Failure(503, "The memory cannot be reached just now: try again later")
        case _:
            return Failure(409, str(error))
