"""Parses what a question asks for, and about whom. English only: `quote` serves other languages."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto

from lapel.privacy.names import NAME_MASK
from lapel.reasoning.local.terms import Terms, terms
from lapel.text.dates import find_dates
from lapel.text.spans import sentences
from lapel.text.stopwords import STOPWORDS
from lapel.text.word_lists import word_lists
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN
from lapel.types.kinds import EventType


class Form(Enum):
    THING = auto()
    PERSON = auto()
    TIME = auto()
    COUNT = auto()
    REASON = auto()
    STEPS = auto()
    YES_OR_NO = auto()
    SAID = auto()
    """What someone said or thinks about something."""
    ABOUT = auto()
    """A topic, rather than a question."""


_AUXILIARY = r"(?:am|is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)"
_PERIOD = r"(?:year|month|week|day|date|time)"
_SAYING = r"(?:say|said|tell|told|think|reckon|warn|mention)(?:ed|ing)?(?: me| us)? (?:about|of)\b"
_FORMS = [
    (Form.ABOUT, r"^about\b"),
    (Form.ABOUT, r"^what (?:did|has) \w+ (?:say|said|tell me|told me)\W*$"),
    (Form.SAID, rf"^what {_AUXILIARY} (?:\w+ ){{1,3}}{_SAYING}"),
    (Form.STEPS, r"^how (?:(?:do|can|should|would) (?:i|you|we|one)|to)\b(?! feel| know| like)"),
    (Form.STEPS, r"\b(?:steps|recipe|instructions|procedure) (?:for|to)\b"),
    (Form.TIME, rf"^(?:since |until |by |around )?when\b(?: {_AUXILIARY}\b|['’]s|[^,]*$)"),
    (Form.TIME, rf"^(?:(?:in|on|at|during|around) )?(?:what|which) {_PERIOD}\b"),
    (Form.COUNT, r"^(?:for )?how (?:many|much|long|often|old)\b"),
    (Form.REASON, r"^why\b"),
    (Form.PERSON, r"^(?:with |to |for )?whom?\b"),
    (Form.YES_OR_NO, rf"^{_AUXILIARY}(?:n['’]t)?\b"),
    (Form.THING, r"\b(?:wh(?:at|ere|om?|ose|en|y|ich)s?|how|list|name)\b"),
]
_COURTESY = re.compile(
    r"^(?:(?:hey|ok|okay|so|and|please|lapel)\b[, ]*)*"
    r"(?:(?:(?:can|could) you )?(?:please )?(?:tell|remind) me,? "
    r"|what do (?:i|you|we) (?:know|remember) (?=about)|do you (?:know|remember|recall) )?",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<![\w'’])[^\W\d_a-z][^\W\d_]+(?:[ -][^\W\d_a-z][^\W\d_]+)*")
_OPENS_WITH_A_NAME = re.compile(r"[A-Z][a-z]+(?= .*[.;—].*\b(?:he|she|him|her)\b)")
_FIRST_PERSON = re.compile(r"\b(?:i|me|my|mine|myself|we|our)\b", re.IGNORECASE)
_PAST = re.compile(
    r"\b(?:before|previous(?:ly)?|former(?:ly)?|originally|used to|did .* use to|earlier"
    r"|at first|back then|my old)\b",
    re.IGNORECASE,
)
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had|has|have)\b", re.IGNORECASE)
_SEEKS = {
    EventType.DECISION: re.compile(
        r"\b(?:deci(?:de|ded|sion)|agreed?|settled?|verdict|final|in the end"
        r"|we (?:end(?:ed)? up|land|go(?:ing)? (?:with|for)|cho+se|pick|opt))\b",
        re.IGNORECASE,
    ),
    EventType.COMMITMENT: re.compile(
        r"\b(?:(?:needs?|ha(?:ve|s)|got|supposed|meant?|want(?:ed)?) to|promised?|owes?"
        r"|to-?dos?|tasks?|action items?)\b",
        re.IGNORECASE,
    ),
}
_ADVICE = re.compile(r"\b(?:should|can|could) (?:i|we)\b|\bwould (?:be|make)\b", re.IGNORECASE)
_OUTCOME = re.compile(r"\b(?:ends? up|in the end|eventually|finally|ultimately)\b", re.IGNORECASE)
_ASKED_FOR = re.compile(
    rf"^(?:what|which) (?:are (?:some |all |the |my |of |\w+['’]s )*(\w+(?: \w+)?)"
    rf"|(?:(?:kinds?|types?|sorts?) of )?(?!{_AUXILIARY}\b)((?:[\w-]+ ){{1,3}}?){_AUXILIARY}\b)",
    re.IGNORECASE,
)
_DETERMINED = re.compile(
    r"(?:\b(?:my|our|the)|(?<!what)(?<!where)(?<!who)(?<!when)(?<!how)['’]s)"
    rf"(?: (?!(?:{'|'.join(sorted(STOPWORDS))}|called|named|now|today)\b)[\w-]+){{1,3}}",
    re.IGNORECASE,
)
_ENGLISH = re.compile(r"\b(?:wh(?:at|ere|o|en|y|ich)|how|is|are|does|did|my|the)\b", re.IGNORECASE)
_FRAMING = terms(word_lists(__file__, "questions")["framing"])


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    undated: str
    """With a comma in place of each date."""
    form: Form
    people: tuple[str, ...]
    """The speakers whom it asks about, in the order it names them. The wearer is "me"."""
    names: tuple[str, ...]
    """The other people, places and titles that it names."""
    terms: Terms
    """What it says besides the speakers' names and its dates."""
    category: str
    """The sort of thing that it asks for: "languages" in "Which languages do I speak?"."""
    thing: str
    """What it is about, if it points to something: "my passport"."""
    several: bool
    about_the_past: bool
    """It asks what used to hold."""
    past_tense: bool
    dated: bool
    seeks: EventType | None
    """Set if it asks for a decision or a to-do."""
    wants_advice: bool
    wants_the_outcome: bool
    """It asks where something leads in the end."""


def parse(text: str, speakers: Iterable[str]) -> Question:
    asking = _asking(text)
    form = next((form for form, cue in _FORMS if re.search(cue, asking, re.I)), Form.ABOUT)
    undated = text
    dates = find_dates(text, date(2000, 1, 1))  # only their offsets matter here
    for mention in dates[::-1]:
        undated = f"{undated[: mention.start]},{undated[mention.end :]}"
    undated = undated.removeprefix(_courtesy(undated))
    people = _people(undated, speakers)
    names = [name for name in names_in(undated) if not terms(name) & terms(" ".join(people))]
    # In "Rex has been fed. Will he sleep?", the first word is a name.
    if not names and (opening := _OPENS_WITH_A_NAME.match(undated)) and content(opening[0]):
        names = [opening[0]] * (opening[0] not in " ".join(people))
    asked_for = _ASKED_FOR.match(asking)
    category = (asked_for[1] or asked_for[2]).strip() if asked_for else ""
    plural = any(re.search(r"[^sui]s$", word) and word.islower() for word in category.split())
    seeks = next((sort for sort, cue in _SEEKS.items() if cue.search(asking)), None)
    return Question(
        text=text,
        undated=undated,
        form=form,
        people=people,
        names=tuple(names),
        terms=content(undated) - terms(" ".join(people)) - _FRAMING,
        category=category,
        thing=thing_in(undated),
        several=plural or bool(re.match(r"(?:what|who|which) are\b|list\b", asking, re.I)),
        about_the_past=bool(_PAST.search(text)),
        past_tense=bool(_PAST_TENSE.search(asking)),
        dated=bool(dates),
        seeks=None if form is Form.YES_OR_NO else seeks,
        wants_advice=bool(_ADVICE.search(asking)),
        wants_the_outcome=bool(_OUTCOME.search(asking)),
    )


def is_english(text: str, language: str) -> bool:
    """Whether the text has English function words, or English letters on a hub set to English."""
    letters = "".join(filter(str.isalpha, text))
    return bool(_ENGLISH.search(text)) or (language == "en" and letters.isascii())


def content(text: str) -> Terms:
    words = re.findall(r"\w+", text)
    return terms(" ".join(word for word in words if word.lower() not in STOPWORDS))


def shared(question: Question, text: str) -> float:
    """The fraction of the question's terms that are in the text."""
    return len(question.terms & content(text)) / max(1, len(question.terms))


def names_in(text: str) -> list[str]:
    """The runs of capitalised words, ignoring the capital that starts a sentence."""
    starts = {start for start, _ in sentences(text)}
    names = []
    for match in _NAME.finditer(text):
        words = match[0].split()
        if match.start() in starts and (len(words) == 1 or words[0].lower() in STOPWORDS):
            del words[0]
        if words and not (len(words) == 1 and words[0].isupper()):
            names.append(" ".join(words))
    return names


def thing_in(text: str) -> str:
    match = _DETERMINED.search(text)
    if match is None:
        return ""
    words = match[0].split()
    # In "Where does my sister live?", the last word is the verb.
    if re.search(r"\b(?:do|does|did|will) \w*$", text[: match.start()], re.IGNORECASE):
        words = words[:2]
    return " ".join(words[1:] if words[0][0] in "'’" else words)


def _courtesy(text: str) -> str:
    match = _COURTESY.match(text)
    return match[0] if match else ""


def _asking(text: str) -> str:
    """The question itself, without earlier sentences and openers such as "can you tell me"."""
    parts = [text[start:end] for start, end in sentences(text)] or [text]
    last = next((part for part in parts[::-1] if part.endswith("?")), parts[-1])
    last = last.removeprefix(_courtesy(last))
    lead = re.match(rf".*[,;—] *(?=(?:what|which|who|where|why|how|{_AUXILIARY})\b)", last)
    opens = re.match(rf"(?:what|which|who|where|why|how|{_AUXILIARY})\b", last, re.I)
    return last[lead.end() :] if lead and not opens else last


def _people(text: str, speakers: Iterable[str]) -> tuple[str, ...]:
    offsets = {}
    for speaker in set(speakers) - {ME, UNKNOWN, ASSISTANT, NAME_MASK}:
        first, *rest = map(re.escape, speaker.split())
        # "Ana Lee" is not the speaker "Ana Silva", though "Ana" may be.
        called = rf"{first}(?: {' '.join(rest)}|(?! (?-i:[A-Z])))" if rest else first
        if match := re.search(rf"\b{called}\b", text, re.IGNORECASE):
            offsets[speaker] = match.start()
    if match := _FIRST_PERSON.search(text):
        # In "What should I get Ana?", the wearer only wants advice.
        advice = offsets and _ADVICE.search(text)
        offsets |= {} if advice else {ME: match.start()}
    people = sorted(offsets, key=offsets.__getitem__)
    between = text[offsets[people[0]] : offsets[people[-1]]] if people else ""
    # In "What did Ana give Ben?", it is Ana who is asked about.
    return tuple(people if re.fullmatch(r"[\w ,'’]{1,25} (?:and|or) ", between) else people[:1])
