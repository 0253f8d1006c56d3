"""A hub's store as it would read if it held no private record, and so no core and no vault."""

from lapel.store.database import Database, Row, is_hub
from lapel.store.store import Store

_PUBLIC = "EXISTS (SELECT 1 FROM main.records WHERE n = listed.n AND private = 0)"
_FILTERED_TABLES = ", ".join(
    f"{table} AS NOT MATERIALIZED (SELECT * FROM main.{table} AS listed WHERE {test})"
    for table, test in (("records", "+private = 0"), ("listings", _PUBLIC), ("mentions", _PUBLIC))
)


def public_view(store: Store) -> Store:
    """A read-only `Store` without private records. A replica has none, and is its own view."""
    if is_public_view(store) or not is_hub(store.database):
        return store
    view = Store(_PublicDatabase(store.database), store.clock)
    view.vectors = store.vectors
    return view


def is_public_view(store: Store) -> bool:
    return isinstance(store.database, _PublicDatabase)


class _PublicDatabase(Database):
    """Puts a `WITH` before each query that filters `records`, `listings` and `mentions`.

    So no caller can forget the filter. Any query but a plain `SELECT` fails.
    """

    def __init__(self, whole: Database) -> None:
        self._whole = whole
        self.keywords, self.cosine_distance = whole.keywords, whole.cosine_distance

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        if not sql.startswith("SELECT"):
            raise NotImplementedError("The public view of a store only reads")
        return self._whole.rows(f"WITH {_FILTERED_TABLES} {sql}", *parameters)

    def run(self, sql: str, *parameters: object) -> None:
        """Passed through, for the housekeeping that a read may do. It returns no rows to leak."""
        self._whole.run(sql, *parameters)
