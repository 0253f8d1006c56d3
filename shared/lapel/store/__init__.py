"""One database holds the records of every kind and their indexes, and all SQL on it is here.

`Store` reads and writes records, and has an attribute for each group of tables beside them, such
as `jobs`, `outbox` and `replica`. A `Selection` filters records. A query that is more than a filter
is a named function in the module of its topic, such as `turns` or `facts`.
"""

from lapel.store.database import Database
from lapel.store.selection import Selection
from lapel.store.store import HUB_SCHEMA, REPLICA_SCHEMA, Store

__all__ = ["HUB_SCHEMA", "REPLICA_SCHEMA", "Database", "Selection", "Store"]
