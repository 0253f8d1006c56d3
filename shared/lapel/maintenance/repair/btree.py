"""Rows out of SQLite's b-tree pages, going round those that are lost.

SQLite itself reads nothing below a lost page: docs/benchmarks.md measures what that would cost.
The layout is that of https://www.sqlite.org/fileformat2.html.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from lapel.maintenance.repair.pages import USABLE, Pages
from lapel.store.database import Row

_INNER_INDEX, _INNER_TABLE, _LEAF_INDEX, _LEAF_TABLE = 2, 5, 10, 13
_INNER = (_INNER_INDEX, _INNER_TABLE)
_FILE_HEADER = 100
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_MOST_IN_TABLE = USABLE - 35
_MOST_IN_INDEX = (USABLE - 12) * 64 // 255 - 23
_LEAST_IN_PAGE = (USABLE - 12) * 32 // 255 - 23


@dataclass(frozen=True, slots=True)
class Cell:
    rowid: int | None
    """None in an index, and in a table that has no row ids."""
    values: Row


@dataclass(frozen=True, slots=True)
class TreeNode:
    page: bytes
    start: int
    offsets: tuple[int, ...]
    """Where each cell starts in the page."""

    @property
    def type(self) -> int:
        return self.page[self.start]

    @property
    def children(self) -> list[int]:
        offsets = (*self.offsets, self.start + 8) if self.type in _INNER else ()
        return [int.from_bytes(self.page[at : at + 4]) for at in offsets]


class Trees:
    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._reached: set[int] = set()

    def node(self, number: int) -> TreeNode | None:
        """The page as a tree node, or None if it is damaged, free, or an overflow page."""
        page, start = self._pages.read(number), _FILE_HEADER if number == 1 else 0
        if page is None or page[start] not in (*_INNER, _LEAF_INDEX, _LEAF_TABLE):
            return None
        count, content = struct.unpack_from(">HH", page, start + 3)
        first = start + (12 if page[start] in _INNER else 8)
        if not first + 2 * count <= content <= USABLE:
            return None
        offsets = struct.unpack_from(f">{count}H", page, first)
        return (
            TreeNode(page, start, offsets)
            if all(content <= at < USABLE for at in offsets)
            else None
        )

    def claim(self, root: int) -> tuple[list[int], bool]:
        """The pages of a tree that no other has claimed, and whether that is all of it."""
        found, whole, waiting = [], True, [root]
        while waiting:
            number = waiting.pop()
            if node := None if number in self._reached else self.node(number):
                self._reached.add(number)
                found.append(number)
                waiting.extend(reversed(node.children))
            else:
                whole = False
        return found, whole

    def strays(self) -> list[int]:
        """Pages with rows that no tree has claimed, since the page above them is lost.

        They hold nothing erased: the store blanks each page that it frees.
        """
        return [n for n in self._pages.present if n not in self._reached and self.node(n)]

    def cells(self, number: int) -> Iterator[Cell | None]:
        """The page's rows, with None for each that cannot be read."""
        if (node := self.node(number)) is None or node.type == _INNER_TABLE:
            return
        for offset in node.offsets:
            try:
                yield self._cell(node, offset + 4 * (node.type == _INNER_INDEX))
            except (ValueError, IndexError, struct.error):
                yield None

    def _cell(self, node: TreeNode, offset: int) -> Cell:
        size, offset = _varint(node.page, offset)
        rowid, most = None, _MOST_IN_INDEX
        if node.type == _LEAF_TABLE:
            (rowid, offset), most = _varint(node.page, offset), _MOST_IN_TABLE
        if size <= most:
            return Cell(rowid, _values(node.page[offset : offset + size]))
        here = _LEAST_IN_PAGE + (size - _LEAST_IN_PAGE) % (USABLE - 4)
        end = offset + (here if here <= most else _LEAST_IN_PAGE)
        rest = self._overflow(int.from_bytes(node.page[end : end + 4]), size - (end - offset))
        return Cell(rowid, _values(node.page[offset:end] + rest))

    def _overflow(self, number: int, size: int) -> bytes:
        rest, seen = bytearray(), set()
        while len(rest) < size:
            if number in seen or (page := self._pages.read(number)) is None:
                raise ValueError("the rest of the row is lost")
            seen.add(number)
            number = int.from_bytes(page[:4])
            rest += page[4:]
        return bytes(rest[:size])


def is_legible(pages: Pages) -> bool:
    """Whether the key is this file's. With the salt lost, enough pages must decrypt to nodes."""
    trees, sample = Trees(pages), pages.sample()
    return pages.is_authentic or sum(bool(trees.node(n)) for n in sample) > max(len(sample) / 20, 2)


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for at in range(offset, offset + 8):
        value = value << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return value, at + 1
    return int.from_bytes((value << 8 | data[offset + 8]).to_bytes(8), signed=True), offset + 9


def _values(record: bytes) -> Row:
    end, offset = _varint(record, 0)
    at, values = end, []
    while offset < end:
        serial_type, offset = _varint(record, offset)
        size = _INTEGER_BYTES.get(serial_type) or (
            8 if serial_type == 7 else max(serial_type - 12, 0) // 2
        )
        values.append(_value(serial_type, record[at : at + size]))
        at += size
    if at != len(record):
        raise ValueError("the row is not as long as it says")
    return tuple(values)


def _value(serial_type: int, data: bytes) -> object:
    if serial_type in _CONSTANTS:
        return _CONSTANTS[serial_type]
    if serial_type in _INTEGER_BYTES:
        return int.from_bytes(data, signed=True)
    if serial_type == 7:
        return struct.unpack(">d", data)[0]
    return data.decode() if serial_type % 2 else data
