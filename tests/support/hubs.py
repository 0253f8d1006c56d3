"""A hub whose clock and threads the test drives itself, and which it can drop like a kill."""

import threading
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files

import numpy as np
from faster_whisper import decode_audio

from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.capture.http_feed import HttpFeeds
from lapel_edge.capture.supervisor import Supervisor
from lapel_edge.pipeline.worker import PipelineWorker
from lapel_edge.service.housekeeping import Housekeeping
from lapel_edge.service.sync_job import Syncer
from lapel_edge.spool.clock import Clock
from lapel_edge.spool.context import open_context
from lapel_edge.spool.health import ServiceHealth
from lapel_edge.spool.segments import Medium

DAY = files("lapel_sim") / "scenarios" / "day"
T0 = datetime(2026, 3, 14, 9, 0, tzinfo=UTC).timestamp()
SECOND = 2 * SAMPLE_RATE


def moment(seconds):
    return datetime.fromtimestamp(T0 + seconds, UTC)


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


@cache
def recording(name):
    return pcm(decode_audio(str(DAY / f"{name}.opus")))


def hum(seconds, level=1):
    """Not speech, and never zero, so that a test can tell it from what was blanked."""
    return np.full(round(seconds * SAMPLE_RATE), level, "<i2").tobytes()


class Machine:
    """Its clock starts at T0, less `slow`."""

    def __init__(self, slow=0.0, synchronised=True, boot="first"):
        self.uptime, self.booted, self.synchronised = 0.0, T0 - slow, synchronised
        self.clock = Clock(
            wall=lambda: self.booted + self.uptime,
            uptime=lambda: self.uptime,
            synchronised=lambda: self.synchronised,
            battery_backed=lambda: False,
            boot=boot,
            wait=lambda stop, seconds: stop.wait(min(seconds, 0.01)),
        )


class SteppedHub:
    def __init__(self, memory, machine=None):
        self.memory, self.machine = memory, machine or Machine()
        memory.store.clock = lambda: datetime.fromtimestamp(self.machine.clock.wall(), UTC)
        self._stack = ExitStack()
        self.restart()

    def restart(self):
        """Nothing is flushed or saved first."""
        self._stack.close()
        self.context = self._stack.enter_context(open_context(self.memory, self.machine.clock))
        self.supervisor = Supervisor(self.context, ServiceHealth.load(self.memory).devices)
        self.worker = PipelineWorker(self.context)
        self.syncer = Syncer(self.context)
        self.upkeep = Housekeeping(self.context, self.supervisor, self.worker, self.syncer)
        self.pushes = HttpFeeds(self.context)

    def close(self):
        self.supervisor.stop()
        self._stack.close()

    def feed(self, name="pin", speaker="me"):
        return self.supervisor.feed(name, speaker)

    def play(self, audio, name="pin", speaker="me", work=False):
        """Live, a second at a time."""
        feed = self.feed(name, speaker)
        for start in range(0, len(audio), SECOND):
            event = Audio(feed.now(), audio[start : start + SECOND])
            self.machine.uptime += event.seconds
            feed.put(event)
            feed.flush()
            if work:
                self.work()

    def work(self):
        while self.worker.step():
            pass

    def drain(self):
        self.worker.hurry.set()
        self.work()
        self.worker.hurry = threading.Event()

    def spooled(self):
        """The audio that anyone with the key would find."""
        folder = self.context.spool.folder
        segments = [*folder.segments(Medium.AUDIO), *folder.aside.segments(Medium.AUDIO)]
        return b"".join(each.read(chunk) for each in segments for chunk in each.chunks())

    def seconds_spooled(self):
        return np.count_nonzero(np.frombuffer(self.spooled(), "<i2")) / SAMPLE_RATE


def turns(memory):
    return [each for each in memory.records("episodic") if each.event_type == "utterance"]


def said(memory):
    return " ".join(each.text for each in turns(memory)).lower()
