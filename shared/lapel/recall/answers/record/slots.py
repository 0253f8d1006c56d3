"""Takes a question apart: its people, the conversation that it points to, and its other words."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import takewhile

from lapel.recall.answers.questions import names_in
from lapel.recall.answers.record.periods import Span, time_spans
from lapel.text.stopwords import STOPWORDS
from lapel.types.references import Reference, reference_to

_PERSON, _TIME = "\ue000", "\ue001"  # stand in for a slot's words
_WORD = re.compile(rf"[^\W_]+|[{_PERSON}{_TIME},.?!]")
_OWNER = re.compile(r"\b(?:my|our|the) (?=([\w-]+)(?: ([\w-]+))?)", re.IGNORECASE)
_TITLE = re.compile(r"\b(Dr|Mrs?|Ms|Prof)\.")
_TRADE = re.compile(r"\w{3,}(?:ist|ian|man|ntant|ctor)|guy|lady|man|woman")
_MAYBE_TRADE = re.compile(r"\w{3,}(?:er|or|ant|ent)")
_SPOKEN_TO = re.compile(r"\b(?:(?:talk|spe?[ao]k|chat)\w* to|with|me[e]?t|from) $", re.IGNORECASE)
_OCCASION = re.compile(
    r"(?:meeting|conversation|call|chat|discussion|talk|visit|appointment|session|catchup|standup"
    r"|review|sync|team|group)s?"
)
_POINTERS = frozenset({"the", "my", "our", "that", "this", "a", "many", "s", _TIME})
_LEAD_INS = frozenset({"about", "regarding", "concerning", "discuss", "discussed", "discussing"})
_ENDS = re.compile(
    "with|in|at|during|on|when|last|first|did|have|was|were|so|to|since|earlier|later|please"
    f"|exactly|roughly|overall|altogether|anyway|right|[,.?!{_TIME}]"
)
_PLACES = {"first": 0, "earliest": 0, "second": 1, "third": 2, "fourth": 3} | dict.fromkeys(
    ("last", "latest", "final", "recent", "recently", "previous", "just"), -1
)
_FIRST_PERSON = frozenset({"i", "me", "my", "we", "our", "us", "mine"})


@dataclass(frozen=True, slots=True)
class Slots:
    words: tuple[str, ...]
    """All that are outside its people and times, in lower case."""
    people: tuple[str, ...]
    """Names and roles as they were said, except those in `label` and `topic`."""
    occasion: str
    """The noun, if it points to a conversation: "meeting"."""
    label: tuple[str, ...]
    """What tells that conversation from others: "budget", of "the budget meeting"."""
    topic: tuple[str, ...]
    """What follows "about"."""
    rest: tuple[str, ...]
    """The words that are in no slot, and are not how such questions are put."""
    place: int | None
    """The index of the conversation that is meant: 0 for "first", -1 for "last"."""

    @property
    def is_first_person(self) -> bool:
        return self.says(*_FIRST_PERSON) or any(e.lower().startswith("my ") for e in self.people)

    def says(self, *words: str) -> bool:
        return any(word in self.words for word in words)


def masked(question: str) -> str:
    """With one name for every person and one day for every time, as the router reads it."""
    return _marked(question)[0].replace(_PERSON, "Alex").replace(_TIME, "Tuesday")


def slots_in(question: str, frame: Collection[str] = (), opening: Collection[str] = ()) -> Slots:
    """`frame` has the words with which questions of its kind are put, and `opening` those that may
    come before any question.
    """
    marked, people = _marked(question)
    words = _WORD.findall(marked.lower())
    noun = next((at for at in range(len(words))[::-1] if _is_an_occasion(words, at)), None)
    label, topic = _label_and_topic(words, noun, frame)
    said = dict(zip((at for at, e in enumerate(words) if e == _PERSON), people, strict=True))
    polite = takewhile(
        lambda at: words[at] in opening and said.get(at, "Lapel") == "Lapel", range(len(words))
    )
    used = {noun, *label, *topic, *polite}
    rest = {at for at, word in enumerate(words) if word not in frame} - used - said.keys()

    def telling(places: set[int]) -> tuple[str, ...]:
        found = _WORD.findall(" ".join(said.get(at, words[at]) for at in sorted(places)).lower())
        return tuple(e for e in found if e.isalnum() and e not in STOPWORDS and e not in _PLACES)

    return Slots(
        words=tuple(words),
        people=tuple(name for at, name in said.items() if at not in used),
        occasion="" if noun is None else words[noun],
        label=telling(label),
        topic=telling(topic - label),
        rest=telling(rest),
        place=next((_PLACES[word] for word in words if word in _PLACES), None),
    )


def _label_and_topic(
    words: list[str], noun: int | None, frame: Collection[str]
) -> tuple[set[int], set[int]]:
    """The places of their words."""
    label, topic = set[int](), set[int]()
    for start in (at for at, word in enumerate(words) if word in _LEAD_INS):
        clause = _clause(words, start + 1)
        if noun is not None and noun < start and _are_joined(words[noun + 1 : start]):
            label.update(clause)
        elif noun not in clause:  # "Tell me about Ana's visit" has no topic
            topic.update(clause)
    if noun is not None:
        label.update(at for at in _modifiers(words, noun) if words[at] not in frame)
        if words[noun + 1 : noun + 2] == ["on"]:
            label.update(_clause(words, noun + 2))
    return label, topic


def _marked(question: str) -> tuple[str, list[str]]:
    """The question with a mark in place of each time and each person, and those people."""
    text = _TITLE.sub(r"\1", " ".join(re.sub(f"[{_PERSON}{_TIME}]", " ", question).split()))
    text, _ = _replaced(text, time_spans(text), _TIME)
    return _replaced(text, [*_roles(text), *_names(text)], _PERSON)


def _replaced(text: str, spans: list[Span], mark: str) -> tuple[str, list[str]]:
    """Spans that overlap, or have only a space between them, are one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and not text[joined[-1][1] : start].strip():
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    said = [text[start:end] for start, end in joined]
    for start, end in joined[::-1]:
        text = text[:start] + mark + text[end:]
    return text, said


def _names(text: str) -> Iterator[Span]:
    for run in names_in(text.replace(_TIME, ",")):
        name = run.split(" ", 1)[-1] if text.startswith(run) else run  # "Show Ana's to-dos"
        if name.lower() not in STOPWORDS and (reference_to(name) or name.istitle()):
            yield from (e.span() for e in re.finditer(rf"\b{re.escape(name)}\b", text))


def _roles(text: str) -> Iterator[Span]:
    """Such as "my little sister" and "the plumber"."""
    for match in _OWNER.finditer(text):
        is_spoken_to = _SPOKEN_TO.search(text[: match.start()])
        for group in (2, 1):
            noun, first = (match[group] or "").lower(), match[1].lower()
            is_a_trade = _TRADE.fullmatch(noun) or (is_spoken_to and _MAYBE_TRADE.fullmatch(noun))
            is_a_role = noun and (is_a_trade or Reference(role=f"my {noun}").is_somebody)
            if is_a_role and first not in STOPWORDS and not noun.endswith("list"):
                yield match.start(), match.end(group)
                break


def _is_an_occasion(words: list[str], at: int) -> bool:
    """Whether the word is the noun of "the budget call", and not the verb of "did I call"."""
    if not _OCCASION.fullmatch(words[at]):
        return False
    start = at - len(_modifiers(words, at))
    is_pointed_to = start > 0 and words[start - 1] in _POINTERS
    is_a_verb = _OCCASION.fullmatch(words[at - 1]) and words[at] in ("talk", "chat")
    return (is_pointed_to or words[at].endswith("s")) and not is_a_verb and words[at - 1] != "next"


def _modifiers(words: list[str], noun: int) -> range:
    start = noun
    while start > max(noun - 4, 1) and (word := words[start - 1]) not in _POINTERS:
        if word in STOPWORDS and word not in ("off", "up", "most"):
            break
        start -= 1
    return range(start, noun)


def _are_joined(between: list[str]) -> bool:
    """Whether "about" after these words still tells of the conversation before them."""
    return {*between} <= {"with", _PERSON, _TIME, "were", "have", "we", "i", "had", "did", "on"}


def _clause(words: list[str], start: int) -> range:
    ends = (at for at in range(start, len(words)) if _ENDS.fullmatch(words[at]))
    return range(start, next(ends, len(words)))
