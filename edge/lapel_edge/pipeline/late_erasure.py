"""Erases a person from capture that was still in the spool when they were forgotten."""

from collections.abc import Collection

import numpy as np

from lapel import Memory
from lapel.memory.erasures import PendingErasure, Person
from lapel.types.inputs import ME
from lapel_edge.spool.segments import Segment
from lapel_edge.voices.book import VoiceBook
from lapel_edge.voices.prints import Print, pooled


def bytes_covered(erasure: PendingErasure, segment: Segment) -> int:
    """How much of its content the hub had accepted by then."""
    size = erasure.files.get(segment.path.name, 0)
    return max((each.end for each in segment.chunks() if each.next_offset <= size), default=0)


def erase_from(memory: Memory, person: Person, ids: Collection[str]) -> None:
    """Call it in the transaction that stores these records, so that nothing ever reads theirs."""
    if ids:
        memory.filing.file_waiting()  # their facts show whom "she" or "my sister" stands for
        memory.erasures.forget_among(person, ids, _spoken_by(memory, person, ids))


def _spoken_by(memory: Memory, person: Person, ids: Collection[str]) -> list[str]:
    """The hub has lost their voice with the rest, so these turns do not bear their name."""
    if not person.voice:
        return []
    book = VoiceBook(memory)
    prints = [
        Print(np.frombuffer(bytes.fromhex(vector), "<f2").astype(np.float32), seconds)
        for vector, seconds in person.voice
    ]
    known, voices = book.known(), book.named() | {person.name: pooled(prints)}
    turns = (turn for turn in book.of(ids) if turn.speaker != ME)
    return [turn.id for turn in turns if known.one_of(turn.print, voices) == person.name]
