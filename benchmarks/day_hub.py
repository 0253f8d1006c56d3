"""The hub's process in `day.py`, on the simulation's clock, and the handle that kills it."""

import asyncio
import mmap
import re
import struct
import subprocess
import sys
import threading
from pathlib import Path

from lapel import Memory
from lapel_edge.service.hub import running_hub
from lapel_edge.spool.clock import Clock

_TIME = struct.Struct("d")


class SharedTime:
    def __init__(self, folder: Path) -> None:
        with (folder / "time").open("a+b") as file:
            file.truncate(_TIME.size)
            # Not struct.pack_into, which zeroes the bytes first, in sight of the other process.
            self._cell = memoryview(mmap.mmap(file.fileno(), _TIME.size)).cast("d")

    def get(self) -> float:
        return self._cell[0]

    def set(self, now: float) -> None:
        self._cell[0] = now

    def wait(self, stop: threading.Event, seconds: float) -> bool:
        until = self.get() + seconds
        while self.get() < until and not stop.wait(0.02):
            pass
        return stop.is_set()


class HubProcess:
    def __init__(self, folder: Path) -> None:
        self.bytes_written = 0
        self._folder = folder
        self._process = self._start()

    def kill(self, *, restart: bool = True) -> None:
        self.bytes_written += process_counter("io", "write_bytes", self._process.pid)
        self._process.kill()
        self._process.communicate()
        if restart:
            self._process = self._start()

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            raise SystemExit(f"The hub ended by itself, with status {self._process.returncode}")

    async def drained_megabytes(self) -> float:
        """Resident memory, once all capture is in memory."""
        print(file=self._process.stdin, flush=True)
        await asyncio.to_thread(self._process.stdout.readline)
        self.check_alive()
        return process_counter("status", "VmRSS", self._process.pid) / 1000

    def _start(self) -> subprocess.Popen:
        command = [sys.executable, __file__, self._folder]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def process_counter(file: str, name: str, pid: int | str = "self") -> int:
    """0 if it is missing, as the sizes are once a process has ended."""
    found = re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)
    return int(found[1]) if found else 0


def serve(folder: Path) -> None:
    time = SharedTime(folder)
    booted = time.get() - 60
    clock = Clock(
        wall=time.get,
        uptime=lambda: time.get() - booted,
        synchronised=lambda: True,
        boot=str(booted),
        wait=time.wait,
    )
    with Memory.open(folder / "hub") as memory, running_hub(memory, clock=clock) as hub:
        for _ in sys.stdin:
            hub.drain(timeout=7200)
            print(flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
