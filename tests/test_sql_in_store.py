"""The engine's SQL lives in `lapel/store/`."""

import ast
import re
from pathlib import Path

import pytest

import lapel

ENGINE = Path(lapel.__file__).parent
# A repair and a snapshot work on whole files, page by page or table by table.
EXEMPT = ("store/", "maintenance/repair/", "maintenance/backup/snapshot.py")

SQL = re.compile(
    r"\b(?:SELECT |INSERT (?:OR \w+ )?INTO |UPDATE \w+ SET |DELETE FROM |PRAGMA |CREATE TABLE )"
    r"|\w [!<>]?[=<>] \?| IS (?:NOT )?NULL\b| IN \("
)


def has_sql(source):
    return any(map(is_sql, ast.walk(ast.parse(source))))


def is_sql(node):
    """A statement, a condition, or a call of `Store.where`, which takes one."""
    match node:
        case ast.Constant(value=str(text)):
            return bool(SQL.search(text))
        case ast.Call(func=ast.Attribute(attr="where", value=owner)):
            return ast.unparse(owner) != "np"
    return False


def test_the_engine_has_no_sql_outside_the_store():
    names = (path.relative_to(ENGINE).as_posix() for path in sorted(ENGINE.rglob("*.py")))
    outside = [name for name in names if not name.startswith(EXEMPT)]
    found = [name for name in outside if has_sql((ENGINE / name).read_text("utf-8"))]
    assert not found, f"Make the SQL in {', '.join(found)} a named query in lapel/store/"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('database.rows(f"SELECT {columns} FROM records")', True),
        ('condition = "replaced_by = ?"', True),
        ("self._store.where(condition)", True),
        ("np.where(mask, 1, 0)", False),
        ('prompt = "Choose ADD, UPDATE or DELETE. Which is it?"', False),
    ],
)
def test_sql_is_told_from_other_code(source, expected):
    assert has_sql(source) == expected
