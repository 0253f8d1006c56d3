"""Finding records by their words: through the indexes, or by reading every record."""

import json
import re
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from lapel.store.database import LISTED, Database, Row
from lapel.store.selection import Selection
from lapel.store.sketches import Numbers
from lapel.store.spellings import NOT_NAMES, Spellings, field_texts
from lapel.text.spans import find_outside_placeholders
from lapel.types.kinds import Episode, EventType, Fact, Resource
from lapel.types.records import Record

# Scripts whose words are not set apart by spaces, or carry their particles with them.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
_CHARACTER = re.compile(f"([{_UNSPACED}])")
_WORD = re.compile(f"[{_UNSPACED}]+|[^\\W_{_UNSPACED}]+")

_AT_ONCE = 1000  # records
_ALL_WORDS = f"""\
SELECT n, concat_ws(
    '\n',
    text,
    CASE WHEN ? = 1 THEN ref END,
    CASE WHEN speaker NOT IN {NOT_NAMES} THEN speaker END,
    (SELECT string_agg(text_before, '\n') FROM history WHERE n = records.n)
), CASE WHEN event_type IS DISTINCT FROM '{EventType.UTTERANCE}' THEN fields END
FROM records WHERE kind != 'vault' AND {{only}}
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
        self._spellings = Spellings(database)

    def replace(self, n: int, old: Record | None, new: Record | None) -> None:
        if new:
            self._spellings.replace(n, old, new)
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

    def matching(
        self, pattern: re.Pattern[str], id: str | None, *, refs: bool, names: Collection[str] = ()
    ) -> list[int]:
        """Row numbers of the records whose words, present or earlier, match the pattern.

        It reads every record, unless it has an `id`, or the `names` of which the pattern is made.
        """
        if id:
            rows: Iterable[Row] = self._database.rows(_ALL_WORDS.format(only="id = ?"), refs, id)
        elif names and (numbers := self._spellings.candidates(names)) is not None:
            rows = self._words_of(numbers, refs)
        else:
            rows = self._all_words(refs)
        matching = []
        for n, words, fields in rows:
            if fields:
                words = "\n".join([words, *field_texts(json.loads(fields))])
            if pattern.search(words) and find_outside_placeholders(pattern, words):
                matching.append(n)
        return matching

    def scrub(self) -> None:
        self._index.scrub()

    def _words_of(self, numbers: list[int], refs: bool) -> Iterator[Row]:
        sql = _ALL_WORDS.format(only=f"n {LISTED}")
        for start in range(0, len(numbers), _AT_ONCE):
            yield from self._database.rows(sql, refs, json.dumps(numbers[start : start + _AT_ONCE]))

    def _all_words(self, refs: bool) -> Iterator[Row]:
        sql, last = _ALL_WORDS.format(only=f"n > ? ORDER BY n LIMIT {_AT_ONCE}"), 0
        while rows := self._database.rows(sql, refs, last):
            yield from rows
            last = rows[-1][0]


def _spaced(text: str) -> str:
    return _CHARACTER.sub(r" \1 ", text)


def _phrases(words: Iterable[str]) -> list[str]:
    return [_spaced(word) for word in dict.fromkeys(words)]


def _cases(character: str) -> str:
    """The character in each of its cases, since a database may fold only ASCII letters."""
    cases = {character, character.lower(), character.upper()}
    return "".join(sorted(case for case in cases if len(case) == 1))
