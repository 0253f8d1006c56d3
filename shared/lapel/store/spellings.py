"""The index that finds every record which may hold a name, so that forgetting need not read all.

A word here is a run of letters, or one CJK character, as for the patterns of `privacy/names.py`.
The keyword index already finds the plain words of a record's text. This table has the rest: those
of its speaker, ref, fields, history and metadata, and those that FTS5 may split or fold otherwise.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum

from lapel.store.database import LISTED, Database
from lapel.store.rows import fields_adapter
from lapel.text.stopwords import STOPWORDS
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Record

SPELLINGS_VERSION = "1"
"""It rises whenever the rows change. A store with another is indexed again when it is opened."""
SPELLED_AS = "spellings_version"
"""Its key in `meta`."""
NOT_NAMES = ("me", "unknown")

_CJK = "\u3040-\u9fff\uac00-\ud7af"
LETTER = rf"[^\W\d_{_CJK}]"
"""Not of CJK text, which runs on without spaces."""
_WORD = re.compile(f"{LETTER}+|[{_CJK}]")
_WITH_APOSTROPHES = re.compile(f"{LETTER}+(?:['’]+{LETTER}+)*|[{_CJK}]")
# What FTS5 is sure to take for one token: ASCII letters between ASCII marks, or a CJK character.
_BREAK = r"\x01-/:-@\[-`{-\x7f’"
_PLAIN = re.compile(f"(?<![^{_BREAK}])[A-Za-z]{{1,40}}(?![^{_BREAK}])|[\u4e00-\u9fa5\uac00-\ud7a3]")
_LONGEST = 100  # characters, since PostgreSQL limits the size of an index's entry
_ALL = 2**62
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


class Part(StrEnum):
    RECORD = "record"
    HISTORY = "history"
    METADATA = "metadata"


class Spellings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def candidates(self, names: Iterable[str]) -> list[int] | None:
        """Row numbers that include every record with one of the names, in any case or accents.

        None if any record may have one: the name has no letter, or the table is not filled yet.
        """
        wanted = [_telling_words(name) for name in names]
        version = self._database.value("SELECT value FROM meta WHERE key = ?", SPELLED_AS)
        if version != SPELLINGS_VERSION or not all(wanted):
            return None
        holders = {forms: self._holders(forms) for forms in {e for name in wanted for e in name}}
        found = (set.intersection(*(holders[forms] for forms in name)) for name in wanted)
        return sorted(set[int]().union(*found))

    def replace(self, n: int, old: Record | None, new: Record) -> None:
        before, after = _of_record(old) if old else set(), _of_record(new)
        sql = "DELETE FROM spellings WHERE word = ? AND n = ? AND part = ?"
        if gone := before - after:
            self._database.run_many(sql, ((word, n, Part.RECORD) for word in gone))
        self._insert((word, n, Part.RECORD) for word in after - before)

    def add(self, n: int, part: Part, text: str) -> None:
        self._insert((word, n, part) for word in _words(text))

    def drop(self, n: int, part: Part) -> None:
        self._database.run("DELETE FROM spellings WHERE n = ? AND part = ?", n, part)

    def set_metadata(self, id: str, metadata: object) -> None:
        for n in self._database.column("SELECT n FROM records WHERE id = ?", id):
            self.drop(n, Part.METADATA)
            self.add(n, Part.METADATA, _strings(metadata))

    def rebuild(self, records: dict[int, Record]) -> None:
        self._database.run(f"DELETE FROM spellings WHERE n {LISTED}", json.dumps(list(records)))
        rows = self.rows_of(records)
        self._insert(sorted((word, n, part) for n in rows for word, part in rows[n]))

    def rows_of(self, records: dict[int, Record]) -> dict[int, set[tuple[str, Part]]]:
        """What the table should hold for these stored records."""
        rows: dict[int, set[tuple[str, Part]]] = defaultdict(set)
        numbers = json.dumps(list(records))
        for n, record in records.items():
            rows[n].update((word, Part.RECORD) for word in _of_record(record))
        sql = f"SELECT n, text_before FROM history WHERE n {LISTED} AND text_before IS NOT NULL"
        for n, text in self._database.rows(sql, numbers):
            rows[n].update((word, Part.HISTORY) for word in _words(text))
        sql = f"SELECT n, metadata FROM records CROSS JOIN annotations USING (id) WHERE n {LISTED}"
        for n, text in self._database.rows(sql, numbers):
            rows[n].update((word, Part.METADATA) for word in _words(_strings(json.loads(text))))
        return rows

    def _holders(self, forms: Collection[str]) -> set[int]:
        sql = f"SELECT n FROM spellings WHERE word {LISTED}"
        found = set(self._database.column(sql, json.dumps(list(forms))))
        if plain := list(filter(_PLAIN.fullmatch, forms)):
            found.update(self._database.keywords.holders(plain, _ALL, _ALL).tolist())
        return found

    def _insert(self, rows: Iterable[tuple[str, int, Part]]) -> None:
        if listed := list(rows):
            sql = "INSERT INTO spellings (word, n, part) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
            self._database.run_many(sql, listed)


def all_words(record: Record, *, refs: bool) -> str:
    """Whatever in it is somebody's words, one part on each line."""
    parts = [record.text]
    if refs and record.ref:
        parts.append(record.ref)
    if record.speaker not in NOT_NAMES:
        parts.append(record.speaker)
    if record.event_type is not EventType.UTTERANCE:
        fields = fields_adapter(record.kind).dump_json(record.fields, exclude_defaults=True)
        parts += field_texts(json.loads(fields))
    return "\n".join(parts)


def field_texts(value: object, wanted: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from field_texts(each, key in _TEXT_FIELDS)
    elif isinstance(value, list):
        for each in value:
            yield from field_texts(each, True)
    elif wanted and isinstance(value, str) and value not in NOT_NAMES:
        yield value


def _of_record(record: Record) -> set[str]:
    if record.kind is Kind.VAULT:
        return set()
    return _words(all_words(record, refs=True)) - set(map(_folded, _PLAIN.findall(record.text)))


def _strings(value: object) -> str:
    """Each string and key of a JSON value, one on each line."""
    if isinstance(value, dict):
        return _strings([*value, *value.values()])
    if isinstance(value, list):
        return "\n".join(map(_strings, value))
    return value if isinstance(value, str) else ""


def _words(text: str) -> set[str]:
    return set(map(_folded, _WORD.findall(text)))


def _folded(word: str) -> str:
    """One form for all that a name's pattern takes to be the same word."""
    if word.isascii():
        return word.lower()[:_LONGEST]
    letters = unicodedata.normalize("NFD", word.upper().casefold())
    bare = "".join(each for each in letters if not unicodedata.combining(each))
    return unicodedata.normalize("NFC", bare or word)[:_LONGEST]


def _telling_words(name: str) -> list[frozenset[str]]:
    """For each word of the name, the forms of which a record with the name must have one.

    An apostrophe may be left out, so "O'Neil" ends in the word "neil" or "oneil". Common words are
    not looked up, unless the name has no other.
    """
    words = []
    for word in _WITH_APOSTROPHES.findall(name):
        pieces = re.split("['’]+", word)
        if len(pieces[0]) > len(pieces[-1]):  # "Tom's" starts with "tom" or "toms"
            forms = (pieces[:end] for end in range(1, len(pieces) + 1))
        else:
            forms = (pieces[start:] for start in range(len(pieces)))
        words.append(frozenset(_folded("".join(each)) for each in forms))
    return [forms for forms in words if forms.isdisjoint(STOPWORDS)] or words
