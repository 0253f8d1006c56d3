"""What an agent was told that yields no fact. It is kept as it was said, so that it can be found.

Only agents' scopes have these: the wearer's turns are shown and searched as they are.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from lapel.models.embedder import Embedder
from lapel.privacy.redaction import BLANK
from lapel.reasoning.interface import Claim, Reading
from lapel.store import Store
from lapel.store.facts import same_remarks
from lapel.text.spans import sentences
from lapel.types.inputs import ASSISTANT
from lapel.types.kinds import Fact, Kind
from lapel.types.records import Operation, Record, Role, Source
from lapel.types.vectors import Vector
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.summaries import keywords

NOTE = Fact("", "note")
"""A statement. With no subject, it never replaces a fact and is never replaced."""
ASIDE = Fact("", "aside")
"""Small talk or a question: a search may find it, and no list shows it."""

_PLEASANTRIES = (
    "Hi there, how are you doing today?",
    "Good morning, nice to meet you.",
    "Thanks a lot, that was really helpful.",
    "Wow, that is great news, well done!",
    "Haha, that is so funny.",
    "Lovely weather we're having today.",
    "Have a wonderful weekend, see you later.",
    "Okay, sounds good, makes perfect sense.",
    "Sorry, never mind, no worries.",
    "I'm doing fine, just saying hello.",
    "Goodbye, talk to you soon, take care.",
)
_LIKE_A_PLEASANTRY = 0.42
_TELLING = re.compile(r"\d|\[vault: |[\u3040-\u9fff\uac00-\ud7af]{4}")
_JOINT = re.compile(r"[\s,;:.!?]*(?:(?:and|but|so)\s+)?")


def remarks(
    store: Store, embedder: Embedder, turns: Sequence[Record], reading: Reading
) -> Iterator[Claim]:
    """One for each sentence, or part of one, that nothing else stands for."""
    filed = store.dependents(*(turn.id for turn in turns))
    taken = [
        *(claim.sources[0] for claim in reading.claims),
        *(source for how_to in reading.how_tos for source in how_to.sources),
        *(commitment.sources[0] for commitment in reading.commitments),
        *(s for r in filed for s in r.sources if s.role is not Role.EXPLAINS and s.end),
    ]
    for turn in turns:
        if turn.speaker.lower() != ASSISTANT:
            for start, end in _left_over(turn.text, [s for s in taken if s.id == turn.id]):
                text = turn.text[start:end]
                fact = ASIDE if _is_small_talk(embedder, text) else NOTE
                yield Claim(text, fact, (Source(turn.id, start, end),))


def file_remark(builder: RecordBuilder, claim: Claim) -> None:
    new = builder.draft(Kind.SEMANTIC, claim.text, claim.fact, claim.sources)
    same = same_remarks(builder.store, new)
    if known := [each for each in same if each.fields != ASIDE or claim.fact == ASIDE]:
        builder.repeat(known[0], new)
    else:
        builder.put(new, Operation.ADD, "kept as it was said", claim.sources[0])


def _left_over(text: str, taken: Sequence[Source]) -> Iterator[tuple[int, int]]:
    spans = [(s.start, s.end) for s in taken] + [
        match.span() for match in re.finditer(re.escape(BLANK), text)
    ]
    for first, last in sentences(text):
        cuts = sorted(span for span in spans if span[0] < last and first < span[1])
        start = first
        for end, after in [*cuts, (last, last)]:
            if start > first and (joint := _JOINT.match(text, start, max(start, end))):
                start = joint.end()
            piece = text[start:end].rstrip(" ,;:")
            if (keywords(piece) or _TELLING.search(piece)) if cuts else piece:
                yield start, start + len(piece)
            start = max(start, after)


def _is_small_talk(embedder: Embedder, text: str) -> bool:
    if text.rstrip("!").endswith(("?", "？")):
        return True
    if _TELLING.search(text):
        return False
    likeness = float(np.max(_pleasantries(embedder) @ embedder.embed(text)))
    return len(keywords(text)) < 2 or likeness >= _LIKE_A_PLEASANTRY


@cache
def _pleasantries(embedder: Embedder) -> Vector:
    return np.stack([embedder.embed(text) for text in _PLEASANTRIES])
