"""The three phases that grow one network: feed-forward learning, firing schemes, feedback learning."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from colonnade.cortical.kernels import TILE, Floats, Lesson, Signals, compress, moments
from colonnade.cortical.level import SILENCED, Level, Share, Tiles, alone
from colonnade.cortical.network import Network
from colonnade.cortical.schemes import Schemes, choose_schemes, nearness
from colonnade.cortical.senses import Senses, perturb
from colonnade.errors import TrainingError
from colonnade.inputs import Rows
from colonnade.splits import Positions

ROUND = 2048
FEED_FORWARD_SAMPLES = 256
FIRING_SHARE = 0.3


@dataclass(frozen=True)
class Recipe:
    sizes: tuple[int, ...]
    n_neurons: int
    exposures: int
    learning_rate: float
    dropout: float
    noise: float
    pruning: float
    upper_rate: float = 0.5
    upper_pruning: float = 1.0
    bias_rate: float = 0.1
    imprint: float = 4.0
    ball: float = 1.0
    square_weight: float = 1.0
    classes_per_column: int = 3
    balance: float = 0.25
    idle_share: float = 0.02
    upper_neurons: int = 4
    weak: float = 1.0
    ff_rate: float = 0.3
    hold: float = 2.0


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled samples. `rows` scales those at some positions, so that all never lie in memory at once."""

    rows: Callable[[Positions], Rows]
    targets: Positions
    n_classes: int


class Trainer:
    """Trains one network on the examples at `positions`."""

    def __init__(
        self,
        recipe: Recipe,
        examples: Examples,
        positions: Positions,
        gains: Floats | None,
        rng: np.random.Generator,
        share: Share = alone,
    ) -> None:
        self.recipe, self.examples, self.rng, self.share = recipe, examples, rng, share
        self.stream = _stream(positions, examples.targets[positions], recipe.balance, rng)
        self.probe = _balanced_sample(positions, examples.targets[positions], rng)
        rows = examples.rows(next(self.stream))
        gains = np.ones(rows.shape[1], dtype=np.float32) if gains is None else gains
        self.senses = Senses.learn(rows, gains, recipe.square_weight)
        self.noise = np.float32(recipe.noise) * self.senses(rows).std(axis=0)
        self.levels: list[Tiles] = []
        self.schemes: list[Schemes] = []
        self.n_rounds = math.ceil(recipe.exposures / ROUND)

        activity, targets = self.senses(examples.rows(self.probe)), examples.targets[self.probe]
        for size in recipe.sizes:
            activity = self._add_level(size, activity, targets)

    def feedback(self) -> Iterator[float]:
        """Show the examples round by round. Yields each round's mean squared error at the top level."""
        recipe = self.recipe
        for done in range(self.n_rounds):
            pace = min(1, recipe.hold * (1 - done / self.n_rounds))
            positions = next(self.stream)
            targets = self.examples.targets[positions]
            signals = compress(self.senses(self.examples.rows(positions)))
            signals = perturb(signals, recipe.dropout, self.noise, self.rng.integers(2**63, dtype=np.uint64))
            for depth, (level, schemes) in enumerate(zip(self.levels, self.schemes, strict=True)):
                rate = pace * (recipe.upper_rate if depth else recipe.learning_rate)
                pruning = recipe.pruning * (recipe.upper_pruning if depth else 1)
                lesson = self._lesson(level, signals, schemes, targets, rate, pruning)
                activity = level.learn(signals, lesson, self.share)
                if not math.isfinite(level.weights[:, :, -1].sum()):
                    raise TrainingError("Training diverged. Try a lower learning_rate.")
                if level is not self.levels[-1]:
                    signals = compress(activity)
            if done == self.n_rounds // 8:
                self._prune_idle_neurons()
            yield float(np.square(activity - schemes[targets]).mean())

    def scores(self, rows: Rows) -> NDArray[np.float64]:
        activity = self.senses(rows)
        for level in self.levels:
            activity = level.fire(compress(activity), self.share)
        return nearness(activity, self.schemes[-1].astype(np.float64))

    def network(self) -> Network:
        return Network(self.senses, [Level(level.neurons()) for level in self.levels], self.schemes[-1])

    def _add_level(self, size: int, below: Floats, targets: Positions) -> Floats:
        """Start a level on the activity of the one below, and choose its schemes. Returns its activity."""
        recipe, signals = self.recipe, compress(below)
        centre, energy = _spread(signals, below.shape[1])
        count = min(recipe.n_neurons, recipe.upper_neurons) if self.levels else recipe.n_neurons
        neurons = self.rng.standard_normal((size, count, below.shape[1] + 1), dtype=np.float32)
        neurons *= recipe.weak / math.sqrt(energy)
        neurons[..., -1] = -math.log(count) - 1 - np.einsum("cni,i", neurons[..., :-1], centre)
        level = Tiles(neurons)
        self._feed_forward(level, below)

        activity = level.fire(signals, self.share)
        means = [activity[targets == target].mean(axis=0) for target in range(self.examples.n_classes)]
        schemes = choose_schemes(np.array(means, dtype=np.float64), recipe.classes_per_column)
        if not self.levels and recipe.imprint:
            level = Tiles(self._imprint(level.neurons(), below, schemes[targets], centre, energy))
        self.levels.append(level)
        self.schemes.append(schemes)
        return activity

    def _feed_forward(self, level: Tiles, below: Floats) -> None:
        """Without labels: strengthen the columns that a sample excites most, and inhibit the others."""
        for _ in range(2):
            signals = compress(below[self.rng.integers(len(below), size=FEED_FORWARD_SAMPLES)])
            activity = level.fire(signals, self.share)
            excitement = activity - activity.mean(axis=0)
            firing = excitement > np.quantile(excitement, 1 - FIRING_SHARE, axis=1, keepdims=True)
            lesson = self._lesson(level, signals, firing, np.arange(len(firing)), self.recipe.ff_rate, 0)
            level.learn(signals, lesson, self.share)

    def _imprint(
        self, neurons: Floats, rows: Floats, wanted: Schemes, centre: Floats, energy: float
    ) -> Floats:
        """Make each neuron answer to the surroundings of one sample for which its column should fire."""
        recipe = self.recipe
        sharpness = recipe.imprint / energy
        for column, fitting in zip(neurons, wanted.T, strict=True):
            if fitting.any():
                models = rows[self.rng.choice(np.flatnonzero(fitting), size=len(column))] - centre
                models[:, -1] = -recipe.ball / (2 * self.senses.square_scale)
                models[:, :-1] += recipe.ball * centre[:-1]
                column[:, :-1] += 2 * sharpness * models
                # Each starts out firing for about its share of the samples.
                drives = rows[:: 1 + len(rows) // 128] @ column[:, :-1].T
                column[:, -1] = -np.quantile(drives, 1 - fitting.mean() / len(column), axis=0) - 1
        return neurons

    def _lesson(
        self,
        level: Tiles,
        signals: Signals,
        schemes: Schemes,
        targets: Positions,
        rate: float,
        pruning: float,
    ) -> Lesson:
        centre, energy = _spread(signals, level.n_inputs)
        shrink = np.full(level.n_inputs, pruning * rate / energy, dtype=np.float32)
        return Lesson(schemes, targets, centre, rate / energy, rate * self.recipe.bias_rate, shrink)

    def _prune_idle_neurons(self) -> None:
        """Remove the neurons that hardly ever lead their column when it should fire."""
        activity = self.senses(self.examples.rows(self.probe))
        targets = self.examples.targets[self.probe]
        for depth, level in enumerate(self.levels):
            signals = compress(activity)
            wins = level.wins(signals, self.schemes[depth][targets].astype(np.float32), self.share)
            order = np.argsort(-wins, axis=1, kind="stable")
            covered = np.take_along_axis(wins, order, axis=1).sum(axis=0).cumsum()
            needed = 1 + np.searchsorted(covered, (1 - self.recipe.idle_share) * covered[-1])
            kept = order[:, : TILE * math.ceil(needed / TILE)]
            if kept.shape != order.shape:
                self.levels[depth] = Tiles(level.neurons()[np.arange(len(kept))[:, None], kept])
            activity = self.levels[depth].fire(signals, self.share)


def _spread(signals: Signals, width: int) -> tuple[Floats, float]:
    centre, energy = moments(signals, width)
    return centre, max(energy, 1.0)


def _stream(
    positions: Positions, targets: Positions, balance: float, rng: np.random.Generator
) -> Iterator[Positions]:
    """Endless rounds of shuffled positions, in which rare classes come up more often."""
    counts = np.bincount(targets)
    repeats = ((counts.max() / counts.clip(1)) ** balance)[targets]
    waiting = positions[:0]
    while True:
        while len(waiting) < ROUND:
            epoch = positions.repeat((repeats + rng.random(len(repeats))).astype(np.intp))
            waiting = np.append(waiting, rng.permutation(epoch))
        yield waiting[:ROUND]
        waiting = waiting[ROUND:]


def _balanced_sample(positions: Positions, targets: Positions, rng: np.random.Generator) -> Positions:
    classes = np.unique(targets)
    each = math.ceil(1024 / len(classes))
    return np.concatenate([rng.permutation(positions[targets == target])[:each] for target in classes])
