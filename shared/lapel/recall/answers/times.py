"""Answers "when" with a date that means the same on whatever day it is read."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from lapel.recall.answers.passages import Passage
from lapel.recall.answers.questions import Question, content, shared
from lapel.recall.answers.trim import CONDITION, quoted
from lapel.recall.staleness import Sentence
from lapel.text.dates import SPELLED_OUT, DateMention, Prefer, find_dates, spelled_day
from lapel.types.kinds import EventType

_OF_THE_SAME = 0.3  # of a question's terms, in a sentence that tells of the same event
_HOUR = r"(?:\d\d?(?:[:.]\d\d)?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)"
_CLOCK = re.compile(
    rf"\b(?:at (?:noon|midnight|(?:half|quarter) (?:past|to) {_HOUR}"
    rf"|{_HOUR}(?: (?:thirty|fifteen|forty.five))?(?: ?[ap]\.?m\b| o['’]clock|(?=\W*$|[,.]"
    r"| (?:on|in|to\w*|next|this|with|and|sharp|\w+day)\b)))"
    r"|\d\d?(?::\d\d)? ?[ap]\.?m\b|\d\d?:\d\d)",
    re.IGNORECASE,
)
_WHAT_TIME = re.compile(r"\bwhat time\b", re.IGNORECASE)
_RECURS = re.compile(
    r"\b(?:every|each|daily|weekly|usually|always|\w{3,6}days|weekends"
    r"|(?:birthday|anniversary) is)\b",
    re.IGNORECASE,
)
_OVER = re.compile(r"\b(?:was|were|had|did|went|got|took|met|saw|made|\w{2,}[^e]ed)\b", re.I)
_AHEAD = re.compile(
    r"\b(?:will|going to|gonna|promised?|plan\w*|due|is|are|moved to)\b|['’]ll\b", re.I
)


@dataclass(frozen=True, slots=True)
class TimeAnswer:
    text: str
    sentence: Sentence
    words: str = ""
    """What the sentence calls it: "yesterday"."""


def is_dated(sentence: Sentence) -> bool:
    return bool(find_dates(sentence.text, sentence.record.at) or _CLOCK.search(sentence.text))


def may_be_one(question: Question, words: str) -> bool:
    """Whether words that are no date may yet be the time asked for: "seven forty", "as a child"."""
    return bool(re.search(rf"\b{_HOUR}", words) if _WHAT_TIME.search(question.text) else words)


def when(question: Question, passage: Passage, focus: Sentence) -> TimeAnswer | None:
    """The time that the passage gives, in the turn of `focus` or else on the same event."""
    said = focus.record.at.date()
    wants_the_hour = _WHAT_TIME.search(question.text)
    habit = _RECURS.search(focus.text) and not question.past_tense
    if habit or (is_dated(focus) and CONDITION.search(focus.text) and not question.past_tense):
        return TimeAnswer(quoted(focus), focus)
    position = passage.sentences.index(focus)
    near = sorted(enumerate(passage.sentences), key=lambda each: abs(each[0] - position))
    own = [each for _, each in near if each.record.id == focus.record.id]
    for sentence in own + [each for _, each in near if shared(question, each.text) > _OF_THE_SAME]:
        clock = _CLOCK.search(sentence.text)
        if wants_the_hour and not clock:
            continue
        if mention := _mention(question, sentence, said):
            words = sentence.text[mention.start : mention.end]
            text = _spelled(question, mention, words, said) + (f" {clock[0]}" if clock else "")
            denied = any(fact.negated and words in fact.text for fact in sentence.facts)
            return TimeAnswer(f"{quoted(sentence)} ({text})" if denied else text, sentence, words)
        if clock:
            return TimeAnswer(f"{clock[0]} (said on {spelled_day(said)})", sentence, clock[0])
    if wants_the_hour or not question.past_tense:
        return None
    return TimeAnswer(_spelled(question, DateMention(0, 0, said, said, False), "", said), focus)


def _mention(question: Question, sentence: Sentence, said: date) -> DateMention | None:
    """Of several dates, the one that stands nearest to the words of the question."""
    text = sentence.text
    past = question.past_tense and not (_AHEAD.search(text) and not _OVER.search(text))
    promised = any(each.event_type is EventType.COMMITMENT for each in sentence.derived)
    mentions = find_dates(text, said, Prefer.PAST if past and not promised else Prefer.FUTURE)
    # A fact spells out its dates in brackets, after the words that were said.
    brackets = [range(*each.span()) for each in SPELLED_OUT.finditer(text)]
    mentions = [each for each in mentions if not any(each.start in span for span in brackets)]
    positions = [m.start() for m in re.finditer(r"\w+", text) if content(m[0]) & question.terms]

    def distance(mention: DateMention) -> float:
        moved_from = text[: mention.start].endswith("from ")
        return (
            sum(abs(mention.start - position) for position in positions)
            + len(text) ** 2 * moved_from
        )

    return min(mentions, key=distance, default=None)


def _spelled(question: Question, mention: DateMention, words: str, said: date) -> str:
    first, last = mention.first, mention.last
    days = (last - first).days + 1
    if days >= 365 or re.search(r"\b(?:what|which) year\b", question.text, re.IGNORECASE):
        return str(first.year)
    if 28 <= days <= 31 or re.search(r"\b(?:what|which) month\b", question.text, re.IGNORECASE):
        return f"{first:%B %Y}"
    if days == 1:
        weekday = f"{first:%A}"
        return (
            f"{weekday} {spelled_day(first)}"
            if weekday.lower() in words.lower()
            else spelled_day(first)
        )
    if days in (2, 7) and last.weekday() == 6:
        return _week("weekend" if days == 2 else "week", first, last, said)
    if days > 31:
        return (
            f"{first:%B} to {last:%B %Y}"
            if first.year == last.year
            else f"{first:%B %Y} to {last:%B %Y}"
        )
    return (
        f"{first.day if first.month == last.month else spelled_day(first)} to {spelled_day(last)}"
    )


def _week(unit: str, first: date, last: date, said: date) -> str:
    """Words a week or weekend relative to the day `said`: "last week" is seldom a calendar week."""
    if timedelta(0) < said - last <= timedelta(7):
        return f"the {unit} before {spelled_day(said)}"
    if timedelta(0) < first - said <= timedelta(7) and unit == "week":
        return f"the week after {spelled_day(said)}"
    return f"the {unit} of {spelled_day(said if first <= said <= last else first)}"
