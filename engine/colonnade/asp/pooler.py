"""The spatial pooler on its own, and the parameters and training that the classifier shares."""

import math
from collections.abc import Callable
from dataclasses import field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from sklearn.utils.validation import check_is_fitted

from colonnade.asp.columns import MAX_COLUMNS, Columns, check_size, margins
from colonnade.asp.layout import Topography
from colonnade.asp.learning import first_synapses, learn_batch
from colonnade.asp.patches import channel_names, on_and_off
from colonnade.connectivity import SHOWN_FIELDS, Connectivity, as_pictures
from colonnade.errors import require
from colonnade.estimator import Estimator
from colonnade.inputs import Input, Rows
from colonnade.progress import CurvePoint, Progress
from colonnade.splits import Positions
from colonnade.tensors import Vector
from colonnade.threads import in_chunks

BATCH_SIZE = 2000
_FEWEST_BATCHES, _MOST_BATCHES = 50, 200
_BATCHES_PER_POINT = 5
_ACTIVITY_SAMPLES = 10_000


class PoolerBase(Estimator):
    n_columns: Annotated[int, Field(ge=2, le=MAX_COLUMNS, description="Columns in the pooler.")] = 2000
    potential: Annotated[
        float | None,
        Field(
            gt=0,
            le=1,
            description="Chance that an input is a potential synapse of a column (the paper's p). "
            "By default 0.14, or more where that would give a column fewer than 8.",
        ),
    ] = None
    distance_bias: Annotated[
        float,
        Field(
            ge=0,
            le=1,
            description="At 1, a synapse starts connected with chance 1 − distance / largest distance, "
            "as in the paper. At 0, with chance one half.",
        ),
    ] = 0.1
    activity: Annotated[float, Field(gt=0, lt=1, description="Share of columns that win when encoding.")] = (
        0.1
    )
    learning_activity: Annotated[
        float, Field(gt=0, lt=1, description="Share of columns that win while learning.")
    ] = 0.02
    inhibition: Annotated[
        Literal["global", "local"],
        Field(
            description="Whether a column competes with all others, or those within the inhibition radius."
        ),
    ] = "global"
    min_overlap: Annotated[
        bool, Field(description="Silence overlaps below the mean input × the mean synapse count.")
    ] = False
    normalise_overlap: Annotated[
        bool, Field(description="Divide an overlap by the square root of its column's synapse count.")
    ] = True
    learning_rate: Annotated[
        float, Field(ge=0, le=1, description="The most that a permanence typically gains in a batch.")
    ] = 0.1
    decrement: Annotated[
        float,
        Field(ge=0, le=100, description="The loss on a weak input, relative to the gain on a strong one."),
    ] = 0.5
    max_passes: Annotated[
        int | None,
        Field(
            ge=0,
            le=1000,
            description="Learning stops after this many passes, or after one that changes no synapse. "
            "By default it takes 50 to 200 batches, to suit the data.",
        ),
    ] = None

    columns_: Columns = field(init=False)
    win_rates_: Vector = field(init=False)
    converged_: bool = field(init=False)

    def _learn_columns(
        self,
        inputs_of: Callable[[Positions], Rows],
        count: int,
        topography: Topography,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        """Learn from `count` samples, whose non-negative inputs `inputs_of` gives on demand."""
        columns = self._first_columns(topography, rng)
        per_pass = math.ceil(count / BATCH_SIZE)
        if self.max_passes is None:
            n_batches = min(max(per_pass, _FEWEST_BATCHES), _MOST_BATCHES)
        else:
            n_batches = self.max_passes * per_pass
        self.converged_, changes = False, []
        for step in range(n_batches):
            progress.advance("learning", step / n_batches)
            if step % per_pass == 0:
                batches = np.array_split(rng.permutation(count), per_pass)
            rows, before = inputs_of(batches[step % per_pass]), columns.connected
            columns = learn_batch(columns, rows, self.learning_activity, self.learning_rate, self.decrement)
            changes.append(np.count_nonzero(columns.connected != before) / len(columns.synapses))
            if (step + 1) % _BATCHES_PER_POINT == 0:
                loss = float(np.mean(changes[-_BATCHES_PER_POINT:]))
                progress.on_point(CurvePoint(stage="learning", step=step + 1, loss=loss))
            if (step + 1) % per_pass == 0 and not any(changes[-per_pass:]):
                self.converged_ = True
                break

        self.columns_ = columns
        probed = np.array_split(rng.permutation(count)[:_ACTIVITY_SAMPLES], min(per_pass, 5))
        winners = np.concatenate([margins(inputs_of(part), columns.encoding).indices for part in probed])
        wins = np.bincount(winners, minlength=len(columns))
        self.win_rates_ = (wins / sum(map(len, probed))).astype(np.float32)

    def _first_columns(self, topography: Topography, rng: np.random.Generator) -> Columns:
        n_inputs = math.prod(topography)
        check_size(self.n_columns, n_inputs)
        potential = self.potential or min(0.5, max(0.14, 8 / n_inputs))
        return Columns(
            topography,
            *first_synapses(self.n_columns, topography, potential, self.distance_bias, rng),
            boosts=np.ones(self.n_columns, dtype=np.float32),
            activity=self.activity,
            local_inhibition=self.inhibition == "local",
            min_overlap=self.min_overlap,
            normalise_overlap=self.normalise_overlap,
        )

    def _check_columns(self, topography: Topography) -> None:
        self.columns_.check()
        require(self.columns_.topography == topography, "the columns do not fit the input")
        require(len(self.columns_) == len(self.win_rates_), "the win rates do not fit the columns")

    def _learning_bytes(self, n_inputs: int) -> int:
        winners = self.n_columns * (5 * self.activity + self.learning_activity)
        synapse_places = self.n_columns * n_inputs * (20 + 50 * (self.potential or 0.14))
        return int(synapse_places + BATCH_SIZE * (32 * n_inputs + 16 * winners))

    def _fields(self, signed: bool) -> list[list[list[list[float]]]]:
        """Pictures of the first columns' connected synapses, with OFF synapses negative."""
        shown = min(SHOWN_FIELDS, 1 + 200_000 // self.columns_.n_inputs)
        fields = self.columns_.connected[:shown].reshape(-1, *self.columns_.topography).astype(np.int8)
        if signed:
            fields = np.subtract(*np.split(fields, 2, axis=1))
        return as_pictures(fields.transpose(0, 2, 3, 1))


class SpatialPooler(PoolerBase):
    """Learns sparse codes for rows or whole images, without labels.

    `transform` gives each winning column's margin over the best loser, and zero for the others.
    Pixels feed the synapses as they are, one input matrix per channel. Other rows are standardised
    and split into an ON and an OFF matrix.

    >>> codes = SpatialPooler(n_columns=400, random_state=0).fit(rows).encode(rows)

    Cowley, Kneller and Thornton (2014), "Cortically-Inspired Overcomplete Feature Learning for
    Colour Images".
    """

    def _learn(self, samples: Any, y: Any, rng: np.random.Generator, progress: Progress) -> None:
        topography = _topography(self.input_)
        self._learn_columns(
            lambda batch: self._inputs(samples[batch]), len(samples), topography, rng, progress
        )

    def transform(self, X: Any) -> Rows:
        return self.encode(X).toarray()

    def encode(self, X: Any, output: str = "code", level: int | None = None) -> csr_array:
        self._check_encode_options(output, level, n_levels=1)
        samples, wiring = self._samples(X), self.columns_.encoding
        return in_chunks(lambda part: margins(self._inputs(part), wiring), samples, 512, self._threads)

    def connectivity(self) -> Connectivity:
        check_is_fitted(self)
        if self.input_.kind == "table":
            return self.columns_.report(
                ["inputs"] if self.input_.is_intensity else ["ON", "OFF"], self.win_rates_
            )
        report = self.columns_.report(channel_names(self.input_.shape[2]), self.win_rates_)
        return {**report, "receptive_fields": self._fields(signed=False)}

    def training_bytes(self, n_samples: int, input: Input, n_classes: int) -> int:
        return self._learning_bytes(math.prod(_topography(input))) + 16 * n_samples

    def check_state(self) -> None:
        self._check_columns(_topography(self.input_))

    def _inputs(self, samples: Any) -> Rows:
        if self.input_.kind == "images":
            return self.input_.rows(samples.transpose(0, 3, 1, 2))
        rows = self.input_.rows(samples)
        return rows.clip(0) if self.input_.is_intensity else on_and_off(rows)


def _topography(input: Input) -> Topography:
    if input.kind == "images":
        height, width, channels = input.shape
        return channels, height, width
    return 1 if input.is_intensity else 2, 1, input.width
