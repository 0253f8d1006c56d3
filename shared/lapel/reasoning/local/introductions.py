"""Finds the name that a speaker gives as their own.

It is masked wherever it is heard afterwards, so a stammer that is taken for one does lasting harm.
"""

import re

from lapel.reasoning.local import cues
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.labels import About, ClauseLabel, MentionType, Stance, WordRole
from lapel.reasoning.local.rewrite import as_name
from lapel.reasoning.local.stance import is_asserted, is_retold
from lapel.reasoning.local.word_vectors import WordSpan

_SURE = 0.7
_SURE_WITHOUT_A_CAPITAL = 0.9
_MOST_WORDS = 5


def _ending(pattern: str) -> re.Pattern[str]:
    between = r"(?:[\s,:]|\b(?:u+[mh]+|erm?|actually|just|really)\b)*$"
    return re.compile(rf"\b(?:{pattern}){between}".replace("'", "['’]"), re.IGNORECASE)


_SAYS_IT_IS_A_NAME = _ending(
    r"name(?:'?s| is| to|(?=[,:]))|calls? me|(?:'m|am|be) (?:called|known as)|go by|christened"
)
_MAY_LEAD_TO_A_NAME = _ending("i'?m|i am|it's me")
_ON_THE_PHONE = _ending("this is|it's")
_IN_OTHER_LANGUAGES = cues.any_of(
    "soy|llamo|llámame|nombre|habla|ich|mein|mich|hier|je|moi|mon", "我|이름"
)
_AFTER_A_NAME = re.compile(r"(?i) (?:speaking|here|calling|is my)\b")
_KOREAN_COPULA = re.compile("입니다|이?[에예]요|이?라고|이?야|인데")
_GREETING = cues.any_of("hi|hello|hey|good \\w+")
_NAMES_ANOTHER = cues.any_of("her|him|his|its|them|their|named|(?:from|of|on) (?:my|our)")
_WHOLE_WORDS = re.compile(r"[^\W\d_]{2,}(?:[ '’.-]{1,2}[^\W\d_]+)*")


def own_name(clause: Clause, *, overheard: bool) -> str | None:
    span = clause.roles.get(WordRole.OBJECT)
    if span is None or WordRole.ASPECT in clause.roles:
        return None
    if clause.chances[ClauseLabel.NAME] < _SURE and not _opens_a_longer_clause(clause, span):
        return None
    own = clause.about is About.SPEAKER and not _NAMES_ANOTHER.search(clause.text)
    meant = clause.stance is Stance.HOLDS and is_asserted(clause, firmly=True)
    if not (own and meant and _is_whole(clause.turn, span)) or (overheard and is_retold(clause)):
        return None
    return as_name(span.of(clause.turn)) if _is_introduced(clause, span, overheard) else None


def _opens_a_longer_clause(clause: Clause, span: WordSpan) -> bool:
    """Whether the name opens a clause such as "I'm Ana and I run the shop".

    If the network fails to cut that in two, it labels it by the longer half.
    """
    named = (MentionType.NAME, span) in clause.mentions and clause.turn[span.start].isupper()
    return named and clause.turn.startswith((" and I", ", and I", ", I"), span.end, clause.span.end)


def _is_whole(turn: str, span: WordSpan) -> bool:
    name = span.of(turn)
    broken_off = turn[span.end : span.end + 1] in ("-", "–", "—") or turn.startswith("..", span.end)
    plain = _WHOLE_WORDS.fullmatch(name.replace("’", "'").replace("O'", "O")) is not None
    short = len(name.split()) <= _MOST_WORDS
    return plain and short and not broken_off and not cues.FIRST_PERSON.search(name)


def _is_introduced(clause: Clause, span: WordSpan, overheard: bool) -> bool:
    """Whether words such as "my name is" go with the name. A bare one is usually a greeting."""
    turn = clause.turn
    before = turn[clause.span.start : span.start]
    if _IN_OTHER_LANGUAGES.search(before) or _KOREAN_COPULA.match(turn, span.end):
        return True
    # "I'm skint" and "call me later" differ from an introduction by little but the capital.
    proper = turn[span.start].isupper()
    if _SAYS_IT_IS_A_NAME.search(before):
        return proper or not overheard or "name" in before.lower()
    on_the_phone = _ON_THE_PHONE.search(before) is not None
    leads_to_it = (
        _MAY_LEAD_TO_A_NAME.search(before)
        or (_AFTER_A_NAME.match(turn, span.end) and (on_the_phone or not before))
        or (on_the_phone and _GREETING.match(turn))
    )
    uncased = turn.islower() and clause.chances[ClauseLabel.NAME] >= _SURE_WITHOUT_A_CAPITAL
    ends_there = not turn[span.end : clause.span.end].strip(" .!")
    clear = _GREETING.match(turn) or (ends_there and not overheard and len(span.of(turn)) > 2)
    return bool(leads_to_it) and (proper or bool(uncased and clear))
