"""Takes in the files that a browser has sent, one at a time, as `lapel ingest` would.

Results are kept in RAM only, so that no file's name outlives `forget`. The page keeps each file
until it has seen a result, and sends it again to a hub that has none.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from lapel import InputError, Memory
from lapel.privacy.masks import mask_ref
from lapel.types.kinds import EventType
from lapel_edge.ingest import Advance, Outcome, ingest
from lapel_edge.pipeline.streams import erase_from
from lapel_edge.spool.retry import Backoff, described, is_the_hubs
from lapel_edge.spool.segments import Segment
from lapel_edge.spool.uploads import Uploads, unsealed, upload_id

_log = logging.getLogger(__name__)

_FIRST_ROW, _CRASHES = "upload/first/", "upload/crashes/"
_MOST_CRASHES = 3
_RESULTS_KEPT = 1000
_LONGEST_DELAY = 300.0
_ERASE_SECONDS = 2.0
_NOUNS: dict[str, str] = {EventType.UTTERANCE: "turn", EventType.SIGHTING: "picture"}


@dataclass(frozen=True, slots=True)
class UploadStatus:
    state: Literal["queued", "reading", "done", "failed"]
    message: str = ""
    progress: float | None = None
    at: datetime | None = None
    """The capture time that it was given."""
    record: str | None = None
    """The id of the first record that it gave."""


class _StoppingError(Exception):
    """The hub is stopping. The next one goes on from the file's checkpoint."""


class UploadJob:
    def __init__(self, memory: Memory) -> None:
        self.uploads = Uploads(memory)
        self._memory = memory
        self._statuses: dict[str, UploadStatus] = {}
        self._backoff = Backoff(_LONGEST_DELAY)
        self._not_before = self._next_erasure = 0.0

    def status(self, id: str) -> UploadStatus | None:
        """None if the hub does not have that file, and does not remember it."""
        # The folder first: a result is set before its file is removed.
        is_waiting = id in map(upload_id, self.uploads.waiting())
        return self._statuses.get(id) or (UploadStatus("queued") if is_waiting else None)

    def tick(self, stopping: Callable[[], bool]) -> None:
        for path in self.uploads.waiting():
            if stopping() or time.monotonic() < self._not_before:
                return
            self._take(path, stopping)

    def _take(self, path: Path, stopping: Callable[[], bool]) -> None:
        id = upload_id(path)
        try:
            result = self._attempt(path, stopping)
        except _StoppingError:
            return
        except InputError as error:
            result = UploadStatus("failed", str(error))
        except Exception as error:  # noqa: BLE001 (a parser's bug must not block the other files)
            _log.warning("Could not take in a file from the page: %s", described(error))
            if is_the_hubs(error):
                self._statuses[id] = UploadStatus("queued", "It will try again: see `lapel doctor`")
                self._not_before = time.monotonic() + self._backoff.next()
                return
            result = UploadStatus("failed", f"it cannot be read ({type(error).__name__})")
        self._backoff.tries = 0
        self._statuses = dict([*self._statuses.items(), (id, result)][-_RESULTS_KEPT:])
        self.uploads.remove(path)
        for prefix in (_FIRST_ROW, _CRASHES):
            self._memory.checkpoints.drop(prefix + path.stem)

    def _attempt(self, path: Path, stopping: Callable[[], bool]) -> UploadStatus:
        """A file that exhausts the RAM would otherwise end the hub at each start."""
        checkpoints, name = self._memory.checkpoints, _CRASHES + path.stem
        if (crashes := checkpoints.get(name)) >= _MOST_CRASHES:
            raise InputError("the hub stopped each time it read this file: try `lapel ingest`")
        if (segment := self.uploads.open(path)) is None:
            raise InputError("it was damaged on the hub's disk: send it again")
        if not checkpoints.get(_FIRST_ROW + path.stem):
            checkpoints.set(_FIRST_ROW + path.stem, self._memory.filing.next_row())
        checkpoints.set(name, crashes + 1)
        try:
            return _result(self._ingest(segment, stopping))
        finally:
            checkpoints.set(name, crashes)

    def _ingest(self, segment: Segment, stopping: Callable[[], bool]) -> Outcome:
        id, began = upload_id(segment.path), self._memory.now().timestamp()

        def on_advance(advance: Advance) -> None:
            share = min(advance.seconds / advance.length, 1.0) if advance.length else None
            self._statuses[id] = UploadStatus("reading", progress=share)
            if time.monotonic() >= self._next_erasure:
                self._erase_forgotten(segment, began)
            if stopping():
                raise _StoppingError

        self._statuses[id] = UploadStatus("reading")
        try:
            with unsealed(segment) as path:
                # Run to its end, `ingest` would also consolidate talk that is still going on.
                return next(ingest(self._memory, [path], on_advance=on_advance))
        finally:
            self._erase_forgotten(segment, began)

    def _erase_forgotten(self, segment: Segment, began: float) -> None:
        """Erase from the file's records anyone who was forgotten while it waited."""
        memory, ref = self._memory, mask_ref(segment.header.title)
        for erasure in memory.erasures.pending([segment.path.name], None):
            first = int(memory.checkpoints.get(_FIRST_ROW + segment.name))
            with memory.transaction():
                written = memory.filing.written_since(first, min(began, erasure.before))
                own = {each.id for each in written if each.ref == ref and not each.sources}
                events = {each.id for each in written if each.event_type is EventType.EVENT}
                erase_from(memory, erasure.person, own | events)  # an event has no `ref`
            memory.catch_up()
        self._next_erasure = time.monotonic() + _ERASE_SECONDS


def _result(outcome: Outcome) -> UploadStatus:
    parts = [*_counts(outcome), *outcome.notes]
    if outcome.error:
        parts.append(outcome.error.removeprefix(f"{outcome.path}: "))
    return UploadStatus(
        "failed" if outcome.error else "done",
        "; ".join(parts) or "nothing new",
        at=None if outcome.imported else outcome.at,
        record=next((each.id for each in outcome.records), None),
    )


def _counts(outcome: Outcome) -> list[str]:
    if not (found := outcome.imported):
        kinds = (each.event_type or each.kind for each in outcome.records)
        groups = {"": Counter(_NOUNS.get(kind, "passage") for kind in kinds)}
    else:
        groups = {
            "": found.new,
            " taken in before": found.known,
            " updated": found.changed,
            " skipped": found.skipped,
        }
    return [
        ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items()) + how
        for how, counts in groups.items()
        if counts
    ]
