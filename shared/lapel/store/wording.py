"""Finding records by any words that they hold, or once held. It reads every record."""

import json
import re
from collections.abc import Iterator

from lapel.kinds import EventType
from lapel.store.database import Database, Row
from lapel.text import find_outside_placeholders

# The fields that hold somebody's words rather than Lapel's own terms, as any list's items do.
_WORDED = {"title", "summary", "description", "subject", "alias", "aspect", "object", "condition"}
_NOBODY = ("me", "unknown")
_WORDS = f"""
SELECT n, text, ref, speaker,
    CASE WHEN event_type = '{EventType.UTTERANCE}' THEN NULL ELSE fields END,
    (SELECT string_agg(text_before, '\n') FROM history WHERE n = records.n)
FROM records WHERE kind != 'vault' AND n > ? AND {{only}} ORDER BY n LIMIT 1000
"""


def numbers_with(
    database: Database, pattern: re.Pattern[str], id: str | None, *, refs: bool
) -> list[int]:
    sql = _WORDS.format(only="id = ?" if id else "? IS NULL")
    matching, last = list[int](), 0
    while rows := database.rows(sql, last, id or None):
        for row in rows:
            words = _words(row, refs)
            if pattern.search(words) and find_outside_placeholders(pattern, words):
                matching.append(row[0])
        last = rows[-1][0]
    return matching


def _words(row: Row, refs: bool) -> str:
    _, text, ref, speaker, fields, earlier = row
    worded = fields and "\n".join(_worded(json.loads(fields), False))
    parts = (text, ref if refs else "", "" if speaker in _NOBODY else speaker, worded, earlier)
    return "\n".join(filter(None, parts))


def _worded(value: object, wanted: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _worded(each, key in _WORDED)
    elif isinstance(value, list):
        for each in value:
            yield from _worded(each, True)
    elif wanted and isinstance(value, str) and value not in _NOBODY:
        yield value
