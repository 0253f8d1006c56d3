"""Makes a scenario's sound and pictures from its `scenario.toml`. Needs the `piper` extra."""

import argparse
import random
from collections.abc import Mapping
from datetime import time
from pathlib import Path

import av
import numpy as np
from piper import PiperVoice, SynthesisConfig

from lapel.errors import InputError, LapelError
from lapel.models.cache import fetch
from lapel_sim import pictures
from lapel_sim.scenario import DAY, Cast, Scenario, ScenarioScene

_VOICES = "rhasspy/piper-voices"
_PAUSE = 1.3
_ROOM_TONE = 0.001
# With its random variation off, Piper speaks a line the same way each time.
_SYNTHESIS = SynthesisConfig(length_scale=1.05, noise_scale=0.0, noise_w_scale=0.0, volume=0.7)


def generate(scenario: Scenario) -> None:
    voice, cast = load_voice(scenario.voice), Cast.load(scenario.folder)
    others: dict[str, PiperVoice] = {}
    for name, lines in cast.others.items():
        others |= dict.fromkeys(lines, load_voice(name))
    if cast.enrolment:
        speak(
            voice,
            ScenarioScene(name="enrolment", at=time(), say=cast.enrolment),
            cast.enrolment_sound,
        )
    for scene in scenario.scenes:
        if sound := scenario.sound(scene):
            speak(voice, scene, sound, others)
        view = (
            pictures.notice(scene.notice) if scene.view == "notice" else pictures.room(scene.name)
        )
        shake = random.Random(scene.name)
        for path in scenario.photos(scene):
            pictures.shaken(view, shake).save(path, quality=80)


def load_voice(name: str) -> PiperVoice:
    locale, speaker, quality = name.split("-")
    path = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    return PiperVoice.load(fetch(_VOICES, path), fetch(_VOICES, f"{path}.json"))


def speak(
    voice: PiperVoice,
    scene: ScenarioScene,
    path: Path,
    others: Mapping[str, PiperVoice] | None = None,
) -> None:
    """`others` has the voice of each line that is not the wearer's."""
    rate = voice.config.sample_rate
    parts = []
    for line in scene.say:
        speaker = (others or {}).get(line, voice)
        if speaker.config.sample_rate != rate:
            raise InputError("A scene's voices must have one sample rate: pick one quality for all")
        parts.append(np.zeros(round(_PAUSE * rate)))
        parts += [sentence.audio_float_array for sentence in speaker.synthesize(line, _SYNTHESIS)]
    samples = np.concatenate([*parts, np.zeros(round(scene.silence * rate))])
    samples += np.random.default_rng(0).normal(0, _ROOM_TONE, len(samples))
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[np.newaxis], "flt", "mono")
    frame.sample_rate = rate
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", rate=16_000, layout="mono", bit_rate=48_000)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/make-scenario", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DAY)
    try:
        generate(Scenario.load(parser.parse_args().folder))
    except LapelError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
