"""The deep belief network as a classifier."""

from dataclasses import field, replace
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from colonnade.architectures import Architecture, level_sizes
from colonnade.belief.backprop import Backprop
from colonnade.belief.fine_tuning import FineTuning, Tuner
from colonnade.belief.knobs import K
from colonnade.belief.machine import SAMPLE_ROWS, Machine, climb
from colonnade.belief.network import Network, as_code, ascend, check_chain, in_chunks, report
from colonnade.belief.synapses import random_layer
from colonnade.belief.training import arithmetic, batches, steps_per_epoch
from colonnade.belief.up_down import UpDown
from colonnade.calibration import Calibration
from colonnade.connectivity import Connectivity
from colonnade.errors import require
from colonnade.estimator import Classifier, described
from colonnade.inputs import Input, Rows
from colonnade.progress import SILENT, CurvePoint, Progress
from colonnade.splits import hold_out


class DBNClassifier(TransformerMixin, Classifier):
    """A stack of RBMs, trained one by one without labels and then fine-tuned with them."""

    architecture: Annotated[Architecture | None, described("N1 to N7, or the hidden layers' sizes.")] = None
    fine_tune: Annotated[Literal["backprop", "up_down"], described("How labels are learned.")] = "backprop"
    pretrain_epochs: Annotated[int | None, described("Passes per RBM.", ge=0, le=10_000)] = None
    epochs: Annotated[int | None, described("The most passes of fine-tuning.", ge=1, le=10_000)] = None
    batch_size: Annotated[int | None, described("Samples per update.", ge=1, le=10_000)] = None
    pretrain_rate: Annotated[float, described("The step size of pre-training.", gt=0)] = 0.02
    learning_rate: Annotated[float, described("The step size of fine-tuning.", gt=0)] = 0.03
    gibbs_steps: Annotated[int, described("The k of CD-k.", ge=1, le=100)] = 1
    dropout: Annotated[float, described("The share of hidden units dropped.", ge=0, le=0.9)] = 0.1
    input_dropout: Annotated[float | None, described("The share of inputs dropped.", ge=0, le=0.9)] = None

    network_: Network = field(init=False)
    calibration_: Calibration = field(init=False)

    def fit(self, X: Any, y: Any = None, progress: Progress = SILENT) -> Self:
        samples, rng = self._start_fit(X)
        targets = self._learn_classes(y, samples)
        split = hold_out(samples, targets, min(K["val"], 3000 / len(targets)), rng)
        rows = self.input_.rows(samples)
        sizes = self._sizes()
        batch = self.batch_size or K["batch"]
        per_epoch = steps_per_epoch(len(rows), batch)
        pre_steps = (
            self.pretrain_epochs * per_epoch
            if self.pretrain_epochs is not None
            else max(K["pre_steps"], min(2 * per_epoch, 1000))
        )
        max_steps = self.epochs * per_epoch if self.epochs else max(K["steps"], min(30 * per_epoch, 15_000))
        input_dropout = (
            self.input_dropout if self.input_dropout is not None else 0.2 * self.input_.is_intensity
        )
        with arithmetic(self._threads, batch * max(a * b for a, b in pairwise((rows.shape[1], *sizes)))):
            source = batches(np.arange(len(rows)), batch, rng)
            sample = rows[rng.permutation(len(rows))[:SAMPLE_ROWS]]
            machines: list[Machine] = []
            for level, size in enumerate(sizes):
                below = [machine.layer for machine in machines]
                machine = Machine(climb(below, sample), size, not level and not self.input_.is_intensity, rng)
                stage = f"pre-training level {level + 1}"

                def on_loss(step: int, loss: float) -> None:
                    self._record(CurvePoint(stage=stage, step=step, loss=loss), progress)
                    progress.advance(stage, 0.2 * (level + step / pre_steps) / len(sizes))

                if pre_steps:
                    machine.train(
                        lambda: climb(below, rows[next(source)]),
                        pre_steps,
                        self.gibbs_steps,
                        self.pretrain_rate,
                        on_loss,
                    )
                machines.append(machine)
            labels = random_layer(sizes[-1], len(self.classes_), K["uinit"] / sizes[-1] ** 0.5, rng)
            labels.bias[:] = np.log(np.bincount(targets) / len(targets)) - machines[-1].usual @ labels.weights
            tuner: Tuner
            if self.fine_tune == "backprop":
                tuner = Backprop([m.layer for m in machines], labels, input_dropout, self.dropout, rng)
            else:
                tuner = UpDown(machines, labels, self.gibbs_steps, input_dropout, self.dropout, rng)
            self.calibration_ = FineTuning(
                tuner,
                rows,
                targets,
                max_steps,
                batch,
                self.learning_rate,
                rng,
                progress.part(0.2, 1),
                lambda point: self._record(point, progress),
            ).run(split)
        self.network_ = replace(tuner.network)
        progress.advance("fine-tuning", 1)
        return self

    def _sizes(self) -> tuple[int, ...]:
        return level_sizes(self.architecture or [256, 128])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        scores = self._apply(lambda rows: self.network_.scores(rows), X)
        return self.calibration_.probabilities(scores)

    def transform(self, X: Any) -> Rows:
        """The top hidden layer's probabilities."""
        return self._apply(lambda rows: ascend(self.network_.hidden, rows), X)

    def encode(self, X: Any, output: str = "code", level: int | None = None) -> csr_array:
        check_is_fitted(self)
        self._check_encode_options(output, level, len(self.network_.hidden))
        return self._apply(lambda rows: as_code(ascend(self.network_.hidden[:level], rows), output), X)

    def connectivity(self) -> Connectivity:
        check_is_fitted(self)
        levels = {f"level {n}": layer for n, layer in enumerate(self.network_.hidden, 1)}
        return report({**levels, "labels": self.network_.labels}, self.input_)

    def training_bytes(self, n_samples: int, input: Input, n_classes: int) -> int:
        weights = sum(a * b for a, b in pairwise((input.width, *self._sizes(), n_classes)))
        return 4 * (n_samples * input.width + 14 * weights)

    def check_state(self) -> None:
        require(self.network_.hidden, "the network has no hidden layer")
        check_chain(self.network_.layers, self.input_.width)
        require(self.calibration_.offsets.shape == self.network_.labels.bias.shape, "the classes do not fit")

    def _apply(self, compute: Any, X: Any) -> Any:
        return in_chunks(
            lambda part: compute(self.input_.rows(part)), self._samples(X), lambda: self._threads
        )
