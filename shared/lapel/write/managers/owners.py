"""Gives a to-do that was handed out by role, as in "marketing will…", to whoever has that role."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from lapel.reasoning.interface import Commitment, ConversationReading
from lapel.reasoning.local.terms import Terms, terms
from lapel.reasoning.talk.summary import to_do_sentence
from lapel.store import Store
from lapel.store.talk import facts_opening_with
from lapel.types.inputs import ME
from lapel.types.records import Record

_ROLE = (
    r"(?:\w+ to be )?(?:the|an?|our) (?P<role>[\w-]+(?: [\w-]+){0,3}?)(?: (?:at|of|in|for|on) .*)?"
)
_LEAD = 60  # characters before the sentence, in which somebody may have been addressed
_TAKES_IT_ON = re.compile(
    r"(?i)\b(?:I(?:['’](?:ll|m|d|ve)| will| can| am| need| have| must| should)|(?:remind|let) me"
    r"|note to self|shopping list)\b"
)


def with_owners(
    store: Store, found: ConversationReading, turns: Sequence[Record]
) -> ConversationReading:
    """A speaker's role is known from a fact, here or filed earlier: "Ana is the treasurer"."""
    if not found.reading.commitments:
        return found
    claims = [each.text for each in found.reading.claims]
    roles = {
        who: set(_roles(who, [*claims, *facts_opening_with(store, _opening(who))]))
        for who in {turn.speaker for turn in turns}
    }
    by_id = {turn.id: turn for turn in turns}
    owned = [_owned(each, by_id[each.sources[0].id], roles) for each in found.reading.commitments]
    reworded = {
        to_do_sentence(old.text, old.owner): to_do_sentence(new.text, new.owner)
        for old, new in zip(found.reading.commitments, owned, strict=True)
    }
    summary = [replace(each, text=reworded.get(each.text, each.text)) for each in found.summary]
    return replace(found, summary=summary, reading=replace(found.reading, commitments=owned))


def _opening(who: str) -> str:
    return "I am " if who == ME else f"{who} is "


def _roles(who: str, facts: Iterable[str]) -> Iterator[Terms]:
    """Without its last word, a longer role is how people say it: "marketing" for its manager."""
    for fact in facts:
        if found := re.fullmatch(re.escape(_opening(who)) + _ROLE, fact.rstrip(".")):
            words = found["role"].split()
            yield terms(" ".join(words[:-1] or words))


def _owned(to_do: Commitment, turn: Record, roles: Mapping[str, set[Terms]]) -> Commitment:
    stated = to_do.sources[0]
    sentence = turn.text[stated.start : stated.end]
    is_named = to_do.owner.partition(" ")[0] in re.findall(r"\w+", sentence)
    if _TAKES_IT_ON.search(sentence) or (is_named and to_do.owner in roles):
        return to_do
    lead = turn.text[max(stated.start - _LEAD, 0) : stated.start]
    for words in (to_do.owner, sentence, lead):
        said = terms(words) - terms(to_do.text)
        meant = [who for who, own in roles.items() if any(each and each <= said for each in own)]
        if len(meant) == 1:
            return replace(to_do, owner=meant[0])
    return to_do
