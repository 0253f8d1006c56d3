"""Finding records by any words that they hold, or once held. It reads every record."""

import json
import re
from collections.abc import Iterator

from lapel.store.database import Database
from lapel.text.spans import find_outside_placeholders
from lapel.types.kinds import EventType

# The fields that hold somebody's words rather than Lapel's own terms, as any list's items do.
_WORDED = {"title", "summary", "description", "subject", "alias", "aspect", "object", "condition"}
_NOBODY = ("me", "unknown")
_WORDS = f"""
SELECT n, concat_ws(
    '\n',
    text,
    CASE WHEN ? = 1 THEN ref END,
    CASE WHEN speaker NOT IN {_NOBODY} THEN speaker END,
    (SELECT string_agg(text_before, '\n') FROM history WHERE n = records.n)
), CASE WHEN event_type IS DISTINCT FROM '{EventType.UTTERANCE}' THEN fields END
FROM records WHERE kind != 'vault' AND n > ? AND {{only}} ORDER BY n LIMIT 1000
"""


def numbers_with(
    database: Database, pattern: re.Pattern[str], id: str | None, *, refs: bool
) -> list[int]:
    sql = _WORDS.format(only="id = ?" if id else "? IS NULL")
    matching, last = list[int](), 0
    while rows := database.rows(sql, refs, last, id or None):
        for n, words, fields in rows:
            if fields:
                words = "\n".join([words, *_worded(json.loads(fields), False)])
            if pattern.search(words) and find_outside_placeholders(pattern, words):
                matching.append(n)
        last = rows[-1][0]
    return matching


def _worded(value: object, wanted: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _worded(each, key in _WORDED)
    elif isinstance(value, list):
        for each in value:
            yield from _worded(each, True)
    elif wanted and isinstance(value, str) and value not in _NOBODY:
        yield value
