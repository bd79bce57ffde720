"""The restricted Boltzmann machine as a transformer."""

from dataclasses import field
from typing import Annotated, Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from colonnade.belief.machine import SAMPLE_ROWS, Machine
from colonnade.belief.network import Layer, as_code, check_chain, in_chunks, report
from colonnade.belief.training import arithmetic, batches, steps_per_epoch
from colonnade.connectivity import Connectivity
from colonnade.estimator import Estimator, described
from colonnade.inputs import Input, Rows
from colonnade.progress import SILENT, CurvePoint, Progress

STAGE = "training"


class RBM(TransformerMixin, Estimator):
    """A restricted Boltzmann machine with binary hidden units, trained by CD-k without labels."""

    n_components: Annotated[int, described("The number of hidden units.", ge=1, le=20_000)] = 256
    visible: Annotated[Literal["auto", "binary", "gaussian"], described("The kind of visible unit.")] = "auto"
    gibbs_steps: Annotated[int, described("The k of CD-k.", ge=1, le=100)] = 1
    epochs: Annotated[int | None, described("Passes over the data.", ge=1, le=10_000)] = None
    batch_size: Annotated[int, described("Samples per update.", ge=1, le=10_000)] = 100
    learning_rate: Annotated[float, described("The step size.", gt=0)] = 0.02

    up_: Layer = field(init=False)
    down_: Layer = field(init=False)
    gaussian_: bool = field(init=False)

    def fit(self, X: Any, y: Any = None, progress: Progress = SILENT) -> Self:
        samples, rng = self._start_fit(X)
        rows = self.input_.rows(samples)
        self.gaussian_ = not self.input_.is_intensity
        per_epoch = steps_per_epoch(len(rows), self.batch_size)
        n_steps = self.epochs * per_epoch if self.epochs else int(np.clip(10 * per_epoch, 500, 10_000))
        source = batches(np.arange(len(rows)), self.batch_size, rng)

        def on_loss(step: int, loss: float) -> None:
            self._record(CurvePoint(stage=STAGE, step=step, loss=loss), progress)
            progress.advance(STAGE, step / n_steps)

        with arithmetic(self._threads, self.batch_size * rows.shape[1] * self.n_components):
            machine = Machine(
                rows[rng.permutation(len(rows))[:SAMPLE_ROWS]], self.n_components, self.gaussian_, rng
            )
            machine.train(lambda: rows[next(source)], n_steps, self.gibbs_steps, self.learning_rate, on_loss)
            self.up_, self.down_ = machine.layer, machine.downward()
        return self

    def transform(self, X: Any) -> Rows:
        """The hidden units' probabilities."""
        return in_chunks(self._hidden, self._samples(X), lambda: self._threads)

    def reconstruct(self, X: Any) -> Rows:
        hidden = self.transform(X)
        return self.down_.drive(hidden) if self.gaussian_ else self.down_.probabilities(hidden)

    def encode(self, X: Any, output: str = "code", level: int | None = None) -> csr_array:
        self._check_encode_options(output, level, 1)
        return in_chunks(
            lambda part: as_code(self._hidden(part), output), self._samples(X), lambda: self._threads
        )

    def connectivity(self) -> Connectivity:
        check_is_fitted(self)
        return report({"level 1": self.up_}, self.input_)

    def training_bytes(self, n_samples: int, input: Input, n_classes: int) -> int:
        return 4 * input.width * (n_samples + 6 * self.n_components)

    def check_state(self) -> None:
        check_chain([self.up_, self.down_, self.up_], self.input_.width)

    def _hidden(self, samples: Any) -> Rows:
        return self.up_.probabilities(self.input_.rows(samples))
