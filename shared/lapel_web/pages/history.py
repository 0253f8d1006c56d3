"""A memory's history as a person reads it: which words each step changed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Literal

from lapel.types.records import Operation, Revision

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
# A placeholder stays whole, so that it still shows as a chip.
_TOKEN = re.compile(
    rf"\[(?:vault: [^\[\]\n]{{1,40}}|me|forgotten)\]|\s+|[^\W{_UNSPACED}]+(?:['\u2019]\w+)?|.", re.S
)
_SYNCED = re.compile(r"(?:changed|retired) (elsewhere|on a hub.*)")
_CONTEXT = 40  # tokens on either side of a change
_MOST_COMPARED = 2000  # tokens, since comparing takes quadratic time


@dataclass(frozen=True, slots=True)
class DiffRun:
    change: Literal["kept", "removed", "added"]
    text: str


@dataclass(frozen=True, slots=True)
class HistoryRow:
    number: int
    """Its place in the record's history."""
    revision: Revision
    runs: list[DiffRun]
    """The differences from the text before. Empty if this step left the text alone."""
    times: int = 1
    """How many confirmations in a row this stands for. `revision` is the last of them."""

    @property
    def why(self) -> str:
        """What follows "Changed by you". A step that a sync brought says only where it was made."""
        reason = self.revision.reason
        if synced := _SYNCED.fullmatch(reason):
            return " " + synced[1].replace("elsewhere", "in the cloud or on another hub")
        return f": {reason}"


def history_rows(history: Sequence[Revision]) -> list[HistoryRow]:
    """The rows that the page shows, newest first."""
    found: list[HistoryRow] = []
    ever_changed = len({each.text for each in history}) > 1
    for number, revision in enumerate(history):
        if not found:
            found.append(
                HistoryRow(number, revision, [DiffRun("kept", revision.text)] * ever_changed)
            )
        elif revision.text != found[-1].revision.text:
            found.append(
                HistoryRow(number, revision, difference(found[-1].revision.text, revision.text))
            )
        elif revision.operation is found[-1].revision.operation is Operation.NOOP:
            found[-1] = replace(found[-1], revision=revision, times=found[-1].times + 1)
        else:
            found.append(HistoryRow(number, revision, []))
    return found[::-1]


def difference(old: str, new: str) -> list[DiffRun]:
    """Compare two texts word by word. Long unchanged stretches lose their middle."""
    runs = []
    for same, before, after in _stretches(_TOKEN.findall(old), _TOKEN.findall(new)):
        if not same:
            runs += [DiffRun("removed", "".join(before)), DiffRun("added", "".join(after))]
        elif len(before) > 3 * _CONTEXT:
            runs.append(DiffRun("kept", "".join([*before[:_CONTEXT], " … ", *before[-_CONTEXT:]])))
        else:
            runs.append(DiffRun("kept", "".join(before)))
    return [run for run in runs if run.text]


def _stretches(old: list[str], new: list[str]) -> Iterator[tuple[bool, list[str], list[str]]]:
    """Yields (unchanged, old tokens, new tokens). An unchanged stretch has no new tokens."""
    head = _common_prefix_length(old, new)
    tail = _common_prefix_length(old[head:][::-1], new[head:][::-1])
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    yield True, old[:head], []
    start = first = 0
    if max(len(before), len(after)) <= _MOST_COMPARED:
        for at, there, size in SequenceMatcher(None, before, after).get_matching_blocks():
            # Ignore a match of only spaces: it would chop a rewritten phrase into single words.
            if "".join(kept := before[at : at + size]).strip():
                yield False, before[start:at], after[first:there]
                yield True, kept, []
                start, first = at + size, there + size
    yield False, before[start:], after[first:]
    yield True, old[len(old) - tail :], []


def _common_prefix_length(one: list[str], other: list[str]) -> int:
    unlike = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unlike, min(len(one), len(other)))
