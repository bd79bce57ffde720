"""The deep belief network as a scikit-learn classifier."""

import math
from collections.abc import Callable
from dataclasses import field
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array
from sklearn.utils.validation import check_is_fitted

from colonnade.architectures import Architecture
from colonnade.belief.backprop import Backprop
from colonnade.belief.fine_tuning import STAGE, FineTuning, Tuner
from colonnade.belief.machine import SAMPLE_ROWS, Machine, climb
from colonnade.belief.network import CHUNK_ROWS, Network, as_code, ascend, check_chain, report
from colonnade.belief.plan import Plan
from colonnade.belief.synapses import random_layer
from colonnade.belief.training import arithmetic, batches
from colonnade.belief.up_down import UpDown
from colonnade.calibration import Calibration
from colonnade.connectivity import Connectivity
from colonnade.errors import require
from colonnade.estimator import Classifier
from colonnade.examples import Examples
from colonnade.inputs import Input, Rows
from colonnade.progress import Progress
from colonnade.splits import N_FOLDS, validation_splits
from colonnade.threads import in_chunks

_LEAST_HELD_OUT, _AMPLE_HELD_OUT = 1000, 3000
# Larger networks take too long to validate on several folds.
_FOLDED_WEIGHTS = 400_000


class DBNClassifier(Classifier):
    """A stack of RBMs, trained one by one without labels and then fine-tuned with them.

    After Rizk et al., "Deep belief networks and cortical algorithms: a comparative study for supervised
    classification" (2018). It takes rows of shape (n, features), tables, and uint8 images. Parameters
    left at None follow from the data.

    >>> DBNClassifier(architecture="N5", fine_tune="up_down").fit(images, labels)  # doctest: +SKIP
    """

    architecture: Annotated[
        Architecture | None,
        Field(
            description="N1 to N7, or the units of each hidden layer. "
            "By default 2 × 256, or 2 × 500 for images."
        ),
    ] = None
    fine_tune: Annotated[Literal["backprop", "up_down"], Field(description="How the labels are learned.")] = (
        "backprop"
    )
    pretrain_epochs: Annotated[
        int | None, Field(ge=0, le=100_000, description="Passes over the data for each RBM.")
    ] = None
    epochs: Annotated[
        int | None,
        Field(ge=1, le=100_000, description="The most passes of fine-tuning. Validation may stop sooner."),
    ] = None
    batch_size: Annotated[int | None, Field(ge=1, le=10_000, description="Samples per update.")] = None
    pretrain_rate: Annotated[
        float, Field(gt=0, le=1000, description="The learning rate of pre-training.")
    ] = 0.03
    learning_rate: Annotated[float, Field(gt=0, le=1000, description="The learning rate of fine-tuning.")] = (
        0.06
    )
    gibbs_steps: Annotated[int, Field(ge=1, le=100, description="The k of CD-k.")] = 1
    generative_weight: Annotated[
        float,
        Field(
            ge=1e-6,
            le=1e6,
            description="In up-down, how much modelling the data counts beside telling its labels.",
        ),
    ] = 0.002
    dropout: Annotated[
        float, Field(ge=0, le=0.9, description="The share of hidden units dropped in training.")
    ] = 0.1
    input_dropout: Annotated[
        float | None, Field(ge=0, le=0.9, description="The share of inputs dropped: 0.2 for pixels, else 0.")
    ] = None
    shift: Annotated[
        int | None, Field(ge=0, le=64, description="Pictures move by up to this many pixels in fine-tuning.")
    ] = None

    network_: Network = field(init=False)
    calibration_: Calibration = field(init=False)

    def _learn(self, samples: Any, y: Any, rng: np.random.Generator, progress: Progress) -> None:
        targets = self._learn_classes(y, samples)
        plan = Plan.suited_to(self, self.input_, len(targets))
        weights = plan.weight_counts(self.input_.width)
        n_folds = round(_LEAST_HELD_OUT * N_FOLDS / len(targets)) if sum(weights) <= _FOLDED_WEIGHTS else 1
        splits = validation_splits(samples, targets, rng, _AMPLE_HELD_OUT, max(1, n_folds))
        examples = Examples(self.input_, samples, targets)
        pretraining = plan.pretrain_steps / (plan.pretrain_steps + plan.max_steps * max(1, len(splits)) / 2)
        with arithmetic(self._threads, plan.batch_size * max(weights)):
            machines = self._pretrain(examples, plan, rng, progress.part(0, pretraining))
            tuner = self._tuner(machines, targets, plan, rng)
            fine_tuning = FineTuning(examples, plan, self._threads, rng, progress.part(pretraining, 1))
            self.calibration_, self.network_ = fine_tuning.run(tuner, splits), tuner.network
        progress.advance(STAGE, 1)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        scores = self._answer(X, lambda rows: self.network_.scores(rows))
        return self.calibration_.probabilities(scores)

    def transform(self, X: Any) -> Rows:
        """The top hidden layer's probabilities."""
        return self._answer(X, lambda rows: ascend(self.network_.hidden, rows))

    def encode(self, X: Any, output: str = "code", level: int | None = None) -> csr_array:
        check_is_fitted(self)
        self._check_encode_options(output, level, len(self.network_.hidden))
        return self._answer(X, lambda rows: as_code(ascend(self.network_.hidden[:level], rows), output))

    def connectivity(self) -> Connectivity:
        check_is_fitted(self)
        levels = {f"level {depth}": layer for depth, layer in enumerate(self.network_.hidden, 1)}
        return report({**levels, "labels": self.network_.labels}, self.input_)

    def training_bytes(self, n_samples: int, input: Input, n_classes: int) -> int:
        plan = Plan.suited_to(self, input, n_samples)
        hidden = sum(plan.weight_counts(input.width))
        copies = 16 * (N_FOLDS if hidden <= _FOLDED_WEIGHTS else 1)
        weights = hidden + plan.sizes[-1] * n_classes
        activity = (4 * SAMPLE_ROWS + 10 * plan.batch_size) * (input.width + sum(plan.sizes) + n_classes)
        return 4 * (copies * weights + activity + n_samples * (input.width + 25))

    def check_state(self) -> None:
        require(self.network_.hidden, "the network has no hidden layer")
        check_chain(self.network_.layers, self.input_.width)
        require(self.calibration_.offsets.shape == self.network_.labels.bias.shape, "the classes do not fit")

    def _pretrain(
        self, examples: Examples, plan: Plan, rng: np.random.Generator, progress: Progress
    ) -> list[Machine]:
        """Train each RBM on the probabilities that those below it give."""
        positions, depth = np.arange(len(examples.targets)), len(plan.sizes)
        order = batches(positions, plan.batch_size, rng)
        sample = examples.rows(rng.permutation(positions)[:SAMPLE_ROWS])
        machines: list[Machine] = []
        for level, size in enumerate(plan.sizes):
            machine = Machine(sample, size, gaussian=not level and not self.input_.is_intensity, rng=rng)
            source = (climb([below.layer for below in machines], examples.rows(batch)) for batch in order)
            stage, part = f"pre-training level {level + 1}", progress.part(level / depth, (level + 1) / depth)
            machine.train(source, plan.pretrain_steps, plan.gibbs_steps, self.pretrain_rate, stage, part)
            machines.append(machine)
            sample = machine.hidden(sample)
        return machines

    def _tuner(self, machines: list[Machine], targets: Any, plan: Plan, rng: np.random.Generator) -> Tuner:
        """Add label units that begin by guessing each class's share."""
        labels = random_layer(plan.sizes[-1], len(self.classes_), 0.1 / math.sqrt(plan.sizes[-1]), rng)
        labels.bias[:] = np.log(np.bincount(targets) / len(targets)) - machines[-1].usual @ labels.weights
        if self.fine_tune == "up_down":
            return UpDown(machines, labels, plan, rng)
        return Backprop([machine.layer for machine in machines], labels, plan, rng)

    def _answer(self, X: Any, compute: Callable[[Rows], Any]) -> Any:
        return in_chunks(
            lambda part: compute(self.input_.rows(part)), self._samples(X), CHUNK_ROWS, self._threads
        )
