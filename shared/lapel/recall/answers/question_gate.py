"""A question is the user's own text, and passes the same gate as a turn. It is never stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lapel.privacy.masks import mask_secrets
from lapel.privacy.secrets import Background, Line
from lapel.types.inputs import ME, Origin
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record
from lapel.write.writer import Writer

MAX_LENGTH = 2000


@dataclass(frozen=True, slots=True)
class ScreenedQuestion:
    text: str
    """With its secrets masked."""
    for_llm: str | None
    """None if there is no LLM, or if it may not see this."""


def screen(
    text: str, writer: Writer | None, now: datetime, earlier: Sequence[str] = ()
) -> ScreenedQuestion:
    """`earlier` messages may tell that a bare number is a PIN."""
    lines = [Line(each, ME, Origin.TYPED) for each in (*earlier, text)]
    background = writer.gate.screener.background() if writer else Background()
    # Cut after masking, so that the cut hides no secret from the detector.
    text = mask_secrets(lines, len(earlier), background)[-1].text[:MAX_LENGTH]
    if writer is None or writer.refiner is None:
        return ScreenedQuestion(text, None)
    if writer.refiner.llm.settings.may_read_private:
        return ScreenedQuestion(text, text)
    turn = Record(
        kind=Kind.EPISODIC, text=text, fields=Episode(EventType.UTTERANCE), at=now, speaker=ME
    )
    (judged,) = writer.gate.judge([turn]).records
    return ScreenedQuestion(text, None if judged.private else judged.text)
