"""The routes that take audio and frames. The token is checked before any of a body is read."""

import hashlib
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import lru_cache, partial
from typing import Annotated

import av
import numpy as np
from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from lapel import InputError
from lapel_bridge import SAMPLE_RATE
from lapel_edge.capture.http_feed import HttpFeeds
from lapel_edge.capture.source import PushResult
from lapel_edge.devices.jpegs import check_jpeg
from lapel_edge.spool.queue import SpoolFullError
from lapel_edge.web.wav_upload import Samples, ScratchFile, receive_wav
from lapel_web.auth.api_tokens import TokenInfo, TokenScope
from lapel_web.auth.session_tokens import hash_secret
from lapel_web.logins import bearer_token, token_holder
from lapel_web.rest.inputs import raw_body
from lapel_web.rest.records import ResponseModel

AUDIO_PATH = "/api/v1/audio"
FRAMES_PATH = "/api/v1/frames"
RELAY_PATH = "/v1/audio/transcriptions"
BODY_LIMITS = {
    AUDIO_PATH: 32 * 1024 * 1024,
    FRAMES_PATH: 16 * 1024 * 1024,
    RELAY_PATH: 256 * 1024 * 1024,
}

_DEFAULT_SOURCE = "push"
_SOURCE = re.compile(r"[\w.:@|+-]{1,128}")
_YEARS = range(2000, 2100)
_AUDIO_FILE = re.compile(
    rb"RIFF....WAVE|OggS\0|fLaC|ID3[\2-\4]\0|....ftyp|\x1aE\xdf\xa3", re.DOTALL
)
_RETRY_SECONDS = 30
_SOURCES_AT_ONCE = 64
_BLOCK = 1 << 16  # samples

_Source = Annotated[
    str, Query(description="The device's name. By default a push-only token's name, or `push`.")
]
_Uid = Annotated[str, Query(description="The `source` of Omi's webhook, whose audio is in bursts.")]
_Key = Annotated[str, Header(description="The same request with the same key is stored once.")]
_At = Annotated[str, Query(description="When its capture began: ISO 8601, or seconds since 1970.")]


class Resampler:
    """Converts pushed audio at any rate to the hub's 16 kHz.

    It keeps its filter's state from call to call, so pieces join with no click and no drift.
    The last millisecond or two of a piece come out with the next one.
    """

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)

    def convert(self, pcm: bytes) -> bytes:
        if self.rate == SAMPLE_RATE:
            return pcm
        samples, blocks = np.frombuffer(pcm, "<i2")[np.newaxis], []
        for start in range(0, samples.size, _BLOCK):
            frame = av.AudioFrame.from_ndarray(samples[:, start : start + _BLOCK], "s16", "mono")
            frame.sample_rate = self.rate
            blocks += [block.to_ndarray().tobytes() for block in self._resampler.resample(frame)]
        return b"".join(blocks)


class Accepted(ResponseModel):
    source: str
    at: datetime
    """The capture time that it was given."""
    muted: bool
    """All of it was dropped, as it falls in muted time."""


class EmptyTranscript(ResponseModel):
    """The Omi app takes it for silence, and so passes no words on to Omi's cloud."""

    text: str
    segments: list[str]


@dataclass(frozen=True, slots=True)
class _Origin:
    source: str
    at: datetime | None
    sender: str
    """A hash of the token. Its name would not do, as a later token may be given the same."""
    token: str = field(repr=False)
    in_bursts: bool


@dataclass(slots=True)
class _AudioConverter:
    """Resamples one source's audio and hands it on, one request at a time."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    resampler: Resampler | None = None

    def push(self, pushes: HttpFeeds, origin: _Origin, pcm: bytes, rate: int) -> PushResult:
        with self.lock:
            # It is put back only on success, so dropped sound cannot leak into the next piece.
            resampler, self.resampler = self.resampler, None
            if resampler is None or resampler.rate != rate:
                resampler = Resampler(rate)
            pcm = resampler.convert(pcm)
            if origin.in_bursts:
                result = pushes.burst_piece(origin.source, pcm, origin.sender)
            else:
                result = pushes.audio(origin.source, pcm, origin.at, origin.sender)
            self.resampler = None if result.muted else resampler
            return result


def push_router(
    look_up: Callable[[str], TokenInfo | None], pushes: HttpFeeds, zone: tzinfo
) -> APIRouter:
    router = APIRouter()
    converter = lru_cache(_SOURCES_AT_ONCE)(lambda source, sender: _AudioConverter())

    def origin(request: Request, source: _Source = "", uid: _Uid = "", at: _At = "") -> _Origin:
        token = token_holder(request, look_up)
        sender = token_holder(request, hash_secret).hex()[:16]
        if token.scope is TokenScope.READ:
            raise HTTPException(403, "This token only reads: use one with the scope `push`")
        name = source or uid or (token.name if token.scope is TokenScope.PUSH else _DEFAULT_SOURCE)
        if not _SOURCE.fullmatch(name):
            raise InputError("source: use up to 128 letters, digits, dots, dashes and underscores")
        began = _time(at, zone) if at else None
        return _Origin(name, began, sender, bearer_token(request), in_bursts=bool(uid and not at))

    async def accept(
        push: Callable[[], PushResult], origin: _Origin, key: str, body: bytes
    ) -> Accepted:
        if key:
            request = hashlib.blake2b(repr((key, origin.source, origin.at)).encode() + body)
            push = partial(pushes.once, origin.token, origin.sender, request.hexdigest()[:32], push)
        with _refusing_when_full():
            result = await run_in_threadpool(push)
        return Accepted(source=origin.source, at=result.at, muted=result.muted)

    @router.post(
        AUDIO_PATH, status_code=202, tags=["capture"], **raw_body("application/octet-stream")
    )
    async def push_audio(
        request: Request,
        origin: Annotated[_Origin, Depends(origin)],
        sample_rate: Annotated[int, Query(ge=4_000, le=384_000)],
        idempotency_key: _Key = "",
    ) -> Accepted:
        """Push bare mono PCM16 LE. The answer comes once it is durable."""
        pcm = await _body(request)
        _check_pcm(pcm)
        push = converter(origin.source, origin.sender).push
        return await accept(
            partial(push, pushes, origin, pcm, sample_rate), origin, idempotency_key, pcm
        )

    @router.post(FRAMES_PATH, status_code=202, tags=["capture"], **raw_body("image/jpeg"))
    async def push_frame(
        request: Request, origin: Annotated[_Origin, Depends(origin)], idempotency_key: _Key = ""
    ) -> Accepted:
        """Push one JPEG. The answer comes once it is durable."""
        jpeg = await _body(request)
        await run_in_threadpool(check_jpeg, jpeg)
        push = partial(pushes.frame, origin.source, jpeg, origin.at, origin.sender)
        return await accept(push, origin, idempotency_key, jpeg)

    def relay_origin(request: Request, source: _Source = "") -> _Origin:
        return origin(request, source)

    @router.post(RELAY_PATH, tags=["capture"], **raw_body("audio/wav"))
    async def relay_audio(
        request: Request, origin: Annotated[_Origin, Depends(relay_origin)]
    ) -> EmptyTranscript:
        """The Omi app's custom transcription: a WAV file, alone or in a form."""
        arrived = pushes.now()  # before the body, which may take minutes
        with _refusing_when_full(), closing(ScratchFile(pushes.scratch_folder)) as file:
            samples = await receive_wav(request, file)
            await run_in_threadpool(_relay, pushes, origin, samples, arrived)
        return EmptyTranscript(text="", segments=[])

    return router


async def _body(request: Request) -> bytes:
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise HTTPException(415, "Send the body uncompressed, with no Content-Encoding")
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise HTTPException(415, "Send the bytes themselves as the body, not a form")
    try:
        body = await request.body()
    except ClientDisconnect:
        raise InputError("The body broke off: send it again") from None
    if not body:
        raise InputError("The body is empty")
    return body


def _relay(pushes: HttpFeeds, origin: _Origin, samples: Samples, arrived: float) -> None:
    with closing(ScratchFile(pushes.scratch_folder)) as converted:
        if samples.rate != SAMPLE_RATE:
            resampler = Resampler(samples.rate)
            for start in range(0, samples.size, 2 * _BLOCK):
                converted.append(resampler.convert(samples.read_at(start, 2 * _BLOCK)))
            samples = Samples(converted, 0, converted.size, SAMPLE_RATE)
        pushes.relayed(origin.source, samples, arrived, origin.token, origin.sender)


@contextmanager
def _refusing_when_full() -> Iterator[None]:
    try:
        yield
    except SpoolFullError as error:
        raise HTTPException(507, str(error), {"Retry-After": str(_RETRY_SECONDS)}) from None


def _check_pcm(pcm: bytes) -> None:
    if _AUDIO_FILE.match(pcm):
        raise HTTPException(415, "Send bare PCM16 samples: for an audio file, use `lapel ingest`")
    if len(pcm) % 2:
        raise InputError("PCM16 has two bytes a sample, and this body has an odd length")


def _time(text: str, zone: tzinfo) -> datetime:
    try:
        if re.fullmatch(r"\d{1,12}(\.\d+)?", text):
            at = datetime.fromtimestamp(float(text), zone)
        else:
            # An offset's plus sign arrives as a space unless the client escaped it.
            at = datetime.fromisoformat(re.sub(r"(:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", text))
    except (ValueError, OverflowError):
        raise InputError("at: write it as 2026-03-14T09:30:00Z, or in seconds since 1970") from None
    if at.year not in _YEARS:
        raise InputError("at: the sender's clock is not set; leave `at` out to use the hub's")
    return at if at.tzinfo else at.replace(tzinfo=zone)
