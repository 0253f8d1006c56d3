"""A recorder or a phone's sync app, which copies its files into a folder a piece at a time."""

import io
import time
import wave
from collections.abc import Iterable
from datetime import datetime
from itertools import count
from pathlib import Path

from lapel import InputError
from lapel.types.inputs import after
from lapel_bridge import SAMPLE_RATE
from lapel_sim.playback import Cue, Sound, joined, paced
from lapel_sim.players.link import LossyLink

_LONGEST_TAKE = 600.0


def write_files(
    played: Iterable[Cue], folder: Path, began: datetime, speed: float, link: LossyLink
) -> int:
    """Write the cues into `folder` as files named by their time, and return how many.

    A link drop stalls a copy half way.
    """
    files, since_drop = 0, 0.0
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for cue in paced(joined(played, _LONGEST_TAKE), speed):
            content, suffix = (_wav(cue), "wav") if isinstance(cue, Sound) else (cue.jpeg, "jpg")
            at = after(began, cue.offset)
            with _new_path(folder, at, suffix).open("xb", buffering=0) as file:
                file.write(content[: len(content) // 2])
                if link.drop_every and cue.end - since_drop >= link.drop_every:
                    since_drop = cue.end
                    time.sleep(link.drop_for / speed)
                file.write(content[len(content) // 2 :])
            files += 1
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}") from None
    return files


def _new_path(folder: Path, at: datetime, suffix: str) -> Path:
    paths = (folder / f"{at:%Y-%m-%d %H.%M.%S} ({number}).{suffix}" for number in count(1))
    return next(path for path in paths if not path.exists())


def _wav(sound: Sound) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        writer.writeframes(sound.pcm)
    return content.getvalue()
