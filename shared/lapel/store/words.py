"""The keyword index, on FTS5."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from lapel.kinds import Episode, Fact, Resource
from lapel.records import Record
from lapel.store.database import Database
from lapel.store.selection import Selection
from lapel.store.sketches import Numbers

# Scripts whose words are not set apart by spaces, or carry their particles with them.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
_CHARACTER = re.compile(f"([{_UNSPACED}])")
_WORD = re.compile(f"[{_UNSPACED}]+|[^\\W_{_UNSPACED}]+")


def terms(text: str) -> list[str]:
    """The words of a query. A run of CJK text gives its overlapping pairs of characters."""
    found: list[str] = []
    for word in _WORD.findall(text.lower()):
        if len(word) > 1 and _CHARACTER.match(word):
            found.extend(word[at : at + 2] for at in range(len(word) - 1))
        else:
            found.append(word)
    return list(dict.fromkeys(found))


def _spaced(text: str) -> str:
    return _CHARACTER.sub(r" \1 ", text)


def _any_of(phrases: Iterable[str]) -> str:
    """Quoted, so that nothing in them is an operator."""
    quoted = (_spaced(phrase).replace('"', " ") for phrase in dict.fromkeys(phrases))
    return " OR ".join(f'"{phrase}"' for phrase in quoted)


def _in_any_case(text: str) -> str:
    """A GLOB pattern, since LIKE knows the cases of ASCII letters alone."""
    classes = []
    for each in text:
        cases = {case for case in (each, each.lower(), each.upper()) if len(case) == 1}
        classes.append(f"[{''.join(cases)}]" if len(cases) > 1 or each in "*?[" else each)
    return f"*{''.join(classes)}*"


def _indexed(record: Record) -> str:
    """FTS5 keeps no copy, and needs this same text to delete it: a change here is a migration."""
    fields = record.fields
    if isinstance(fields, Episode | Resource):
        return _spaced(f"{fields.title} {record.text}")
    if isinstance(fields, Fact):
        return _spaced(f"{fields.alias} {record.text}")
    return _spaced(record.text)


class Words:
    def __init__(self, database: Database) -> None:
        self._database = database

    def replace(self, n: int, old: Record | None, new: Record | None) -> None:
        before = _indexed(old) if old else None
        after = _indexed(new) if new else None
        if before == after:
            return
        if before is not None:
            self._delete(n, before)
        if after is not None:
            self._insert(n, after)

    def best(self, words: list[str], selection: Selection, limit: int) -> dict[int, float]:
        """BM25 scores of the records that best match any of the words, by row number."""
        if not words:
            return {}
        condition, parameters = selection.sql()
        rows = self._database.rows(
            "SELECT n, -bm25(words) AS score FROM words CROSS JOIN records ON n = words.rowid "
            f"WHERE words MATCH ? AND {condition} ORDER BY score DESC LIMIT ?",
            _any_of(words),
            *parameters,
            limit,
        )
        return dict(rows)

    def holders(self, phrases: Iterable[str], below: int, limit: int) -> Numbers:
        """The row numbers of the latest records that hold any of the phrases, in order."""
        listed = self._database.value(
            "SELECT group_concat(rowid) FROM (SELECT rowid FROM words "
            "WHERE words MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?)",
            *(_any_of(phrases), below, limit),
        )
        return np.sort(np.fromstring(listed or "", np.int64, sep=","))

    def containing(self, texts: Collection[str], selection: Selection, limit: int) -> list[int]:
        """The latest records with any of these in their text, in any case. May read them all."""
        condition, parameters = selection.sql()
        tests = " OR ".join(["text GLOB ?"] * len(texts))
        return self._database.column(
            f"SELECT n FROM records WHERE {condition} AND ({tests}) ORDER BY n DESC LIMIT ?",
            *(*parameters, *map(_in_any_case, texts), limit),
        )

    def rewrite(self) -> None:
        """Build the index's pages anew; their keys hold the beginnings of deleted words."""
        # `optimize` leaves a lone segment as it is, so give it a second one to merge.
        self._insert(0, "0")
        self._database.run("INSERT INTO words (words) VALUES ('optimize')")
        self._delete(0, "0")

    def _insert(self, n: int, text: str) -> None:
        self._database.run("INSERT INTO words (rowid, text) VALUES (?, ?)", n, text)

    def _delete(self, n: int, text: str) -> None:
        sql = "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)"
        self._database.run(sql, n, text)
