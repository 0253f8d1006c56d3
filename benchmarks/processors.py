"""How far the quantised models' results differ between two processors, whose kernels differ.

python -m benchmarks.processors save FILE       on one of them
python -m benchmarks.processors compare FILE    on the other; it fails if they differ too much
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lapel.models.embedder import load_embedder
from lapel.models.reader import load_reader
from lapel.models.reranker import load_reranker
from lapel.models.writer import load_writer
from lapel.privacy.tagger.network import TAG_NAMES, load_tagger
from lapel.reasoning.talk.prompts import NONE, Item
from lapel.recall.answers.prompts import Line, prompt_for
from lapel.settings import ENGLISH_TEXT_MODEL, Settings
from lapel_edge.hearing.transcriber import DecodeOptions, load_transcriber, text_of
from tests.support.references import whisper

TURNS = [
    "My passport is in the top drawer of the desk.",
    "The gate code is four seven one nine.",
    "The wifi password is purple monkey dishwasher.",
    "We paid 240 euros for the two tickets.",
    "I'll take the car to the garage on Saturday.",
    "My sister Maya lives in Lisbon.",
]
QUESTION = "Where is my passport?"
TALK = "(car) Y: The car is rattling again. X: ** I'll take it to the garage. ** Write a note."


class Result(NamedTuple):
    outcome: list[str]
    """What the model decided or wrote, which must be the same."""
    numbers: list[float]


def embedder() -> Result:
    embed = load_embedder(ENGLISH_TEXT_MODEL).embed
    vectors = np.stack([embed(turn) for turn in TURNS])
    return Result([TURNS[np.argmax(vectors @ embed(QUESTION))]], vectors.ravel().tolist())


def tagger() -> Result:
    chances = [load_tagger().tag([], turn, [], heard=True) for turn in TURNS]
    secrets = [
        "".join(letter for letter, tag in zip(turn, own.argmax(1), strict=True) if TAG_NAMES[tag])
        for turn, own in zip(TURNS, chances, strict=True)
    ]
    return Result(list(filter(None, secrets)), np.concatenate(chances).ravel().tolist())


def reranker() -> Result:
    scores = [load_reranker().score(QUESTION, turn) for turn in TURNS]
    return Result([TURNS[np.argmax(scores)]], scores)


def writer() -> Result:
    kinds = [*Item, NONE]
    (chances,) = load_writer().chances_of(kinds, [TALK])
    ((best, *_),) = load_writer().write([TALK], [Item.TODO])
    return Result([kinds[chances.argmax()], best.text], [*chances.tolist(), best.confidence])


def reader() -> Result:
    prompt = prompt_for(QUESTION, [Line("me", TURNS[0])])
    (reading,) = load_reader().read([prompt.text])
    return Result([reading.text], [reading.fluency, reading.answerable])


def speech() -> Result:
    transcriber = load_transcriber(Settings().speech_model, "en")
    (transcript,) = transcriber.transcribe([whisper.samples()], DecodeOptions())
    return Result([text_of(transcript.words)], [word.start for word in transcript.words])


# With the most that a number may differ by: a vector's part, a chance, a logit or seconds.
MODELS: dict[Callable[[], Result], float] = {
    embedder: 0.03,
    tagger: 0.1,
    reranker: 0.5,
    writer: 0.1,
    reader: 0.5,
    speech: 0.1,
}


def agrees(model: Callable[[], Result], theirs: Result) -> bool:
    ours = model()
    if ours.outcome != theirs.outcome:
        print(f"{model.__name__}: {ours.outcome} here, but {theirs.outcome} there", flush=True)
        return False
    gap = np.abs(np.subtract(ours.numbers, theirs.numbers)).max()
    print(f"{model.__name__}: {ours.outcome} on both, with numbers {gap:.4f} apart", flush=True)
    return bool(gap <= MODELS[model])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["save", "compare"])
    parser.add_argument("file", type=Path)
    options = parser.parse_args()
    if options.action == "save":
        options.file.write_text(json.dumps({model.__name__: model() for model in MODELS}))
        return
    saved = json.loads(options.file.read_text())
    if differing := [m.__name__ for m in MODELS if not agrees(m, Result(*saved[m.__name__]))]:
        raise SystemExit(f"These differ too much: {', '.join(differing)}")


if __name__ == "__main__":
    main()
