"""What the threads of a running hub share."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from lapel import Memory
from lapel_edge.spool.clock import Clock
from lapel_edge.spool.clock_correction import ClockCorrector
from lapel_edge.spool.mutes import ExcludedTime
from lapel_edge.spool.purge import purge
from lapel_edge.spool.queue import Spool, SpoolFolder
from lapel_edge.spool.recorder import Recorder


@dataclass(frozen=True, slots=True)
class Locked:
    """What a feed needs while the store is shut."""

    set_mute: Callable[[bool], None]
    handover: "threading.RLock" = field(default_factory=threading.RLock)
    """Held to use the stand-in for the store, and while the real one takes its place."""


@dataclass(frozen=True, slots=True)
class HubContext:
    memory: Memory
    spool: Spool
    recorder: Recorder
    clock_corrector: ClockCorrector
    excluded: ExcludedTime
    """On a connection of its own, which only reads, and so never waits for a writer."""
    locked: Locked | None = None
    """Set while the store is shut, and `memory` only stands in for it."""


@contextmanager
def open_context(memory: Memory, clock: Clock) -> Iterator[HubContext]:
    with memory.coverage_reader() as coverage:
        spool = Spool(SpoolFolder.of(memory), memory.settings.capture.spool_bytes)
        excluded, clock_corrector = (
            ExcludedTime(coverage, memory.settings),
            ClockCorrector(memory, clock),
        )
        hook = partial(purge, memory)
        memory.after_erasing.append(hook)
        try:
            yield HubContext(
                memory, spool, Recorder(spool, excluded, clock_corrector), clock_corrector, excluded
            )
        finally:
            memory.after_erasing.remove(hook)
