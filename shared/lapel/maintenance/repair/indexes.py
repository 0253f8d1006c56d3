"""Checking the indexes against the records from which they derive, and rebuilding them."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from lapel.store import Store, listings, mentions
from lapel.store.database import Row
from lapel.store.keywords import indexed
from lapel.store.rows import COLUMNS, from_row
from lapel.store.sketches import TRAITS, signs, traits_of
from lapel.store.spellings import SPELLED_AS, SPELLINGS_VERSION
from lapel.types.records import WEARER_SCOPE, Record
from lapel.types.vectors import Vector, restore

TABLES = ("vectors", "unembedded", "sketches", "mentions", "listings", "spellings")
"""With the keyword index, all that derives from the records."""

_BATCH = 1000
_SPAN = "n BETWEEN ? AND ?"
# The keyword index keeps no text, so it is checked by each record's length and each word's count.
_SCRATCH = (
    "again USING fts5(text, content = '', tokenize = 'porter unicode61 remove_diacritics 2')",
    "terms_again USING fts5vocab(temp, again, row)",
    "terms USING fts5vocab(main, words, row)",
)
_TERMS = "SELECT term, cnt FROM terms"
_ORPHANS = {
    "keyword": "SELECT count(*) FROM words_docsize WHERE id NOT IN (SELECT n FROM records)",
    "vector": "SELECT count(*) FROM sketches WHERE n NOT IN (SELECT n FROM records) "
    f"AND traits != zeroblob({TRAITS.itemsize})",
}


def unreadable_records(store: Store) -> list[int]:
    """The numbers of the rows of `records` that do not parse."""
    found, last = [], 0
    sql = f"SELECT n, {COLUMNS} FROM records WHERE n > ? ORDER BY n LIMIT {_BATCH}"
    while rows := store.database.rows(sql, last):
        for last, *row in rows:
            try:
                from_row(tuple(row), (), [])
            except (ValueError, OverflowError):
                found.append(last)
    return found


def disagreements(store: Store) -> Counter[str]:
    """For each index, at least how many records it has wrong. The store is only read."""
    wrong = Counter({index: store.database.value(sql) for index, sql in _ORPHANS.items()})
    is_listed = store.meta(listings.LISTED_AS) == listings.LISTINGS_VERSION
    is_spelled = store.meta(SPELLED_AS) == SPELLINGS_VERSION
    words = Counter[str]()
    for table in _SCRATCH:
        store.database.run(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}")
    for batch in _batches(store):
        wrong["keyword"] += _sizes_wrong(store, batch, words)
        graph = _rows(store, "entity, part, predicate", "mentions", batch)
        listed = _rows(store, "listing, heading, entry, at", "listings", batch)
        sketches, vectors = _rows(store, "traits, signs", "sketches", batch), _vectors(store, batch)
        waiting = _rows(store, "1", "unembedded", batch)
        spelled = _rows(store, "word, part", "spellings", batch)
        spellings = store.spellings.rows_of(batch)
        for n, record in batch.items():
            wrong["spelling"] += is_spelled and spelled[n] != spellings[n]
            wrong["graph"] += graph[n] != _mentions(record)
            wrong["listing"] += is_listed and listed[n] != listings.rows_of(record)
            wrong["vector"] += (n in vectors) == bool(waiting[n]) or not any(
                traits == traits_of(record) and _agree(bits, vectors.get(n))
                for traits, bits in sketches[n]
            )
    if not wrong["keyword"]:
        wrong["keyword"] += words != Counter(dict(store.database.rows(_TERMS)))
    return +wrong


def rebuild(store: Store) -> None:
    """Rebuild all indexes. Readable vectors stay, and the next write or search makes the rest."""
    database = store.database
    with store.transaction():
        database.run("INSERT INTO words (words) VALUES ('delete-all')")
        for table in TABLES[1:]:
            database.run(f"DELETE FROM {table}")
        store.set_meta(listings.LISTED_AS, listings.LISTINGS_VERSION)
        store.set_meta(SPELLED_AS, SPELLINGS_VERSION)
        store.vectors.model = store.vector_model
        for batch in _batches(store):
            store.spellings.rebuild(batch)
            vectors = _vectors(store, batch)
            database.run(f"DELETE FROM vectors WHERE {_SPAN}", min(batch), max(batch))
            for n, record in batch.items():
                store.keywords.replace(n, None, record)
                store.listings.replace(n, None, record)
                store.vectors.add(n, record, vectors.get(n))
                if record.scope == WEARER_SCOPE:
                    store.mentions.replace(n, record)


def _batches(store: Store) -> Iterator[dict[int, Record]]:
    sql, last = f"SELECT n FROM records WHERE n > ? ORDER BY n LIMIT {_BATCH}", 0
    while numbers := store.database.column(sql, last):
        yield dict(sorted(store.with_hidden.numbered(numbers).items()))
        last = numbers[-1]


def _rows(store: Store, columns: str, table: str, batch: dict[int, Record]) -> dict[int, set[Row]]:
    rows: dict[int, set[Row]] = defaultdict(set)
    sql = f"SELECT n, {columns} FROM {table} WHERE {_SPAN}"
    for n, *row in store.database.rows(sql, min(batch), max(batch)):
        rows[n].add(tuple(row))
    return rows


def _vectors(store: Store, batch: dict[int, Record]) -> dict[int, Vector]:
    """The batch's vectors, without any that is blank or has an unusual length."""
    sql = f"SELECT n, vector FROM vectors WHERE {_SPAN}"
    rows = store.database.rows(sql, min(batch), max(batch))
    usual = {size for size, _ in Counter(len(vector) for _, vector in rows).most_common(1)}
    return {n: restore(vector) for n, vector in rows if len(vector) in usual and any(vector)}


def _agree(bits: bytes | None, vector: Vector | None) -> bool:
    """Whether a sketch's signs fit the vector. They predate rounding, so a zero fits either."""
    if bits is None or vector is None:
        return bits is None and vector is None
    kept, above, below = (int.from_bytes(each) for each in (bits, signs(vector), signs(-vector)))
    return kept & above == above and not kept & below


def _mentions(record: Record) -> set[Row]:
    return {*mentions.rows_of(record)} if record.scope == WEARER_SCOPE else set()


def _sizes_wrong(store: Store, batch: dict[int, Record], expected: Counter[str]) -> int:
    """How many of the batch the keyword index has at another length than a scratch index does.

    It also adds how often each word occurs in the batch to `expected`.
    """
    database = store.database
    database.run("INSERT INTO again (again) VALUES ('delete-all')")
    rows = ((n, indexed(record)) for n, record in batch.items())
    database.run_many("INSERT INTO again (rowid, text) VALUES (?, ?)", rows)
    expected.update(dict(database.rows("SELECT term, cnt FROM terms_again")))
    sql = "SELECT count(*) FROM again_docsize AS a LEFT JOIN words_docsize AS w USING (id)"
    return int(database.value(f"{sql} WHERE a.sz IS NOT w.sz"))
