"""How long fine-tuning runs, and at what rate.

It first searches at a steady rate while validation data watches a running average of the weights.
From the best average it then settles on all the data, at a rate that fades to zero.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from colonnade.belief.knobs import K
from colonnade.belief.network import Layer, Network, in_chunks
from colonnade.belief.training import batches, check_loss
from colonnade.calibration import Calibration
from colonnade.inputs import Rows
from colonnade.progress import CurvePoint, Progress
from colonnade.splits import Positions, Split

STAGE = "fine-tuning"
_AVERAGE_EVERY = 4


class Tuner(Protocol):
    network: Network

    def step(self, rows: Rows, targets: Positions, rate: float) -> float: ...


@dataclass(frozen=True, eq=False)
class _Checkpoint:
    step: int
    network: Network
    calibration: Calibration


@dataclass(frozen=True, eq=False)
class FineTuning:
    tuner: Tuner
    rows: Rows
    targets: Positions
    max_steps: int
    batch_size: int
    rate: float
    rng: np.random.Generator
    progress: Progress
    record: Callable[[CurvePoint], None]

    def run(self, split: Split) -> Calibration:
        """Train the tuner's network in place."""
        n_classes = len(self.tuner.network.labels.bias)
        if not len(split[1]):
            self._settle(0, self.max_steps)
            return Calibration(1.0, np.zeros(n_classes))
        best, searched = self._search(*split)
        _blend(self.tuner.network, best.network, 1)
        self._settle(searched, math.ceil(best.step * K["finish"] / (1 - K["finish"])))
        return best.calibration

    def _search(self, training: Positions, validation: Positions) -> tuple[_Checkpoint, int]:
        limit = math.ceil(self.max_steps * (1 - K["finish"]))
        source = batches(training, self.batch_size, self.rng)
        rows, targets = self.rows[validation], self.targets[validation]
        average = _copy(self.tuner.network)
        done, lowest, lowest_at, least = 0, math.inf, 0, None
        while done < limit and done < max(K["least"], K["patience"] * lowest_at):
            end = min(
                limit,
                done + max(20, min(done // 3, limit // 8))
                if not K.get("even")
                else done + limit // K["even"] + 1,
            )
            losses = []
            for step in range(done, end, _AVERAGE_EVERY):
                count = min(_AVERAGE_EVERY, end - step)
                losses.append(self._train(source, [self.rate] * count))
                _blend(average, self.tuner.network, min(1, K.get("avg", 8) * count / (step + count)))
            done = end
            self._check(float(np.mean(losses)))
            candidate = _copy(average)
            scores = in_chunks(candidate.scores, rows, lambda: 1)
            self._check(0 * float(scores.sum()))
            calibration = Calibration.fit(scores, targets)
            each = -np.log(calibration.probabilities(scores)[np.arange(len(targets)), targets].clip(1e-12))
            loss = each.mean()
            if loss < lowest:
                lowest, lowest_at, least = loss, done, each
            if loss <= lowest + K["tol"] * (each - least).std() / math.sqrt(len(each)):
                best = _Checkpoint(done, candidate, calibration)
            accuracy = float((scores.argmax(axis=1) == targets).mean())
            self._report(
                CurvePoint(stage=STAGE, step=done, loss=float(np.mean(losses)), validation_accuracy=accuracy)
            )
        return best, done

    def _settle(self, start: int, n_steps: int) -> None:
        source = batches(np.arange(len(self.rows)), self.batch_size, self.rng)
        for stretch in np.array_split(np.arange(n_steps), min(n_steps, 5)):
            loss = self._train(source, (self.rate * (1 - stretch / n_steps)).tolist())
            self._check(loss)
            self._report(CurvePoint(stage=STAGE, step=start + int(stretch[-1]) + 1, loss=loss))

    def _train(self, source: Iterator[Positions], rates: Iterable[float]) -> float:
        steps = zip(rates, source, strict=False)
        return float(np.mean([self.tuner.step(self.rows[at], self.targets[at], rate) for rate, at in steps]))

    def _check(self, loss: float) -> None:
        check_loss(loss, 10 * math.log(len(self.tuner.network.labels.bias)), STAGE)

    def _report(self, point: CurvePoint) -> None:
        self.record(point)
        self.progress.advance(STAGE, min(1, point["step"] / self.max_steps))


def _copy(network: Network) -> Network:
    *hidden, labels = (Layer(layer.weights.copy(), layer.bias.copy()) for layer in network.layers)
    return replace(network, hidden=tuple(hidden), labels=labels)


def _blend(network: Network, other: Network, share: float) -> None:
    """Move the network's weights this share of the way to the other's."""
    for layer, goal in zip(network.layers, other.layers, strict=True):
        blend(layer.weights.reshape(-1), goal.weights.reshape(-1), share)
        blend(layer.bias, goal.bias, share)


from colonnade.belief.units import f32, kernel
from colonnade.tensors import Vector


@kernel
def blend(values: Vector, goal: Vector, share: float) -> None:
    for i in range(len(values)):
        values[i] = f32(1 - share) * values[i] + f32(share) * goal[i]
