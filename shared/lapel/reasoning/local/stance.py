"""Checks that a speaker asserts a clause, and does not only ask, suppose or report it.

Overheard talk needs stronger evidence to enter core memory. The network learned from whole
sentences, and is overconfident about the fragments that real talk is full of.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from lapel.reasoning.local import cues, framing
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.health import HealthChances
from lapel.reasoning.local.labels import HEALTH, ClauseLabel, Stance, WordRole
from lapel.reasoning.local.subjects import PlacedClause

_RETELLING = cues.any_of("said|says|(?:he|she|they) (?:goes|go|went)|(?:'s|was|were|'re) like")
_RETOLD_WITHIN = 150  # characters


_SURE = 0.8
_OF_OWN_HEALTH = 0.6
_LONGEST_CLAUSE = 20  # words
_OF_MYSELF = re.compile(r"(?:i|my)\b", re.IGNORECASE)
_WHAT_I_AM = re.compile(
    r"(?:i ?['’]m|i am|i was born [io]n|i(?:['’]ve)?(?: just)? turned"
    r"|my [\w ]+(?: is|['’]s)(?: on)?)"
    r"(?: an?| the| actually| only| nearly| now)* ",
    re.IGNORECASE,
)
_ENGLISH = cues.any_of("the|and|of|it|you|is|was|that|got|have|had|to|with|not|i|my|we")
_BROKEN_OFF = re.compile(r"\w-(?!\w)|\b(\w+) \1\b|\b(?:[b-hj-z]|the|an?|my|to|and|of)\W*$|\.\.")
_UNSURE = cues.any_of("think|guess|either|probably|or|if|gonna|gotta|going to|must|should|'ll")
_MATTER_IF_DENIED = (ClauseLabel.ALLERGY, ClauseLabel.MEDICATION)


def is_asserted(clause: Clause, firmly: bool) -> bool:
    """Whether it is neither asked nor supposed; with `firmly`, nor quoted or reported."""
    text = clause.text
    if cues.QUESTION.search(text) or cues.UNREAL.search(text):
        return False
    if framing.is_made_up(clause.turn, clause.span):
        return False
    if not firmly:
        return True
    if framing.is_retold(clause.turn, clause.span):
        return False
    value = clause.roles.get(WordRole.OBJECT, clause.span)
    reported = cues.REPORTING.search(clause.turn, clause.span.start, value.end)
    quoted = any(cues.FIRST_PERSON.search(each) for each in cues.QUOTATION.findall(text))
    return not reported and not quoted


def meant(statements: Sequence[PlacedClause]) -> list[PlacedClause]:
    """The statements, less jokes, stories, and retold speech that would pass for the speaker's."""
    turns = list({each.turn.id: each.turn for each in statements}.values())
    retracted = {
        turn.id: cues.sentences(turn.text)[-1:]
        for turn, following in pairwise(turns)
        if turn.speaker == following.speaker and framing.opens_by_retracting(following.text)
    }
    return [
        each
        for each in statements
        if not framing.is_made_up(each.turn.text, each.clause.span)
        and not framing.overlaps(each.clause.span, retracted.get(each.turn.id, ()))
        and not _is_anothers_i(each)
    ]


def _is_anothers_i(statement: PlacedClause) -> bool:
    clause, subject = statement.clause, statement.subject
    speech = framing.retold(clause.turn)
    if not framing.overlaps(clause.span, speech):
        return False
    own = subject is None or subject.said == "I"
    named = clause.roles.get(WordRole.SUBJECT)
    if not own and named and not framing.overlaps(named, speech):
        return False  # "Omar goes, I live in Quito" was understood to be about Omar
    implied = own and clause.label is not ClauseLabel.PROMISE
    borrowed = clause.shares_subject and framing.OWN_WORDS.match(statement.words)
    return bool(implied or borrowed) or framing.is_retold(clause.turn, clause.span)


def is_retold(clause: Clause) -> bool:
    """Whether it closely follows "she says" or the like.

    Speech has no quotes, so "I" may be her.
    """
    since = max(clause.span.start - _RETOLD_WITHIN, 0)
    return _RETELLING.search(clause.turn, since, clause.span.end) is not None


def belongs_in_core(
    clause: Clause, label: ClauseLabel, health: Callable[[str], HealthChances]
) -> bool:
    """Whether an overheard clause on the wearer's identity or health is sure enough for core.

    Names are judged by `introductions` instead.
    """
    text = clause.text
    if clause.chances[label] < _SURE or WordRole.OBJECT not in clause.roles or is_retold(clause):
        return False
    if clause.stance is Stance.NEGATED and label not in _MATTER_IF_DENIED:
        return False  # a patient says no to many of a doctor's routine questions
    if _ENGLISH.search(clause.turn) or clause.turn.isascii():
        whole = len(text.split()) <= _LONGEST_CLAUSE and not _BROKEN_OFF.search(text)
        lead = clause.turn[clause.span.start : clause.roles[WordRole.OBJECT].start]
        if label in HEALTH:
            whole = whole and bool(_OF_MYSELF.match(text) or (clause.shares_subject and lead))
        if not whole or (label not in HEALTH and not _WHAT_I_AM.fullmatch(lead)):
            return False
    if _UNSURE.search(text):
        return False
    return label not in HEALTH or health(text).speaker >= _OF_OWN_HEALTH
