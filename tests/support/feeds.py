"""A `Feed` that only keeps what a device hands it, and a way to run a device against one."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime


class RecordingFeed:
    clock_is_set = True

    collected_until = None

    def __init__(self, saved=None):
        """`saved` is what an earlier run left."""
        self.muted = False
        self.stop = threading.Event()
        self.live, self.uncommitted, self.recorded = [], [], []
        self.gaps, self.warnings = [], []
        self.connections = 0
        self.saved = {} if saved is None else saved

    def now(self):
        return datetime.now(UTC)

    @property
    def stopping(self):
        return self.stop.is_set()

    def wait(self, seconds):
        return not self.stop.wait(seconds)

    def put(self, event):
        self.live.append(event)

    def put_recorded(self, event, ref=None):
        self.uncommitted.append((ref, event))

    def commit(self):
        self.recorded += self.uncommitted
        self.uncommitted = []

    def recovered(self, since, until):
        self.gaps = [gap for gap in self.gaps if not since <= gap[0] <= gap[1] <= until]

    def collected(self, until):
        self.collected_until = until

    def connected(self):
        self.connections += 1

    def missed(self, since, until, reason):
        self.gaps.append((since, until, reason))

    def report(self, *, battery=None, warning=None):
        if warning is not None:
            self.warnings.append(warning)

    def recall(self, key):
        return json.loads(self.saved.get(key, "null"))

    def save(self, key, value):
        self.saved[key] = json.dumps(value)


@contextmanager
def running(device, feed):
    """Gives the future of `run`. On leaving, the device has to stop."""
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(device.run, feed)
        try:
            yield run
        finally:
            feed.stop.set()
        run.exception(30)


def eventually(holds, run=None, seconds=60):
    """Wait for something, and show why if the device's `run` ends first."""
    deadline = time.monotonic() + seconds
    while not (result := holds()):
        if run and run.done():
            run.result()
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
