"""Word error rate and CPU time of `ingest`, and the turns that it makes of noise.

    python benchmarks/hearing.py SPEECH [--noise FOLDER]

SPEECH is a folder with a `manifest.jsonl`, each line of which has a clip's `file` and `text`.
The stored turns are scored, so a word that the gate masks counts as an error.
"""

import argparse
import json
import re
import tempfile
import time
from pathlib import Path

from lapel import Memory
from lapel_edge.hearing.transcriber import load_transcriber
from lapel_edge.ingest import ingest


def words(text: str) -> list[str]:
    """Lower case without punctuation. Numbers, titles and spellings are left as they are."""
    return re.findall(r"\w+(?:'\w+)*", text.lower())


def edit_distance(truth: list[str], heard: list[str]) -> int:
    row = list(range(len(heard) + 1))
    for done, expected in enumerate(truth, 1):
        above, row = row, [done]
        for column, word in enumerate(heard):
            row.append(min(above[column] + (word != expected), above[column + 1] + 1, row[-1] + 1))
    return row[-1]


def measure_speech(memory: Memory, folder: Path) -> None:
    clips = [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]
    truths = {folder / clip["file"]: words(clip["text"]) for clip in clips}
    load_transcriber(memory.settings.speech_model, "en")
    errors, seconds, began = 0, 0.0, time.process_time()
    for outcome in ingest(memory, truths):
        if outcome.error:
            raise SystemExit(outcome.error)
        heard = words(" ".join(record.text for record in outcome.records))
        errors += edit_distance(truths[outcome.path], heard)
        seconds += outcome.tally.seconds_heard
    total = sum(map(len, truths.values()))
    print(f"word error rate: {errors / total:.1%} ({errors} of {total} words, {len(clips)} clips)")
    print(f"CPU seconds per second of audio: {(time.process_time() - began) / seconds:.2f}")


def measure_noise(memory: Memory, folder: Path) -> None:
    clips = [outcome for outcome in ingest(memory, [folder]) if outcome.tally.seconds_heard]
    print(f"turns from noise: {sum(len(clip.records) for clip in clips)} in {len(clips)} clips")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure hearing through ingest.")
    parser.add_argument("speech", type=Path)
    parser.add_argument("--noise", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Memory.open(home) as memory:
        measure_speech(memory, arguments.speech)
        if arguments.noise:
            measure_noise(memory, arguments.noise)


if __name__ == "__main__":
    main()
