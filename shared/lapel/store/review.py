"""Queries on suggestions: the to-dos and facts from overheard talk that the user has yet to see."""

from lapel.store.store import Store
from lapel.types.inputs import ME
from lapel.types.kinds import EventType, Kind
from lapel.types.records import WEARER_SCOPE, Author, Record, Role

# As `is_generated`.
_GENERATED = (
    "EXISTS (SELECT 1 FROM sources AS stated JOIN sources AS seen USING (n, source) "
    "WHERE n = records.n AND stated.position = 0 AND seen.position > 0 "
    f"AND seen.role = '{Role.EXPLAINS}' AND seen.span_start = 0 "
    "AND seen.span_end >= stated.span_end)"
)
_IN_A_CONVERSATION = (
    "EXISTS (SELECT 1 FROM records AS summary WHERE summary.conversation = records.conversation "
    f"AND +summary.event_type = '{EventType.CONVERSATION}')"
)
_SORTS = (f"kind = '{Kind.SEMANTIC}'", f"event_type = '{EventType.COMMITMENT}'")
_FILED = f"({' OR '.join(_SORTS)})"
# It asks only what syncs, so that every replica has the same suggestions.
_SUGGESTED = (
    f"+scope = '{WEARER_SCOPE}' AND author != '{Author.USER}' "
    "AND valid_until IS NULL AND fields NOT LIKE ? "
    f"AND (speaker != '{ME}' OR {_GENERATED}) AND {_IN_A_CONVERSATION}"
)
_DONE = '%"done":true%'


def latest_suggestions(store: Store, limit: int) -> list[Record]:
    """In the order of capture."""
    return list(store.numbered(_latest(store, limit)).values())


def count_suggestions(store: Store, most: int) -> int:
    return len(_latest(store, most))


def is_suggestion(store: Store, id: str) -> bool:
    return bool(store.where(f"id = ? AND {_FILED} AND {_SUGGESTED}", id, _DONE))


def with_verdicts(store: Store) -> list[Record]:
    return store.where(f"{_FILED} AND fields LIKE ?", '%"verdict":"%')


def dismissed_in(store: Store, conversation: str | None) -> list[Record]:
    condition = "conversation = ? AND author = ? AND valid_until IS NOT NULL"
    found = store.where(condition, conversation, Author.USER)
    return [each for each in found if each.is_dismissed]


def _latest(store: Store, limit: int) -> list[int]:
    """Each sort is read apart, down an index by time, so that the walk ends at `limit`."""
    rest = f"{_SUGGESTED} ORDER BY at DESC, n DESC LIMIT ?"
    queries = (f"SELECT at, n FROM records WHERE {sort} AND {rest}" for sort in _SORTS)
    rows = [row for sql in queries for row in store.database.rows(sql, _DONE, limit)]
    return [n for _, n in sorted(rows, reverse=True)[:limit]]
