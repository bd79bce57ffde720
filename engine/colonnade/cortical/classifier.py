"""The cortical algorithm as a scikit-learn classifier."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import field
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from colonnade.architectures import Architecture, level_sizes
from colonnade.calibration import Calibration
from colonnade.connectivity import Connectivity, Layer, layered_report
from colonnade.cortical.level import Share, alone
from colonnade.cortical.network import Network
from colonnade.cortical.training import ROUND, Examples, Recipe, Trainer
from colonnade.errors import require
from colonnade.estimator import Classifier, described
from colonnade.inputs import Input, Rows
from colonnade.progress import SILENT, CurvePoint, Progress
from colonnade.splits import hold_out


class CorticalClassifier(TransformerMixin, Classifier):
    """Levels of columns that learn, by strengthening and inhibition alone, to fire in a scheme per class."""

    architecture: Annotated[Architecture | None, described("N1 to N7, or the columns per level.")] = None
    n_neurons: Annotated[int, described("Neurons per column.", ge=1, le=100)] = 20
    epochs: Annotated[int | None, described("Passes over the data.", ge=1, le=100_000)] = None

    network_: Network = field(init=False)
    calibration_: Calibration = field(init=False)

    def fit(self, X: Any, y: Any = None, progress: Progress = SILENT) -> Self:
        samples, rng = self._start_fit(X)
        targets = self._learn_classes(y, samples)
        examples = Examples(lambda at: self.input_.rows(samples[at]), targets, len(self.classes_))
        training, held = hold_out(samples, targets, min(0.15, 3000 / len(targets)), rng)
        held = held if len(held) else training
        exposures = (
            self.epochs * len(training) if self.epochs else min(max(20 * len(training), 20_000), 10**6)
        )
        sizes = level_sizes(self.architecture or [max(64, 4 * len(self.classes_))] * 2)
        recipe = Recipe(sizes, self.n_neurons, exposures, 1.0, 0.1 * self.input_.is_intensity, 0.1, 0.05)
        with _shared(self._threads) as share:
            trainer = Trainer(recipe, examples, training, None, rng, share)
            for done, loss in enumerate(trainer.feedback(), 1):
                progress.advance("feedback", done / trainer.n_rounds)
                if done % (1 + trainer.n_rounds // 20) == 0:
                    self._record(CurvePoint(stage="feedback", step=done, loss=loss), progress)
            self.calibration_ = Calibration.fit(trainer.scores(examples.rows(held)), targets[held])
        self.network_ = trainer.network()
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        samples = self._samples(X)
        return self.calibration_.probabilities(self._in_parts(samples, self.network_.scores))

    def transform(self, X: Any) -> Rows:
        """The activity of the top level's columns, from 0 to 1."""
        return self._activity(self._samples(X), None)

    def encode(self, X: Any, output: str = "code", level: int | None = None) -> csr_array:
        """The columns that are at least half as active as the sample's most active one, or all of them."""
        samples = self._samples(X)
        self._check_encode_options(output, level, len(self.network_.levels))
        activity = self._activity(samples, level)
        if output == "code":
            activity *= activity >= activity.max(axis=1, keepdims=True) / 2
        return csr_array(activity)

    def connectivity(self) -> Connectivity:
        check_is_fitted(self)
        layers = [
            Layer(f"level {depth}", level.neurons[..., :-1].reshape(-1, level.n_inputs), n_neurons)
            for depth, level in enumerate(self.network_.levels, 1)
            for n_neurons in [level.n_columns * self.n_neurons]
        ]
        return layered_report(layers, self.input_.shape if self.input_.kind == "images" else None)

    def training_bytes(self, n_samples: int, input: Input, n_classes: int) -> int:
        widths = input.width + 1, *level_sizes(self.architecture or [max(64, 4 * n_classes)] * 2)
        weights = sum(self.n_neurons * (below + 1) * (size + 16) for below, size in pairwise(widths))
        return 16 * weights + 40 * ROUND * max(widths) + 100 * n_samples

    def check_state(self) -> None:
        network, n_classes = self.network_, len(self.classes_)
        require(len(network.senses.gains) == self.input_.width, "the gains do not fit the input")
        width = self.input_.width + 1
        for level in network.levels:
            require(level.neurons.size and level.n_inputs == width, "a level does not fit the one below")
            require(level.neurons.shape[1] <= self.n_neurons, "a column has too many neurons")
            width = level.n_columns
        require(network.levels and network.schemes.shape == (n_classes, width), "the schemes do not fit")
        require(self.calibration_.offsets.shape == (n_classes,), "the calibration does not fit the classes")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _activity(self, samples: Any, depth: int | None) -> Rows:
        return self._in_parts(samples, lambda rows, share: self.network_.activity(rows, depth, share))

    def _in_parts(self, samples: Any, answer: Callable[[Rows, Share], NDArray[Any]]) -> NDArray[Any]:
        if len(samples) <= 256:  # too few to be worth starting threads
            return answer(self.input_.rows(samples), alone)
        with _shared(self._threads) as share:
            parts = (samples[start : start + ROUND] for start in range(0, len(samples), ROUND))
            return np.concatenate([answer(self.input_.rows(part), share) for part in parts])


@contextmanager
def _shared(n_threads: int) -> Iterator[Share]:
    with ThreadPoolExecutor(n_threads) as pool:

        def share(work: Callable[[int, int], Any], count: int) -> None:
            n_parts = min(n_threads, count)
            first, *others = pairwise(count * part // n_parts for part in range(n_parts + 1))
            started = [pool.submit(work, *part) for part in others]
            work(*first)
            for future in started:
                future.result()

        yield share
