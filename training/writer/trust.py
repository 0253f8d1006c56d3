"""Fits the trust in the writer's drafts to verdicts: `python -m training.writer.trust DATA`.

Drafts that have no verdict yet are printed, so that they can be given one in `verdicts.txt`.
"""

import argparse
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lapel.models.embedder import Embedder
from lapel.models.writer import Writer, load_writer
from lapel.reasoning.talk import trust
from lapel.reasoning.talk.findings import LEAST_TRUST, drafts
from lapel.reasoning.talk.selector import Selector
from lapel.reasoning.talk.trust import Draft
from lapel.settings import ENGLISH_TEXT_MODEL
from training import logistic
from training.talk import labelled
from training.talk.labelled import Labelled

_FOLDER = Path(__file__).parent
_WORTH_FILING, _TRUE_AND_CLEAR = "21o", "21ok"
_MEETINGS_APART, _EVERYDAY_APART = 11, 3
_DECAY = 2.0


def talks(data: Path) -> tuple[list[Labelled], list[Labelled]]:
    """Those to fit to, and those to measure on. The writer saw only the meetings of the first."""
    everyday = [each for each in labelled.everyday(data, held_out=True) if each.sentences]
    kept = everyday[::_EVERYDAY_APART]
    fitted = [
        *(each for each in everyday if each not in kept),
        *labelled.meetings(data, held_out=False)[::_MEETINGS_APART],
        *labelled.dialogues(_FOLDER / "dialogues.txt"),
    ]
    return fitted, [*kept, *labelled.meetings(data, held_out=True)]


def key(talk: Labelled, draft: Draft) -> str:
    return f"{zlib.crc32(f'{talk.name} {draft.at} {draft.item} {draft.answer.text}'.encode()):08x}"


def with_verdicts(
    some: Sequence[Labelled], embedder: Embedder, writer: Writer
) -> Iterator[tuple[Draft, str]]:
    lines = (_FOLDER / "verdicts.txt").read_text("utf-8").splitlines()
    verdicts = dict(line.split() for line in lines if not line.startswith("#"))
    selector = Selector(embedder)
    for talk in some:
        for draft, _ in drafts(talk.sentences, selector.chances(talk.sentences), embedder, writer):
            if verdict := verdicts.get(key(talk, draft)):
                yield draft, verdict
            else:
                print(
                    f"{draft.shown.prompt}\n   {key(talk, draft)} {draft.item} {draft.answer.text}"
                )


def fit(data: Path, embedder: Embedder, writer: Writer) -> None:
    fitted, kept = (list(with_verdicts(each, embedder, writer)) for each in talks(data))
    features = np.array([trust.features(draft, embedder) for draft, _ in fitted])
    good = np.array([verdict in _WORTH_FILING for _, verdict in fitted], np.float32)
    np.save(trust.WEIGHTS, logistic.fitted(features, good, np.ones_like(good), _DECAY))
    for item, least in LEAST_TRUST.items():
        own = [(trust.trust_in(d, embedder), verdict) for d, verdict in kept if d.item is item]
        filed = [verdict for chance, verdict in own if chance >= least]
        sound, worthy = (sum(v in each for v in filed) for each in (_TRUE_AND_CLEAR, _WORTH_FILING))
        best = sum(verdict == "2" for _, verdict in own)
        print(
            f"{item}: {len(filed)} of {len(own)} are filed; {sound} true and clear, {worthy} of the"
            f" right kind too; {filed.count('2')} of the {best} that matter"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that training/corpora.py describes")
    fit(parser.parse_args().data, Embedder(ENGLISH_TEXT_MODEL), load_writer())


if __name__ == "__main__":
    main()
