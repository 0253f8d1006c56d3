"""A three-way merge of a file's last version, its new one, and what the store holds of it.

The units are a document's sentences or a transcript's lines. Where the store differs from the last
version, the user has edited or forgotten something, and that wins over the file.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from lapel_edge.ingest.hashes import Alignment, HashedUnit, align, near

_OVERLAP = 0.17
"""The likeness from which a unit may hold part of another, as when two sentences are joined."""
_REPEAT = 0.7
_CLOSE = 0.55
_DISTINCTIVE = 10  # characters; a shorter sentence may turn up in any file
_MOST_COMPARED = 2_000_000
_MOSTLY, _NEARLY_ALL = 0.6, 0.9


@dataclass(frozen=True, slots=True)
class StoredUnit:
    """A unit as the store has it."""

    hashed: HashedUnit
    masked: bool
    """Whether the gate has masked some of it, and the user has changed none."""
    private: bool


@dataclass(slots=True)
class Merge:
    """What to do with each unit. The numbers are indexes into the stored or the new units."""

    same: dict[int, int] = field(default_factory=dict)
    """Maps a new unit to the stored unit that corresponds to it, edited or not."""
    before: dict[int, HashedUnit] = field(default_factory=dict)
    """Maps each new unit in `same` to what it was in the last version."""
    reworded: dict[int, int] = field(default_factory=dict)
    """Maps a stored unit to the new unit whose words replace its own."""
    removed: set[int] = field(default_factory=set)
    """Stored units whose words have gone into another, as when two sentences are joined."""
    added: dict[int, int | None] = field(default_factory=dict)
    """Maps a new unit to the stored unit after which it goes, or to None at the start."""
    departed: set[str] = field(default_factory=set)
    """The digests of distinctive units that have left the file, and stay in the store."""
    private: set[int] = field(default_factory=set)
    """Added units that hold part of a private unit. They are placed after it, and are private."""
    withheld: set[int] = field(default_factory=set)
    """New units that would undo an edit or an erasure."""
    overruled: list[HashedUnit] = field(default_factory=list)
    """All that the user has edited or forgotten, of this file's versions so far."""


def merge(
    last: Sequence[HashedUnit],
    stored: Sequence[StoredUnit],
    new: Sequence[HashedUnit],
    overruled_before: Sequence[HashedUnit],
    excluded: Collection[int] = (),
) -> Merge:
    """Decide what to keep, reword, add and withhold.

    `excluded` are the indexes of new units that must not be added: if the store lacks them, they
    were forgotten.
    """
    kept = _kept(last, stored, {each.digest for each in new} - {each.digest for each in last})
    overruled = {n for n in range(len(last)) if not _is_intact(last[n], kept.get(n), stored)}
    alignment = align(last, new)
    result = Merge(withheld=_returning(last, new, alignment, overruled, overruled_before))
    spared = set[int]()
    for index, _, overlapped in _overlaps(last, new, alignment, overruled):
        result.withheld.add(index)
        spared |= overlapped
    result.overruled = list(dict.fromkeys([*overruled_before, *map(last.__getitem__, overruled)]))

    # Stored units that the last version lacks, such as those that a longer copy brought.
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
        elif index in excluded:
            result.withheld.add(index)
        elif index not in result.withheld:
            result.added[index] = previous
    private = {before for before, index in kept.items() if stored[index].private}
    for index, found, _ in _overlaps(last, new, alignment, private):
        if index in result.added:
            result.added[index] = kept[max(found)]
            result.private.add(index)
    # A unit that is merely gone from the file stays in the store: a log may have rolled over, or a
    # write been cut short.
    gone = kept.keys() - {*alignment.pairs.values(), *overruled, *spared, *private}
    absorbed = (found for _, found, _ in _overlaps(last, new, alignment, gone))
    result.removed = {kept[each] for found in absorbed for each in found}
    left = (last[n] for n in gone if kept[n] not in result.removed)
    result.departed = {unit.digest for unit in left if unit.size >= _DISTINCTIVE}
    return result


def resembles(last: Sequence[HashedUnit], new: Sequence[HashedUnit]) -> bool:
    """Whether the two versions are mostly the same, or `new` holds nearly all of `last`."""
    alignment = align(last, new)
    close = {n: old for n, old in alignment.pairs.items() if last[old].likeness(new[n]) >= _CLOSE}
    shared = sum(last[old].size for old in close.values())
    shared += _shared_in_parts(last, new, alignment, close)
    before, after = (sum(unit.size for unit in units) for units in (last, new))
    return shared > _MOSTLY * max(before, after) or shared >= _NEARLY_ALL * before


def repeats(overruled: Sequence[HashedUnit], units: dict[int, HashedUnit]) -> set[int]:
    """The keys of the `units` that repeat, in nearly the same words, one of `overruled`."""
    overruled = [each for each in overruled if each.size >= _DISTINCTIVE]
    digests = {each.digest for each in overruled}
    rest = {n: unit for n, unit in units.items() if unit.digest not in digests}
    compared = overruled[: _MOST_COMPARED // max(len(rest), 1)]
    close = {n for n, unit in rest.items() if any(unit.likeness(o) >= _REPEAT for o in compared)}
    return (units.keys() - rest.keys()) | close


def _shared_in_parts(
    last: Sequence[HashedUnit],
    new: Sequence[HashedUnit],
    alignment: Alignment,
    close: dict[int, int],
) -> int:
    """The characters shared by the units not paired in `close`, such as rewrapped sentences."""
    taken, shared = set(close.values()), 0
    left = {n: unit.size for n, unit in enumerate(last) if n not in taken}
    for olds, news in alignment.gaps:
        for index in (n for n in news if n not in close):
            room = new[index].size
            for before in (n for n in near(index, olds, news) if left.get(n)):
                if (likeness := last[before].likeness(new[index])) >= _OVERLAP:
                    both = last[before].size + new[index].size
                    part = min(round(both * likeness / (1 + likeness)), left[before], room)
                    shared, room, left[before] = shared + part, room - part, left[before] - part
    return shared


def _kept(
    last: Sequence[HashedUnit], stored: Sequence[StoredUnit], returned: set[str]
) -> dict[int, int]:
    """Map each unit of `last` to its stored unit.

    Forgotten units are left out.

    `returned` are the digests that only the new version has. A stored unit with one of those is not
    paired with an older unit by its position.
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


def _is_intact(unit: HashedUnit, index: int | None, stored: Sequence[StoredUnit]) -> bool:
    return index is not None and (
        stored[index].masked or stored[index].hashed.digest == unit.digest
    )


def _overlaps(
    last: Sequence[HashedUnit], new: Sequence[HashedUnit], alignment: Alignment, sought: set[int]
) -> Iterator[tuple[int, set[int], set[int]]]:
    """Find the new units that hold part of one of the `sought` units of `last`.

    Yields the new unit's index, the sought units that it overlaps, and all the units that it
    overlaps.
    """
    pairs, paired = alignment.pairs, set(alignment.pairs.values())
    for olds, news in alignment.gaps:
        for index in () if sought.isdisjoint(olds) else news:
            if index in pairs and last[pairs[index]].digest == new[index].digest:
                continue
            overlapped = {
                n for n in near(index, olds, news) if last[n].likeness(new[index]) >= _OVERLAP
            }
            own = {n for n in overlapped if n not in paired or pairs.get(index, n) == n}
            if found := own & sought:
                yield index, found, overlapped


def _returning(
    last: Sequence[HashedUnit],
    new: Sequence[HashedUnit],
    alignment: Alignment,
    overruled: set[int],
    overruled_before: Sequence[HashedUnit],
) -> set[int]:
    """The new units that repeat what the user edited or forgot elsewhere or in an older version."""
    unpaired = {n: unit for n, unit in enumerate(new) if n not in alignment.pairs}
    moved = [last[n] for n in overruled - {*alignment.pairs.values()}]
    older = {each.digest for each in overruled_before} - {each.digest for each in last}
    return repeats(moved, unpaired) | {n for n, unit in unpaired.items() if unit.digest in older}
