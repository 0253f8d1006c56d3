"""The keyword index in PostgreSQL: FTS5's own terms and its BM25, on two plain tables.

PostgreSQL's text search stems differently and has no BM25, so it would rank differently.
"""

import hashlib
import re
import threading
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import numpy as np
import sqlcipher3
from numpy.typing import NDArray

from lapel.store.database import Database
from lapel.store.postgres.dialect import Array, escaped

_K1, _B, _LEAST_WEIGHT = 1.2, 0.75, 1e-6  # as in FTS5

_INSERT = """
WITH counted AS (INSERT INTO lengths (n, length) VALUES (?1, cardinality(?2::bigint[])))
INSERT INTO postings (term, n, places)
SELECT term, ?1, array_agg(place) FROM unnest(?2::bigint[]) WITH ORDINALITY AS word (term, place)
GROUP BY term
"""
_DELETE = """
WITH counted AS (DELETE FROM lengths WHERE n = ?1)
DELETE FROM postings WHERE term = ANY(?2::bigint[]) AND n = ?1
"""
_OF_TERM = "SELECT n, cardinality(places) AS uses FROM postings WHERE term = ?"
# A phrase occurs where all its terms give the same start: a term's position in the text, minus its
# position in the phrase.
_OF_PHRASE = """
SELECT n, count(*) AS uses FROM (
    SELECT n FROM unnest(?::bigint[]) WITH ORDINALITY AS word (term, place)
    JOIN postings USING (term), unnest(places) AS found
    GROUP BY n, found - place HAVING count(*) = ?
) AS starts GROUP BY n
"""
_PACKED = "SELECT string_agg({}, '') FROM ({}) AS found"


class Postings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def insert(self, n: int, text: str) -> None:
        self._database.run(_INSERT, n, Array.of(_tokenizer().terms(text)))

    def delete(self, n: int, text: str) -> None:
        self._database.run(_DELETE, n, Array.of(_tokenizer().terms(text)))

    def best(
        self, phrases: Sequence[str], condition: str, parameters: Sequence[object], limit: int
    ) -> list[tuple[int, float]]:
        ((count, total),) = self._database.rows("SELECT count(*), sum(length) FROM lengths")
        matches = [self._matches(each, condition, parameters) for each in _phrases(phrases)]
        if not (count and any(map(len, matches))):
            return []
        scores = np.zeros(1 + max(each[:, 0].max(initial=0) for each in matches))
        for match in matches:
            odds = (max(count - len(match), 0) + 0.5) / (len(match) + 0.5)
            weight = np.log(odds) if odds > 1 else _LEAST_WEIGHT
            numbers, uses, lengths, _ = match[match[:, 3] == 1].T
            damping = _K1 * (1 - _B + _B * lengths / (max(total, 1) / count))
            scores[numbers] += weight * (uses * (_K1 + 1) / (uses + damping))
        found = np.flatnonzero(scores)
        found = found[np.argsort(-scores[found], kind="stable")[:limit]]
        return list(zip(found.tolist(), scores[found].tolist(), strict=True))

    def holders(self, phrases: Sequence[str], below: int, limit: int) -> NDArray[np.int64]:
        found = [np.zeros(0, np.int64)]
        for sql, *values in _phrases(phrases):
            latest = f"SELECT n FROM ({sql}) AS holders WHERE n < ? ORDER BY n DESC LIMIT ?"
            found.append(self._numbers(["n"], latest, *values, below, limit)[:, 0])
        return np.unique(np.concatenate(found))[-limit:]

    def scrub(self) -> None:
        """Nothing to do: the index holds hashes of words, and never their text."""

    def substring(self, places: Iterable[str]) -> tuple[str, str]:
        classes = (f"[{each}]" if len(each) > 1 else re.escape(escaped(each)) for each in places)
        return "text ~ ?", "".join(classes)

    def _matches(
        self, phrase: tuple[str, *tuple[object, ...]], condition: str, parameters: Sequence[object]
    ) -> NDArray[np.int64]:
        """Each record with the phrase: row number, occurrences, length, 1 if it is selected."""
        sql, *values = phrase
        return self._numbers(
            ["n", "uses", "length", "wanted"],
            f"SELECT n, uses, length, CASE WHEN {condition} THEN 1 ELSE 0 END AS wanted "
            f"FROM ({sql}) AS holders JOIN lengths USING (n) JOIN records USING (n)",
            *(*parameters, *values),
        )

    def _numbers(self, columns: list[str], sql: str, *parameters: object) -> NDArray[np.int64]:
        """A query's rows as an array. They come as one blob, since a common word has very many."""
        row = " || ".join(f"int8send({column})" for column in columns)
        packed = self._database.value(_PACKED.format(row, sql), *parameters)
        return np.frombuffer(packed or b"", ">i8").astype(np.int64).reshape(-1, len(columns))


def _phrases(phrases: Iterable[str]) -> list[tuple[str, *tuple[object, ...]]]:
    """For each phrase, the SQL that finds the records with it, followed by its parameters."""
    return [
        (_OF_TERM, terms[0]) if len(terms) == 1 else (_OF_PHRASE, Array.of(terms), len(terms))
        for terms in map(_tokenizer().terms, phrases)
        if terms
    ]


class _Tokenizer:
    """An FTS5 table in memory, which holds one text for as long as it takes to list its terms."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sqlite = sqlcipher3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._sqlite.executescript(
            "CREATE VIRTUAL TABLE words USING fts5(text, content = '', columnsize = 0, "
            "tokenize = 'porter unicode61 remove_diacritics 2');"
            "CREATE VIRTUAL TABLE terms USING fts5vocab(words, instance)"
        )

    def terms(self, text: str) -> list[int]:
        with self._lock:
            self._sqlite.execute("BEGIN")
            try:
                encodable = text.encode(errors="replace").decode()
                self._sqlite.execute("INSERT INTO words (rowid, text) VALUES (1, ?)", [encodable])
                rows = self._sqlite.execute("SELECT CAST(term AS BLOB) FROM terms ORDER BY offset")
                return [_hashed(term) for (term,) in rows]
            finally:
                self._sqlite.execute("ROLLBACK")


_tokenizer = cache(_Tokenizer)


@lru_cache(maxsize=8192)
def _hashed(term: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(term, digest_size=8).digest(), signed=True)
