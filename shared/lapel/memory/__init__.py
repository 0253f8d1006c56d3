"""The door to the engine: `Memory`, and a module for each of its topics, such as `memory.sync`.

Other packages import neither `lapel.store` nor `lapel.write`, and get the values they need here.
"""

from lapel.memory.components import Components
from lapel.memory.memory import Memory
from lapel.recall.filters import MAX_RESULTS
from lapel.store import Selection
from lapel.store.home import STORE_NAME
from lapel.store.intervals import FOREVER, Interval, IntervalKind
from lapel.store.mentions import entity_key
from lapel.store.rows import EPOCH, micros, moment
from lapel.store.store import Clock, system_clock
from lapel.store.to_dos import ToDoFilter, list_order
from lapel.write.edit import Keep, to_do_fields
from lapel.write.managers.core import BLOCK_LENGTH

__all__ = [
    "BLOCK_LENGTH",
    "EPOCH",
    "FOREVER",
    "MAX_RESULTS",
    "STORE_NAME",
    "Clock",
    "Components",
    "Interval",
    "IntervalKind",
    "Keep",
    "Memory",
    "Selection",
    "ToDoFilter",
    "entity_key",
    "list_order",
    "micros",
    "moment",
    "system_clock",
    "to_do_fields",
]
