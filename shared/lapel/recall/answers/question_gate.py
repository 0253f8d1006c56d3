"""A question is the user's own text, and passes the same gate as a turn. It is never stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lapel.privacy.audiences import Audience
from lapel.privacy.gate import Gate
from lapel.privacy.masks import mask_secrets
from lapel.privacy.secrets import Line
from lapel.types.inputs import ME, Origin
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record

MAX_LENGTH = 2000


@dataclass(frozen=True, slots=True)
class ScreenedQuestion:
    text: str
    """With its secrets masked."""
    for_llm: str | None
    """None if there is no LLM, or if it may not see this."""


def screen(
    text: str, gate: Gate, llm: Audience | None, now: datetime, earlier: Sequence[str] = ()
) -> ScreenedQuestion:
    """`llm` is what the LLM may see. `earlier` messages may tell that a bare number is a PIN."""
    lines = [Line(each, ME, Origin.TYPED) for each in (*earlier, text)]
    # Cut after masking, so that the cut hides no secret from the detector.
    text = mask_secrets(lines, len(earlier), gate.screener.background())[-1].text[:MAX_LENGTH]
    if llm is None:
        return ScreenedQuestion(text, None)
    if llm.private:
        return ScreenedQuestion(text, text)
    turn = Record(
        kind=Kind.EPISODIC, text=text, fields=Episode(EventType.UTTERANCE), at=now, speaker=ME
    )
    (judged,) = gate.classify([turn]).records
    return ScreenedQuestion(text, None if judged.private else judged.text)
