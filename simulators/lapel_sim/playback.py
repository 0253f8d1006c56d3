"""A scenario or the user's own files as timed sound and photos, for any simulated device to play.

for cue in paced(cues(paths), speed):
    ...
"""

import heapq
import io
import random
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from pathlib import Path

from PIL import Image

from lapel import InputError
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.media.folders import UnreadableFolder, files_under
from lapel_edge.media.recordings import FRAME_PERIOD, Recording
from lapel_edge.seeing.pictures import open_image, upright_pixels
from lapel_sim import pictures
from lapel_sim.extras import needing
from lapel_sim.scenario import DAY, PlayScript, ScenarioScene

PAUSE = 5.0
"""Seconds of nothing between two files or scenes, unless the caller says otherwise."""

_ZERO = datetime.fromtimestamp(0, UTC)

_SAME_TAKE = 0.1


@dataclass(frozen=True, slots=True)
class Sound:
    """Mono 16-bit little-endian samples at 16 kHz, from `offset` seconds into the playing."""

    offset: float
    pcm: bytes = field(repr=False)

    @property
    def end(self) -> float:
        return self.offset + len(self.pcm) / 2 / SAMPLE_RATE


@dataclass(frozen=True, slots=True)
class Photo:
    """An upright JPEG, taken `offset` seconds into the playing."""

    offset: float
    jpeg: bytes = field(repr=False)

    @property
    def end(self) -> float:
        return self.offset


Cue = Sound | Photo


def cues(paths: Sequence[Path] = (), pause: float | None = PAUSE) -> Iterator[Cue]:
    """Scenarios, recordings, pictures and folders, one after another. No path is the demo's day.

    Sounds come in order and in short pieces, and so do photos. With no `pause`, a scenario keeps
    the hours between its scenes. A missing path or a wrong scenario raises `InputError` at once,
    and a damaged file when its turn comes.
    """
    parts = [part for path in paths or [DAY] for part in _parts(path, pause)]
    return _in_turn(parts, PAUSE if pause is None else pause)


def paced(
    played: Iterable[Cue], speed: float = 1.0, sleep: Callable[[float], object] = time.sleep
) -> Iterator[Cue]:
    """Give each cue once it is captured, `speed` times faster than life. `inf` never waits."""
    check_speed(speed)
    return _paced(played, speed, sleep)


def check_speed(speed: float) -> None:
    if not speed > 0:
        raise InputError("The speed must be above 0: 1 is real time")


def joined(played: Iterable[Cue], seconds: float, quiet: float = 0.0) -> Iterator[Cue]:
    """Adjoining sounds in pieces of about `seconds`. Up to `quiet` of a pause becomes silence."""
    start, pcm = 0.0, bytearray()
    for cue in played:
        if not isinstance(cue, Sound):
            yield cue
            continue
        length = len(pcm) / 2 / SAMPLE_RATE
        pause = cue.offset - start - length
        if pcm and pause > _SAME_TAKE:
            pcm += silence(min(pause, quiet))
        if pcm and (pause > _SAME_TAKE or length >= seconds):
            yield Sound(start, bytes(pcm))
            pcm.clear()
        start = start if pcm else cue.offset
        pcm += cue.pcm
    if pcm:
        yield Sound(start, bytes(pcm + silence(quiet)))


def silence(seconds: float) -> bytes:
    return bytes(2 * round(seconds * SAMPLE_RATE))


def _paced(played: Iterable[Cue], speed: float, sleep: Callable[[float], object]) -> Iterator[Cue]:
    began = time.monotonic()
    for cue in played:
        if (early := began + cue.end / speed - time.monotonic()) > 0:
            sleep(early)
        yield cue


def _parts(path: Path, pause: float | None) -> list[Iterator[Cue]]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.suffix == ".toml" or (path / "scenario.toml").is_file():
        script = PlayScript.load(path)
        scenes = sorted(script.scenes, key=lambda scene: scene.at)
        if pause is None:
            return [_by_the_clock(script, scenes)]
        return [_scene(script, scene) for scene in scenes]
    if not path.is_dir():
        return [_file(path)]
    parts = []
    for entry in files_under(path):
        if isinstance(entry, UnreadableFolder):
            raise InputError(f"{entry.path}: {entry.error.strerror}")
        parts.append(_file(entry))
    if not parts:
        raise InputError(f"{path}: the folder has no files")
    return parts


def _in_turn(parts: Iterable[Iterator[Cue]], pause: float) -> Iterator[Cue]:
    start = 0.0
    for part in parts:
        end = start
        for cue in _later(part, start):
            end = max(end, cue.end)
            yield cue
        start = end + pause


def _later(part: Iterable[Cue], seconds: float) -> Iterator[Cue]:
    return (replace(cue, offset=cue.offset + seconds) for cue in part)


def _by_the_clock(script: PlayScript, scenes: Sequence[ScenarioScene]) -> Iterator[Cue]:
    starts = [datetime.combine(date.min, scene.at, UTC) for scene in scenes]
    end = 0.0
    for scene, start in zip(scenes, starts, strict=True):
        for cue in _later(_scene(script, scene), max(end, (start - starts[0]).total_seconds())):
            end = max(end, cue.end)
            yield cue


def _scene(script: PlayScript, scene: ScenarioScene) -> Iterator[Cue]:
    photos = (
        Photo(number * FRAME_PERIOD, jpeg) for number, jpeg in enumerate(_views(script, scene))
    )
    return heapq.merge(_speech(script, scene), photos, key=lambda cue: cue.end)


def _speech(script: PlayScript, scene: ScenarioScene) -> Iterator[Cue]:
    sound = script.sound(scene)
    if sound is None:
        return
    if sound.exists():
        yield from _file(sound)
        return
    with needing("piper", f"Speaking the scene {scene.name}"):
        from lapel_sim.generate import load_voice, speak
    with tempfile.TemporaryDirectory() as folder:
        speak(load_voice(script.voice), scene, Path(folder, sound.name))
        yield from _file(Path(folder, sound.name))


def _views(script: PlayScript, scene: ScenarioScene) -> Iterator[bytes]:
    shake = random.Random(scene.name)
    for path in script.photos(scene):
        if path.exists():
            yield from (cue.jpeg for cue in _file(path) if isinstance(cue, Photo))
        elif scene.view == "notice":
            yield _jpeg(pictures.shaken(pictures.notice(scene.notice), shake))
        else:
            yield _jpeg(pictures.shaken(pictures.room(scene.name), shake))


def _file(path: Path) -> Iterator[Cue]:
    try:
        if not path.is_file():
            raise InputError("not an ordinary file")
        with path.open("rb") as file:
            if (image := open_image(file)) is not None:
                yield Photo(0.0, _jpeg(Image.fromarray(upright_pixels(image))))
            elif (recording := Recording.open(file)) is not None:
                with closing(recording):
                    yield from _recorded(recording)
            else:
                raise InputError("not a scenario, a recording or a picture")
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _recorded(recording: Recording) -> Iterator[Cue]:
    for event in recording.events(_ZERO):
        offset = max(0.0, event.at.timestamp())
        if not isinstance(event, Audio):
            yield Photo(offset, _jpeg(Image.fromarray(event.pixels)))
        elif event.pcm:
            yield Sound(offset, event.pcm)


def _jpeg(picture: Image.Image) -> bytes:
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
