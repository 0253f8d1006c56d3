"""Trains the selector: `python -m training.talk.train DATA`.

Each stage is fitted to scores of talk that the stages before it have not seen, so the training talk
is cut into folds.
"""

import argparse
import random
import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from lapel.models.embedder import Embedder
from lapel.reasoning.talk import selector
from lapel.reasoning.talk.selector import BUCKETS, UNREAD, Holds
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.settings import ENGLISH_TEXT_MODEL
from lapel.types.vectors import Vector
from training.talk import labelled
from training.talk.labelled import Labelled, Setting

FOLDS = 4
VECTOR_DECAY, NGRAM_DECAY, STEPS = 0.4, 1.0, 40
HIDDEN, EPOCHS, BATCH, RATE, DECAY = 24, 10, 512, 1e-2, 0.05
_OF_A_GRADE = np.array([1, 1.5, 3], np.float32)
"""The weight of a sentence with no label, a minor one, and one that matters."""
_WRITTEN = 2.0
_PLANTED_AMONG = 20

Weights = dict[str, Vector]


@dataclass(frozen=True, slots=True)
class Talk:
    setting: Setting
    fold: int
    sentences: list[TalkSentence]
    answers: NDArray[np.bool_]
    weights: Vector
    """Of each answer."""


def talks(data: Path) -> list[Labelled]:
    return [
        *labelled.meetings(data, held_out=False),
        *labelled.everyday(data, held_out=False),
        *labelled.written(),
    ]


def _talk(talk: Labelled) -> Talk:
    """A team's meetings share a fold, as do the conversations of one recorder."""
    group = talk.name[: {Setting.MEETING: 6, Setting.EVERYDAY: 3}.get(talk.setting)]
    grades = talk.grades()
    grades[[at for at in talk.sentence_at(talk.actions) if at is not None], Holds.TODO] = 2
    weights = _OF_A_GRADE[grades] * (_WRITTEN if talk.setting is Setting.WRITTEN else 1)
    weights[[not selector.is_long_enough(selector.plain(s.text)) for s in talk.sentences]] = 0
    return Talk(
        talk.setting, zlib.crc32(group.encode()) % FOLDS, talk.sentences, grades > 0, weights
    )


class FirstStage:
    """Logistic regression on each sentence alone."""

    def __init__(self, taught: Sequence[Talk], embed: Callable[[str], Vector]) -> None:
        weights = np.vstack([talk.weights for talk in taught])
        self._is_read = weights.any(axis=1)
        said = [selector.plain(each.text) for talk in taught for each in talk.sentences]
        texts = [text for text, is_read in zip(said, self._is_read, strict=True) if is_read]
        self._vectors = torch.tensor(np.array([embed(text) for text in texts], np.float32))
        self._ngrams = _ngram_matrix(texts)
        self._transposed = self._ngrams.t().to_sparse_csr()
        answers = np.vstack([talk.answers for talk in taught])[self._is_read]
        self._answers = torch.tensor(answers).float()
        self._weights = torch.tensor(weights[self._is_read]).float()
        self._folds = _folds(taught)

    def unseen_scores(self) -> Vector:
        scores = np.full((len(self._folds), len(Holds)), UNREAD, np.float32)
        rows, folds = np.flatnonzero(self._is_read), self._folds[self._is_read]
        for fold in range(FOLDS):
            fitted = self._fitted(self._weights * torch.tensor(folds != fold)[:, None])
            scores[rows[folds == fold]] = self._scores(*fitted).numpy()[folds == fold]
        return scores

    def weights(self) -> Weights:
        fitted = (each.numpy() for each in self._fitted(self._weights))
        return dict(zip(("vector", "ngrams", "bias"), fitted, strict=True))

    def _scores(self, vector: Tensor, ngrams: Tensor, bias: Tensor) -> Tensor:
        return self._vectors @ vector + self._ngrams @ ngrams + bias

    def _fitted(self, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        vector, ngrams = (torch.zeros(n, len(Holds)) for n in (self._vectors.shape[1], BUCKETS))
        bias = torch.full((len(Holds),), -4.0)

        def loss() -> Tensor:
            """With its gradient by hand: autograd would transpose the sparse matrix each time."""
            scores = self._scores(vector, ngrams, bias)
            errors = (scores.sigmoid() - self._answers) * weights
            vector.grad = (errors.T @ self._vectors).T.contiguous() + VECTOR_DECAY * vector
            ngrams.grad = self._transposed @ errors + NGRAM_DECAY * ngrams
            bias.grad = errors.sum(0)
            decay = VECTOR_DECAY * vector.square().sum() + NGRAM_DECAY * ngrams.square().sum()
            return decay / 2 + functional.binary_cross_entropy_with_logits(
                scores, self._answers, weights, reduction="sum"
            )

        torch.optim.LBFGS(
            [vector, ngrams, bias], max_iter=STEPS, history_size=8, line_search_fn="strong_wolfe"
        ).step(loss)
        return vector, ngrams, bias


def _ngram_matrix(texts: Sequence[str]) -> Tensor:
    rows, weights = zip(*map(selector.ngrams, texts), strict=True)
    sizes = [len(row) for row in rows]
    with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
        return torch.sparse_csr_tensor(
            torch.tensor(np.cumsum([0, *sizes])),
            torch.tensor(np.concatenate(rows)),
            torch.tensor(np.repeat(weights, sizes)).float(),
            (len(texts), BUCKETS),
        )


def _folds(taught: Sequence[Talk]) -> NDArray[np.int_]:
    return np.repeat([talk.fold for talk in taught], [len(talk.sentences) for talk in taught])


def contexts(taught: Sequence[Talk], scores: Vector) -> Vector:
    """Every other written dialogue is put into real talk, or brevity itself would be a cue."""
    ends = np.cumsum([len(talk.sentences) for talk in taught])
    scored = list(zip(taught, np.split(scores, ends[:-1]), strict=True))
    hosts = [
        (talk, own)
        for talk, own in scored
        if talk.setting is not Setting.WRITTEN and len(own) > 2 * _PLANTED_AMONG
    ]
    chance, found = random.Random(0), []
    for number, (talk, own) in enumerate(scored):
        if talk.setting is Setting.WRITTEN and number % 2:
            host, around = chance.choice(hosts)
            at = chance.randrange(len(around))
            sentences = [*host.sentences[:at], *talk.sentences, *host.sentences[at:]]
            context = selector.in_context(sentences, np.insert(around, at, own, axis=0))
            found.append(context[at : at + len(own)])
        elif talk.sentences:
            found.append(selector.in_context(talk.sentences, own))
    return np.vstack(found)


def second_stage(context: Vector, answers: NDArray[np.bool_], weights: Vector) -> Weights:
    torch.manual_seed(0)
    rows = weights.any(axis=1)
    inputs, wanted, weighed = (torch.tensor(a[rows]).float() for a in (context, answers, weights))
    width = inputs.shape[1]
    learned = {
        "hidden": torch.randn(width, HIDDEN) / width**0.5,
        "hidden_bias": torch.zeros(HIDDEN),
        "out": torch.zeros(HIDDEN, len(Holds)),
        "direct": 3 * torch.eye(width, len(Holds)),
        "direct_bias": torch.full((len(Holds),), UNREAD / 2),
    }
    optimiser = torch.optim.AdamW([w.requires_grad_() for w in learned.values()], RATE)
    batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(inputs)).split(BATCH)]
    for step, batch in enumerate(batches):
        optimiser.param_groups[0].update(lr=RATE * (1 - step / len(batches)), weight_decay=DECAY)
        hidden = (inputs[batch] @ learned["hidden"] + learned["hidden_bias"]).relu()
        direct = inputs[batch] @ learned["direct"] + learned["direct_bias"]
        scores = direct + hidden @ learned["out"]
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(
            scores, wanted[batch], weighed[batch]
        ).backward()
        optimiser.step()
    return {name: each.detach().numpy() for name, each in learned.items()}


def unseen_chances(taught: Sequence[Talk], context: Vector) -> Vector:
    answers, weights = _answers(taught)
    folds, chances = _folds(taught), np.zeros(answers.shape, np.float32)
    for fold in range(FOLDS):
        fitted = second_stage(context, answers, weights * (folds != fold)[:, None])
        chances[folds == fold] = selector.revised(fitted, context[folds == fold])
    return chances * (weights > 0)


def _answers(taught: Sequence[Talk]) -> tuple[NDArray[np.bool_], Vector]:
    return np.vstack([t.answers for t in taught]), np.vstack([t.weights for t in taught])


def _settings(taught: Sequence[Talk]) -> NDArray[np.int_]:
    return np.repeat([t.setting.value for t in taught], [len(t.sentences) for t in taught])


def report(taught: Sequence[Talk], chances: Vector) -> None:
    """Prints each kind's threshold: the one with the best mean F1 over the settings of real talk.

    How-tos are too rare in real talk to go by that alone.
    """
    answers, _ = _answers(taught)
    settings = _settings(taught)
    for kind in Holds:
        parts = {s: (settings == s.value) for s in Setting}
        parts = {s: rows for s, rows in parts.items() if answers[rows, kind].any()}
        judges = [rows for s, rows in parts.items() if s is not Setting.WRITTEN]
        judges = judges if kind is not Holds.HOW_TO else list(parts.values())
        _, threshold = max(
            (sum(labelled.score(chances[r, kind] >= t, answers[r, kind]).f1 for r in judges), t)
            for t in np.arange(0.04, 0.8, 0.02)
        )
        print(f"{kind.name}: {threshold:.2f}")
        for setting, rows in parts.items():
            found = labelled.score(chances[rows, kind] >= threshold, answers[rows, kind])
            print(f"  {setting.name.lower():9} {found}")


def fitted(
    marked: Sequence[Labelled], embed: Callable[[str], Vector]
) -> tuple[Weights, list[Vector]]:
    """The weights, and the chances that each talk gets from weights that were fitted without it."""
    taught = [_talk(each) for each in marked]
    first = FirstStage(taught, embed)
    context = contexts(taught, first.unseen_scores())
    chances = unseen_chances(taught, context)
    report(taught, chances)
    ends = np.cumsum([len(talk.sentences) for talk in taught])
    return first.weights() | second_stage(context, *_answers(taught)), np.split(chances, ends[:-1])


def save(weights: Weights) -> None:
    halved = {name: each.astype(np.float16) for name, each in weights.items()}
    np.savez_compressed(selector.WEIGHTS, allow_pickle=False, **halved)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that training/corpora.py describes")
    weights, _ = fitted(talks(parser.parse_args().data), cache(Embedder(ENGLISH_TEXT_MODEL).embed))
    save(weights)


if __name__ == "__main__":
    main()
