"""Hearing the wearer through one of the hub's devices, to learn their voice."""

import threading
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from lapel import Document, InputError, Memory, NotFoundError
from lapel.memory import system_clock
from lapel_bridge import Audio, Frame
from lapel_edge.devices import registry
from lapel_edge.devices.interface import Device, DeviceError
from lapel_edge.spool.lock import is_running
from lapel_edge.voices.enrolment import VoiceSample, one_voice, sample_of_audio
from lapel_edge.voices.print_store import TurnPrint, VoiceBook
from lapel_edge.voices.prints import pooled

_CONNECTING_SECONDS = 45.0
_CATCHING_UP = timedelta(seconds=120)
_LAST_WORDS = timedelta(seconds=10)
_LOOK_SECONDS = 0.5


def listen(
    memory: Memory, name: str, seconds: float, tell: Callable[[str], None]
) -> tuple[VoiceSample, list[str]]:
    """Learn the voice that speaks next.

    Also returns its turns' ids, if a running hub stored any.
    """
    added = next((each for each in registry.added(memory) if each.name == name), None)
    if added is None:
        raise NotFoundError(f"No device is named {name!r}: see `lapel devices list`")
    device = added.device()
    if not device.captures_live:
        raise InputError(f"{name} does not listen live: give one of its recordings instead")
    prompt = f"Talk or read aloud for {seconds:.0f} seconds, with nobody else speaking."
    if not is_running(memory.home):
        audio = record(device, seconds, lambda: tell(prompt))
        return sample_of_audio(audio, memory.settings.models.voice), []
    if added.speaker or memory.settings.hearing.only_wearer:
        why = f"{name} has a fixed speaker" if added.speaker else "hearing.only_wearer is on"
        raise InputError(f"The running hub keeps no new voice, since {why}: stop it first")
    since = memory.now()
    tell(prompt)
    turns = _next_turns(memory, name, since, since + timedelta(seconds=seconds), tell)
    own = one_voice([turn.print for turn in turns])
    return VoiceSample(pooled(own)), [turn.id for turn in turns if turn.print in own]


def record(device: Device, seconds: float, begin: Callable[[], None]) -> list[Audio]:
    """Run a device that no hub holds. Its audio stays in this process's memory."""
    feed = _Recorder(seconds, begin)
    device.run(feed)
    if not feed.audio:
        raise DeviceError(
            "No sound came from that device: check that it is on and has a microphone"
        )
    return feed.audio


def _next_turns(
    memory: Memory, ref: str, since: datetime, until: datetime, tell: Callable[[str], None]
) -> list[TurnPrint]:
    book, clock = VoiceBook(memory), memory.now
    while clock() < until:
        time.sleep(_LOOK_SECONDS)
    tell("That is enough. Waiting for the hub to hear it, which can take two minutes.")
    last_words = max(until - _LAST_WORDS, since)
    while not book.heard_by(ref, last_words, until + _CATCHING_UP):
        if clock() >= until + _CATCHING_UP:
            break
        time.sleep(_LOOK_SECONDS)
    if not (turns := book.heard_by(ref, since, until)):
        raise DeviceError(
            f"The hub stored no speech from {ref}: `lapel status` shows if it is muted or behind"
        )
    return turns


class _Recorder:
    """A `Feed` that takes live audio for a while, and leaves all else to the hub."""

    # While the clock is not set, a device keeps what it has stored, for the hub to collect later.
    clock_is_set = False
    muted = False

    def __init__(self, seconds: float, begin: Callable[[], None]) -> None:
        self.audio: list[Audio] = []
        self._seconds = seconds
        self._heard = 0.0
        self._begin = begin
        self._begun = threading.Lock()
        self._deadline = time.monotonic() + _CONNECTING_SECONDS

    def now(self) -> datetime:
        return system_clock()

    def is_muted_within(self, since: datetime, until: datetime) -> bool:
        return False

    @property
    def takes_recordings(self) -> bool:
        return False

    @property
    def stopping(self) -> bool:
        # A microphone that sleeps in silence may never send enough.
        return self._heard >= self._seconds or time.monotonic() >= self._deadline

    def wait(self, seconds: float) -> bool:
        until = time.monotonic() + seconds
        while not self.stopping and (left := until - time.monotonic()) > 0:
            time.sleep(min(left, _LOOK_SECONDS))
        return not self.stopping

    def connected(self) -> None:
        if self._begun.acquire(blocking=False):
            self._deadline = time.monotonic() + self._seconds + _LAST_WORDS.total_seconds()
            self._begin()

    def put(self, event: Audio | Frame) -> None:
        if isinstance(event, Audio) and not self.stopping:
            self.connected()
            self.audio.append(event)
            self._heard += event.seconds

    def put_recorded(
        self,
        event: Audio | Frame | Document,
        ref: str | None = None,
        *,
        recording: str | None = None,
    ) -> None:
        """Refuse stored capture, or the device would delete what nobody has kept."""
        raise DeviceError("That device has stored audio to hand over: start `lapel run` first")

    def commit(self) -> None: ...

    def recovered(self, since: datetime, until: datetime) -> None: ...

    def collected(self, until: datetime) -> None: ...

    def missed(self, since: datetime, until: datetime, reason: str) -> None: ...

    def report(self, *, battery: int | None = None, warning: str | None = None) -> None: ...

    def mark(self, at: datetime) -> None: ...

    def toggle_mute(self) -> bool:
        return False

    def recall(self, key: str) -> Any:
        return None

    def save(self, key: str, value: Any) -> None: ...
