"""Gradient descent for the reasoner's network, in numpy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lapel.reasoning.local.labels import (
    CLAUSE_HEADS,
    LABELS,
    WORD_HEADS,
    ClauseLabel,
    Opening,
    WordRole,
)
from lapel.reasoning.local.network import (
    REACHES,
    Indices,
    Network,
    chances,
    pool,
    with_neighbours,
)
from lapel.reasoning.local.word_vectors import SPELLINGS
from lapel.types.vectors import Vector
from training.augment import Sample

WIDTH, GIST, SPELLING = 112, 192, 24
BATCH, RATE, DECAY = 48, 3e-3, 0.08
CLAUSE_WEIGHT = 3.0
"""A clause's labels count for this many words' labels."""
_UNSCORED = -1


@dataclass(frozen=True, slots=True)
class Lesson:
    """A sample as arrays. Each column of an answer belongs to one head."""

    vectors: Vector
    spelled: Indices
    starts: Indices
    word_answers: Indices
    roles: Indices
    clause_answers: Indices

    @classmethod
    def of(cls, sample: Sample, vectors: Vector, network: Network) -> "Lesson":
        openings = np.full(len(sample.words), Opening.NO)
        openings[sample.starts] = [clause.opening for clause in sample.clauses]
        roles = np.array(sample.roles)
        answers = []
        for clause, start, end in zip(
            sample.clauses, sample.starts, [*sample.starts[1:], len(roles)], strict=True
        ):
            about, stance = int(clause.about), int(clause.stance)
            # These clauses have subjects and objects like any other, but none is marked.
            if clause.label in {ClauseLabel.CHAT, ClauseLabel.SENSITIVE, ClauseLabel.STEP}:
                roles[start:end] = stance = _UNSCORED
            if clause.label in {ClauseLabel.CHAT, ClauseLabel.STEP, ClauseLabel.HOW_TO}:
                about = _UNSCORED
            label = _UNSCORED if sample.spliced else LABELS.index(clause.label)
            answers.append([label, about, clause.exposes, stance])
        return cls(
            vectors,
            network.spell(sample.text, sample.words),
            np.array(sample.starts),
            np.column_stack([openings, sample.mentions]),
            roles[:, None],
            np.array(answers),
        )


def untrained(vocabulary: Sequence[str], size: int, chance: np.random.Generator) -> Network:
    shapes = {
        "input": (size + SPELLINGS * SPELLING, WIDTH),
        **{f"reach{reach}": (3 * WIDTH, WIDTH) for reach in REACHES},
        "word": (WIDTH, sum(WORD_HEADS)),
        "gist": (2 * WIDTH + size, GIST),
        "clause": (GIST, sum(CLAUSE_HEADS)),
        "role_state": (WIDTH, WIDTH),
        "role": (WIDTH, len(WordRole)),
    }
    weights = {f"{name}_bias": np.zeros(shape[1], np.float32) for name, shape in shapes.items()}
    for name, shape in {**shapes, "told": (GIST, WIDTH)}.items():
        weights[name] = chance.standard_normal(shape, np.float32) * 0.6 / shape[0] ** 0.5
    weights["spellings"] = chance.standard_normal((len(vocabulary) + 1, SPELLING), np.float32) * 0.4
    return Network(weights, vocabulary)


def fit(
    network: Network, lessons: Sequence[Lesson], epochs: int, chance: np.random.Generator
) -> None:
    def slopes(batch: Indices) -> dict[str, Vector]:
        return _Pass(network, [lessons[each] for each in batch], chance).run()

    descend(network.weights, slopes, len(lessons), epochs, chance)


def descend(
    weights: dict[str, Vector],
    slopes: Callable[[Indices], dict[str, Vector]],
    count: int,
    epochs: int,
    chance: np.random.Generator,
) -> None:
    """AdamW, with a rate that rises briefly and then falls to nothing."""
    means = {name: np.zeros_like(weight) for name, weight in weights.items()}
    squares = {name: np.zeros_like(weight) for name, weight in weights.items()}
    order = np.concatenate([chance.permutation(count) for _ in range(epochs)])
    steps = len(order) // BATCH
    for step, batch in enumerate(order[: steps * BATCH].reshape(steps, BATCH), start=1):
        rate = RATE * min(step / 100, 1 - step / steps) * (1 - 0.99**step) ** 0.5
        for name, slope in slopes(batch).items():
            # The tiny terms keep unused rows from decaying into subnormal floats, which are slow.
            means[name] += 0.1 * (slope - means[name] + 1e-20)
            squares[name] += 0.01 * (slope * slope - squares[name] + 1e-14)
            weights[name] *= 1 - rate * DECAY
            weights[name] -= rate * means[name] / np.sqrt(squares[name])


class _Pass:
    """One batch, forwards with dropout and then backwards."""

    def __init__(
        self, network: Network, batch: Sequence[Lesson], chance: np.random.Generator
    ) -> None:
        self.network, self.batch, self.chance = network, batch, chance
        self.slopes: dict[str, Vector] = {}
        sizes = [len(lesson.vectors) for lesson in batch]
        self.texts = np.repeat(np.arange(len(batch)), sizes)
        offsets = np.cumsum([0, *sizes])
        self.starts = np.concatenate([each.starts + offsets[n] for n, each in enumerate(batch)])

    def run(self) -> dict[str, Vector]:
        network = self.network
        vectors, spelled = self._all("vectors").astype(np.float32), self._all("spelled")
        # Hiding spellings and vectors in turn keeps the network from leaning on either alone.
        spelled[self.chance.random(len(spelled)) < 0.15, :2] = 0
        shown = vectors * self._kept(vectors.shape, 0.25) * self._kept((len(vectors), 1), 0.08)
        inputs = network.inputs(shown, spelled)
        states = network.states(inputs, self.texts)

        slope = self._judge("word", states[-1], WORD_HEADS, self._all("word_answers"))
        slope += self._clauses(states[-1], vectors)
        for reach, before, after in reversed(list(zip(REACHES, states, states[1:], strict=False))):
            around = with_neighbours(before, self.texts, reach)
            wide = self._back(f"reach{reach}", around, slope * (after > before))
            same = (self.texts[reach:] == self.texts[:-reach])[:, None]
            slope += wide[:, WIDTH:-WIDTH]
            slope[:-reach] += wide[reach:, :WIDTH] * same
            slope[reach:] += wide[:-reach, -WIDTH:] * same
        slope *= states[0] > 0
        self.slopes |= {"input": inputs.T @ slope, "input_bias": slope.sum(axis=0)}
        table = self.slopes["spellings"] = np.zeros_like(network.weights["spellings"])
        cells = spelled.reshape(-1, 1) * SPELLING + np.arange(SPELLING)
        by_cell = slope @ network.weights["input"][vectors.shape[1] :].T
        np.add.at(table.ravel(), cells.ravel(), by_cell.ravel())
        return self.slopes

    def _clauses(self, states: Vector, vectors: Vector) -> Vector:
        """Scores the clauses and their words' roles, and returns the slope at `states`."""
        network, starts = self.network, self.starts
        sizes = np.diff(starts, append=len(states))
        pooled = pool(states, vectors, starts)
        kept = self._kept(pooled.shape, 0.25)
        gists = network.gists(pooled * kept)
        roles = network.role_states(states, gists, starts)

        at_roles = self._judge("role", roles, [len(WordRole)], self._all("roles")) * (roles > 0)
        told = np.add.reduceat(at_roles, starts)
        self.slopes["told"] = gists.T @ told
        answers, lit = self._all("clause_answers"), self._kept(gists.shape, 0.2)
        at_gists = self._judge("clause", gists * lit, CLAUSE_HEADS, answers, CLAUSE_WEIGHT) * lit
        at_gists += told @ network.weights["told"].T
        at_pool = self._back("gist", pooled * kept, at_gists * (gists > 0)) * kept

        slope = self._back("role_state", states, at_roles)
        highest = (states == np.repeat(pooled[:, :WIDTH], sizes, axis=0)) & (states > 0)
        slope += np.repeat(at_pool[:, :WIDTH], sizes, axis=0) * highest
        slope += np.repeat(at_pool[:, WIDTH : 2 * WIDTH] / sizes[:, None], sizes, axis=0)
        return slope

    def _judge(
        self, name: str, inputs: Vector, heads: Sequence[int], answers: Indices, weight: float = 1
    ) -> Vector:
        """Cross-entropy, a little smoothed so that the chances stay usable as thresholds."""
        errors = chances(self.network.layer(name, inputs), heads)
        for error, answer in zip(errors, answers.T, strict=True):
            error -= 0.02 / error.shape[1]
            error[np.arange(len(error)), answer] -= 0.98
            error[answer == _UNSCORED] = 0
        return self._back(name, inputs, np.hstack(errors) * (weight / BATCH))

    def _back(self, name: str, inputs: Vector, slope: Vector) -> Vector:
        self.slopes |= {name: inputs.T @ slope, f"{name}_bias": slope.sum(axis=0)}
        return slope @ self.network.weights[name].T

    def _all(self, field: str) -> np.ndarray:
        return np.concatenate([getattr(lesson, field) for lesson in self.batch])

    def _kept(self, shape: tuple[int, ...], dropped: float) -> Vector:
        kept = self.chance.random(shape, np.float32) >= dropped
        return kept.astype(np.float32) * np.float32(1 / (1 - dropped))
