"""A three-way merge of a file's last version, its new one, and what the store holds of it.

The units are a document's sentences or a transcript's lines. Where the store differs from the last
version, the user has edited or forgotten something, and that wins over the file.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from lapel_edge.ingest.hashes import Alignment, Hashed, align, near

_TRACE = 0.17
"""The likeness at which a unit may hold part of another, as when two sentences are joined."""
_REPEAT = 0.7
_CLOSE = 0.55
_DISTINCTIVE = 10  # characters; a shorter sentence may turn up in any file
_MOST_COMPARED = 2_000_000
_MOSTLY, _NEARLY_ALL = 0.6, 0.9


@dataclass(frozen=True, slots=True)
class Stored:
    """A unit as the store has it."""

    hashed: Hashed
    masked: bool
    """The gate has masked some of it, and the user has changed none."""
    private: bool


@dataclass(slots=True)
class Merge:
    """Its numbers are indexes of the stored units and of the new version's."""

    same: dict[int, int] = field(default_factory=dict)
    """From a new unit to the stored one that stands for it, edited or not."""
    before: dict[int, Hashed] = field(default_factory=dict)
    """What each of those was in the last version."""
    reworded: dict[int, int] = field(default_factory=dict)
    """From a stored unit to the new one whose words it takes."""
    removed: set[int] = field(default_factory=set)
    """Stored units whose words have gone into another, as when two sentences are joined."""
    added: dict[int, int | None] = field(default_factory=dict)
    """From a new unit to the stored one that it follows."""
    departed: set[str] = field(default_factory=set)
    """The digests of distinctive units that have left the file, and stay in the store."""
    private: set[int] = field(default_factory=set)
    """Added units that hold part of a private one, which they then follow."""
    withheld: set[int] = field(default_factory=set)
    """New units that would undo an edit or an erasure."""
    overruled: list[Hashed] = field(default_factory=list)
    """All that the user has edited or forgotten, of this file's versions so far."""


def merge(
    last: Sequence[Hashed],
    stored: Sequence[Stored],
    new: Sequence[Hashed],
    overruled_before: Sequence[Hashed],
    barred: Collection[int] = (),
) -> Merge:
    """`barred` are new units that are never added: if not stored, they were forgotten."""
    kept = _kept(last, stored, {each.digest for each in new} - {each.digest for each in last})
    overruled = {n for n in range(len(last)) if not _is_intact(last[n], kept.get(n), stored)}
    alignment = align(last, new)
    result = Merge(withheld=_returning(last, new, alignment, overruled, overruled_before))
    spared = set[int]()
    for index, _, traced in _traces(last, new, alignment, overruled):
        result.withheld.add(index)
        spared |= traced
    result.overruled = list(dict.fromkeys([*overruled_before, *map(last.__getitem__, overruled)]))

    # Such as what a longer copy of the file has brought.
    elsewhere = Counter(stored[n].hashed.digest for n in {*range(len(stored))} - {*kept.values()})
    previous = None
    for index, unit in enumerate(new):
        before = alignment.pairs.get(index)
        if before in overruled:
            result.withheld.add(index)
        if before is not None and before in kept:
            previous = result.same[index] = kept[before]
            result.before[index] = last[before]
            if index not in result.withheld and unit.digest != last[before].digest:
                result.reworded[previous] = index
        elif elsewhere[unit.digest]:
            elsewhere[unit.digest] -= 1
        elif index in barred:
            result.withheld.add(index)
        elif index not in result.withheld:
            result.added[index] = previous
    private = {before for before, index in kept.items() if stored[index].private}
    for index, found, _ in _traces(last, new, alignment, private):
        if index in result.added:
            result.added[index] = kept[max(found)]
            result.private.add(index)
    # What has only left the file stays: a log may have rolled on, or a write been cut short.
    gone = kept.keys() - {*alignment.pairs.values(), *overruled, *spared, *private}
    absorbed = (found for _, found, _ in _traces(last, new, alignment, gone))
    result.removed = {kept[each] for found in absorbed for each in found}
    left = (last[n] for n in gone if kept[n] not in result.removed)
    result.departed = {unit.digest for unit in left if unit.size >= _DISTINCTIVE}
    return result


def resembles(last: Sequence[Hashed], new: Sequence[Hashed]) -> bool:
    """Whether most of both is the same, or the new text has nearly all of the last."""
    alignment = align(last, new)
    close = {n: old for n, old in alignment.pairs.items() if last[old].likeness(new[n]) >= _CLOSE}
    shared = sum(last[old].size for old in close.values())
    shared += _shared_in_parts(last, new, alignment, close)
    before, after = (sum(unit.size for unit in units) for units in (last, new))
    return shared > _MOSTLY * max(before, after) or shared >= _NEARLY_ALL * before


def repeats(overruled: Sequence[Hashed], units: dict[int, Hashed]) -> set[int]:
    """Those of the units that say again, in nearly its words, what was edited or forgotten."""
    overruled = [each for each in overruled if each.size >= _DISTINCTIVE]
    digests = {each.digest for each in overruled}
    rest = {n: unit for n, unit in units.items() if unit.digest not in digests}
    compared = overruled[: _MOST_COMPARED // max(len(rest), 1)]
    close = {n for n, unit in rest.items() if any(unit.likeness(o) >= _REPEAT for o in compared)}
    return (units.keys() - rest.keys()) | close


def _shared_in_parts(
    last: Sequence[Hashed], new: Sequence[Hashed], alignment: Alignment, close: dict[int, int]
) -> int:
    """How many characters the other units share, as when sentences are joined or wrapped anew."""
    taken, shared = set(close.values()), 0
    left = {n: unit.size for n, unit in enumerate(last) if n not in taken}
    for olds, news in alignment.gaps:
        for index in (n for n in news if n not in close):
            room = new[index].size
            for before in (n for n in near(index, olds, news) if left.get(n)):
                if (likeness := last[before].likeness(new[index])) >= _TRACE:
                    both = last[before].size + new[index].size
                    part = min(round(both * likeness / (1 + likeness)), left[before], room)
                    shared, room, left[before] = shared + part, room - part, left[before] - part
    return shared


def _kept(last: Sequence[Hashed], stored: Sequence[Stored], returned: set[str]) -> dict[int, int]:
    """From each unit of the last version to the stored one, unless it is forgotten.

    `returned` are digests that only the new version has. Stored, they stand for no older unit.
    """
    alignment = align(last, [each.hashed for each in stored])
    kept = {before: index for index, before in alignment.pairs.items()}
    for olds, news in alignment.gaps:  # masks and edits may leave little that is alike
        befores = [each for each in olds if each not in kept]
        indexes = [each for each in news if each not in alignment.pairs]
        indexes = [each for each in indexes if stored[each].hashed.digest not in returned]
        if len(befores) == len(indexes):
            kept.update(zip(befores, indexes, strict=True))
    return kept


def _is_intact(unit: Hashed, index: int | None, stored: Sequence[Stored]) -> bool:
    return index is not None and (
        stored[index].masked or stored[index].hashed.digest == unit.digest
    )


def _traces(
    last: Sequence[Hashed], new: Sequence[Hashed], alignment: Alignment, sought: set[int]
) -> Iterator[tuple[int, set[int], set[int]]]:
    """Each new unit that holds part of a sought one, with those, and all that it holds part of."""
    pairs, paired = alignment.pairs, set(alignment.pairs.values())
    for olds, news in alignment.gaps:
        for index in () if sought.isdisjoint(olds) else news:
            if index in pairs and last[pairs[index]].digest == new[index].digest:
                continue
            traced = {n for n in near(index, olds, news) if last[n].likeness(new[index]) >= _TRACE}
            own = {n for n in traced if n not in paired or pairs.get(index, n) == n}
            if found := own & sought:
                yield index, found, traced


def _returning(
    last: Sequence[Hashed],
    new: Sequence[Hashed],
    alignment: Alignment,
    overruled: set[int],
    overruled_before: Sequence[Hashed],
) -> set[int]:
    """New units that were overruled in another place, or in an older version."""
    unpaired = {n: unit for n, unit in enumerate(new) if n not in alignment.pairs}
    moved = [last[n] for n in overruled - {*alignment.pairs.values()}]
    older = {each.digest for each in overruled_before} - {each.digest for each in last}
    return repeats(moved, unpaired) | {n for n, unit in unpaired.items() if unit.digest in older}
