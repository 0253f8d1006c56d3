"""One database holds the records of every kind, and their indexes."""

from lapel.store.database import Database
from lapel.store.selection import Selection
from lapel.store.store import HUB_SCHEMA, REPLICA_SCHEMA, Store

__all__ = ["HUB_SCHEMA", "REPLICA_SCHEMA", "Database", "Selection", "Store"]
