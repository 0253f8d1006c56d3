"""The Record page, and what its script sends: pieces of a recording, and files."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from lapel import InputError, Memory, NotFoundError
from lapel.memory import IntervalKind
from lapel_edge.capture.http_feed import HttpFeeds
from lapel_edge.capture.source import SHORTEST_GAP
from lapel_edge.media.files import printable
from lapel_edge.pipeline.upload_job import UploadJob, UploadStatus
from lapel_edge.spool.clock_correction import ClockCorrector
from lapel_edge.spool.mutes import ExcludedTime
from lapel_edge.spool.queue import SpoolFullError
from lapel_edge.spool.segments import Segment
from lapel_edge.spool.spans import Span
from lapel_edge.spool.uploads import MAX_UPLOAD_BYTES, Uploads
from lapel_web.pages.csrf import check_csrf
from lapel_web.pages.render import render
from lapel_web.pages.sessions import LoggedIn, WebUser
from lapel_web.server.middleware import whole_body

SOURCE = "phone"
OFFLINE_PAGE = "/record/offline"
UPLOAD_LIMITS = {"/record/files": MAX_UPLOAD_BYTES}

_INTERRUPTED = "the recorder was interrupted"
_TIME_SERVICE_SECONDS = 600
_BLOCK = 1 << 22
_YEAR_2000, _YEAR_2100 = 946_684_800, 4_102_444_800

_Id = Annotated[str, Query(pattern=r"^[0-9a-f]{32}$")]


def _script_checked(request: Request, user: LoggedIn, csrf: Annotated[str, Header()] = "") -> None:
    """As `CsrfChecked`, with the token in a header, so that no body is read before the check."""
    check_csrf(request, user.session, csrf)


@dataclass(frozen=True, slots=True)
class RecorderState:
    now: float
    awaits_time: bool
    """The machine has just started, and a time service may yet set its clock."""
    muted: bool
    csrf: str


def recorder_router(
    memory: Memory, feeds: HttpFeeds, job: UploadJob, clock: ClockCorrector | None
) -> APIRouter:
    router, checked = APIRouter(), [Depends(_script_checked)]

    @router.get("/record")
    def record_page(user: LoggedIn) -> Response:
        return _page(user=user)

    @router.get(OFFLINE_PAGE)
    def offline_page() -> Response:
        """The one page that a phone keeps. It is the same for everybody, logged in or not."""
        return _page()

    @router.get("/record/state")
    def state(user: LoggedIn) -> RecorderState:
        muted = ExcludedTime(memory.coverage, memory.settings).at(memory.now())
        awaits = bool(clock and not clock.is_set and clock.clock.uptime() < _TIME_SERVICE_SECONDS)
        return RecorderState(memory.now().timestamp(), awaits, muted, user.csrf)

    @router.post("/record/audio", status_code=202, dependencies=checked)
    async def add_piece(
        request: Request,
        take: _Id,
        at: Annotated[float, Query(ge=_YEAR_2000, lt=_YEAR_2100)],
        missed: Annotated[float, Query(ge=0, lt=_YEAR_2000)] = 0,
    ) -> None:
        """16 kHz PCM16 from one unbroken `take`, which `missed` seconds of interruption precede.

        The page fixes a take's time before it first sends any of it, so a resend has the same `at`.
        """
        pcm = await whole_body(request)
        if not pcm or len(pcm) % 2:
            raise InputError("Send whole PCM16 samples")
        with _as_507():
            start = datetime.fromtimestamp(at, memory.settings.zone)
            await run_in_threadpool(feeds.audio, SOURCE, pcm, start, take)
        if missed >= SHORTEST_GAP:
            gap = Span(at - missed, at).interval(SOURCE, _INTERRUPTED)
            await run_in_threadpool(memory.coverage.add, IntervalKind.MISSED, gap)

    @router.post("/record/files", status_code=202, dependencies=checked)
    async def add_file(
        request: Request,
        id: _Id,
        name: Annotated[str, Query(max_length=255)],
        modified: Annotated[float, Query(ge=0, lt=_YEAR_2100)],
        content_length: Annotated[int, Header(ge=0)],
    ) -> UploadStatus:
        """The body is the file. The answer comes once it is durable."""
        if content_length > MAX_UPLOAD_BYTES:
            limit = f"{MAX_UPLOAD_BYTES >> 20} MB"
            raise HTTPException(413, f"over the {limit} allowed here: use `lapel ingest`")
        if known := job.status(id):
            return known
        changed = datetime.fromtimestamp(modified, memory.settings.zone)
        with _as_507():
            about = id, _file_name(name), changed, content_length
            segment = await run_in_threadpool(job.uploads.begin, *about)
            await _receive(request, job.uploads, segment)
        return UploadStatus("queued")

    @router.get("/record/files")
    def file_status(user: LoggedIn, id: _Id) -> UploadStatus:
        if status := job.status(id):
            return status
        raise NotFoundError("The hub does not have that file: send it")

    return router


def _page(**user: WebUser) -> Response:
    return render("record", 200, most_bytes=MAX_UPLOAD_BYTES, **user)


async def _receive(request: Request, uploads: Uploads, segment: Segment) -> None:
    block = bytearray()
    try:
        async for part in request.stream():
            block += part
            if len(block) >= _BLOCK:
                await run_in_threadpool(uploads.extend, segment, bytes(block))
                block.clear()
        await run_in_threadpool(uploads.extend, segment, bytes(block))
        await run_in_threadpool(uploads.accept, segment)
    except ClientDisconnect:
        raise InputError("The body broke off: send it again") from None
    finally:
        segment.path.unlink(missing_ok=True)


def _file_name(name: str) -> str:
    last = printable(name).rpartition("/")[2]
    return last if last.strip(". ") else "file"


@contextmanager
def _as_507() -> Iterator[None]:
    """The page keeps what gets this answer, and sends it again."""
    try:
        yield
    except SpoolFullError as error:
        raise HTTPException(507, str(error)) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise HTTPException(507, "The hub's disk is full: free some space") from None
