"""The keyword index, on FTS5."""

import re

from lapel.kinds import Episode, Fact, Resource
from lapel.records import Record
from lapel.store.database import Database
from lapel.store.selection import Selection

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
        query = " OR ".join(f'"{_spaced(word)}"' for word in words)
        rows = self._database.rows(
            "SELECT n, -bm25(words) AS score FROM words CROSS JOIN records ON n = words.rowid "
            f"WHERE words MATCH ? AND {condition} ORDER BY score DESC LIMIT ?",
            query,
            *parameters,
            limit,
        )
        return dict(rows)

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
