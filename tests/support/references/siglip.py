"""Writes siglip.npz: what the `transformers` implementation of SigLIP makes of a few inputs.

Run it with torch, transformers, sentencepiece and Pillow installed. It takes the model's folder, or
else downloads it.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

OUTPUTS = Path(__file__).with_suffix(".npz")
TEXTS = ["a bicycle", "A red house, under the sun!", "Wo ist mein Fahrrad? " * 20]


def bicycle() -> Image.Image:
    image = Image.new("RGB", (640, 480), "white")
    draw = ImageDraw.Draw(image)
    for hub in (170, 470):
        draw.ellipse((hub - 100, 220, hub + 100, 420), outline="black", width=10)
    frame = [(170, 320), (260, 180), (430, 180), (310, 320), (170, 320)]
    for tube in (frame, [(310, 320), (248, 145)], [(470, 320), (415, 125)]):
        draw.line(tube, "blue", width=10)
    for bar in ([(215, 142), (285, 142)], [(380, 120), (450, 120)], [(295, 355), (335, 355)]):
        draw.line(bar, "black", width=14)
    return image


def house() -> Image.Image:
    image = Image.new("RGB", (480, 600), "skyblue")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 470, 480, 600), "green")
    draw.ellipse((350, 40, 450, 140), "yellow")
    draw.rectangle((100, 290, 360, 500), "red")
    draw.polygon([(70, 290), (230, 160), (390, 290)], "brown")
    draw.rectangle((260, 380, 320, 500), "black")
    draw.rectangle((135, 340, 215, 410), "white")
    return image


def main(source: str = "google/siglip-base-patch16-224") -> None:
    import torch
    from transformers import AutoModel, AutoProcessor

    given = AutoProcessor.from_pretrained(source)(
        text=TEXTS,
        images=[bicycle(), house()],
        padding="max_length",
        truncation=True,
        return_tensors="pt",
    )
    with torch.no_grad():
        made = AutoModel.from_pretrained(source)(given["input_ids"], given["pixel_values"])
    texts, pictures = (each.half().numpy() for each in (made.text_embeds, made.image_embeds))
    np.savez_compressed(OUTPUTS, texts=texts, pictures=pictures)


if __name__ == "__main__":
    main(*sys.argv[1:])
