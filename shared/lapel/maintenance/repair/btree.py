"""Rows out of SQLite's b-tree pages, going round those that are lost.

SQLite itself reads nothing below a lost page: docs/repair.md measures what that would cost.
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
    places: tuple[int, ...]
    """Of its cells."""

    @property
    def type(self) -> int:
        return self.page[self.start]

    @property
    def children(self) -> list[int]:
        places = (*self.places, self.start + 8) if self.type in _INNER else ()
        return [int.from_bytes(self.page[at : at + 4]) for at in places]


class Trees:
    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._reached: set[int] = set()

    def node(self, number: int) -> TreeNode | None:
        """None for a page that is damaged, free, or the rest of a long row."""
        page, start = self._pages.read(number), _FILE_HEADER if number == 1 else 0
        if page is None or page[start] not in (*_INNER, _LEAF_INDEX, _LEAF_TABLE):
            return None
        count, content = struct.unpack_from(">HH", page, start + 3)
        first = start + (12 if page[start] in _INNER else 8)
        if not first + 2 * count <= content <= USABLE:
            return None
        places = struct.unpack_from(f">{count}H", page, first)
        return (
            TreeNode(page, start, places) if all(content <= at < USABLE for at in places) else None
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
        """None for each that cannot be read."""
        if (node := self.node(number)) is None or node.type == _INNER_TABLE:
            return
        for place in node.places:
            try:
                yield self._cell(node, place + 4 * (node.type == _INNER_INDEX))
            except (ValueError, IndexError, struct.error):
                yield None

    def _cell(self, node: TreeNode, place: int) -> Cell:
        size, place = _varint(node.page, place)
        rowid, most = None, _MOST_IN_INDEX
        if node.type == _LEAF_TABLE:
            (rowid, place), most = _varint(node.page, place), _MOST_IN_TABLE
        if size <= most:
            return Cell(rowid, _values(node.page[place : place + size]))
        here = _LEAST_IN_PAGE + (size - _LEAST_IN_PAGE) % (USABLE - 4)
        end = place + (here if here <= most else _LEAST_IN_PAGE)
        rest = self._overflow(int.from_bytes(node.page[end : end + 4]), size - (end - place))
        return Cell(rowid, _values(node.page[place:end] + rest))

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
    """Whether the key is this file's. With no salt, pages that decrypt to trees show that."""
    trees, sample = Trees(pages), pages.sample()
    return pages.is_authentic or sum(bool(trees.node(n)) for n in sample) > max(len(sample) / 20, 2)


def _varint(data: bytes, place: int) -> tuple[int, int]:
    value = 0
    for at in range(place, place + 8):
        value = value << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return value, at + 1
    return int.from_bytes((value << 8 | data[place + 8]).to_bytes(8), signed=True), place + 9


def _values(record: bytes) -> Row:
    end, place = _varint(record, 0)
    at, values = end, []
    while place < end:
        sort, place = _varint(record, place)
        size = _INTEGER_BYTES.get(sort) or (8 if sort == 7 else max(sort - 12, 0) // 2)
        values.append(_value(sort, record[at : at + size]))
        at += size
    if at != len(record):
        raise ValueError("the row is not as long as it says")
    return tuple(values)


def _value(sort: int, data: bytes) -> object:
    if sort in _CONSTANTS:
        return _CONSTANTS[sort]
    if sort in _INTEGER_BYTES:
        return int.from_bytes(data, signed=True)
    if sort == 7:
        return struct.unpack(">d", data)[0]
    return data.decode() if sort % 2 else data
