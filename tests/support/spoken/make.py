"""Speaks the lines that the tests of hearing use. Needs the `piper` extra and espeak-ng."""

import io
import subprocess
from pathlib import Path

import av
import numpy as np
from faster_whisper import decode_audio
from piper import SynthesisConfig

from lapel_sim.generate import load_voice

LINES = {
    "passport": "I keep my passport in the blue suitcase.",
    "sister": "My sister Emily has moved to Chicago.",
    "code": "The door code is",
    "digits": "Four eight two one.",
    "yes": "Yes.",
    "thanks": "Thank you.",
    "name": "Lapel.",
    "remember": "Remember that my locker is on the second floor.",
    "forget": "Lapel, forget that.",
    "mute": "Lapel, mute for ten minutes.",
    "torn": "My lapel is torn.",
    "well": "Well, forget that.",
    "friend": "I had lunch with Siobhan today.",
}
GERMAN = "Ich bin nicht sicher, ob ich das richtig verstanden habe."
_MANNER = SynthesisConfig(length_scale=1.05, noise_scale=0.0, noise_w_scale=0.0, volume=0.7)


def save(name: str, samples: np.ndarray, rate: int) -> None:
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[np.newaxis], "flt", "mono")
    frame.sample_rate = rate
    path = Path(__file__).with_name(f"{name}.opus")
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", rate=16_000, layout="mono", bit_rate=32_000)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def speak_german() -> None:
    command = ["espeak-ng", "--stdout", "-v", "de", "-s", "150", "-a", "70", GERMAN]
    wave = subprocess.run(command, capture_output=True, check=True).stdout
    save("german", decode_audio(io.BytesIO(wave)), 16_000)


def main() -> None:
    voice = load_voice("en_US-ljspeech-medium")
    for name, line in LINES.items():
        sentences = [each.audio_float_array for each in voice.synthesize(line, _MANNER)]
        save(name, np.concatenate(sentences), voice.config.sample_rate)
    speak_german()


if __name__ == "__main__":
    main()
