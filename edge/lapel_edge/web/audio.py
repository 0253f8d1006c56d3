"""Playing the speech behind a turn. Only a browser that is logged in gets it, and no token."""

import re

from fastapi import APIRouter, Request, Response

from lapel.memory.audio import AUDIO_TYPE
from lapel_web.pages.sessions import LoggedIn

_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")

router = APIRouter()


@router.get("/memories/{id}/audio")
def play(request: Request, user: LoggedIn, id: str) -> Response:
    return _ranged(user.account.memory.audio.play(id), request.headers.get("range", ""))


def _ranged(content: bytes, wanted: str) -> Response:
    """Safari plays only what it can ask for in ranges, which Starlette serves only from a file.

    A header with several ranges, or a malformed one, is ignored, as HTTP allows.
    """
    size, headers = len(content), {"Accept-Ranges": "bytes"}
    first, last = found.groups() if (found := _RANGE.fullmatch(wanted)) else ("", "")
    if not (first or last) or (first and last and int(last) < int(first)):
        return Response(content, 200, headers, AUDIO_TYPE)
    start = int(first) if first else max(size - int(last), 0)
    end = min(int(last) + 1, size) if first and last else size
    if start >= size:
        return Response(b"", 416, headers | {"Content-Range": f"bytes */{size}"})
    headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
    return Response(content[start:end], 206, headers, AUDIO_TYPE)
