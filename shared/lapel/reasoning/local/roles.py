"""Makes whole phrases of the roles that the network gives to single words."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from lapel.reasoning.local import cues
from lapel.reasoning.local.amounts import AMOUNT
from lapel.reasoning.local.labels import WordRole
from lapel.reasoning.local.word_vectors import WordSpan
from lapel.types.vectors import Vector

_LOOSE_END = re.compile("[,.;:!?，。-]|['’]s|and|the|their|of")
_RESUMED = re.compile(r"(?<=\w),? (?:he|she|it|they)$")
_WORDS = r"(?:(?!(?:of|in|on|at|to|for|and|that|i|we|is|are|now|new|uh|um|still|also)\b)[a-z]+ )"
_REST_OF_SUBJECT = re.compile(rf"(?:['’]s)? {_WORDS}{{1,2}}(?=(?:is|are|has been|got moved)\b)")
_MODIFIERS = re.compile(rf"(?i)\b(?:my|our|the|an?|m|favou?rite) ({_WORDS}{{1,2}})$")
_OF_A_TASTE = re.compile(rf"\b(?:(?:dis)?like|love|hate|enjoy|stand)s? ({_WORDS})$")


def runs(tags: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Each stretch of words with the same tag other than 0: the tag, its first and last word."""
    for tag, run in groupby(range(len(tags)), key=tags.__getitem__):
        if tag:
            indices = list(run)
            yield tag, indices[0], indices[-1]


def find_roles(
    turn: str,
    clause: WordSpan,
    odds: Vector,
    words: Sequence[WordSpan],
    mentions: Sequence[tuple[int, int, int]],
) -> dict[WordRole, WordSpan]:
    """For each role, the stretch of words that the network is surest of."""
    inside = [clause.start <= word.start < clause.end for word in words]
    tags = (odds.argmax(axis=1) * inside).tolist()
    roles = {}
    for role, first, last in sorted(runs(tags), key=lambda r: odds[r[1] : r[2] + 1, r[0]].sum()):
        for _, start, end in mentions:  # never half a name
            if start <= last < end and not any(tags[last + 1 : end + 1]):
                last = end
            if start < first <= end and not any(tags[start:first]):
                first = start
        while first <= last and _LOOSE_END.fullmatch(words[last].of(turn)):
            last -= 1
        if first <= last:
            span = WordSpan(words[first].start, words[last].end)
            if role != WordRole.CONDITION or cues.CIRCUMSTANCE.search(span.of(turn)):
                roles[WordRole(role)] = span
    for role in (WordRole.SUBJECT, WordRole.ASPECT, WordRole.OBJECT):
        if role in roles:
            roles[role] = _whole(turn, clause, role, roles)
    return roles


def _whole(
    turn: str, clause: WordSpan, role: WordRole, roles: dict[WordRole, WordSpan]
) -> WordSpan:
    """Extends a role's span to its whole phrase: "the shed key" is not "the key" or "the shed"."""
    start, end = roles[role]
    resumed = _RESUMED.search(turn, start, end)  # "my brother, he moved"
    if resumed and role is WordRole.SUBJECT:
        return WordSpan(start, resumed.start())
    others = [span for each, span in roles.items() if each is not role]
    before = max([clause.start, *(each.end for each in others if each.end <= start)])
    after = min([clause.end, *(each.start for each in others if each.start >= end)])
    for amount in AMOUNT.finditer(turn, before, after):
        if amount.start() < end and start < amount.end():
            start, end = min(start, amount.start()), max(end, amount.end())
    determined = cues.OWN.match(turn, start) or cues.ARTICLE.match(turn, start)
    lead = _OF_A_TASTE if role is WordRole.OBJECT else _MODIFIERS
    modifiers = None if determined else lead.search(turn, before, start)
    if modifiers and (kept := re.sub(r"(?i)^.*favou?rite ", "", modifiers[1])):
        start -= len(kept)
    if role is WordRole.SUBJECT and (rest := _REST_OF_SUBJECT.match(turn, end, after)):
        end += len(_RESUMED.sub("", turn[end - 1 : rest.end() - 1])) - 1
    return WordSpan(start, end)
