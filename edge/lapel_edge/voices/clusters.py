"""Sorting turns into voices, across recordings. A turn that is in doubt is left out of all."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from lapel.models.voice import Floats
from lapel.types.inputs import ME, UNKNOWN
from lapel_edge.voices.matching import SHORTEST
from lapel_edge.voices.print_store import TurnPrint, VoiceBook, is_unnamed
from lapel_edge.voices.prints import DIFFERENT, SAME, VoicePrint, pooled

_MARGIN = 0.03  # over the next most likely voice
_PRESENT = SAME + 0.02  # for a voice that speaks in the same conversation
_ABSENT = SAME + 0.06  # for any other: each of them is one more chance of a wrong match
_ONE_VOICE = SAME + 0.11  # for two whole voices, where a mistake would misname many turns
_TELLING = 3.0  # seconds, from which a turn can tell two like voices in one room apart
_ONE_ROOM = SAME + 0.09  # what such a turn needs, since a room makes all its voices alike
_RIVALS = 5  # the most alike; several may be labels of one named voice
_NEWCOMER = DIFFERENT + 0.04  # a second label for one guest does little harm


class VoiceClusters:
    """The named voices and the unnamed ones, as of the moment at which it is made.

    Merging and sorting need a transaction: they note in the store which voice each turn is in.
    """

    def __init__(self, book: VoiceBook, *, merging: bool = True) -> None:
        self._book = book
        self._known = book.known()
        named = book.named()
        self._names = book.usual_names(named)
        """For another name of a person, or a label that is surely theirs, the one name to use."""
        self._named = self._by_name(named)
        self._unnamed = book.unnamed_voices()
        if merging:
            self._merge()
        self._find_named_labels()
        voices = self._named | self._unnamed
        self._rows = [self._names.get(each, each) for each in voices]
        self._matrix: Floats = _stacked(list(voices.values()))

    def sounds_like(self, label: str) -> str | None:
        """The named voice that an unnamed one resembles most, if any is like it."""
        voice = self._unnamed.get(label)
        scores = {name: voice.likeness(each) for name, each in self._named.items()} if voice else {}
        return _clear_best(scores, SAME)

    def may_be_wearer(self, voice: str) -> bool:
        """Whether it is an unnamed voice that has not been told from the wearer's."""
        if voice not in self._unnamed:
            return False
        return not self._known.has_wearer or self._known.like_wearer(self._unnamed[voice]) >= SAME

    def sort(
        self,
        turns: Iterable[TurnPrint],
        present: Mapping[str, VoicePrint],
        others: Collection[str] = (),
    ) -> dict[str, str]:
        """Find the voices of one conversation's turns. Returns a name or a label for each id.

        `present` are the voices that are known to speak in it. `others` are the turns that were
        told from the wearer's by hearing both, however alike their prints are.
        """
        speaking, found = self._by_name(present), {}
        # The longest first: short turns can join a voice, but not start one.
        for turn in sorted(turns, key=lambda each: -each.print.seconds):
            heard = turn.print
            wearer = 0.0 if turn.id in others else self._known.like_wearer(heard)
            voice = self._voice_of(heard, speaking, wearer)
            if voice is None and wearer < DIFFERENT:
                voice = self._new_voice(heard, speaking)
            if voice:
                found[turn.id] = voice
                speaking[voice] = pooled([speaking[voice], heard]) if voice in speaking else heard
                if is_unnamed(voice):
                    self._book.set_voice([turn.id], voice)
        return found

    def sort_all(self) -> None:
        """Look again at each turn that has no voice, since more may be known by now."""
        conversations = defaultdict(list)
        for turn in self._book.all():
            conversations[turn.conversation].append(turn)
        for turns in conversations.values():
            if loose := [each for each in turns if each.is_loose]:
                others = (each for each in turns if each.speaker not in (ME, UNKNOWN))
                self.sort(loose, self._book.by_speaker(others))

    def _voice_of(
        self, heard: VoicePrint, present: Mapping[str, VoicePrint], wearer: float
    ) -> str | None:
        if heard.seconds < SHORTEST:
            return None
        scores = {ME: wearer}
        likenesses = self._matrix @ heard.scaled if self._rows else np.zeros(0)
        close = (
            (self._rows[at], float(likenesses[at])) for at in np.argsort(-likenesses)[:_RIVALS]
        )
        for voice, likeness in (*close, *((v, heard.likeness(p)) for v, p in present.items())):
            scores[voice] = max(likeness, scores.get(voice, 0.0))
        best = _clear_best(scores, _PRESENT)
        if best is None or best == ME:
            return None
        if best not in present:
            return best if scores[best] >= _ABSENT else None
        return best if heard.seconds < _TELLING or scores[best] >= _ONE_ROOM else None

    def _new_voice(self, heard: VoicePrint, present: Mapping[str, VoicePrint]) -> str | None:
        """A label, unless it may be a voice that has just spoken."""
        apart = _NEWCOMER if heard.seconds < _TELLING else _ONE_ROOM
        if heard.seconds < 2 * SHORTEST or any(
            heard.likeness(each) >= apart for each in present.values()
        ):
            return None
        label = self._book.new_label()
        self._unnamed[label] = heard
        self._matrix = np.vstack([*([self._matrix] if self._rows else []), heard.scaled])
        self._rows.append(label)
        return label

    def _merge(self) -> None:
        """Join the unnamed voices that have turned out to be one, the most alike first."""
        labels = sorted(self._unnamed, key=_number)
        if len(labels) < 2:
            return
        matrix = _stacked([self._unnamed[each] for each in labels])
        alike = matrix @ matrix.T
        np.fill_diagonal(alike, 0)
        while alike.max() >= _ONE_VOICE:
            kept, gone = sorted(divmod(int(alike.argmax()), len(labels)))
            voice = pooled([self._unnamed[labels[kept]], self._unnamed.pop(labels[gone])])
            self._unnamed[labels[kept]] = voice
            self._book.merge_voice(labels[gone], labels[kept])
            matrix[kept], matrix[gone] = voice.scaled, 0
            alike[kept] = alike[:, kept] = matrix @ matrix[kept]
            alike[gone] = alike[:, gone] = alike[kept, kept] = 0

    def _find_named_labels(self) -> None:
        """A label that is surely a named voice would otherwise take that person's later turns."""
        named = _stacked(list(self._named.values()))
        for label, voice in self._unnamed.items() if self._named else ():
            scores = dict(zip(self._named, (named @ voice.scaled).tolist(), strict=True))
            if name := _clear_best(scores, _ONE_VOICE):
                self._names[label] = name

    def _by_name(self, voices: Mapping[str, VoicePrint]) -> dict[str, VoicePrint]:
        groups = defaultdict(list)
        for speaker, voice in voices.items():
            groups[self._names.get(speaker, speaker)].append(voice)
        return {name: pooled(each) for name, each in groups.items()}


def _clear_best(scores: Mapping[str, float], least: float) -> str | None:
    if not scores:
        return None
    best, *rest = sorted(scores, key=lambda each: -scores[each])
    rival = scores[rest[0]] if rest else 0.0
    return best if scores[best] >= max(least, rival + _MARGIN) else None


def _stacked(voices: Sequence[VoicePrint]) -> Floats:
    return np.array([each.scaled for each in voices], np.float32)


def _number(label: str) -> int:
    return int(label.rpartition("-")[2])
