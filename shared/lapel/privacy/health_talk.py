"""Keeps talk of the wearer's health on the hub, with the questions and answers around it.

"Since Monday" and "twice a day, after meals" reveal nothing alone, but do beside a diagnosis.
"""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from lapel.privacy.gate import LONGEST_CONVERSATION, SILENCE
from lapel.privacy.redaction import Redactor
from lapel.reasoning.local import LocalReasoner
from lapel.reasoning.local.health import has_a_topic
from lapel.store import Selection, Store
from lapel.store.circumstances import HealthScores, ScoredTurn
from lapel.store.history import Cause
from lapel.types.inputs import ME, may_be_wearer
from lapel.types.kinds import EventType
from lapel.types.records import WEARER_SCOPE, Operation, Record

_WINDOW = 8
_ENOUGH = 2.6
"""The sum of the chances in a window that makes it talk of the wearer's health."""
_FEWEST, _WHOLE = 1.5, 0.15
"""The sum and the mean of the chances from which a whole conversation is about health.

They are high enough that one remark in passing does not make it so.
"""
_LONG, _WHOLE_IF_LONG = 50, 0.09
"""From `_LONG` scored turns on, this lower mean is enough: a dietitian mostly talks of food."""
_TO_THE_LISTENER = 0.3
"""The weight of others' words to the wearer. Low, as advice sounds alike on any subject."""
_BREAK = timedelta(minutes=30)
"""The longest pause within one visit. An examination or a wait may split it into conversations."""
_ABOUT_HEALTH = Cause(Operation.UPDATE, "it is part of talk about your health")


def withdraw_health_talk(store: Store, reasoner: LocalReasoner, waiting: Sequence[Record]) -> None:
    """Scores new or changed turns of a conversation, and makes its health talk private.

    `waiting` holds those turns. Earlier ones may become private too.
    """
    turns = [each for each in waiting if each.event_type is EventType.UTTERANCE]
    if not turns or turns[0].scope != WEARER_SCOPE or turns[0].conversation is None:
        return
    scores = HealthScores(store.database)
    new = [(turn.id, reasoner.health(turn.text)) for turn in turns if has_a_topic(turn.text)]
    with store.transaction():
        scores.put(new)
        talk = scores.of_conversation(turns[0].conversation)
        redactor = Redactor(store)
        for turn in (*about_health(talk), *_in_last_part(talk), *_continued(store, scores, talk)):
            if not (turn.private or turn.not_private or turn.from_another_hub):
                redactor.withdraw(turn.id, _ABOUT_HEALTH)


def about_health(talk: Sequence[ScoredTurn]) -> Sequence[ScoredTurn]:
    """The turns that are health talk: all of them, or stretches of a longer conversation."""
    if _are_notes(talk):
        return []
    indices = [index for index, turn in enumerate(talk) if turn.chances and not turn.not_private]
    if not indices:
        return []
    said, told, others = np.array([_whose(talk[index]) for index in indices]).T
    own, lead = said + _TO_THE_LISTENER * told, said + told - others
    least = _WHOLE_IF_LONG if len(indices) >= _LONG else _WHOLE
    if own.sum() >= _FEWEST and own.mean() >= least and lead.sum() > 0:
        return talk
    own, lead = (np.convolve(each, np.ones(_WINDOW)) for each in (own, lead))
    about = (own >= _ENOUGH) & (lead > 0)
    inside = np.zeros(len(talk), bool)
    bounds = [0, *indices[1:], len(talk)]
    for last in np.flatnonzero(about).tolist():
        inside[bounds[max(last - _WINDOW + 1, 0)] : bounds[min(last + 1, len(indices))]] = True
    return [turn for turn, is_inside in zip(talk, inside, strict=True) if is_inside]


def _in_last_part(talk: Sequence[ScoredTurn]) -> Sequence[ScoredTurn]:
    """A long conversation is also judged in parts, or hours of other talk would hide a visit."""
    start = (len(talk) - 1) // LONGEST_CONVERSATION * LONGEST_CONVERSATION
    if start <= 0:
        return []
    return [*about_health(talk[start:]), *about_health(talk[start - LONGEST_CONVERSATION :])]


def _are_notes(talk: Sequence[ScoredTurn]) -> bool:
    """Whether the turns are one person's notes, which need not share a topic as talk does."""
    speakers = {turn.speaker.lower() for turn in talk}
    return len(speakers) < 2 and not any(turn.overheard for turn in talk)


def _whose(turn: ScoredTurn) -> tuple[float, float, float]:
    """The chances that the wearer speaks of their health, is told of it, or it is another's."""
    assert turn.chances
    speaker, listener, _ = turn.chances
    said = speaker * (turn.maybe_wearer or may_be_wearer(turn.speaker))
    told = listener * (turn.speaker != ME)
    return said, told, sum(turn.chances) - said - told


def _continued(store: Store, scores: HealthScores, talk: list[ScoredTurn]) -> Sequence[ScoredTurn]:
    """The turns that are health talk only when read together with the previous conversation."""
    first = store.get(talk[0].id) if talk else None
    if first is None or _are_notes(talk):
        return []
    until = first.at + timedelta(microseconds=1)
    recent = Selection(event_type=EventType.UTTERANCE, since=first.at - _BREAK, until=until)
    others = (t for t in store.page(recent, 3).items if t.conversation != first.conversation)
    last = next(others, None)
    if last is None or last.conversation is None:
        return []
    earlier = scores.of_conversation(last.conversation)
    if len(earlier) >= LONGEST_CONVERSATION and first.at - last.at <= SILENCE:
        # The earlier conversation was ended only by its length.
        last_part = earlier[-LONGEST_CONVERSATION:]
        return [*about_health([*earlier, *talk]), *about_health([*last_part, *talk])]
    if not any(turn.chances and sum(turn.chances) >= 0.5 for turn in talk):
        return []
    return list({*talk} & {*about_health([*earlier[-2 * _WINDOW :], *talk])})
