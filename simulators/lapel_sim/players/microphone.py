"""A microphone for ALSA's file device, which reads raw samples from a file or a named pipe."""

import os
from collections.abc import Iterable
from pathlib import Path

from lapel import InputError
from lapel_bridge import SAMPLE_RATE
from lapel_sim.playback import Cue, Sound, silence

_CLOSING_QUIET = 2.0


def alsa_name(path: Path) -> str:
    """An ALSA device name that reads from `path`, to be opened at 16 kHz.

    It is a whole definition, so that no `.asoundrc` is needed.
    """
    if {"'", '"', "\\"} & set(name := str(path.absolute())):
        raise InputError("Choose a path with no quotation mark or backslash")
    return f'plug:{{SLAVE{{type file slave.pcm null file "/dev/null" infile "{name}"}}}}'


def make_pipe(path: Path) -> None:
    try:
        if not path.is_fifo():
            os.mkfifo(path, 0o600)
    except OSError as error:
        raise InputError(f"Cannot make the pipe {path}: {error.strerror}") from None


def speak(played: Iterable[Cue], path: Path) -> float:
    """Write the sound, with its pauses, as fast as it is read. Returns its seconds."""
    written = 0
    try:
        with path.open("wb" if path.is_fifo() else "xb") as file:
            for sound in (cue for cue in played if isinstance(cue, Sound)):
                pause = max(0.0, sound.offset - written / 2 / SAMPLE_RATE)
                written += file.write(silence(pause) + sound.pcm)
            written += file.write(silence(_CLOSING_QUIET))
    except BrokenPipeError:
        raise InputError("The hub stopped listening before the end") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}") from None
    return written / 2 / SAMPLE_RATE
