"""The restricted Boltzmann machine as a scikit-learn transformer."""

from dataclasses import field, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from sklearn.utils.validation import check_is_fitted

from colonnade.belief.machine import SAMPLE_ROWS, Machine
from colonnade.belief.network import CHUNK_ROWS, Layer, as_code, check_chain, report
from colonnade.belief.training import arithmetic, batches, steps_per_epoch
from colonnade.connectivity import Connectivity
from colonnade.errors import require
from colonnade.estimator import Estimator
from colonnade.inputs import Input, Rows, TableInput
from colonnade.progress import Progress
from colonnade.table import Table
from colonnade.threads import in_chunks


class RBM(Estimator):
    """A restricted Boltzmann machine with binary hidden units, trained by CD-k without labels.

    It takes rows of shape (n, features), tables, and uint8 images.

    >>> RBM(n_components=500).fit(images).transform(images)  # doctest: +SKIP
    """

    n_components: Annotated[int, Field(ge=1, le=20_000, description="The number of hidden units.")] = 256
    visible: Annotated[
        Literal["auto", "binary", "gaussian"],
        Field(
            description="The kind of visible unit. By default binary for pixels and the like, else Gaussian."
        ),
    ] = "auto"
    gibbs_steps: Annotated[int, Field(ge=1, le=100, description="The k of CD-k.")] = 1
    epochs: Annotated[
        int | None,
        Field(ge=1, le=100_000, description="Passes over the data. By default they follow from its size."),
    ] = None
    batch_size: Annotated[int, Field(ge=1, le=10_000, description="Samples per update.")] = 100
    learning_rate: Annotated[
        float, Field(gt=0, le=1000, description="How far an update moves a unit's drive.")
    ] = 0.03

    up_: Layer = field(init=False)
    down_: Layer = field(init=False)
    gaussian_: bool = field(init=False)

    def _learn(self, samples: Any, y: Any, rng: np.random.Generator, progress: Progress) -> None:
        if self.visible == "binary" and self.input_.kind == "table":
            self.input_ = _as_intensities(self.input_, samples)
        input = self.input_
        self.gaussian_ = self.visible == "gaussian" or not input.is_intensity
        epoch = steps_per_epoch(len(samples), self.batch_size)
        n_steps = self.epochs * epoch if self.epochs else max(500, min(10 * epoch, 10_000))
        source = (input.rows(samples[at]) for at in batches(np.arange(len(samples)), self.batch_size, rng))
        sample = input.rows(samples[rng.permutation(len(samples))[:SAMPLE_ROWS]])
        with arithmetic(self._threads, self.batch_size * input.width * self.n_components):
            machine = Machine(sample, self.n_components, self.gaussian_, rng)
            machine.train(source, n_steps, self.gibbs_steps, self.learning_rate, "training", progress)
            self.up_, self.down_ = machine.layer, machine.downward()

    def transform(self, X: Any) -> Rows:
        """The hidden units' probabilities, of shape (n, n_components)."""
        return in_chunks(self._hidden, self._samples(X), CHUNK_ROWS, self._threads)

    def reconstruct(self, X: Any) -> Rows:
        """The visible units' means given `transform(X)`, on the scale of `input_.rows`."""
        hidden = self.transform(X)
        return self.down_.drive(hidden) if self.gaussian_ else self.down_.probabilities(hidden)

    def encode(self, X: Any, output: str = "code", level: int | None = None) -> csr_array:
        self._check_encode_options(output, level, 1)
        return in_chunks(
            lambda part: as_code(self._hidden(part), output), self._samples(X), CHUNK_ROWS, self._threads
        )

    def connectivity(self) -> Connectivity:
        check_is_fitted(self)
        return report({"level 1": self.up_}, self.input_)

    def training_bytes(self, n_samples: int, input: Input, n_classes: int) -> int:
        activity = (4 * SAMPLE_ROWS + 8 * self.batch_size) * (input.width + self.n_components)
        return 4 * (6 * input.width * self.n_components + activity) + 16 * n_samples

    def check_state(self) -> None:
        check_chain([self.up_, self.down_, self.up_], self.input_.width)

    def _hidden(self, samples: Any) -> Rows:
        return self.up_.probabilities(self.input_.rows(samples))


def _as_intensities(input: TableInput, table: Table) -> TableInput:
    """Divide the numbers by the largest of them, where they would have been standardised."""
    numbers = table.values[:, [column.categories is None for column in table.columns]]
    require(not (numbers < 0).any(), "Binary visible units cannot take negative numbers. Use Gaussian ones.")
    peak = np.nanmax(numbers, initial=0) or 1.0
    return replace(input, is_intensity=True, scales=np.full(len(input.scales), peak))
