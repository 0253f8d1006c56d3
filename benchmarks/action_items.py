"""How well to-dos are found in meetings that nothing was trained on.

    python -m benchmarks.action_items DATA

DATA is the folder that training/corpora.py describes. Meetings are scored by dialogue act, against
the acts that AMI's annotators linked to an action item: an act is picked if the sentence that has
most of it is.
"""

import argparse
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from lapel.models.embedder import Embedder, load_embedder
from lapel.models.writer import Writer, load_writer
from lapel.reasoning.talk.findings import find
from lapel.reasoning.talk.prompts import Item
from lapel.reasoning.talk.selector import THRESHOLDS, Holds, Selector
from lapel.settings import ENGLISH_TEXT_MODEL
from training.talk import labelled
from training.talk.labelled import Labelled, Score, score


def by_act(meetings: Sequence[Labelled], picks: Sequence[Collection[int]]) -> Score:
    picked, marked = [], []
    for meeting, sentences in zip(meetings, picks, strict=True):
        picked += [at in sentences for at in meeting.sentence_at(meeting.acts)]
        marked += [act in meeting.actions for act in meeting.acts]
    return score(np.array(picked), np.array(marked))


def report(meetings: Sequence[Labelled], embedder: Embedder, writer: Writer) -> None:
    selector, selected, filed = Selector(embedder), [], []
    for meeting in meetings:
        chances = selector.chances(meeting.sentences)
        selected.append(np.flatnonzero(chances[:, Holds.TODO] >= THRESHOLDS[Holds.TODO]).tolist())
        found = find(meeting.sentences, chances, embedder, writer)
        filed.append([each.at for each in found if each.item is Item.TODO])
    print(f"The selector alone: {by_act(meetings, selected)}")
    print(f"Worded and trusted: {by_act(meetings, filed)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    meetings = labelled.meetings(parser.parse_args().data, held_out=True)
    report(meetings, load_embedder(ENGLISH_TEXT_MODEL), load_writer())


if __name__ == "__main__":
    main()
