"""How long fine-tuning runs, and at what rate.

It first searches at a steady rate while held-out samples judge a running average of the weights.
From the average that they choose it then settles on all the samples, at a rate that fades to zero.
"""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from colonnade.belief.network import CHUNK_ROWS, Network
from colonnade.belief.plan import Plan
from colonnade.belief.training import batches, check_loss, stretches
from colonnade.calibration import Calibration
from colonnade.examples import Examples
from colonnade.inputs import Rows
from colonnade.progress import CurvePoint, Progress
from colonnade.splits import Positions, Split
from colonnade.threads import in_chunks

STAGE = "fine-tuning"
# The share of the steps that settle.
_SETTLING = 0.35
# Some problems show no progress for their first few hundred steps.
_LEAST_SEARCH = 500
_AVERAGE_EVERY = 4


class Tuner(Protocol):
    network: Network

    def step(self, rows: Rows, targets: Positions, rate: float) -> float: ...


@dataclass(eq=False)
class _Fold:
    tuner: Tuner
    source: Iterator[Positions]
    held_out: Positions
    average: Network


@dataclass(frozen=True, eq=False)
class _Checkpoint:
    step: int
    network: Network
    calibration: Calibration


@dataclass(frozen=True, eq=False)
class FineTuning:
    examples: Examples
    plan: Plan
    n_threads: int
    rng: np.random.Generator
    progress: Progress

    def run(self, tuner: Tuner, splits: list[Split]) -> Calibration:
        """Train the tuner's network in place."""
        if not splits:
            self._settle(tuner, 0, self.plan.max_steps)
            return Calibration(1.0, np.zeros(self.examples.n_classes))
        tuners = [tuner, *(deepcopy(tuner, {id(self.rng): self.rng}) for _ in splits[1:])]
        chosen, n_steps = self._search(
            [
                _Fold(tuner, batches(training, self.plan.batch_size, self.rng), held, tuner.network.copy())
                for tuner, (training, held) in zip(tuners, splits, strict=True)
            ]
        )
        tuner.network.blend(chosen.network, 1)
        self._settle(tuner, n_steps, math.ceil(chosen.step * _SETTLING / (1 - _SETTLING)))
        return chosen.calibration

    def _search(self, folds: list[_Fold]) -> tuple[_Checkpoint, int]:
        """The last checkpoint that is about as good as the best one, and the number of steps taken."""
        limit = math.ceil(self.plan.max_steps * (1 - _SETTLING))
        targets = np.concatenate([self.examples.targets[fold.held_out] for fold in folds])
        counts = np.bincount(self.examples.targets)
        guessing = -np.log(counts[targets] / counts.sum()).mean()
        best = np.full(len(targets), np.inf)
        done = chosen_step = 0
        while done < min(limit, max(_LEAST_SEARCH, 3 * chosen_step)):
            steps = range(done, min(limit, done + max(20, min(done // 2, limit // 6))))
            loss = float(np.mean([self._advance(fold, steps) for fold in folds]))
            done = steps.stop
            scores = np.concatenate([self._held_out_scores(fold) for fold in folds])
            self._check(loss if np.isfinite(scores).all() else math.nan)
            calibration = Calibration.fit(scores, targets)
            losses = -np.log(calibration.probabilities(scores)[np.arange(len(targets)), targets].clip(1e-12))
            if losses.mean() < best.mean():
                best = losses
            if losses is best or (losses.mean() < guessing and _is_within_noise(losses - best)):
                chosen, chosen_step = _Checkpoint(done, _mean_network(folds), calibration), done
            accuracy = float((scores.argmax(axis=1) == targets).mean())
            self._report(CurvePoint(stage=STAGE, step=done, loss=loss, validation_accuracy=accuracy))
        return chosen, done

    def _advance(self, fold: _Fold, steps: range) -> float:
        """Train at the full rate. The average covers about the last eighth of the steps so far."""
        total = 0.0
        for step in steps:
            total += self._step(fold.tuner, next(fold.source), self.plan.learning_rate)
            if step % _AVERAGE_EVERY == 0:
                fold.average.blend(fold.tuner.network, min(1, 8 * _AVERAGE_EVERY / (step + 1)))
        return total / len(steps)

    def _settle(self, tuner: Tuner, start: int, n_steps: int) -> None:
        source = batches(np.arange(len(self.examples.targets)), self.plan.batch_size, self.rng)
        for steps in stretches(n_steps, 5):
            rates = (self.plan.learning_rate * (1 - step / n_steps) for step in steps)
            loss = sum(self._step(tuner, next(source), rate) for rate in rates) / len(steps)
            finite = all(np.isfinite(layer.weights).all() for layer in tuner.network.layers)
            self._check(loss if finite else math.nan)
            self._report(CurvePoint(stage=STAGE, step=start + steps.stop, loss=loss))

    def _step(self, tuner: Tuner, batch: Positions, rate: float) -> float:
        rows = self.examples.shifted_rows(batch, self.plan.shift, self.rng)
        return tuner.step(rows, self.examples.targets[batch], rate)

    def _held_out_scores(self, fold: _Fold) -> Rows:
        return in_chunks(
            lambda part: fold.average.scores(self.examples.rows(part)),
            fold.held_out,
            CHUNK_ROWS,
            self.n_threads,
        )

    def _check(self, loss: float) -> None:
        check_loss(loss, 10 * math.log(self.examples.n_classes), STAGE)

    def _report(self, point: CurvePoint) -> None:
        self.progress.on_point(point)
        self.progress.advance(STAGE, min(1, point["step"] / self.plan.max_steps))


def _is_within_noise(differences: NDArray[np.float64]) -> bool:
    return bool(differences.mean() <= differences.std() / math.sqrt(len(differences)))


def _mean_network(folds: list[_Fold]) -> Network:
    """The folds began with the same weights, so their units still correspond."""
    mean = folds[0].average.copy()
    for count, fold in enumerate(folds[1:], 2):
        mean.blend(fold.average, 1 / count)
    return mean
