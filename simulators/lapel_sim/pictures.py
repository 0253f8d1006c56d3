"""Pictures for scenarios and tests, drawn by code."""

import random
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont

SIZE = (640, 480)


def room(seed: str) -> Image.Image:
    """A window and shelves of books. Each seed gives another room."""
    rng = random.Random(seed)
    image = Image.new("RGB", SIZE, _colour(rng, 170, 220))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 410, *SIZE), _colour(rng, 80, 130))
    window, shelves = rng.choice([(40, 260), (440, 40)])
    draw.rectangle((window, 70, window + 160, 260), "lightblue", "white", width=8)
    for floor in range(rng.randint(110, 140), 410, 85):
        left = shelves
        while left < shelves + 320:
            width, height = rng.randint(9, 26), rng.randint(35, 68)
            draw.rectangle((left, floor - height, left + width, floor), _colour(rng, 20, 200))
            left += width + rng.randint(1, 9)
        draw.rectangle((shelves - 10, floor, shelves + 350, floor + 8), "saddlebrown")
    return image


def notice(lines: Sequence[str]) -> Image.Image:
    """A sheet on a board. The first line is its heading."""
    image = Image.new("RGB", SIZE, "tan")
    draw = ImageDraw.Draw(image)
    draw.rectangle((50, 50, 590, 430), "whitesmoke", "dimgray", width=3)
    for number, line in enumerate(lines):
        font = ImageFont.load_default(26 if number else 40)
        draw.text((320, 115 + 62 * number), line, "black", font, anchor="mm")
    return image


def shaken(image: Image.Image, rng: random.Random) -> Image.Image:
    """The view as a camera on a moving head takes it: tilted, shifted, softened, re-exposed."""
    moved = image.rotate(
        rng.uniform(-3, 3),
        Image.Resampling.BICUBIC,
        translate=(rng.randint(-14, 14), rng.randint(-10, 10)),
    )
    # Zooming in hides the corners that the tilt left empty.
    width, height = image.size
    box = (width * 0.06, height * 0.06, width * 0.94, height * 0.94)
    framed = moved.resize(image.size, Image.Resampling.BICUBIC, box)
    soft = framed.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8)))
    return ImageEnhance.Brightness(soft).enhance(rng.uniform(0.75, 1.15))


def _colour(rng: random.Random, low: int, high: int) -> tuple[int, int, int]:
    return rng.randint(low, high), rng.randint(low, high), rng.randint(low, high)
