"""Works out which record an order is about, and its new text."""

import re
from datetime import datetime

from lapel.chat.orders import Correct
from lapel.dates import Prefer, find_dates
from lapel.inputs import ME
from lapel.kinds import Fact, Kind
from lapel.memory import Memory
from lapel.recall.answers.questions import content
from lapel.recall.answers.wording import NEGATION
from lapel.records import Record
from lapel.redaction import is_summary
from lapel.text import sentences

_SPELLED_DATE = re.compile(r" \(\d{4}[\d-]*(?: to [\d-]+)?\)")
_PREPOSITION = r"(?:in|on|at|under|behind|near|by|inside|next to|to|with|from)"


def stating(memory: Memory, statement: str) -> list[Record]:
    """The records that hold every word of the statement. A fact stands for its turn."""
    wanted, negated = content(statement), bool(NEGATION.search(statement))
    found = [
        hit
        for hit in memory.search(statement)
        if len(wanted) > 1 and wanted <= content(hit.text) and not is_summary(hit)
    ]
    records: dict[str, Record] = {}
    for hit in found:
        derived = [each for each in memory.store.dependents(hit.id) if not is_summary(each)]
        for each in [each for each in derived if wanted <= content(each.text)] or [hit]:
            records[each.id] = each
    return [each for each in records.values() if bool(NEGATION.search(each.text)) == negated]


def corrected(record: Record, words: str, order: Correct, now: datetime) -> str | None:
    """The record's text with `words` put right, or None if it is unclear what to change."""
    text, start = record.text, record.text.find(words) if words else -1
    new = _with_full_dates(order.text, record, now)
    if order.whole:
        if isinstance(record.fields, Fact) and record.subject != ME:
            new = re.sub(r"(?i)^(?:she|he)\b", lambda _: record.subject, new)
        return _with_sentence(record, start, new)
    if start < 0:
        return None
    new, end = new.rstrip(".!"), start + len(words)
    if spelled := _SPELLED_DATE.match(text, end):
        end = spelled.end()
    # One preposition and one article must be left: the user's, or else the ones that were there.
    lead = re.search(rf"(?:\b({_PREPOSITION}) )?(?:\b(?:the|an?|my) )?$", text[:start], re.I)
    assert lead
    own = re.match(rf"{_PREPOSITION} ", words, re.IGNORECASE)
    preposition = own[0] if own else f"{lead[1]} " if lead[1] else ""
    if re.match(rf"{_PREPOSITION} ", new, re.IGNORECASE):
        preposition = ""
    return text[: start if own else lead.start()] + preposition + new + text[end:]


def _with_full_dates(text: str, record: Record, now: datetime) -> str:
    """The record keeps its own time, against which today's "tomorrow" would be another day."""
    past = re.search(r"\b(?:was|were|had|went|\w+ed)\b", record.text)
    for mention in find_dates(text, now, Prefer.PAST if past else Prefer.FUTURE)[::-1]:
        day, words = mention.first, text[mention.start : mention.end]
        if day == mention.last and (mention.relative or words.isalpha()):
            text = f"{text[: mention.start]}{day.day} {day:%B %Y}{text[mention.end :]}"
    return text


def _with_sentence(record: Record, position: int, sentence: str) -> str | None:
    spans = sentences(record.text)
    if record.kind in (Kind.SEMANTIC, Kind.CORE) or len(spans) == 1:
        return sentence
    holding = [(start, end) for start, end in spans if start <= position < end]
    if not holding:
        return None
    start, end = holding[0]
    return f"{record.text[:start]}{sentence.rstrip('.')}.{record.text[end:]}"
