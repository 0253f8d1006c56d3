"""What the threads of a running hub share."""

from dataclasses import dataclass

from lapel import Memory
from lapel_edge.service.dating import Dating
from lapel_edge.service.muting import Barred
from lapel_edge.service.recorder import Recorder
from lapel_edge.service.spool import Spool


@dataclass(frozen=True, slots=True)
class Parts:
    memory: Memory
    spool: Spool
    recorder: Recorder
    dating: Dating
    barred: Barred
    """On a connection of its own, which only reads, and so never waits for a writer."""
