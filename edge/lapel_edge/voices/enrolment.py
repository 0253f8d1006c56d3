"""Learning the wearer's voice from audio."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

import numpy as np

from lapel import InputError
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.hearing.utterances import Segmenter, Utterance
from lapel_edge.hearing.vad import Samples
from lapel_edge.media.files import RecordingFile, file_error_line, read_file
from lapel_edge.voices.prints import VoicePrint, encode_voices, main_voice, pooled

LEAST_SECONDS = 1.5
ENOUGH_SECONDS = 10.0
"""With less speech than this, more of the wearer's turns stay unknown."""

_MOST_SECONDS = 120.0
_PIECE_SECONDS = 3
_MAIN_SHARE = 0.6
_NOISE = 10 ** (-10 / 20)  # of the speech's amplitude
_REVERBERATION, _ECHO = 0.5, 0.5  # seconds to fade by 60 dB; of the direct sound
_RUMBLE = 160  # Hz, below which the noise grows no louder


@dataclass(frozen=True, slots=True)
class VoiceSample:
    """The prints that are made of a sample of one person's speech."""

    voice: VoicePrint
    elsewhere: tuple[VoicePrint, ...] = ()
    """The same with noise added, and with a room's echo.

    Either moves a print so far that `voice` alone would miss the wearer in a street or a hall.
    """

    @property
    def prints(self) -> list[VoicePrint]:
        return [self.voice, *self.elsewhere]


def sample_of_files(paths: Sequence[Path], model: str | None = None) -> VoiceSample:
    return sample_of_audio((audio for path in paths for audio in _audio_of(path)), model)


def sample_of_audio(audio: Iterable[Audio], model: str | None = None) -> VoiceSample:
    """The prints of the main voice in the first two minutes of speech."""
    pieces = list(_pieces(audio))
    prints = [sound.print for sound in encode_voices(pieces, model)]
    own = one_voice(prints)
    spoken = [piece for piece, each in zip(pieces, prints, strict=True) if each in own]
    voice = pooled(own)
    in_noise, in_a_room = (
        pooled([sound.print for sound in encode_voices([*map(change, spoken)], model)])
        for change in (_in_noise, _in_a_room)
    )
    elsewhere = (pooled([voice, in_noise]), in_a_room)
    return VoiceSample(voice, tuple(VoicePrint(each.vector, voice.seconds) for each in elsewhere))


def one_voice(prints: Sequence[VoicePrint]) -> list[VoicePrint]:
    """The main voice's prints.

    A few words by somebody else are left out, and more than that raises `InputError`.
    """
    own = main_voice(prints)
    seconds = sum(each.seconds for each in own)
    if seconds < LEAST_SECONDS:
        raise InputError("That is too little speech to learn a voice from: give half a minute")
    if seconds < _MAIN_SHARE * sum(each.seconds for each in prints):
        raise InputError("More than one voice is heard in that: speak alone, in a quiet place")
    return own


def _audio_of(path: Path) -> Iterator[Audio]:
    try:
        with read_file(path, UTC) as contents:
            if not isinstance(contents, RecordingFile):
                raise InputError("not a recording: give an audio or video file")
            yield from (event for event in contents.events() if isinstance(event, Audio))
    except (InputError, OSError) as error:
        raise InputError(file_error_line(path, error)) from None


def _pieces(audio: Iterable[Audio]) -> Iterator[Samples]:
    seconds = 0.0
    for utterance in _utterances(audio):
        yield from np.array_split(
            utterance.samples, max(int(utterance.seconds / _PIECE_SECONDS), 1)
        )
        if (seconds := seconds + utterance.seconds) >= _MOST_SECONDS:
            return


def _utterances(audio: Iterable[Audio]) -> Iterator[Utterance]:
    segmenter = Segmenter()
    for each in audio:
        yield from segmenter.feed(each)
    yield from segmenter.flush()


def _in_noise(samples: Samples) -> Samples:
    """Add pink noise, which is about what streets, rooms and wind have in common."""
    white = np.fft.rfft(np.random.default_rng(len(samples)).normal(size=len(samples)))
    hertz = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE)
    noise = np.fft.irfft(white / np.sqrt(np.maximum(hertz, _RUMBLE)), len(samples))
    return np.asarray(samples + noise * _NOISE * samples.std() / noise.std(), np.float32)


def _in_a_room(samples: Samples) -> Samples:
    """Add reverberation, as noise that dies away."""
    times = np.arange(round(_REVERBERATION * SAMPLE_RATE)) / SAMPLE_RATE
    room = np.random.default_rng(len(samples)).normal(size=len(times))
    room *= 10 ** (-3 * times / _REVERBERATION)
    room *= _ECHO / np.linalg.norm(room)
    room[0], size = 1, len(samples) + len(room)
    echoing = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(room, size), size)
    return np.asarray(echoing[: len(samples)], np.float32)
