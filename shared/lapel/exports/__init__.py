"""Taking a memory elsewhere, and bringing an export back. See docs/import-export.md."""

from collections.abc import Iterator

from lapel.exports.formats import FORMATS, Format, format_named
from lapel.exports.importer import Imported, import_export
from lapel.exports.schema import MAX_LINE_LENGTH, is_export
from lapel.exports.source import ExportSource
from lapel.memory import Memory

__all__ = [
    "FORMATS",
    "MAX_LINE_LENGTH",
    "Format",
    "Imported",
    "export",
    "import_export",
    "is_export",
]


def export(
    memory: Memory, format: str, *, private: bool = False, vault: bool = False
) -> Iterator[bytes]:
    """A file in one of `FORMATS`, piece by piece. Nothing is locked between two pieces.

    `private` adds core and the private records, and `vault` the secrets with their values.
    """
    return format_named(format).write(ExportSource(memory, private=private, vault=vault))
