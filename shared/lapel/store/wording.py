"""Finding records by any words that they hold, or once held. It reads every record."""

import re

from lapel.store.database import Database
from lapel.text import find_outside_placeholders

# The fields that hold somebody's words rather than Lapel's own terms. A number keys a list's item.
_WORDS = """
SELECT n, concat_ws(
    char(10),
    text,
    iif(?1, ref, NULL),
    iif(speaker IN ('me', 'unknown'), NULL, speaker),
    iif(event_type = 'utterance', NULL, (
        SELECT group_concat(atom, char(10)) FROM json_tree(fields)
        WHERE type = 'text' AND atom NOT IN ('me', 'unknown') AND (typeof(key) = 'integer' OR key IN
            ('title', 'summary', 'description', 'subject', 'alias', 'aspect', 'object', 'condition')
        )
    )),
    (SELECT group_concat(text_before, char(10)) FROM history WHERE n = records.n)
) FROM records WHERE kind != 'vault' AND n > ?2 AND {only} ORDER BY n LIMIT 1000
"""


def numbers_with(
    database: Database, pattern: re.Pattern[str], id: str | None, *, refs: bool
) -> list[int]:
    sql = _WORDS.format(only="id = ?3" if id else "?3 IS NULL")
    matching, last = list[int](), 0
    while rows := database.rows(sql, refs, last, id):
        matching.extend(
            n
            for n, words in rows
            if pattern.search(words) and find_outside_placeholders(pattern, words)
        )
        last = rows[-1][0]
    return matching
