"""Tells speakers apart by their voices. Importing this loads no model runtime."""

from lapel.store import Store


def wearer_is_enrolled(store: Store) -> bool:
    return bool(store.database.value("SELECT 1 FROM wearer_prints LIMIT 1"))
