"""The outer packages reach the engine through `Memory`. import-linter checks their imports."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
OUTER = ("shared/lapel_web", "edge/lapel_edge", "cloud/lapel_cloud", "simulators/lapel_sim")
INTERNALS = {"store", "writer", "editor", "answerer"}
NOT_A_MEMORY = {"disk", "ring"}
"""These have an attribute of such a name too."""
SQL_ON_RECORDS = re.compile(
    r"\b(?:FROM|JOIN|INTO|UPDATE) (?:records|sources|history|jobs|changes|sketches|annotations"
    r"|tombstones|bookmarks|stretches|undated|turn_prints|wearer_prints|merges|makers)\b"
)


def sources(package):
    files = sorted((ROOT / package).rglob("*.py"))
    assert files
    return [(file.relative_to(ROOT), file.read_text()) for file in files]


@pytest.mark.parametrize("package", OUTER)
def test_no_outer_source_reads_the_store_or_the_writer_of_a_memory(package):
    found = [
        f"{file}:{node.lineno}: {ast.unparse(node)}"
        for file, text in sources(package)
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Attribute) and node.attr in INTERNALS
        if ast.unparse(node.value).rpartition(".")[2] not in NOT_A_MEMORY
    ]
    assert found == []


@pytest.mark.parametrize("package", OUTER)
def test_no_outer_source_has_sql_on_the_engines_tables(package):
    assert [file for file, text in sources(package) if SQL_ON_RECORDS.search(text)] == []
