"""Finding records by their words: through the keyword index, or by reading every record."""

import json
import re
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from lapel.store.database import Database
from lapel.store.selection import Selection
from lapel.store.sketches import Numbers
from lapel.text.spans import find_outside_placeholders
from lapel.types.kinds import Episode, EventType, Fact, Resource
from lapel.types.records import Record

# Scripts whose words are not set apart by spaces, or carry their particles with them.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
_CHARACTER = re.compile(f"([{_UNSPACED}])")
_WORD = re.compile(f"[{_UNSPACED}]+|[^\\W_{_UNSPACED}]+")

# The fields that hold somebody's words rather than Lapel's own terms. The items of any list count
# too.
_TEXT_FIELDS = {
    "title",
    "summary",
    "description",
    "subject",
    "alias",
    "aspect",
    "object",
    "condition",
    "owner",
}
_NOT_NAMES = ("me", "unknown")
_ALL_WORDS = f"""\
SELECT n, concat_ws(
    '\n',
    text,
    CASE WHEN ? = 1 THEN ref END,
    CASE WHEN speaker NOT IN {_NOT_NAMES} THEN speaker END,
    (SELECT string_agg(text_before, '\n') FROM history WHERE n = records.n)
), CASE WHEN event_type IS DISTINCT FROM '{EventType.UTTERANCE}' THEN fields END
FROM records WHERE kind != 'vault' AND n > ? AND {{only}} ORDER BY n LIMIT 1000
"""


def terms(text: str) -> list[str]:
    """The words of a query. A run of CJK text gives its overlapping pairs of characters."""
    found: list[str] = []
    for word in _WORD.findall(text.lower()):
        if len(word) > 1 and _CHARACTER.match(word):
            found.extend(word[at : at + 2] for at in range(len(word) - 1))
        else:
            found.append(word)
    return list(dict.fromkeys(found))


def indexed(record: Record) -> str:
    """The text under which a record is indexed.

    The index keeps no copy, and needs the same text to delete it: a change here needs a migration.
    """
    fields = record.fields
    if isinstance(fields, Episode | Resource):
        return _spaced(f"{fields.title} {record.text}")
    if isinstance(fields, Fact):
        return _spaced(f"{fields.alias} {record.text}")
    return _spaced(record.text)


class KeywordTable:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._index = database.keywords

    def replace(self, n: int, old: Record | None, new: Record | None) -> None:
        before = indexed(old) if old else None
        after = indexed(new) if new else None
        if before == after:
            return
        if before is not None:
            self._index.delete(n, before)
        if after is not None:
            self._index.insert(n, after)

    def best(self, words: list[str], selection: Selection, limit: int) -> dict[int, float]:
        """BM25 scores of the records that best match any of the words, by row number."""
        if not words:
            return {}
        condition, parameters = selection.sql()
        return dict(self._index.best(_phrases(words), condition, parameters, limit))

    def holders(self, phrases: Iterable[str], below: int, limit: int) -> Numbers:
        """The row numbers of the latest records that hold any of the phrases, in order."""
        return np.sort(self._index.holders(_phrases(phrases), below, limit))

    def containing(self, texts: Collection[str], selection: Selection, limit: int) -> list[int]:
        """The latest records with any of these in their text, in any case. It may scan all."""
        condition, parameters = selection.sql()
        tests = [self._index.substring(map(_cases, text)) for text in texts]
        either = " OR ".join(test for test, _ in tests)
        return self._database.column(
            f"SELECT n FROM records WHERE {condition} AND ({either}) ORDER BY n DESC LIMIT ?",
            *(*parameters, *(pattern for _, pattern in tests), limit),
        )

    def matching(self, pattern: re.Pattern[str], id: str | None, *, refs: bool) -> list[int]:
        """Row numbers of the records whose words, present or earlier, match the pattern.

        Without an `id`, it reads every record.
        """
        sql = _ALL_WORDS.format(only="id = ?" if id else "? IS NULL")
        matching, last = list[int](), 0
        while rows := self._database.rows(sql, refs, last, id or None):
            for n, words, fields in rows:
                if fields:
                    words = "\n".join([words, *_field_texts(json.loads(fields), False)])
                if pattern.search(words) and find_outside_placeholders(pattern, words):
                    matching.append(n)
            last = rows[-1][0]
        return matching

    def rewrite(self) -> None:
        self._index.rewrite()


def _field_texts(value: object, wanted: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _field_texts(each, key in _TEXT_FIELDS)
    elif isinstance(value, list):
        for each in value:
            yield from _field_texts(each, True)
    elif wanted and isinstance(value, str) and value not in _NOT_NAMES:
        yield value


def _spaced(text: str) -> str:
    return _CHARACTER.sub(r" \1 ", text)


def _phrases(words: Iterable[str]) -> list[str]:
    return [_spaced(word) for word in dict.fromkeys(words)]


def _cases(character: str) -> str:
    """The character in each of its cases, since a database may fold only ASCII letters."""
    cases = {character, character.lower(), character.upper()}
    return "".join(sorted(case for case in cases if len(case) == 1))
