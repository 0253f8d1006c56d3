"""How well the selector picks sentences in real talk that it was not trained on.

    python -m benchmarks.action_items DATA [--show]

DATA is the folder that training/corpora.py describes. Meetings are scored by dialogue act, against
the acts that AMI's annotators linked to an action or a decision: an act is picked if the sentence
that has most of it is. Everyday talk is scored by sentence, against model-made labels.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lapel.models.embedder import load_embedder
from lapel.reasoning.talk.selector import THRESHOLDS, Holds, Selector
from lapel.settings import ENGLISH_TEXT_MODEL
from training.talk import labelled
from training.talk.labelled import Labelled, Score, score

Picks = NDArray[np.bool_]


def by_act(meetings: Sequence[Labelled], picks: Sequence[Picks], kind: Holds) -> Score:
    picked, marked = [], []
    for meeting, rows in zip(meetings, picks, strict=True):
        picked += [at is not None and rows[at, kind] for at in meeting.sentence_at(meeting.acts)]
        marks = set(meeting.marks)
        marked += [(kind, act) in marks for act in meeting.acts]
    return score(np.array(picked), np.array(marked))


def by_sentence(talks: Sequence[Labelled], picks: Sequence[Picks], kind: Holds) -> Score:
    return score(np.vstack(picks)[:, kind], np.vstack([t.answers() for t in talks])[:, kind])


def show(talks: Sequence[Labelled], picks: Sequence[Picks]) -> None:
    for talk, rows in zip(talks, picks, strict=True):
        answers = talk.answers()
        for at, kind in np.argwhere(rows | answers):
            verdict = "missed" if not rows[at, kind] else "right" if answers[at, kind] else "wrong"
            print(f"{verdict:6} {Holds(kind).name:8} {talk.sentences[at].text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true", help="list what is picked or marked")
    arguments = parser.parse_args()
    selector = Selector(load_embedder(ENGLISH_TEXT_MODEL))
    thresholds = [THRESHOLDS[kind] for kind in Holds]
    for name, read, measure, kinds in (
        ("meetings, by act", labelled.meetings, by_act, [Holds.TODO, Holds.DECISION]),
        ("everyday, by sentence", labelled.everyday, by_sentence, list(Holds)),
    ):
        talks, began = read(arguments.data, held_out=True), time.process_time()
        picks = [selector.chances(talk.sentences) >= thresholds for talk in talks]
        words = sum(len(each.text.split()) for talk in talks for each in talk.sentences)
        cost = 1000 * (time.process_time() - began) / words
        print(f"{name}: {len(talks)} talks, {words} words, {cost:.2f} CPU seconds in 1,000 words")
        for kind in kinds:
            print(f"  {kind.name:8} {measure(talks, picks, kind)}")
        if arguments.show:
            show(talks, picks)


if __name__ == "__main__":
    main()
