"""A simulated Omi device, the hub's code for it in a thread, and a feed that keeps what it gets."""

import asyncio
import threading
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

import numpy as np

from lapel_bridge import SAMPLE_RATE, Audio, Frame
from lapel_edge.devices import DeviceError
from lapel_edge.devices.omi import Omi
from lapel_sim.omi.device import SimulatedOmi
from lapel_sim.omi.wearable import Wearable
from lapel_sim.playback import Sound

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC).timestamp()
PATIENCE = 30.0


class KilledError(Exception):
    pass


class RecordingFeed:
    """Recorded audio counts once it is committed. `before` is told of each step on disk."""

    collected_until = None

    def __init__(self, device):
        self.device = device
        self.clock_is_set = self.takes_recordings = True
        self.barred = []
        self.muted = self.stopping = self.dead = False
        self.live, self.pending, self.recorded = [], [], []
        self.gaps, self.marks, self.errors = [], [], []
        self.saved = {}
        self.battery, self.warning, self.connections = None, "", 0
        self.before = lambda step: None

    def now(self):
        return datetime.fromtimestamp(self.device.time or T0, UTC)

    def put(self, event):
        self.live.append(event)

    def is_muted_within(self, since, until):
        return any(since.timestamp() <= at < until.timestamp() for at in self.barred)

    def put_recorded(self, event, ref=None, *, recording=None):
        self._step("put_recorded")
        self.pending.append(event)

    def commit(self):
        self._step("commit")
        self.recorded += self.pending
        self.pending = []
        self._step("committed")

    def collected(self, until):
        self.collected_until = until

    def connected(self):
        self.connections += 1

    def missed(self, since, until, reason):
        self.gaps.append((since.timestamp(), until.timestamp()))

    def report(self, *, battery=None, warning=None):
        self.battery = self.battery if battery is None else battery
        self.warning = self.warning if warning is None else warning

    def mark(self, at):
        self.marks.append(at.timestamp())

    def toggle_mute(self):
        self.muted = not self.muted
        return self.muted

    def recall(self, key):
        return self.saved.get(key)

    def save(self, key, value):
        self._step("save")
        self.saved[key] = value
        self._step("saved")

    @property
    def frames(self):
        return [event for event in self.live if isinstance(event, Frame)]

    def _step(self, step):
        if not self.dead:
            self.before(step)
        if self.dead:
            raise KilledError


def _supervise(device, feed):
    while not feed.stopping:
        try:
            with suppress(KilledError):
                Omi.run(device, feed)
        except DeviceError as error:
            feed.errors.append(str(error))
            threading.Event().wait(0.02)
        if feed.dead:
            feed.pending, feed.dead = [], False


@asynccontextmanager
async def paired(model, prepare=lambda wearable, feed: None, **options):
    async with Wearable(model, T0, float("inf")).listening() as wearable:
        device = SimulatedOmi(str(wearable.port), options)
        feed = RecordingFeed(device)
        prepare(wearable, feed)
        hub = asyncio.create_task(asyncio.to_thread(_supervise, device, feed))
        try:
            yield wearable, feed
        finally:
            feed.stopping = True
            await asyncio.wait_for(hub, PATIENCE)


async def until(wearable, happened):
    assert await wearable.advance_until(happened, PATIENCE)


def beeps(seconds, offset=0.0):
    """A beep at each odd second of a sound."""
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    tone = 8000 * np.sin(2 * np.pi * 500 * time) * ((time - 1) % 2 < 0.2)
    return Sound(offset, tone.astype("<i2").tobytes())


def beep_times(events):
    """When each beep began, in the order in which they were handed over."""
    found, latest = [], -np.inf
    for audio in (event for event in events if isinstance(event, Audio)):
        loud = np.flatnonzero(np.abs(np.frombuffer(audio.pcm, "<i2")) > 4000)
        for at in audio.at.timestamp() + loud / SAMPLE_RATE:
            if abs(at - latest) > 0.5:
                found.append(at)
            latest = at
    return found
