"""Ticks off a to-do once it is said to be done: "I sent it"."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from lapel.privacy.redaction import SAID_DONE
from lapel.reasoning.local.deeds import Deed, deeds, fulfilled
from lapel.store import Selection, Store
from lapel.store.facts import open_to_dos
from lapel.store.turns import earlier_turns, turns_by
from lapel.types.inputs import ASSISTANT, UNKNOWN
from lapel.types.kinds import Episode
from lapel.types.records import Author, Operation, Record, Role
from lapel.write.managers.record_builder import RecordBuilder

_REMEMBERED = timedelta(days=30)
"""How long after it was made, or fell due, a to-do may still be what somebody means."""
_CATCH_UP = 500
"""How many of its owner's later turns are searched when a to-do is filed late."""


def tick_off(builder: RecordBuilder, turns: Iterable[Record]) -> None:
    """Ticks off the to-dos that these turns report as done. They have to be in order."""
    store = builder.store
    for turn in turns:
        if turn.speaker in (UNKNOWN, ASSISTANT) or not any(deeds(turn, None, told=True)):
            continue
        previous = next(iter(earlier_turns(store, turn, 1)), None)
        if previous and previous.private and not turn.private:
            previous = None
        told = _is_told(store, turn, previous)
        for deed in deeds(turn, previous, told=told):
            if to_do := fulfilled(deed, _open_to_dos(store, deed), told=told):
                _tick(builder, to_do, deed)


def tick_off_since(builder: RecordBuilder, talk: Sequence[Record]) -> None:
    """After consolidation. A to-do may have been done while its conversation waited."""
    store = builder.store
    to_dos = store.select(Selection(conversation=talk[0].conversation, done=False))
    for owner in dict.fromkeys(each.owner for each in to_dos):
        since = next(each.at for each in to_dos if each.owner == owner)
        tick_off(builder, turns_by(store, owner, since, since + _REMEMBERED, _CATCH_UP))
    tick_off(builder, talk)


def _is_told(store: Store, turn: Record, previous: Record | None) -> bool:
    overheard = store.circumstances.of([turn.id])[turn.id].overheard
    if overheard is None:
        return turn.ref is None and (previous is None or previous.speaker == turn.speaker)
    return not overheard


def _open_to_dos(store: Store, deed: Deed) -> list[Record]:
    """None if this deed has ticked one off before, which the user may have opened again.

    A private turn changes nothing that syncs.
    """
    turn = deed.turn
    to_dos = (each for each in store.dependents(turn.id) if each.owner)
    cited = (s for each in to_dos if each.done or each.author is Author.USER for s in each.sources)
    if any(s.id == turn.id and s.role is Role.REPEATS and s.overlaps(*deed.span) for s in cited):
        return []
    since = (turn.at - _REMEMBERED).date()
    theirs = open_to_dos(store, deed.doer, since, turn.at)
    return [each for each in theirs if each.private or not turn.private]


def _tick(builder: RecordBuilder, to_do: Record, deed: Deed) -> None:
    assert isinstance(to_do.fields, Episode)
    source = replace(deed.source, role=Role.REPEATS)
    sources = (*(each for each in to_do.sources if each != source), source)  # last, for `tick_of`
    done = replace(to_do, fields=replace(to_do.fields, done=True), sources=sources)
    builder.put(done, Operation.UPDATE, SAID_DONE, source)
