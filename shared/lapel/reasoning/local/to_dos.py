"""Finds the to-dos that say what they are: "remind me to", "todo:" and shopping lists."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from lapel.reasoning.local import cues
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.framing import overlaps
from lapel.reasoning.local.labels import ClauseLabel
from lapel.reasoning.local.subjects import PlacedClause, Subject
from lapel.reasoning.local.word_vectors import WordSpan
from lapel.types.kinds import EntityType

_ASKING = r"(?:(?:lapel|please|(?:can|could|will|would) you)[\s,]+)*"
_LIST = r"(?:shopping|grocery|to[- ]?do|task) list"
_REMINDER = re.compile(
    r"(?:(?:if|when|once|after|before|at|on|in|next|this|tomorrow|tonight)\b[^,.]{0,60}, )?"
    rf"{_ASKING}(?:(?:remind me|set a reminder)"
    r"(?: (?!(?:what|where|who|how|why|which|when|of|about|that)\b)[\w:]+){0,5}? to \w"
    rf"|(?:add|put) .{{1,200}} (?:to|on|onto) (?:my|the|our) (?:{_LIST}\b|list\W*$))",
    re.IGNORECASE,
)
_HEADING = re.compile(
    rf"{_ASKING}(?:(?:(?:add to |for |on )?(?:my|the|our) |new )?{_LIST}(?: for (?:the )?\w+)?"
    r"(?:\s*[:,.–—-]|$| is(?=:| [\w ]+, [\w ]+(?:,| and) )"
    r"| (?!(?:is|was|has|had|will|got|gets|keeps|looks|seems|on|in|from|for|apps?|\w+ed)\b))"
    r"|(?:new )?to-?dos?(?:\s*[:,.–—-]|$| (?!(?:is|are|was|lists?|apps?|items?|el|la|los)\b))"
    r"|(?:things )?to (?:do|buy)(?: today| tomorrow)?(?::|,(?! u[mh]\b))"
    r"|(?:groceries|shopping|tasks?|action items?):)",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"(?:reminder|note to self)[:,] (?!(?:the|an?|my|our|i|we|it|there|this|that)\b)", re.IGNORECASE
)
"""A fact may follow these, so it takes a command to make a to-do."""
_ERRAND = re.compile(
    rf"{_ASKING}(?:buy|we need(?! to)|we['’]re out of) "
    r"(?:\w+(?: \w+){0,2}, )+(?:\w+ ){0,3}and \w+(?: \w+){0,2}[.!]?",
    re.IGNORECASE,
)
"""A shopping list without a heading, which counts only if it is the whole turn."""
_SHOPPING = cues.any_of("shopping|grocery|groceries|buy")
_STANDING = cues.any_of("always|every|each|whenever|daily|weekly")
_ANOTHER_MATTER = cues.any_of("i|we|my|remind me")
_BULLET = re.compile(r"\s*(?:[-*•]\s*(?:\[ \])?|\d+[.)])?\s*")
_LINE = re.compile(r"[^\n]+")


def marked_to_dos(statements: Sequence[PlacedClause]) -> list[PlacedClause]:
    """The statements, with the clauses of each marked to-do joined into one."""
    joined: list[PlacedClause] = []
    for _, group in groupby(statements, key=lambda each: each.turn.id):
        said = list(group)
        spans = list(_spans(said[0].turn.text, [each.clause for each in said]))
        to_dos = [to_do for span in spans if (to_do := _to_do(said, span))]
        rest = [each for each in said if not overlaps(each.clause.span, spans)]
        joined += sorted([*to_dos, *rest], key=lambda each: each.clause.span)
    return joined


def is_a_reminder(to_do: PlacedClause) -> bool:
    """A reminder is a sentence, and may state a fact as well. The items of a list do not."""
    return _REMINDER.match(to_do.words) is not None or _NOTE.match(to_do.words) is not None


def _to_do(said: Sequence[PlacedClause], span: WordSpan) -> PlacedClause | None:
    first = next((each for each in said if overlaps(each.clause.span, [span])), None)
    if first is None:
        return None
    clause = replace(first.clause, span=span, label=ClauseLabel.PROMISE, roles={})
    heading, *items = (line[_end_of_bullet(line) :].strip() for line in clause.text.split("\n"))
    words = f"{heading} {', '.join(items)}".strip()
    speaker = Subject(first.turn.speaker, EntityType.PERSON, said="I")
    return PlacedClause(first.turn, clause, speaker, words, marked=True)


def _end_of_bullet(line: str) -> int:
    bullet = _BULLET.match(line)
    return bullet.end() if bullet else 0


def _spans(turn: str, clauses: Sequence[Clause]) -> Iterator[WordSpan]:
    sentences, done = cues.sentences(turn), 0
    for sentence, following in zip(sentences, [*sentences[1:], None], strict=False):
        start = sentence.start + cues.after_fillers(sentence.of(turn))
        if start < done or start >= sentence.end:
            continue
        for span in _marked(turn, WordSpan(start, sentence.end), following, clauses):
            done = span.end
            yield span


def _marked(
    turn: str, sentence: WordSpan, following: WordSpan | None, clauses: Sequence[Clause]
) -> list[WordSpan]:
    text = sentence.of(turn)
    if _ERRAND.fullmatch(turn, sentence.start) and sentence.start == cues.after_fillers(turn):
        return [sentence]
    heading = None if text.endswith("?") else _HEADING.match(text)
    if heading and not re.search(r"\w", text[heading.end() :]):
        return _listed_below(turn, sentence, following) if following else []
    marker = heading or _REMINDER.match(text) or _NOTE.match(text)
    if marker is None or (not heading and _STANDING.search(text)):
        return []
    inside = [each for each in clauses if overlaps(each.span, [sentence])]
    commands = (each.label in (ClauseLabel.STEP, ClauseLabel.PROMISE) for each in inside)
    if marker.re is _NOTE and not any(commands):
        return []
    if following and cues.QUALIFIER.match(turn, following.start):
        sentence = WordSpan(sentence.start, following.end)
    return [_before_another_matter(sentence, sentence.start + marker.end(), inside)]


def _before_another_matter(span: WordSpan, task: int, clauses: Sequence[Clause]) -> WordSpan:
    """Ends a to-do where run-on speech turns to something else: "and I parked on level two"."""
    for before, clause in pairwise(clauses):
        if before.span.end > task + 1 and _ANOTHER_MATTER.match(clause.text):
            return WordSpan(span.start, before.span.end)
    return span


def _listed_below(turn: str, heading: WordSpan, following: WordSpan) -> list[WordSpan]:
    """A shopping list is one to-do. In any other list, each line is one."""
    if "\n" not in turn[heading.end : following.start]:
        another = _ANOTHER_MATTER.match(turn, following.start)
        return [] if another else [WordSpan(heading.start, following.end)]
    blank = re.compile(r"\n\s*\n").search(turn, following.start)
    lines = _LINE.finditer(turn, following.start, blank.start() if blank else len(turn))
    items = [WordSpan(line.start() + _end_of_bullet(line[0]), line.end()) for line in lines]
    items = [item for item in items if item.of(turn).strip()]
    if items and _SHOPPING.search(heading.of(turn)):
        return [WordSpan(heading.start, items[-1].end)]
    return items
