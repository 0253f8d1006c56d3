"""Seeing, on public pictures: python -m benchmarks.seeing DATA [--only PART...] [--every N]

DATA holds the folders `photos`, `receipts` and `street_text`, each with its pictures and one JSON
Lines file: `file`, with `captions`, `fields.total` or `words[].text`.
"""

import argparse
import json
import random
import re
import resource
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lapel import Memory, Record
from lapel.settings import ModelSettings, Settings
from lapel.types.sightings import words_read
from lapel_edge.intake import Intake
from lapel_edge.seeing.pictures import Picture, Pixels, open_image, upright_pixels
from lapel_edge.seeing.watcher import FrameWatcher
from lapel_sim.pictures import shaken

_START = datetime(2025, 3, 1, 9, tzinfo=UTC)
_APART = timedelta(seconds=2)
_SCENES, _FRAMES = 20, 10
Row = dict[str, Any]


def rows(folder: Path, every: int) -> list[Row]:
    lines = next(folder.glob("*.jsonl")).read_text("utf-8").splitlines()
    return [row | {"path": folder / row["file"]} for row in map(json.loads, lines[::every])]


def pixels(row: Row) -> Pixels:
    with row["path"].open("rb") as file:
        image = open_image(file)
        assert image
        return upright_pixels(image)


def shaky(data: Path, every: int) -> None:
    scenes = [
        *rows(data / "photos", every)[: _SCENES // 2 // every],
        *rows(data / "street_text", every)[: _SCENES // 2 // every],
    ]
    chance, watcher = random.Random(0), FrameWatcher(Settings(models=ModelSettings(image="none")))
    batches, looks = [], []
    for scene in scenes:
        image = Image.fromarray(pixels(scene))
        for _ in range(_FRAMES):
            picture = Picture(_START + len(looks) * _APART, np.asarray(shaken(image, chance)))
            start = time.process_time()
            batches += watcher.look(picture, scene["file"])
            looks.append(time.process_time() - start)
    kept = [each.ref for seen in batches + watcher.flush() for each in seen.sightings]
    print(f"shaky: {len(set(kept))} of {len(scenes)} scenes kept")
    print(f"  {1 - len(kept) / len(looks):.1%} of {len(looks)} frames dropped")
    start = time.process_time()
    for _ in range(_FRAMES):
        watcher.look(picture)
    still = (time.process_time() - start) / _FRAMES
    print(f"  CPU a frame: median {np.median(looks):.3f} s, still camera {still:.4f} s")


def photos(data: Path, every: int) -> None:
    given = rows(data / "photos", every)
    with _seen("photos", given) as (memory, _):
        found = [
            any(row["file"] in hit.refs for hit in memory.search(caption, k=3))
            for row in given
            for caption in row["captions"]
        ]
    print(f"  a caption finds its photo in the top 3: {np.mean(found):.1%} of {len(found)}")


def receipts(data: Path, every: int) -> None:
    given = rows(data / "receipts", every)
    with _seen("receipts", given) as (_, stored):
        texts = _texts(stored)
        read = [
            re.sub(r"[^\d.,]", "", row["fields"]["total"])
            in re.findall(r"\d[\d,]*\.\d+", texts.get(row["file"], ""))
            for row in given
        ]
    print(f"  totals in the stored text: {sum(read)} of {len(read)}")


def street(data: Path, every: int) -> None:
    given = rows(data / "street_text", every)
    with _seen("street", given) as (_, stored):
        texts = _texts(stored)
        read = [
            word["text"].lower() in texts.get(row["file"], "").lower()
            for row in given
            for word in row["words"]
        ]
    print(f"  words in the stored text: {sum(read)} of {len(read)}")


@contextmanager
def _seen(name: str, given: list[Row]) -> Iterator[tuple[Memory, list[Record]]]:
    """A new memory that has seen the pictures as one sequence, and its sightings."""
    with tempfile.TemporaryDirectory() as home, Memory.open(home) as memory:
        intake, stored = Intake(memory), []
        empty, start = _size(memory), time.process_time()
        for number, row in enumerate(given):
            intake.ref = row["file"]
            stored += intake.take(Picture(_START + number * _APART, pixels(row)))
        stored += intake.finish()
        cpu = (time.process_time() - start) / len(given)
        disk = (_size(memory) - empty) / len(stored) / 1000
        print(f"{name}: {len(stored)} of {len(given)} kept; each {cpu:.2f} CPU s and {disk:.1f} KB")
        yield memory, stored


def _texts(stored: Iterable[Record]) -> dict[str | None, str]:
    return {record.ref: words_read(record.text) for record in stored}


def _size(memory: Memory) -> int:
    memory.store.database.empty_log()
    return memory.store.database.path.stat().st_size


def main() -> None:
    parts = {part.__name__: part for part in (shaky, photos, receipts, street)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--every", type=int, default=1, help="take every Nth picture")
    options = parser.parse_args()
    for name in options.only:
        parts[name](options.data, options.every)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main()
