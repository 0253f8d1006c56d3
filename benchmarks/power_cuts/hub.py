"""What the scenarios do to a hub, and what the hub has promised in return."""

import hashlib
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from lapel import Memory, Record, Turn
from lapel.maintenance.backup import restore, state
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.recovery_key import RecoveryKey
from lapel.privacy.vault import Vault
from lapel.store.keys import KeyFile
from lapel.store.quarantine import REPLACED, quarantined_folders
from lapel.types.kinds import Episode, EventType, Kind
from lapel_edge.pipeline.streams import DocumentStream, SpoolStream
from lapel_edge.service.key_rotation import rekey
from lapel_edge.spool.clock import Clock
from lapel_edge.spool.context import HubContext, open_context
from lapel_edge.spool.purge import blank
from lapel_edge.spool.queue import CHECKPOINTS, SpoolItem, drop_stale_checkpoints
from lapel_edge.spool.segments import BYTES_A_SECOND, CaptureChannel, Medium, Segment, SegmentHeader
from lapel_edge.spool.spans import Span

HELD, GONE, EITHER = "held", "gone", "either"
"""What is promised of an item. No item may ever be held twice."""

_START = datetime(2026, 3, 2, 9, tzinfo=UTC)
_RECOVERY_KEY = RecoveryKey(bytes(20))
_PIN, _NOTES = CaptureChannel(source="pin"), CaptureChannel(source="notes", ref="notes.txt")
_HALF = BYTES_A_SECOND // 2


class BrokenPromiseError(Exception):
    pass


class Hub:
    """`promise` is told of each item as soon as the call that took or erased it has returned."""

    def __init__(self, root: Path, promise: Callable[[str, str], None]) -> None:
        self.root, self.home = root, root / "hub"
        self._backups = root / "usb" / "backups"
        self._promise = promise
        self._open = ExitStack()

    @cached_property
    def memory(self) -> Memory:
        return self._open.enter_context(Memory.open(self.home))

    @cached_property
    def context(self) -> HubContext:
        return self._open.enter_context(open_context(self.memory, Clock()))

    def start(self) -> None:
        drop_stale_checkpoints(self.context.memory)

    def close(self) -> None:
        for name in ("memory", "context"):
            vars(self).pop(name, None)
        self._open.close()

    def note(self, text: str) -> None:
        self.memory.add(Turn(text, at=_START, ref=text))
        self._promise(HELD, text)

    def keep_secret(self, pin: str) -> None:
        self.memory.add(Turn(f"My locker PIN is {pin}.", at=_START, ref="secret"))
        self._promise(HELD, f"secret {pin}")

    def forget(self, text: str) -> None:
        self._promise(EITHER, text)
        for record in self.memory.records():
            if record.text == text and not record.sources:
                self.memory.forget(record.id)
        self._promise(GONE, text)

    def hear(self, *seconds: int) -> None:
        """Spool these seconds of audio. Each half of a second spells out its own name."""
        halves = [_half(second, part) for second in seconds for part in "ab"]
        header = SegmentHeader(channel=_PIN, at=_START + timedelta(seconds=seconds[0]))
        pcm = b"".join(half.encode().ljust(_HALF, b".") for half in halves)
        self.context.spool.append([SpoolItem(Medium.AUDIO, header, pcm)])
        for half in halves:
            self._promise(HELD, half)

    def receive(self, text: str) -> None:
        header = SegmentHeader(channel=_NOTES, at=_START, title="Notes")
        self.context.spool.append([SpoolItem(Medium.DOCUMENT, header, text.encode())])
        self._promise(HELD, text)

    def mute(self, second: int) -> None:
        """Blank the first half of a second that waits in the spool."""
        self._promise(EITHER, _half(second, "a"))
        cut = Span.of_audio(_START.timestamp() + second, _HALF)
        for segment in self.context.spool.folder.segments(Medium.AUDIO):
            blank(segment, segment.header.at.timestamp(), [cut])
        self._promise(GONE, _half(second, "a"))

    def take_in(self) -> None:
        """Empty the spool into the store. What cannot be read is set aside, as by the worker."""
        spool = self.context.spool
        spool.close(_PIN)
        for lane in spool.lanes():
            is_audio = lane[0] is Medium.AUDIO
            stream = (_SpelledAudioStream if is_audio else DocumentStream)(self.context, lane)
            for segment in spool.waiting(lane):
                if is_audio or segment.content():
                    stream.read(segment)
                else:
                    spool.remove([segment], aside=True)

    def set_aside(self) -> None:
        spool = self.context.spool
        spool.close(_PIN)
        spool.remove(spool.waiting((Medium.AUDIO, _PIN))[:1], aside=True)

    def rotate_keys(self) -> None:
        self.close()
        old = self._key_name()
        rekey(self.home, None)
        self._promise(GONE, old)

    def back_up(self) -> None:
        state.set_recovery_key(self.memory.store, _RECOVERY_KEY)
        for old in self._backups.glob("*.lapel-backup"):
            self._promise(EITHER, old.name)
        self._promise(HELD, back_up(self.memory, self._backups, keep=1).backup.path.name)
        self._promise(HELD, "a backup")

    def restore(self, *items: str) -> None:
        """`items` are in the backup, and so must be in the hub's own store from then on."""
        self.close()
        newest = max(self._backups.glob("*.lapel-backup"))
        restore.restore(newest, _RECOVERY_KEY, self.home, replace=True)
        for item in items:
            self._promise(HELD, item)

    def holdings(self) -> Counter[str]:
        """Start as after a power cut, empty the spool, and count all that there is."""
        with closing(self):
            self.start()
            for path in self.context.spool.folder.aside.files():
                self.context.spool.folder.take(path)
                self.context.spool.adopt(self.context.spool.folder.path / path.name)
            self.take_in()
            self.memory.catch_up()
            found = Counter([*_stored(self.memory), self._key_name(), *self._whole_backups()])
        for folder in quarantined_folders(self.home, REPLACED):
            found |= Counter(_replaced(folder))
        return found

    def _key_name(self) -> str:
        return "key " + hashlib.sha256(KeyFile.for_home(self.home).load().database).hexdigest()[:8]

    def _whole_backups(self) -> set[str]:
        files = [*self._backups.glob("*.lapel-backup")]
        for path in files:
            restore.check(path, _RECOVERY_KEY)
        return {name for path in files for name in (path.name, "a backup")}


class _SpelledAudioStream(SpoolStream):
    """Stands in for Whisper. Like its turns, a second that is read twice is stored twice."""

    def unread(self) -> Segment | None:
        return self._context.spool.after(self.lane, None)

    def read(self, segment: Segment) -> None:
        for chunk in (each for each in segment.chunks() if each.end > self._checkpoint(segment)):
            with self._memory.transaction():
                for half in re.findall(rb"second \d+[ab]", segment.read(chunk) or b""):
                    self._store(half.decode())
                self._memory.checkpoints.set(CHECKPOINTS + segment.name, chunk.end)
        self._remove([segment])

    def _store(self, text: str) -> None:
        id, said = secrets.token_hex(8), Episode(EventType.UTTERANCE)
        self._memory.store.put(Record(id=id, kind=Kind.EPISODIC, text=text, fields=said, at=_START))


def _half(second: int, part: str) -> str:
    return f"second {second}{part}"


def _stored(memory: Memory) -> Iterator[str]:
    database = memory.store.database
    if (faults := database.column("PRAGMA integrity_check")) != ["ok"]:
        raise BrokenPromiseError(f"{database.path} is damaged: {faults[0]}")
    records = memory.records(outdated=True)
    yield from (each.text for each in records if not each.sources and each.kind is not Kind.VAULT)
    values = Vault(memory.store, memory.keys).values_of(memory.records("vault"))
    yield from (f"secret {value}" for value in values.values())


def _replaced(folder: Path) -> Iterator[str]:
    """What a restore moved aside is not lost. That store must open too, with the key beside it."""
    if (folder / "memory.db").exists():
        with Memory.open(folder) as memory:
            yield from _stored(memory)
