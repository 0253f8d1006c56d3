"""Pictures for scenarios and tests, drawn by code."""

import random
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont

SIZE = (640, 480)


def room(seed: str) -> Image.Image:
    """A window and shelves of books. Each seed gives another room."""
    chance = random.Random(seed)
    image = Image.new("RGB", SIZE, _colour(chance, 170, 220))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 410, *SIZE), _colour(chance, 80, 130))
    window, shelves = chance.choice([(40, 260), (440, 40)])
    draw.rectangle((window, 70, window + 160, 260), "lightblue", "white", width=8)
    for floor in range(chance.randint(110, 140), 410, 85):
        left = shelves
        while left < shelves + 320:
            width, height = chance.randint(9, 26), chance.randint(35, 68)
            draw.rectangle((left, floor - height, left + width, floor), _colour(chance, 20, 200))
            left += width + chance.randint(1, 9)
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


def shaken(image: Image.Image, chance: random.Random) -> Image.Image:
    """The view as a camera on a moving head takes it: tilted, shifted, softened, re-exposed."""
    moved = image.rotate(
        chance.uniform(-3, 3),
        Image.Resampling.BICUBIC,
        translate=(chance.randint(-14, 14), chance.randint(-10, 10)),
    )
    # Zooming in hides the corners that the tilt left empty.
    width, height = image.size
    box = (width * 0.06, height * 0.06, width * 0.94, height * 0.94)
    framed = moved.resize(image.size, Image.Resampling.BICUBIC, box)
    soft = framed.filter(ImageFilter.GaussianBlur(chance.uniform(0, 0.8)))
    return ImageEnhance.Brightness(soft).enhance(chance.uniform(0.75, 1.15))


def _colour(chance: random.Random, low: int, high: int) -> tuple[int, int, int]:
    return chance.randint(low, high), chance.randint(low, high), chance.randint(low, high)
