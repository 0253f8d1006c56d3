"""A little of a day to measure with: a window's worth of speech, and views with a sign in them."""

import io
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from lapel_bridge import SAMPLE_RATE, Audio, Frame
from lapel_edge.media.files import RecordingFile, read_file

SPEECH = Path(__file__).with_name("sample.opus")
"""English lines of the demo's day, spoken by Piper."""

_SIZE = (640, 480)
_SIGNS = ("Platform 9 to the coast", "Bakery open until six", "Library, second floor", "Way out")


def speech(at: datetime) -> list[Audio]:
    with read_file(SPEECH, UTC, at) as file:
        assert isinstance(file, RecordingFile)
        return [event for event in file.events() if isinstance(event, Audio)]


def quiet(at: datetime, seconds: int) -> list[Audio]:
    """A faint hiss, as a microphone gives in an empty room."""
    chance = random.Random(0)
    pcm = b"".join(
        chance.randint(-40, 40).to_bytes(2, "little", signed=True) for _ in range(SAMPLE_RATE)
    )
    return [Audio(at + timedelta(seconds=second), pcm) for second in range(seconds)]


def view(number: int, at: datetime) -> Frame:
    """Each number gives another view, and always the same one."""
    chance = random.Random(number)
    image = Image.new("RGB", _SIZE, "gray")
    draw = ImageDraw.Draw(image)
    for _ in range(60):
        x, y = (chance.randrange(side) for side in _SIZE)
        box = (x, y, x + chance.randint(10, 150), y + chance.randint(10, 150))
        draw.rectangle(box, tuple(chance.randbytes(3)), "black")
    top = chance.randrange(300)
    draw.rectangle((90, top, 550, top + 110), "white")
    sign = f"{_SIGNS[number % len(_SIGNS)]}\nNext stop in {number + 2} minutes"
    draw.text((110, top + 12), sign, "black", ImageFont.load_default(36))
    image.save(jpeg := io.BytesIO(), "JPEG")
    return Frame(at, jpeg.getvalue())
