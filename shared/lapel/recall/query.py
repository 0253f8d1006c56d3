"""What a query says besides its topic: whom it names, and which time it is about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from lapel.privacy.names import NAME_MASK, name_pattern
from lapel.store.keywords import terms
from lapel.text.dates import Prefer, find_dates
from lapel.text.stopwords import STOPWORDS
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN

_LONGEST = 2000  # characters; the embedder reads no further either
_MOST_WORDS = 32
_EARLIER = re.compile(
    r"\b(?:used? to|previous(?:ly)?|former(?:ly)?|originally|at first|in the past|back then"
    r"|(?:my|our|his|her|their) old|antes|früher)\b|\b(?:did|was|were|had)\b.*\bbefore\b"
    r"|以前|之前|예전|이전",
    re.IGNORECASE,
)
_OCCASION = re.compile(r"\b(?:when (?:did|was|were)|ever|how (?:often|many times))\b", re.I)
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had|said|\w{3,}ed)\b", re.IGNORECASE)
_AHEAD = re.compile(r"\b(?:will|going to|is|are|am|do i have|due)\b|['’](?:s on|ll)\b", re.I)
_FIRST_PERSON = re.compile(r"\b(?:i|my|mine)\b", re.IGNORECASE)
_STEPS = re.compile(r"\bhow (?:do|to|can|should)\b|\b(?:steps|recipe|routine)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Period:
    since: datetime
    until: datetime
    """Exclusive."""


@dataclass(frozen=True, slots=True)
class Query:
    given: str
    text: str
    """The query with the wearer's name replaced by `[me]`, as in the store."""
    voiced: str
    """The query as a speaker whom it names would put it: "my job" for "Ana's job"."""
    words: tuple[str, ...]
    speakers: tuple[str, ...]
    names: tuple[str, ...]
    """The names of those speakers, as the query spells them."""
    periods: tuple[Period, ...]
    only_time: bool
    """It names a time and no topic."""
    first_person: bool
    wants_steps: bool
    wants_earlier: bool
    """It asks what held before: "Where did I use to live?", but not "Where did I park?"."""
    wants_occasions: bool
    """It asks about a past time, so outdated facts are valid answers."""

    @classmethod
    def read(
        cls, text: str, now: datetime, speakers: Iterable[str], wearer_names: Iterable[str]
    ) -> "Query":
        text = text[:_LONGEST]
        named = _named(text, speakers, wearer_names)
        voiced = rest = text
        for name in sorted(named, key=len, reverse=True):
            pattern = _whole(name, "(['’]s)?")
            voiced = pattern.sub(lambda match: "my" if match[1] else "I", voiced)
            rest = pattern.sub(" ", rest)
        masked = text
        for name in (name for name, speaker in named.items() if speaker == ME):
            masked = _whole(name).sub(NAME_MASK, masked)

        ahead = _AHEAD.search(text) and not _PAST_TENSE.search(text)
        dates = find_dates(text, now, Prefer.FUTURE if ahead else Prefer.PAST)
        dates = [each for each in dates if each.first.year > 1 and each.last.year < 9999]
        periods = tuple(
            Period(
                datetime.combine(each.first, time(), now.tzinfo),
                datetime.combine(each.last + timedelta(days=1), time(), now.tzinfo),
            )
            for each in dates
        )
        topic = keywords(rest)
        of_time = {word for each in dates for word in terms(text[each.start : each.end])}
        return cls(
            given=text,
            text=masked,
            voiced=voiced if topic else masked,
            words=tuple((topic or keywords(text) or terms(text))[:_MOST_WORDS]),
            speakers=tuple(dict.fromkeys(named.values())),
            names=(*named, *[NAME_MASK] * (ME in named.values())),
            periods=periods,
            only_time=bool(dates) and not set(topic) - of_time - {"happen", "happened", "say"},
            first_person=bool(_FIRST_PERSON.search(text)),
            wants_steps=bool(_STEPS.search(text)),
            wants_earlier=bool(_EARLIER.search(text)),
            wants_occasions=bool(_OCCASION.search(text)) or any(p.until <= now for p in periods),
        )


def keywords(text: str) -> list[str]:
    return [term for term in terms(text) if term not in STOPWORDS]


def _whole(name: str, ending: str = "") -> re.Pattern[str]:
    return re.compile(f"(?<![A-Za-z]){re.escape(name)}{ending}(?![A-Za-z])")


def _named(text: str, speakers: Iterable[str], wearer_names: Iterable[str]) -> dict[str, str]:
    """Maps each name in the text, as it is spelled there, to the speaker that it means."""
    folded, named = text.casefold(), dict[str, str]()
    known = [(each, each) for each in speakers if each.lower() not in (ME, UNKNOWN, ASSISTANT)]
    # Whole names come first, and claim their parts: "Ana Silva" does not name Ana Costa.
    known.sort(key=lambda pair: pair[0].casefold() not in folded)
    for name, speaker in [*known, *((name, ME) for name in wearer_names)]:
        parts = name.casefold().split()
        if any(part in folded for part in parts) and (pattern := name_pattern([name])):
            for spelt in pattern.findall(text):
                whole = spelt.casefold() == name.casefold()
                # A part of "Speaker 2" or "the vet" names nobody.
                proper = name.istitle() and all(map(str.isalpha, parts))
                claimed = any(spelt in other for other in named)
                if (whole or proper) and not claimed and spelt.lower() not in ("the", "my"):
                    named[spelt] = speaker
    return named
