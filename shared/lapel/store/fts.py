"""The keyword index in SQLite, on FTS5."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lapel.store.database import Database

# As bytes, since a key may end in the middle of a character.
_NEXT_WORD = "SELECT CAST(term AS BLOB) FROM words_in_use WHERE term >= CAST(? AS TEXT) LIMIT 1"


class Fts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def insert(self, n: int, text: str) -> None:
        self._database.run("INSERT INTO words (rowid, text) VALUES (?, ?)", n, text)

    def delete(self, n: int, text: str) -> None:
        sql = "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)"
        self._database.run(sql, n, text)

    def best(
        self, phrases: Sequence[str], condition: str, parameters: Sequence[object], limit: int
    ) -> list[tuple[int, float]]:
        return self._database.rows(
            "SELECT n, -bm25(words) AS score FROM words CROSS JOIN records ON n = words.rowid "
            f"WHERE words MATCH ? AND {condition} ORDER BY score DESC, n LIMIT ?",
            *(_any_of(phrases), *parameters, limit),
        )

    def holders(self, phrases: Sequence[str], below: int, limit: int) -> NDArray[np.int64]:
        listed = self._database.value(
            "SELECT group_concat(rowid) FROM (SELECT rowid FROM words "
            "WHERE words MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?)",
            *(_any_of(phrases), below, limit),
        )
        return np.fromstring(listed or "", np.int64, sep=",")

    def scrub(self) -> None:
        """Merge the index if the key of one of its pages is the start of a deleted word alone.

        FTS5's secure deletion clears the pages, but not their keys. Looking takes no write lock.
        Each key has a "0" before the word.
        """
        database = self._database
        keys = database.column("SELECT DISTINCT substr(term, 2) FROM words_idx WHERE term > x'30'")
        if all(map(self._starts_a_word, keys)):
            return
        with database.transaction():
            # `optimize` leaves a lone segment as it is, so give it a second one to merge.
            self.insert(0, "0")
            database.run("INSERT INTO words (words) VALUES ('optimize')")
            self.delete(0, "0")

    def _starts_a_word(self, key: bytes) -> bool:
        word = self._database.value(_NEXT_WORD, key)
        return word is not None and bool(word.startswith(key))

    def substring(self, places: Iterable[str]) -> tuple[str, str]:
        classes = (f"[{each}]" if len(each) > 1 or each in "*?[" else each for each in places)
        return "text GLOB ?", f"*{''.join(classes)}*"


def _any_of(phrases: Iterable[str]) -> str:
    """Quoted, so that nothing in them is an operator."""
    quoted = (phrase.replace('"', " ").replace("\0", " ") for phrase in phrases)
    return " OR ".join(f'"{phrase}"' for phrase in quoted)
