"""Which part of a recording each turn came from, so that hearing it again doubles nothing.

A turn's id depends on its words and its speaker, which another model or an enrolment changes.
Its place in the recording does not, and holds no words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lapel.maintenance.file_updates import (
    atomically,
    is_edited,
    is_erased,
    is_needed,
    is_overruled,
    is_relabelled,
    remove,
    reword,
)
from lapel.memory import Selection
from lapel.privacy.masks import mask_ref
from lapel.revising import relabel
from lapel.text.spans import PLACEHOLDER
from lapel.types.inputs import UNKNOWN, after
from lapel.types.kinds import EventType
from lapel.types.records import Record
from lapel_edge.ingest.fingerprints import Duplicate, Fingerprint, Track, has_intact_turn
from lapel_edge.voices.print_store import is_unnamed
from lapel_edge.voices.speakers import AttributedSpeech

_SLACK = 0.15  # seconds by which two hearings may differ on where a turn begins or ends
_LISTED_FROM = "from"


@dataclass(frozen=True, slots=True)
class _Span:
    """A part of the recording, in seconds from its start."""

    start: float
    end: float

    def overlaps(self, other: "_Span") -> bool:
        shared = min(self.end, other.end) - max(self.start, other.start)
        return shared > min(_SLACK, (self.end - self.start) / 2, (other.end - other.start) / 2)


class TurnSpans:
    """The spans of one recording's stored turns, which are kept as checkpoints."""

    def __init__(self, fingerprint: Fingerprint, ref: str, speaker: str | None) -> None:
        self._memory = fingerprint.memory
        self._began, self._ref, self._speaker = fingerprint.captured.at, mask_ref(ref), speaker
        self._prefix = f"turns/{fingerprint.name}/"
        self._spans: dict[str, _Span] = {}
        self._listed_from = fingerprint.reached.get(Track.HEARD, 0.0)
        """The second from which spans are recorded.

        Anything earlier was taken in by a release that recorded none, or on another hub.
        """
        self._names: dict[str, str] = {}
        """The name of the checkpoint of each turn in `_spans`."""
        self._replaced: dict[str, list[datetime]] = {}
        """The turns being split, each with the times of its parts.

        A turn is removed once all of its parts are stored.
        """
        self.updated = 0
        self._duplicates = [
            (duplicate, *self._spans_of(duplicate)) for duplicate in fingerprint.duplicates
        ]
        for prefix in (f"turns/{name}/" for name in fingerprint.earlier):
            for name, position in self._memory.checkpoints.under(prefix).items():
                id, _, end = name.removeprefix(prefix).partition("/")
                if id == _LISTED_FROM:
                    self._listed_from = min(self._listed_from, position)
                else:
                    self._spans[id], self._names[id] = _Span(position, float(end)), name

    def keep(self, spoken: Sequence[AttributedSpeech], ids: Sequence[str | None]) -> None:
        """Record the spans of new turns. It runs inside the transaction that stores them."""
        self._memory.checkpoints.set(self._prefix + _LISTED_FROM, self._listed_from)
        for each, id in zip(spoken, ids, strict=True):
            if id:
                span = self._span(each)
                self._memory.checkpoints.set(f"{self._prefix}{id}/{span.end}", span.start)
        stored = {each.speech.at for each, id in zip(spoken, ids, strict=True) if id}
        for id in [id for id, times in self._replaced.items() if stored.issuperset(times)]:
            remove(self._memory, id)
            self._memory.checkpoints.drop(self._names[id])
            del self._replaced[id]

    def unheard(self, spoken: Sequence[AttributedSpeech]) -> list[AttributedSpeech]:
        """Update the stored turns that are heard again, and return the speech that is new."""
        spans = [self._span(each) for each in spoken]
        olds = [[id for id, old in self._spans.items() if old.overlaps(at)] for at in spans]
        joined = {id for ids in olds if len(ids) > 1 for id in ids}
        new, parts = [], dict[str, list[AttributedSpeech]]()
        for each, span, ids in zip(spoken, spans, olds, strict=True):
            if len(ids) == 1 and ids[0] not in joined:
                parts.setdefault(ids[0], []).append(each)
            elif not ids and span.start - each.speech.late >= self._listed_from - _SLACK:
                new.append(each)
            elif not ids:
                self._update_unlisted_speaker(each, span)
            elif self._speaker:  # which leaves speech uncut
                turns = self._memory.get_all(ids)
                self.updated += sum(self._update_speaker(turn, each) for turn in turns)
        for id, heard in parts.items():
            new += self._update(id, heard)
        return sorted(new, key=lambda each: each.speech.at)

    def is_overruled_in_a_duplicate(self, spoken: AttributedSpeech) -> bool:
        """Whether the user forgot, edited or made private this speech in a duplicate ingest."""
        span, memory = self._span(spoken), self._memory
        for duplicate, spans, listed_from in self._duplicates:
            ids = [id for id, each in spans.items() if each.overlaps(span)]
            if any(is_overruled(memory, memory.find(id)) for id in ids):
                return True
            start = span.start - spoken.speech.late
            is_unlisted = not ids and start < listed_from - _SLACK
            if is_unlisted and not has_intact_turn(memory, duplicate.began, start):
                return True
        return False

    def _spans_of(self, duplicate: Duplicate) -> tuple[dict[str, _Span], float]:
        """A duplicate's spans by turn id, and the second from which it recorded spans."""
        prefix = f"turns/{duplicate.name}/"
        noted = self._memory.checkpoints.under(prefix)
        listed_from = noted.pop(prefix + _LISTED_FROM, duplicate.heard)
        spans = {}
        for name, start in noted.items():
            id, _, end = name.removeprefix(prefix).partition("/")
            spans[id] = _Span(start, float(end))
        return spans, listed_from

    def _update(self, id: str, heard: Sequence[AttributedSpeech]) -> Sequence[AttributedSpeech]:
        """Update a turn that is heard again.

        If it is now heard as several, return those to store.
        """
        turn = self._memory.find(id)
        if turn is None:
            return []
        if len(heard) > 1:
            return self._split(turn, heard)
        with atomically(self._memory):
            turn, text = self._memory.find(id) or turn, heard[0].speech.text
            if reworded := self._is_as_heard(turn) and turn.text != text:
                reword(self._memory, id, text)
        self.updated += self._update_speaker(turn, heard[0]) or reworded
        return []

    def _split(self, turn: Record, heard: Sequence[AttributedSpeech]) -> Sequence[AttributedSpeech]:
        """Return the parts that replace `turn`.

        There are none if splitting would lose a mask, a correction, a name or privacy.
        """
        corrected = is_relabelled(self._memory, turn) or is_needed(self._memory, turn.id)
        loses_its_speaker = not is_unnamed(turn.speaker) and all(
            each.speaker != turn.speaker for each in heard
        )
        if corrected or loses_its_speaker or turn.private or not self._is_as_heard(turn):
            return []
        self._replaced[turn.id] = [each.speech.at for each in heard]
        return heard

    def _is_as_heard(self, turn: Record) -> bool:
        changed = PLACEHOLDER.search(turn.text) or is_edited(self._memory, turn)
        return not (changed or is_erased(self._memory, turn.id))

    def _update_unlisted_speaker(self, heard: AttributedSpeech, span: _Span) -> None:
        """Update the speaker of a turn from before `_listed_from`, found by its time and text.

        Speech with no turn there may have been forgotten, so nothing is added.
        """
        since, until = self._time(span.start - _SLACK), self._time(span.start + _SLACK)
        around = Selection(event_type=EventType.UTTERANCE, since=since, until=until)
        for turn in self._memory.select(around):
            if (turn.ref, turn.text) == (self._ref, heard.speech.text):
                self.updated += self._update_speaker(turn, heard)

    def _update_speaker(self, turn: Record, heard: AttributedSpeech) -> bool:
        """Relabel `turn` with the speaker now heard, and return whether it changed.

        `--speaker` overrides the user's correction, which overrides voice recognition.
        """
        is_open = is_unnamed(turn.speaker) and not is_relabelled(self._memory, turn)
        if heard.speaker == UNKNOWN or not (self._speaker or is_open):
            return False
        return bool(self._memory.find(turn.id) and relabel(self._memory, [turn.id], heard.speaker))

    def _span(self, spoken: AttributedSpeech) -> _Span:
        start = spoken.speech.at.timestamp() - self._began.timestamp()
        return _Span(round(start, 3), round(start + spoken.speech.seconds, 3))

    def _time(self, seconds: float) -> datetime:
        return after(self._began, seconds)
