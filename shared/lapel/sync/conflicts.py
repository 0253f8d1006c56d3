"""Resolving concurrent changes to one record."""

import re
from collections.abc import Collection
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from lapel.privacy.redaction import BLANK
from lapel.store.ancestry import Ancestry
from lapel.sync.messages import Put
from lapel.text.spans import PLACEHOLDER, Edit, apply_edits, edits_between
from lapel.types.kinds import Episode
from lapel.types.records import Record

_BLANKS = re.compile(rf"{re.escape(BLANK)}\s*")
_UNLIKE_ANY = "[vault: \0]"  # a sentinel token that never matches real text


class Resolution(Enum):
    TAKE = auto()
    """The hub's change wins."""
    KEEP = auto()
    """The cloud's copy wins."""
    INTERSECT = auto()
    """Each side erased words that the other still has: see `intersection`."""


def resolve_conflict(
    held: Record, ancestry: Ancestry, marks: Collection[str], put: Put
) -> Resolution:
    """What the cloud does with a change to a record that it holds. Timestamps play no part.

    `ancestry` and `marks` are those of `held`.
    """
    erased_there, erased_here = bool({*put.marks} - {*marks}), bool({*marks} - {*put.marks})
    if erased_there and erased_here:
        return Resolution.INTERSECT
    if erased_there or erased_here:
        return Resolution.TAKE if erased_there else Resolution.KEEP
    if marks and (held.text == BLANK) != (put.record.text == BLANK):
        # A `Blank` stood in for the record until its hub could send what was left of it.
        return Resolution.TAKE if held.text == BLANK else Resolution.KEEP
    return Resolution.TAKE if _prevails(put, ancestry) else Resolution.KEEP


def _prevails(put: Put, held: Ancestry) -> bool:
    sent = put.ancestry
    if held.has_seen(sent.head):
        # Under one revision, a copy differs only in what the hub may now show of it.
        return sent.head == held.head
    if sent.has_seen(held.head) or sent.has_an_edit_unknown_to(held):
        return True
    if held.has_an_edit_unknown_to(sent):
        return False
    return not put.refill or sent.generation > held.generation


def merged_to_do(held: Record, ours: Ancestry, arrived: Record, sent: Ancestry) -> Record:
    """`arrived`, with the user's tick or text from `held` if only the other changed on the hub."""
    if not (held.owner and arrived.owner) or sent.has_seen(ours.head):
        return arrived
    keeps_tick = ours.has_a_tick_unknown_to(sent) and not sent.has_a_tick_unknown_to(ours)
    keeps_text = ours.has_a_rewrite_unknown_to(sent) and not sent.has_a_rewrite_unknown_to(ours)
    worded = held if keeps_text else arrived
    assert isinstance(worded.fields, Episode)
    done = bool((held if keeps_tick else arrived).done)
    return replace(worded, fields=replace(worded.fields, done=done))


def intersection(held: Record, arrived: Record) -> Record:
    """The record with only the words that both copies still have, after each side erased some."""

    def common(ours: Any, theirs: Any) -> Any:
        if isinstance(ours, tuple):
            return tuple(map(common, ours, theirs))
        return _common_words(ours, theirs) if type(ours) is str else ours

    fields = {
        each.name: common(getattr(held.fields, each.name), getattr(arrived.fields, each.name))
        for each in dataclass_fields(held.fields)
    }
    return replace(
        held,
        text=common(held.text, arrived.text),
        speaker=common(held.speaker, arrived.speaker),
        fields=replace(held.fields, **fields),
        redactions=max(held.redactions, arrived.redactions) + 1,
    )


def _common_words(ours: str, theirs: str) -> str:
    def mask(edit: Edit) -> str:
        both = ours[edit.start : edit.end] + edit.replacement.replace(_UNLIKE_ANY, BLANK)
        space = " " if ours[: edit.end].endswith(" ") or both.endswith(" ") else ""
        return " ".join(dict.fromkeys(PLACEHOLDER.findall(both)) or [BLANK]) + space

    # Keep the diff from aligning a blank with a blank. They may stand for different words, and the
    # words between them would then be lost.
    theirs = _BLANKS.sub(_UNLIKE_ANY, theirs)
    return apply_edits(ours, (replace(e, replacement=mask(e)) for e in edits_between(ours, theirs)))
