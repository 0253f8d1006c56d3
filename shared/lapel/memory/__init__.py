"""The door to the engine: `Memory`, and a module for each of its topics, such as `memory.sync`."""

from lapel.memory.memory import Memory
from lapel.recall.filters import MAX_RESULTS
from lapel.store.home import STORE_NAME
from lapel.write.managers.core import BLOCK_LENGTH

__all__ = ["BLOCK_LENGTH", "MAX_RESULTS", "STORE_NAME", "Memory"]
