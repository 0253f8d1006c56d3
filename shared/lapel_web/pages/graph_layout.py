"""Lays out an entity and its neighbours, once for a wide screen and once for a phone.

SVG does not wrap text, and no font is known here, so widths are estimated on the generous side.
Each neighbour has a row of its own, and so nothing can overlap.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from lapel.memory import entity_key
from lapel.recall.browse import EntityProfile, GraphRelation, Neighbour
from lapel.types.edges import Node
from lapel.types.inputs import ME
from lapel_web.pages.filters import short_day, who

_NAME_SIZE, _CENTRE_SIZE, _LABEL_SIZE = 15, 18, 12  # as in knowledge.css
_LINE = 19
_LABEL_LINE = 15
_PADDING = 14
_GAP = 14
_ARROW = 7


@dataclass(frozen=True, slots=True)
class TextLine:
    text: str
    x: float
    y: float


@dataclass(frozen=True, slots=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    lines: list[TextLine]

    @property
    def middle(self) -> float:
        return self.y + self.height / 2


@dataclass(frozen=True, slots=True)
class Spoke:
    entity: Node
    box: Box
    path: str
    arrow: str
    """The path of an arrowhead, which points from subject to object."""
    labels: list[TextLine]
    anchor: str
    outdated: bool
    description: str
    """All that it shows, unabridged, for a screen reader and a tooltip."""


@dataclass(frozen=True, slots=True)
class Drawing:
    width: float
    height: float
    centre: Box
    spokes: list[Spoke]
    trunk: str = ""
    """A path that the spokes share."""


def named(entity: Node | EntityProfile) -> str:
    return who(ME if entity_key(entity.name) == ME else entity.name) or "Other"


def wide(centre: EntityProfile, neighbours: Sequence[Neighbour]) -> Drawing:
    """The centre between two columns, which read from top left to bottom right."""
    width, row, node_width, run = 1000, 76, 170, 170
    split = len(neighbours) // 2
    height = max(len(neighbours) - split, 2) * row + 2 * _GAP
    middle = width / 2 - (0 if split else width / 5)  # a lone neighbour leaves the left empty
    centre_box = _box(named(centre), _CENTRE_SIZE, middle, height / 2, 150)
    spokes = []
    for side, column in ((-1, neighbours[:split]), (1, neighbours[split:])):
        start = middle + side * centre_box.width / 2
        end = middle + side * (width / 2 - node_width - _GAP)
        bend = end - side * run
        for place, neighbour in enumerate(column):
            y = height / 2 + (place - (len(column) - 1) / 2) * row
            box = _box(named(neighbour.entity), _NAME_SIZE, end, y, node_width, side)
            half, start_y = (start + bend) / 2, centre_box.middle
            path = f"M{start} {start_y}C{half} {start_y} {half} {y} {bend} {y}H{end}"
            texts = _labels(neighbour, run - _GAP)
            labels = [
                TextLine(text, end - side * _GAP, y + (-7, _LABEL_LINE + 1)[at])
                for at, text in enumerate(texts)
            ]
            arrow = _arrow(centre, neighbour, bend, end, y)
            anchor = "end" if side > 0 else "start"
            spokes.append(_spoke(neighbour, box, path, arrow, labels, anchor))
    return Drawing(width, height, centre_box, spokes)


def tall(centre: EntityProfile, neighbours: Sequence[Neighbour]) -> Drawing:
    """The centre on top, and a branch from its trunk to each neighbour."""
    width, row, trunk, end = 326, 72, 32, 178
    centre_box = _box(named(centre), _CENTRE_SIZE, 12, 44, width - 24, 1)
    spokes = []
    for place, neighbour in enumerate(neighbours):
        y = 120 + place * row
        box = _box(named(neighbour.entity), _NAME_SIZE, end, y, width - end - 6, 1)
        path = f"M{trunk} {y - 12}q0 12 12 12H{end}"
        labels = [
            TextLine(text, trunk + _PADDING, y + (-7, _LABEL_LINE + 1)[at])
            for at, text in enumerate(_labels(neighbour, end - trunk - _PADDING - 8))
        ]
        arrow = _arrow(centre, neighbour, trunk + 12, end, y)
        spokes.append(_spoke(neighbour, box, path, arrow, labels, "start"))
    last = 120 + (len(neighbours) - 1) * row
    return Drawing(
        width, last + 44, centre_box, spokes, f"M{trunk} {centre_box.middle}V{last - 12}"
    )


def _spoke(
    neighbour: Neighbour, box: Box, path: str, arrow: str, labels: list[TextLine], anchor: str
) -> Spoke:
    relations = "; ".join(
        f"{named(each.edge.subject)}, {each.edge.label}, {named(each.edge.object)}, "
        f"{_date_label(each)}"
        for each in neighbour.relations
    )
    outdated = neighbour.shown.outdated
    description = f"{named(neighbour.entity)}: {relations}"
    return Spoke(neighbour.entity, box, path, arrow, labels, anchor, outdated, description)


def _labels(neighbour: Neighbour, room: float) -> list[str]:
    """What the relation is, to go above its line, and when, to go below."""
    shown, others = neighbour.shown, len(neighbour.relations) - 1
    more = f" +{others}" if others else ""
    label = _cut(shown.edge.label, _LABEL_SIZE, room - text_width(more, _LABEL_SIZE))
    return [label + more, _date_label(shown)]


def _date_label(relation: GraphRelation) -> str:
    fact = relation.fact
    if relation.outdated and fact.valid_until:
        return f"until {short_day(fact.valid_until)}"
    return short_day(fact.valid_from or fact.at)


def _arrow(
    centre: EntityProfile, neighbour: Neighbour, inner: float, outer: float, y: float
) -> str:
    outward = entity_key(neighbour.shown.edge.subject.name) in centre.keys
    tip, tail = (outer, inner) if outward else (inner, outer)
    back = _ARROW if tail > tip else -_ARROW
    return f"M{tip} {y}l{back} -4v8z"


def _box(name: str, size: int, x: float, y: float, most: float, side: int = 0) -> Box:
    """Centred on `y`, and on `x` or to one `side` of it."""
    texts = _wrapped(name, size, most - 2 * _PADDING)
    width = max(56, round(max(text_width(text, size) for text in texts)) + 2 * _PADDING)
    height = 25 + _LINE * len(texts)
    middle = x + side * width / 2
    top = y - _LINE * (len(texts) - 1) / 2 + size / 3
    lines = [TextLine(text, middle, round(top + at * _LINE)) for at, text in enumerate(texts)]
    return Box(middle - width / 2, y - height / 2, width, height, lines)


def _wrapped(text: str, size: int, room: float) -> list[str]:
    """At most two lines, broken at a space if there is one."""
    text = " ".join(text.split())
    if (end := _fitting(text, size, room)) == len(text):
        return [text]
    space = text.rfind(" ", 0, end + 1)
    end = space if space > 0 else end
    return [text[:end], _cut(text[end:].lstrip(), size, room)]


def _cut(text: str, size: int, room: float) -> str:
    if _fitting(text, size, room) == len(text):
        return text
    return f"{text[: _fitting(text, size, room - size)].rstrip()}…"


def _fitting(text: str, size: int, room: float) -> int:
    """How many characters fit."""
    for count, character in enumerate(text):
        if (room := room - text_width(character, size)) < 0:
            return count
    return len(text)


def text_width(text: str, size: int) -> float:
    return size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.25 if unicodedata.category(character) == "So" else 1.03
    if character in "mwMW@%&…—ЖШЩЮМФжшщюф":
        return 1
    if character in " fijlrt.,:;'!|/()-I":
        return 0.37
    return 0.76 if character.isupper() else 0.6 if character.isascii() else 0.68
