"""A replica as a whole, for a cloud that opens, counts, backs up or moves its databases."""

from pathlib import Path

from lapel.store.database import Database
from lapel.store.selection import Selection
from lapel.store.sqlite import SqliteDatabase
from lapel.store.store import REPLICA_SCHEMA, Store

_AT_ONCE = 250  # rows


def replica_file(path: Path, key: bytes) -> SqliteDatabase:
    """Open a replica's SQLite file, which is created empty on first use."""
    return SqliteDatabase(path, key, REPLICA_SCHEMA)


def current_records(replica: Database) -> int:
    return sum(Store(replica).counts(Selection()).values())


def index_words(source: Database, copy: Database) -> int:
    """Build the keyword index of a copy, which has only the tables. Returns how many records."""
    old, new, last, count = Store(source), Store(copy), 0, 0
    following = "SELECT n FROM records WHERE n > ? ORDER BY n LIMIT ?"
    while numbers := source.column(following, last, _AT_ONCE):
        with new.transaction():
            for n, record in old.numbered(numbers).items():
                new.keywords.replace(n, None, record)
        last, count = numbers[-1], count + len(numbers)
    return count


def resume_numbering(copy: SqliteDatabase) -> None:
    """Set a copy's next row number past the highest sketch.

    An erased record leaves its sketch behind, and its number must not be used again.
    """
    copy.run("DELETE FROM sqlite_sequence WHERE name = 'records'")
    copy.run("INSERT INTO sqlite_sequence SELECT 'records', coalesce(max(n), 0) FROM sketches")
