"""Checks what a model says of a piece of talk against the lines that it cites."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from html import unescape

from lapel.reasoning.llm import grounding
from lapel.reasoning.llm.facts import Triple, fact_of, is_wearer
from lapel.reasoning.local import cues, framing
from lapel.reasoning.local.commitments import due_date
from lapel.reasoning.local.terms import terms
from lapel.reasoning.local.word_vectors import WordSpan
from lapel.reasoning.prompt_safety import WITHHELD, for_prompt
from lapel.reasoning.talk.verify import is_faithful
from lapel.text.dates import Prefer, find_dates
from lapel.text.spans import PLACEHOLDER
from lapel.text.stopwords import STOPWORDS
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import Fact
from lapel.types.records import Record, Source

VOICE = re.compile(r"\bvoice-\d+", re.IGNORECASE)
NO_SUBJECT = Fact("", "note")

_LINE_LENGTH = 400
_ANTECEDENTS = 3  # lines
_POINTER = cues.any_of("it|its|that|this|them|they|those|these|there|one|he|she|him|his|her")
_I = cues.any_of(r"i|my|(?<!\[)me|mine|myself")
_UNDERTAKES = cues.any_of("i'll|i will|i'm going to|i'm gonna|i (?:need|have) to")
_TOGETHER = cues.any_of("we|us|let's|everyone|everybody|all|both|someone|unknown")
_HEDGE = cues.any_of("might|maybe|perhaps|someday|what if")
_TODAY = cues.any_of("today")
_CORRECTION = re.compile(r"(?i)(\w+),? (?:no,? (?:sorry|wait|i mean)|sorry|i mean),? (?=(\w+))")
_BETWEEN_LINES = " and so it is that "
"""Words of no substance, so that a negation at the end of a line does not reach into the next."""
_RETELLING = "talked discussed mentioned asked offered suggested agreed decided someone"
"""A summary needs these words, though nobody says them."""


@dataclass(frozen=True, slots=True)
class Line:
    """A tidied sentence."""

    place: int
    """Among all those of the conversation."""
    text: str
    source: Source
    turn: Record

    @property
    def speaker(self) -> str:
        return self.turn.speaker

    @property
    def shown(self) -> str:
        return for_prompt(f"{self.speaker}: {self.text[:_LINE_LENGTH]}")


@dataclass(frozen=True, slots=True)
class Evidence:
    """A model's sentence, with the lines that it cites."""

    text: str
    stated: Line
    """The one that has most of its words."""
    cited: Sequence[Line]
    piece: Sequence[Line]
    """All that the model saw."""
    english: bool

    @classmethod
    def of(
        cls, text: str, numbers: Iterable[int], piece: Sequence[Line], *, english: bool
    ) -> "Evidence | None":
        text = " ".join(unescape(text).split())
        cited = [piece[n - 1] for n in sorted(set(numbers)) if 1 <= n <= len(piece)]
        if not (cited and terms(text)):
            return None

        def shared(line: Line) -> tuple[int, int]:
            return len(terms(text) & terms(f"{line.speaker} {line.text}")), line.place

        return cls(text, max(cited, key=shared), cited, piece, english)

    @property
    def said(self) -> str:
        return " ".join(line.text for line in self.cited)

    @property
    def drawn_on(self) -> list[Line]:
        """With the lines that explain a pronoun, which models forget to cite."""
        first = self.cited[0].place
        before = [line for line in self.piece if first - _ANTECEDENTS <= line.place < first]
        lacking = terms(self.text) - terms(self.said) if _POINTER.search(self.said) else frozenset()
        return [*(line for line in before if lacking & terms(line.text)), *self.cited]


def corrected(sentence: str) -> str:
    """Without a value that was taken back: "ten, no sorry, fifteen" supports fifteen alone."""

    def is_a_value(word: str) -> bool:
        return word.endswith("day") or any(term[0].isdigit() for term in terms(word))

    return _CORRECTION.sub(lambda e: "" if all(map(is_a_value, e.groups())) else e[0], sentence)


def is_true(found: Evidence, also_allowed: str = "") -> bool:
    """Whether its names, numbers, dates, negation and masks are those of its lines."""
    text, lines = found.text, found.drawn_on
    names = (line.speaker for line in found.cited if line.speaker != UNKNOWN)
    around = " ".join([*(line.text for line in lines), *names, also_allowed])
    if not (_has_only_masks_of(text, around) and _may_say_i(found)):
        return False
    if cues.SUBORDINATE.search(found.stated.text) and not cues.SUBORDINATE.search(text):
        return False
    if len(found.cited) == 1 and _HEDGE.search(found.said) and not _HEDGE.search(text):
        return False
    if found.english:
        # Inside one sentence, a line's first capital would pass for a name.
        as_one = _BETWEEN_LINES.join(line.text[:1].lower() + line.text[1:] for line in found.cited)
        return is_faithful(text, as_one, around)
    return grounding.supported(text, [around]) and grounding.keeps_the_sense(text, found.said)


def summary_sentence(found: Evidence) -> Evidence | None:
    text = VOICE.sub("someone", found.text)
    text = text[0].upper() + text[1:] + "." * (text[-1].isalnum() or text[-1] == "]")
    found = replace(found, text=text)
    return found if is_true(found, _RETELLING) else None


def is_meant(found: Evidence) -> bool:
    """Not if it lies in a story, a joke or somebody else's speech."""
    turn, span = found.stated.turn, WordSpan(found.stated.source.start, found.stated.source.end)
    return not (framing.is_made_up(turn.text, span) or framing.is_retold(turn.text, span))


def names_a_topic(title: str, lines: Sequence[Line]) -> bool:
    """A title may add a general word, such as "plans", but no name, number, date or negation."""
    said = " ".join(f"{line.speaker} {line.text}" for line in lines)
    known = terms(said)
    words = [w for w in re.findall(r"\w+", PLACEHOLDER.sub("", title)) if terms(w)]
    telling = [word for word in words if word.lower() not in STOPWORDS]
    new = [word for word in telling if not terms(word) <= known]
    return (
        bool(telling)
        and 2 * len(new) <= len(telling)
        and not any(word[0].isupper() for word in new)
        and not any(term[0].isdigit() for term in terms(title) - known)
        and not find_dates(" ".join(new), lines[0].turn.at, Prefer.FUTURE)
        and not grounding.is_negated(title)
        and _has_only_masks_of(title, said)
    )


def as_undertaken(found: Evidence) -> Evidence:
    """A to-do is stated where somebody takes it on, though the request may have more words."""
    words = terms(found.text)
    taken = [e for e in found.cited if _UNDERTAKES.search(e.text) and words & terms(e.text)]
    return replace(found, stated=taken[-1]) if taken and found.stated not in taken else found


def owner_of(found: Evidence, proposed: str) -> str | None:
    """Who is to do a to-do. None if the model names somebody who had no part in those lines."""
    stated, name = found.stated, ME if is_wearer(proposed) else unescape(proposed).strip()
    if _UNDERTAKES.search(stated.text) and not cues.SECOND_PERSON.search(stated.text):
        return stated.speaker
    if not name or _TOGETHER.fullmatch(name):
        return UNKNOWN if cues.SECOND_PERSON.search(stated.text) else stated.speaker
    is_named = name != ME and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", found.said)
    first, last = found.cited[0].place - 1, found.cited[-1].place + _ANTECEDENTS
    for line in found.piece:
        is_theirs = name.lower() in (line.speaker.lower(), line.speaker.lower().partition(" ")[0])
        if is_theirs and (is_named or first <= line.place <= last):
            return line.speaker
    return name if is_named and not name.islower() else None


def due_of(found: Evidence, words: str) -> date | None:
    """Code reads the calendar, and only from words that were said."""
    at = found.stated.turn.at
    was_said = terms(words) <= terms(found.said) and words.lower() in found.said.lower()
    for text in [words] * was_said + [found.text]:
        if due := due_date(text, at) or (at.date() if _TODAY.search(text) else None):
            return due
    return None


def fact_in(found: Evidence, triple: Triple) -> Fact | None:
    """None if the lines do not state it. A triple that the sentence does not bear out is left."""
    stated, text = found.stated, found.text
    is_unreal = cues.QUESTION.search(stated.text) or cues.UNREAL.search(stated.text)
    if is_unreal or not grounding.keeps_qualifiers(text, stated.text):
        return None
    if not _is_about_the_right_person(found):
        return None
    fact = fact_of(triple, text)
    if fact.subject == ME:
        has_subject = text.startswith(("I ", "I'", "I’", "My "))
    else:
        has_subject = bool(terms(fact.subject)) and terms(fact.subject) <= terms(text)
    has_object = bool(terms(fact.object)) and terms(fact.object) <= terms(text)
    agrees = has_subject and has_object and fact.negated == grounding.is_negated(text)
    return fact if agrees else NO_SUBJECT


def _is_about_the_right_person(found: Evidence) -> bool:
    """A speaker whom the lines do not name has to have said it of themselves."""
    stated, unsaid = found.stated, terms(found.text) - terms(found.said)
    about = {line.speaker for line in found.cited if terms(line.speaker) & unsaid}
    about |= {ME} if _I.search(found.text) else set()
    before = (line for line in found.cited if line.place == stated.place - 1)
    was_asked = any(cues.SECOND_PERSON.search(line.text) for line in before)
    own = bool(cues.FIRST_PERSON.search(stated.text)) or was_asked
    return not about or (about == {stated.speaker} and own)


def _may_say_i(found: Evidence) -> bool:
    """In what is filed, "I" is the wearer."""
    return not _I.search(found.text) or any(
        line.speaker == ME or cues.SECOND_PERSON.search(line.text) for line in found.cited
    )


def _has_only_masks_of(text: str, said: str) -> bool:
    masks = all(mask in said for mask in PLACEHOLDER.findall(text))
    return masks and WITHHELD not in text and not VOICE.search(text)
