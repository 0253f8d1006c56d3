"""Copying every row that can still be read from a damaged file into a new store."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lapel.maintenance.repair.btree import Cell, Trees
from lapel.maintenance.repair.pages import Pages
from lapel.store.database import Database, Row

_TYPES: dict[str, type | tuple[type, ...]] = {
    "INTEGER": int,
    "INT": int,
    "REAL": (int, float),
    "TEXT": str,
    "BLOB": bytes,
}
_SEQUENCES = "sqlite_sequence"


@dataclass(frozen=True, slots=True)
class _Column:
    name: str
    type: str
    required: bool
    is_rowid: bool

    def takes(self, value: object) -> bool:
        if value is None or self.is_rowid:
            return value is None and (self.is_rowid or not self.required)
        return isinstance(value, _TYPES.get(self.type, object))


@dataclass(slots=True)
class _Table:
    name: str
    columns: list[_Column]
    """In the order in which a page holds them."""
    has_rowid: bool
    pages: list[int] = field(default_factory=list)
    whole: bool = False

    def fits(self, cell: Cell, *, exactly: bool) -> bool:
        """Whether a cell can be a row of this table.

        Unless `exactly`, it may be shorter, as when a migration has added a column since.
        """
        missing = len(self.columns) - len(cell.values)
        return (
            (missing == 0 if exactly else missing >= 0)
            and self.has_rowid == (cell.rowid is not None)
            and all(map(_Column.takes, self.columns, cell.values))
        )


def salvage(pages: Pages, new: Database) -> set[str]:
    """Fill an empty store of the same format. Returns the tables that may have lost rows."""
    trees = Trees(pages)
    usual = {row[0]: row[1] for row in new.rows("SELECT name, rootpage FROM sqlite_schema")}
    tables = {name: _describe(new, name) for name in [*new.tables(), _SEQUENCES]}
    roots = _roots(trees, _describe(new, "sqlite_schema"))
    for name, root in roots.items():
        found, whole = trees.claim(root)
        if name in tables:
            tables[name].pages, tables[name].whole = found, whole
    # Where the schema is lost, a table most likely begins where a new store has it.
    is_usual = bool(roots) and roots.items() <= usual.items()
    for table in tables.values():
        if table.name not in roots and _page_fits(trees, usual[table.name], table):
            table.pages, whole = trees.claim(usual[table.name])
            table.whole = whole and is_usual
    _adopt_strays(trees, [table for table in tables.values() if not table.whole])

    new.run("PRAGMA foreign_keys = OFF")
    with new.transaction():
        for table in tables.values():
            _copy(table, _cells(trees, table), new)
    return {table.name for table in tables.values() if not table.whole}


def _describe(database: Database, name: str) -> _Table:
    without_rowid = name != "sqlite_schema" and database.value(
        "SELECT wr FROM pragma_table_list(?)", name
    )
    rows = database.rows('SELECT name, type, "notnull", pk FROM pragma_table_info(?)', name)
    if without_rowid:
        rows.sort(key=lambda row: (not row[3], row[3]))  # its key first
    numbered = not without_rowid and [type for _, type, _, key in rows if key] == ["INTEGER"]
    columns = [_Column(c, type, bool(must), numbered and bool(key)) for c, type, must, key in rows]
    return _Table(name, columns, not without_rowid)


def _roots(trees: Trees, schema: _Table) -> dict[str, int]:
    """Where each table and index begins, as far as the file's own schema still says."""
    schema.pages, schema.whole = trees.claim(1)
    if not schema.whole:
        _adopt_strays(trees, [schema])
    return {
        name: root
        for type, name, _, root, _ in (cell.values for cell in _cells(trees, schema))
        if type in ("table", "index") and root
    }


def _page_fits(trees: Trees, number: int, table: _Table) -> bool:
    return all(table.fits(cell, exactly=True) for cell in trees.cells(number) if cell)


def _adopt_strays(trees: Trees, broken: list[_Table]) -> None:
    """A page goes to the one broken table whose rows look like its own."""
    for number in trees.strays() if broken else ():
        cells = list(filter(None, trees.cells(number)))
        owners = [t for t in broken if cells and all(t.fits(c, exactly=True) for c in cells)]
        if len(owners) == 1:
            owners[0].pages.append(number)


def _cells(trees: Trees, table: _Table) -> Iterator[Cell]:
    for number in table.pages:
        for cell in trees.cells(number):
            if cell and table.fits(cell, exactly=False):
                yield cell
            else:
                table.whole = False


def _copy(table: _Table, cells: Iterable[Cell], new: Database) -> None:
    if table.name == _SEQUENCES:  # so that no number is given twice
        for name, last in (cell.values for cell in cells):
            reached = new.column(f"DELETE FROM {_SEQUENCES} WHERE name = ? RETURNING seq", name)
            new.run(f"INSERT INTO {_SEQUENCES} VALUES (?, ?)", name, max([last or 0, *reached]))
        return
    if table.name == "jobs" and table.whole:
        new.run("DELETE FROM jobs")  # a trigger took the records for new arrivals
    for cell in cells:
        columns = table.columns[: len(cell.values)]
        names, slots = ", ".join(c.name for c in columns), ", ".join("?" * len(columns))
        sql = f"INSERT OR IGNORE INTO {table.name} ({names}) VALUES ({slots})"
        new.run(sql, *_row(columns, cell))


def _row(columns: list[_Column], cell: Cell) -> Row:
    pairs = zip(columns, cell.values, strict=True)
    return tuple(cell.rowid if column.is_rowid else value for column, value in pairs)
