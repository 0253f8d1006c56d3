"""Makes turns of one speaker each from a batch of speech, and judges which are the wearer's.

The segmentation hears a change between like voices that prints cannot, and prints find changes
that it misses. So speech is cut by both, and the pieces are grouped into voices by both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, groupby

from lapel.models.segmentation import load_segmentation
from lapel_edge.hearing.listener import CONVERSATION_GAP
from lapel_edge.hearing.speech import Speech
from lapel_edge.voices.changes import Piece, between, pieces_of
from lapel_edge.voices.matching import SHORTEST, STEADY, KnownVoices
from lapel_edge.voices.prints import DIFFERENT, SAME, VoiceFrames, VoicePrint, encode_voices, pooled
from lapel_edge.voices.tracks import tracks_in

_TWO_VOICES = 0.85  # the likeness of a piece's two ends, below which it is cut
_ROUNDS = 2
_REMEMBERED, _WELL_HEARD = 12, 3.0  # prints, and the seconds that each needs
_ONE_VOICE = 0.91
_SAME_TRACK, _APART = 0.06, -0.08  # added to a likeness
_MOST_OVERLAP, _MOST_OVERLAPPED_SHARE = 0.2, 0.05  # seconds, and of a long piece


@dataclass(frozen=True, slots=True)
class SpeakerTurn:
    speech: Speech
    is_wearers: bool
    is_anothers: bool
    """Its voice was told from the wearer's, who speaks too."""
    print: VoicePrint


@dataclass(eq=False)
class _Voice:
    sounds: dict[Piece, VoiceFrames]

    def __post_init__(self) -> None:
        self.print = pooled([each.print for each in self.sounds.values()])
        self.tracks = {piece.track for piece in self.sounds}


class Company:
    """The voices of a conversation's earlier batches in which the wearer and another both spoke.

    So a like voice is not taken for the wearer's once it speaks alone.
    """

    def __init__(self) -> None:
        self._wearer: list[VoicePrint] = []
        self._others: list[VoicePrint] = []
        self._until = 0.0

    def reach(self, batch: Sequence[Speech]) -> None:
        if abs(batch[0].at.timestamp() - self._until) >= CONVERSATION_GAP:
            self._wearer, self._others = [], []
        self._until = batch[-1].ended.timestamp()

    def meet(self, wearer: Sequence[VoicePrint], others: Sequence[VoicePrint]) -> None:
        if wearer:
            self._wearer = [*self._wearer, *wearer][-_REMEMBERED:]
            self._others = [*self._others, *others][-_REMEMBERED:]

    def is_anothers(self, heard: VoicePrint) -> bool:
        own = max(map(heard.likeness, self._wearer), default=0.0)
        return any(heard.likeness(each) > own for each in self._others)


def diarize(
    batch: Sequence[Speech], known: KnownVoices, company: Company, model: str | None = None
) -> list[SpeakerTurn]:
    """All the speech, in order."""
    company.reach(batch)
    tracks = tracks_in([each.samples for each in batch], load_segmentation())
    pieces = [p for pair in zip(batch, tracks.activity, strict=True) for p in pieces_of(*pair)]
    sounds = _of_one_voice(pieces, model)
    voices = _grouped(sounds, tracks.apart)
    voice_of = {piece: voice for voice in voices for piece in voice.sounds}
    wearers = [e for e in _wearers(voices, tracks.apart, known) if not company.is_anothers(e.print)]
    others = [e for e in voices if wearers and all(_differ(e, w, tracks.apart) for w in wearers)]
    company.meet(
        *([e.print for e in own if e.print.seconds >= _WELL_HEARD] for own in (wearers, others))
    )

    def speaker(piece: Piece) -> tuple[int, _Voice | None]:
        is_wearers = (
            voice_of[piece] in wearers
            and not _is_overlapped(piece)
            and not known.strays(sounds[piece], voice_of[piece].print)
        )
        return id(piece.speech), None if is_wearers else voice_of[piece]

    turns = []
    for (_, voice), (*own,) in groupby(sounds, speaker):
        heard = pooled([sounds[each].print for each in own])
        speech = between(own[0].speech, own[0].start, own[-1].end)
        is_wearers = voice is None and heard.seconds >= SHORTEST
        turns.append(SpeakerTurn(speech, is_wearers, voice in others, heard))
    return turns


def _of_one_voice(pieces: Sequence[Piece], model: str | None) -> dict[Piece, VoiceFrames]:
    """In order, with each piece whose two ends sound unlike cut in two."""
    sounds = _encoded(pieces, model)
    for _ in range(_ROUNDS):
        halves = {piece: _halves(piece, sound) for piece, sound in sounds.items()}
        sounds |= _encoded([half for each in halves.values() for half in each], model)
        sounds = {part: sounds[part] for piece, own in halves.items() for part in own or [piece]}
    return sounds


def _encoded(pieces: Sequence[Piece], model: str | None) -> dict[Piece, VoiceFrames]:
    sounds = encode_voices([each.own_samples for each in pieces], model)
    return dict(zip(pieces, sounds, strict=True))


def _halves(piece: Piece, sound: VoiceFrames) -> list[Piece]:
    runs = sound.runs
    splits = ((pooled(runs[:at]).likeness(pooled(runs[at:])), at) for at in range(1, len(runs)))
    likeness, at = min(splits, default=(1.0, 0))
    return piece.halves(at / len(runs)) if likeness < _TWO_VOICES else []


def _grouped(sounds: dict[Piece, VoiceFrames], apart: frozenset[tuple[int, int]]) -> list[_Voice]:
    """Joins the most alike first."""
    voices = [_Voice({p: sound}) for p, sound in sounds.items() if sound.print.seconds >= SHORTEST]

    def likeness(pair: tuple[_Voice, _Voice]) -> float:
        one, other = pair
        by_tracks = _SAME_TRACK if one.tracks & other.tracks else _APART * _are_apart(*pair, apart)
        return one.print.likeness(other.print) + by_tracks

    while len(voices) > 1:
        pair = max(combinations(voices, 2), key=likeness)
        if likeness(pair) < _ONE_VOICE:
            break
        voices = [*(e for e in voices if e not in pair), _Voice(pair[0].sounds | pair[1].sounds)]
    return _with_short_ones(voices, sounds)


def _with_short_ones(voices: list[_Voice], sounds: dict[Piece, VoiceFrames]) -> list[_Voice]:
    """A word or two goes with the nearest piece of its track, unless it is clearly unlike that."""
    voices = [each for each in voices if each.print.seconds >= STEADY]
    voice_of = {piece: voice for voice in voices for piece in voice.sounds}
    places = {piece: at for at, piece in enumerate(sounds)}
    for piece in [each for each in sounds if each not in voice_of]:
        heard = sounds[piece].print
        mates = [
            (abs(places[mate] - places[piece]), voice)
            for mate, voice in voice_of.items()
            if mate.track == piece.track
            and (heard.seconds < SHORTEST or heard.likeness(voice.print) >= DIFFERENT)
        ]
        if mates:
            min(mates, key=lambda mate: mate[0])[1].sounds[piece] = sounds[piece]
        else:
            voices.append(voice := _Voice({piece: sounds[piece]}))
            voice_of[piece] = voice
    return voices


def _wearers(
    voices: Sequence[_Voice], apart: frozenset[tuple[int, int]], known: KnownVoices
) -> list[_Voice]:
    def rivals(voice: _Voice) -> list[VoicePrint]:
        others = (each for each in voices if each.print.seconds >= SHORTEST)
        return [each.print for each in others if _differ(voice, each, apart)]

    return [each for each in voices if known.is_wearer_among(each.print, rivals(each))]


def _differ(one: _Voice, other: _Voice, apart: frozenset[tuple[int, int]]) -> bool:
    return _are_apart(one, other, apart) or one.print.likeness(other.print) < SAME


def _are_apart(one: _Voice, other: _Voice, apart: frozenset[tuple[int, int]]) -> bool:
    if one.tracks & other.tracks:
        return False
    return any((ours, theirs) in apart for ours in one.tracks for theirs in other.tracks)


def _is_overlapped(piece: Piece) -> bool:
    return piece.overlap > max(_MOST_OVERLAP, _MOST_OVERLAPPED_SHARE * piece.seconds)
