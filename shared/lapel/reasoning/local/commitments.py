"""Finds what people undertake to do, and by when."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime

from lapel.reasoning.interface import Commitment
from lapel.reasoning.local import cues
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.labels import About, ClauseLabel, WordRole
from lapel.reasoning.local.rewrite import ADVERBS, PAST
from lapel.reasoning.local.subjects import PlacedClause
from lapel.text.dates import Prefer, find_dates
from lapel.types.inputs import UNKNOWN

LIKELY, POSSIBLE = 0.4, 0.1
"""The chance needed to count as a promise. `POSSIBLE` is enough for "I'll" with a date."""
_HEDGED = cues.any_of("might|maybe|perhaps|won't|will not|wish|sometime|someday|one day")
_WILL = cues.any_of(r"i(?:'ll| will)(?! (?:be|see|never)\b)")
_GAVE_WORD = cues.any_of(r"i(?:'ve)? (?:promised? to|(?:said|promised?|told)(?: \w+)? i'(?:d|ll))")
_REQUEST = cues.any_of("(?:can|could|will|would) you(?! (?:like|believe|be|rather))")
_CONSENT = re.compile(
    r"(?i)\W*(?:(?:um|uh|oh)\W+)?(?:sure|yes|yeah|yep|ok(?:ay)?|of course|no (?:problem|worries)"
    r"|will do|absolutely|on it)\b(?!.*(?:\bbut\b|\bnot\b|n['’]t|\?))"
)
_REFERS_BACK = cues.any_of("(?:will|can) do|(?:'ll|will|can) do (?:it|that)|on it")
_DOER = re.compile(
    r"(?:(?:yesterday|today|earlier|then|finally|(?:this|last|on|at) [\w:]+|\w+ \w+ ago),? )*"
    r"(?:i|we|s?he|they)\b",
    re.IGNORECASE,
)
"""A pronoun, perhaps after a time such as "this morning"."""
_DID = re.compile(
    rf"(?:['’]ve| have| has)?(?: (?:{ADVERBS}))* (?:{PAST}|done|given|taken|written)\b", re.I
)
_DID_WITHOUT_SUBJECT = re.compile(
    rf"(?:(?:just|already|finally) )?(?!(?:put|set|let|read|cut|hit|split|quit|shred|embed)\b)"
    rf"(?:{PAST})\b(?! (?:to|is)\b)",
    re.IGNORECASE,
)
_STILL_OWED = cues.any_of(
    r"promised?|agreed|said|told|swore|offered|volunteered|committed|asked|supposed|forgot\w*|owes?"
    r"|word|will|would|shall|should|must|better|\w+'(?:ll|d)|needs?|gotta|gonna|due|deadline|yet"
    r"|(?:have|has|got|going|meant|decided|arranged|want|wanted) to|remind\w*|by \w+day"
)
"""Words by which a sentence in the past tense may leave something to be done."""
_NO_REMINDER = cues.any_of(r"(?:\w+n't|not|no|never)(?: need| have)?(?: to)? remind me")
_DEADLINE = re.compile(r"(?i)\b(?:by|before|until|no later than) (?:the )?$")


def commitments(statements: Sequence[PlacedClause]) -> Iterator[Commitment]:
    """Yields the commitments. The first source of each is the clause in which it was made."""
    last: Commitment | None = None
    request: PlacedClause | None = None
    for before, statement in zip([None, *statements], statements, strict=False):
        if last and before and last.due is None and _only_adds_a_date(before, statement):
            words = statement.turn.text[before.clause.span.end : statement.clause.span.end]
            due, sources = due_date(words, statement.turn.at), (*last.sources, statement.source)
            last = replace(last, text=last.text + words, due=due, sources=sources)
            continue
        found = _promised(statement)
        if before and before.turn is not statement.turn:
            request = before
            found = _granted(request, statement) or found
        elif found and last and request and request.source in last.sources:
            # "Sure. I'll take it on my way" is one promise.
            found, last = _granted(request, statement) or found, None
        if last:
            yield last
        last = found
    if last:
        yield last


def _promised(statement: PlacedClause) -> Commitment | None:
    clause = statement.clause
    if statement.marked:
        due = due_date(clause.text, statement.turn.at)
        return Commitment(statement.text, statement.turn.speaker, due, statement.sources)
    if cues.QUESTION.search(clause.text) or _HEDGED.search(clause.text):
        return None
    if _is_done(clause) or _NO_REMINDER.search(clause.text):
        return None
    chance = clause.chances[ClauseLabel.PROMISE]
    sure = clause.label is ClauseLabel.PROMISE and chance >= LIKELY
    worded = _GAVE_WORD.search(clause.text) or (chance >= POSSIBLE and _WILL.search(clause.text))
    if not (sure or worded) or (statement.subject is None and clause.about is not About.SPEAKER):
        return None
    due = due_date(clause.text, statement.turn.at)
    if not (sure or due):
        return None
    owner = statement.subject.name if statement.subject else UNKNOWN
    return Commitment(statement.text, owner, due, statement.sources)


def _is_done(clause: Clause) -> bool:
    """Whether it reports a deed. The network knows "send Noor the invoice" in any tense."""
    subject = clause.roles.get(WordRole.SUBJECT)
    named = subject and subject.start == clause.span.start and clause.about is About.PERSON
    pronoun = _DOER.match(clause.text)
    if pronoun:
        done = _DID.match(clause.text, pronoun.end())
    elif subject and named:
        done = _DID.match(clause.turn, subject.end, clause.span.end)
    else:
        done = _DID_WITHOUT_SUBJECT.match(clause.text)
    return bool(done) and not _STILL_OWED.search(clause.text)


def _granted(request: PlacedClause, reply: PlacedClause) -> Commitment | None:
    """The commitment in an accepted request: "Can you send it by Friday?" "Sure." """
    speaker, asked = reply.turn.speaker, request.clause.text
    if not _REQUEST.search(asked):
        return None
    if not _CONSENT.match(reply.turn.text) or not (due := due_date(asked, request.turn.at)):
        return None
    due = due_date(reply.turn.text, reply.turn.at) or due
    own = _promised(reply)
    if own and not _REFERS_BACK.search(reply.clause.text):
        return replace(own, due=due, sources=(*own.sources, request.source))
    return Commitment(f"Agreed to: {asked}", speaker, due, (reply.source, request.source))


def _only_adds_a_date(before: PlacedClause, statement: PlacedClause) -> bool:
    clause = statement.clause
    if before.turn is not statement.turn or statement.marked:
        return False
    dates = find_dates(clause.text, statement.turn.at, Prefer.FUTURE)
    bare = clause.label in {ClauseLabel.CHAT, ClauseLabel.PROMISE} and len(clause.text.split()) <= 4
    return bool(dates) and (bare or bool(_REFERS_BACK.search(clause.text)))


def due_date(text: str, at: datetime) -> date | None:
    """The date after "by", or else the last one that lies ahead."""
    ahead = [each for each in find_dates(text, at, Prefer.FUTURE) if each.last >= at.date()]
    deadlines = [each for each in ahead if _DEADLINE.search(text, 0, each.start)]
    return (deadlines or ahead)[-1].last if ahead else None
