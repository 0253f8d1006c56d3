"""The units in which versions are compared: a document's sentences, a transcript's lines."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from lapel import Memory
from lapel.maintenance.file_updates import is_only_masked, select_whole
from lapel.memory import Selection
from lapel.privacy.redaction import BLANK
from lapel.text.spans import Span, sentences
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Record
from lapel_edge.ingest.hashes import Hasher
from lapel_edge.ingest.merge import StoredUnit
from lapel_edge.ingest.receipts import Receipts

LONGEST_CONVERSATION = 5000  # turns; its summary is made anew with each batch

_BLANK_SENTENCE = re.compile(rf"{re.escape(BLANK)}(?= +[^\sa-z])")
_LONGEST_UNIT = 400  # characters
_WORDS_A_UNIT = 16


class TextForm(StrEnum):
    DOCUMENT = "document"
    TRANSCRIPT = "transcript"


@dataclass(frozen=True, slots=True)
class StoredSentence:
    """One sentence of a stored passage."""

    passage: Record
    span: Span

    @property
    def text(self) -> str:
        return self.passage.text[slice(*self.span)]


def sentence_spans(text: str) -> Iterator[Span]:
    """The span of each sentence.

    A long sentence is cut before words that are chosen by their hash, so that an edit moves no
    other cut.
    """
    # A blank left by `forget` may have replaced its sentence's full stop.
    for start, end in sentences(_BLANK_SENTENCE.sub(BLANK[:-1] + ".", text)):
        if end - start <= _LONGEST_UNIT:
            yield start, end
            continue
        words = re.compile(r"(?<=\s)\w+(?![^\[\]]{0,30}\])").finditer(text, start, end)
        cuts = [w.start() for w in words if zlib.crc32(w[0].encode()) % _WORDS_A_UNIT == 0]
        for first, last in pairwise(sorted({start, *cuts, end})):
            yield first, first + len(text[first:last].rstrip())


def sentences_of(passages: Sequence[Record]) -> list[StoredSentence]:
    return [StoredSentence(each, span) for each in passages for span in sentence_spans(each.text)]


def stored_passages(memory: Memory, conversation: str) -> list[Record]:
    parts = select_whole(memory, Selection(conversation=conversation, kinds=(Kind.RESOURCE,)))
    return sorted((part for part in parts if not part.sources), key=lambda part: part.passage)


def conversation_of_line(memory: Memory, conversation: str, line: int) -> str:
    """The id of the conversation that holds `line`: a long transcript is stored as several."""
    part = line // LONGEST_CONVERSATION
    return Receipts(memory).digest(f"{conversation} {part}") if part else conversation


def stored_turns(memory: Memory, conversation: str, lines: int) -> list[Record]:
    firsts = range(0, lines + LONGEST_CONVERSATION, LONGEST_CONVERSATION)
    parts = (conversation_of_line(memory, conversation, first) for first in firsts)
    selections = (Selection(conversation=id, event_type=EventType.UTTERANCE) for id in parts)
    return [turn for selection in selections for turn in select_whole(memory, selection)]


def as_stored(memory: Memory, units: Sequence[StoredSentence | Record]) -> list[StoredUnit]:
    """Hash stored sentences or turns for `merge`."""
    hasher = Hasher(memory.keys.fingerprint)
    parts = (
        u if isinstance(u, StoredSentence) else StoredSentence(u, (0, len(u.text))) for u in units
    )
    return [
        StoredUnit(
            hasher.hashed(each.text),
            is_only_masked(memory, each.passage, each.span),
            each.passage.private,
        )
        for each in parts
    ]


def stored_units(memory: Memory, form: TextForm, conversation: str, count: int) -> list[StoredUnit]:
    """What the store has of a version that had `count` units."""
    if form is TextForm.TRANSCRIPT:
        return as_stored(memory, stored_turns(memory, conversation, count))
    return as_stored(memory, sentences_of(stored_passages(memory, conversation)))
