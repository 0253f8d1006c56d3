"""For load tests, which fill a hub faster than its models could."""

from lapel.memory import Memory
from lapel.types.records import Record
from lapel.types.vectors import Vector


def plant(memory: Memory, record: Record, vector: Vector) -> None:
    """Store an invented record as it is. It passes no gate, so it must hold nobody's words."""
    memory.store.put(record, vector=vector)
