"""Keeps talk of the wearer's health on the hub, with the questions and answers around it.

"Since Monday" and "twice a day, after meals" give nothing away alone, and a diagnosis in company.
"""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from lapel.gate.gate import LONGEST_CONVERSATION, SILENCE
from lapel.inputs import ASSISTANT, ME, may_be_wearer
from lapel.kinds import EventType
from lapel.reasoning.local import LocalReasoner
from lapel.reasoning.local.health import has_a_topic
from lapel.records import WEARER_SCOPE, Operation, Record
from lapel.redaction import Redactor
from lapel.store import Selection, Store
from lapel.store.health_scores import HealthScores, ScoredTurn
from lapel.store.history import Cause

_WINDOW = 8
_ENOUGH = 2.2
"""Of the turns in a window. It takes three, so that two remarks in passing stay remarks."""
_WHOLE = 1 / 3
"""A conversation with this share of its turns in such windows is about the wearer's health."""
_ABOUT_HEALTH = Cause(Operation.UPDATE, "it is part of talk about your health")


def withdraw_health_talk(store: Store, reasoner: LocalReasoner, waiting: Sequence[Record]) -> None:
    """`waiting` are new or changed records of one conversation. Earlier turns may go too."""
    turns = [each for each in waiting if each.event_type is EventType.UTTERANCE]
    if not turns or turns[0].scope != WEARER_SCOPE or turns[0].conversation is None:
        return
    scores = HealthScores(store.database)
    new = [(turn.id, reasoner.health(turn.text)) for turn in turns if has_a_topic(turn.text)]
    with store.transaction():
        scores.put(new)
        talk = scores.of_conversation(turns[0].conversation)
        redactor = Redactor(store)
        for turn in about_health([*_cut_off_before(store, scores, talk), *talk]):
            if not (turn.private or turn.not_private):
                redactor.withdraw(turn.id, _ABOUT_HEALTH)


def about_health(talk: Sequence[ScoredTurn]) -> Sequence[ScoredTurn]:
    """All of the turns, or the stretches in which a longer conversation turns to it."""
    people = {turn.speaker.lower() for turn in talk} - {ASSISTANT}
    if len(people) < 2 and not any(turn.overheard for turn in talk):
        return []  # notes that follow each other share no topic
    places = [place for place, turn in enumerate(talk) if turn.chances and not turn.not_private]
    if not places:
        return []
    window = np.ones(_WINDOW)
    own, others = (
        np.convolve(each, window) for each in zip(*(_whose(talk[n]) for n in places), strict=True)
    )
    about = (own >= _ENOUGH) & (own > others)
    if about.mean() >= _WHOLE:
        return talk
    inside = np.zeros(len(talk), bool)
    bounds = [0, *places[1:], len(talk)]
    for last in np.flatnonzero(about).tolist():
        inside[bounds[max(last - _WINDOW + 1, 0)] : bounds[min(last + 1, len(places))]] = True
    return [turn for turn, is_inside in zip(talk, inside, strict=True) if is_inside]


def _whose(turn: ScoredTurn) -> tuple[float, float]:
    """The chances that it is about the wearer's health, and about anybody else's."""
    assert turn.chances
    speaker, listener, _ = turn.chances
    own = speaker * (turn.maybe_wearer or may_be_wearer(turn.speaker))
    own += listener * (turn.speaker != ME)
    return own, sum(turn.chances) - own


def _cut_off_before(store: Store, scores: HealthScores, talk: list[ScoredTurn]) -> list[ScoredTurn]:
    """The conversation that this one goes on from, if only its length ended that."""
    first = store.get(talk[0].id) if talk else None
    if first is None:
        return []
    until = first.at + timedelta(microseconds=1)
    recent = Selection(event_type=EventType.UTTERANCE, since=first.at - SILENCE, until=until)
    others = {turn.conversation for turn in store.page(recent, 3).items} - {first.conversation}
    earlier = (scores.of_conversation(each) for each in others if each)
    return next((each for each in earlier if len(each) >= LONGEST_CONVERSATION), [])
