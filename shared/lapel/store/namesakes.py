"""Finds the entities whose names begin alike, whatever their accents."""

import unicodedata

from lapel.store.store import Store

_ACCENTED_LATIN = ("à", "ɐ")
# One seek for each name, however many facts mention it.
_NAMES_BETWEEN = (
    "WITH RECURSIVE found (name) AS ("
    "SELECT min(entity) FROM mentions WHERE entity >= ?1 AND entity < ?2 UNION ALL "
    "SELECT (SELECT min(entity) FROM mentions WHERE entity > name AND entity < ?2) "
    "FROM found WHERE name IS NOT NULL) "
    "SELECT name FROM found WHERE name IS NOT NULL"
)


def unaccented(name: str) -> str:
    letters = unicodedata.normalize("NFD", name)
    return unicodedata.normalize("NFC", "".join(c for c in letters if not unicodedata.combining(c)))


def first_name(key: str) -> str:
    return unaccented(key.partition(" ")[0])


def with_same_first_name(store: Store, key: str) -> set[str]:
    """The keys of the entities that share the first word of this key, which is not empty."""
    first = first_name(key)
    initials = {key[0], first[:1]} - {""}
    ranges = [_ACCENTED_LATIN, *((initial, chr(ord(initial) + 1)) for initial in initials)]
    names = (name for each in ranges for name in store.database.column(_NAMES_BETWEEN, *each))
    return {name for name in names if first_name(name) == first}
