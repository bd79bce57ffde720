"""Images to classes: patches, the pooler, pooling and a linear SVM."""

import math
from collections.abc import Callable
from dataclasses import field
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array, vstack
from sklearn.utils.validation import check_is_fitted

from colonnade.asp import selection
from colonnade.asp.columns import check_size, margins
from colonnade.asp.features import Standardiser
from colonnade.asp.patches import Retina, sample_patches
from colonnade.asp.pooler import PoolerBase
from colonnade.asp.pooling import MAX_CELLS, Grid, pooled_margins, pooling_windows
from colonnade.asp.svm import FEATURE_UNIT, Features, Solver, linear_scores
from colonnade.calibration import Calibration
from colonnade.connectivity import Connectivity
from colonnade.errors import require
from colonnade.estimator import Classifier
from colonnade.inputs import ImageInput, Images, Input, Rows
from colonnade.progress import CurvePoint, Progress
from colonnade.splits import Positions, Split, validation_splits
from colonnade.tensors import Matrix, Vector
from colonnade.threads import chunks, in_chunks, map_on_threads

CODE_SHARE = 0.05
# This many images set the features' scale and decide on mirroring.
_PILOT_IMAGES = 3000
_PATCHES_PER_IMAGE, _MOST_PATCHES = 200, 400_000
_IMAGES_PER_TASK = 32
_MOST_PATCH_WINNERS = 50_000_000


class ASPClassifier(Classifier, PoolerBase):
    """An augmented spatial pooler over image patches, with a linear SVM on the pooled margins.

    Images are uint8, of shape (n, height, width[, channels]).

    >>> model = ASPClassifier(random_state=0).fit(images, labels)
    >>> model.predict(images)

    Cowley, Kneller and Thornton (2014), "Cortically-Inspired Overcomplete Feature Learning for
    Colour Images".
    """

    input_kinds: ClassVar[tuple[str, ...]] = ("images",)
    encode_outputs: ClassVar[tuple[str, ...]] = ("code", "patches", "dense")

    patch_size: Annotated[
        int | None, Field(ge=1, le=32, description="Side of a patch. By default 4, or less in tinier images.")
    ] = None
    stride: Annotated[int, Field(ge=1, le=1024, description="Pixels from one patch to the next.")] = 1
    whiten: Annotated[
        bool, Field(description="Whiten patches and split them into ON and OFF matrices, or use raw pixels.")
    ] = True
    n_patches: Annotated[
        int | None,
        Field(
            ge=1, le=10_000_000, description="Patches to learn from. By default 200 per image, up to 400,000."
        ),
    ] = None
    grid: Annotated[
        int, Field(ge=1, le=MAX_CELLS, description="Margins are pooled in grid × grid cells.")
    ] = 3
    pooling: Annotated[Literal["gaussian", "box"], Field(description="The shape of a cell's window.")] = (
        "gaussian"
    )
    mirror: Annotated[
        bool | None,
        Field(description="Add the features of the mirror image. By default, validation data decides."),
    ] = None
    C: Annotated[
        float | None, Field(ge=1e-9, le=1e6, description="The SVM's C. By default, validation data decides.")
    ] = None

    retina_: Retina = field(init=False)
    grid_: Grid = field(init=False)
    mirror_: bool = field(init=False)
    standardiser_: Standardiser = field(init=False)
    C_: float = field(init=False)
    weights_: Matrix = field(init=False)
    biases_: Vector = field(init=False)
    calibration_: Calibration = field(init=False)

    def _learn(self, images: Images, y: Any, rng: np.random.Generator, progress: Progress) -> None:
        targets = self._learn_classes(y, images)
        self.grid_ = Grid(self.grid, self.pooling)
        self._learn_pooler(images, rng, progress.part(0, 0.05))

        progress.advance("choosing mirroring", 0.05)
        pilot = np.sort(rng.permutation(len(images))[:_PILOT_IMAGES])
        pilot_features = self._learn_features(images[pilot], targets[pilot], rng)

        features = np.empty((len(images), pilot_features.shape[1]), dtype=np.int8)
        features[pilot] = pilot_features
        rest = np.setdiff1d(np.arange(len(images)), pilot)
        parts = [rest[part] for part in chunks(len(rest), _IMAGES_PER_TASK)]
        encoded = map_on_threads(lambda part: self._features(images[part]), parts, self._threads)
        for done, (part, values) in enumerate(zip(parts, encoded, strict=True)):
            features[part] = values
            progress.advance("encoding", 0.15 + 0.55 * done / len(parts))

        splits = validation_splits(images, targets, rng, selection.HELD_OUT_FOR_C)
        self._learn_svm(self._solver(features, targets, rng), splits, progress.part(0.7, 1))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Calibrated scores per class; with two classes, the second's lead."""
        scores = self.calibration_.logits(self._scores(X))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        scores = self._scores(X)
        return self.calibration_.probabilities(scores)

    def transform(self, X: Any) -> Rows:
        """Standardised pooled features, as [cell row, cell column, pooler column] flattened."""
        return self._by_chunks(
            lambda images: self._features(images) * np.float32(FEATURE_UNIT), self._samples(X)
        )

    def encode(self, X: Any, output: str = "code", level: int | None = None) -> csr_array:
        """One row per image.

        "code" keeps the strongest 5% of the features of `transform`, and "dense" all of them.
        "patches" has the winners' margins as [patch row, patch column, pooler column] flattened.
        """
        self._check_encode_options(output, level, n_levels=1)
        if output == "dense":
            return csr_array(self.transform(X))
        images = self._samples(X)
        if output == "patches":
            self._check_patch_output(len(images))
        return self._by_chunks(self._strongest_features if output == "code" else self._patch_winners, images)

    def connectivity(self) -> Connectivity:
        check_is_fitted(self)
        report = self.columns_.report(self.retina_.matrix_names, self.win_rates_)
        return {**report, "receptive_fields": self._fields(signed=self.retina_.whitens)}

    def training_bytes(self, n_samples: int, input: Input, n_classes: int) -> int:
        patch = (self.patch_size or 4) ** 2 * (input.shape[2] if input.kind == "images" else 1)
        n_features = self.n_columns * self.grid**2
        patches = self._patch_count(n_samples) * (patch + 24) + 50_000 * patch * 20 + 24 * patch**2
        features = n_features * (n_samples + 11 * min(n_samples, _PILOT_IMAGES))
        solutions = 4 * n_classes * (3 * n_samples + 13 * n_features + 20 * min(n_samples, 8000))
        return self._learning_bytes(2 * patch) + patches + features + solutions

    def check_state(self) -> None:
        self.retina_.check()
        self._check_columns(self.retina_.topography)
        require(self.input_.kind == "images", "the input is not images")
        height, width, channels = self._shape
        require(self.retina_.channels == channels, "the patches do not fit the images")
        require(self.retina_.size <= min(height, width), "the patches are larger than the images")
        n_classes, n_features = len(self.classes_), len(self.columns_) * self.grid_.cells**2
        shapes = self.standardiser_.means.shape, self.standardiser_.gains.shape, self.weights_.shape[1:]
        require(set(shapes) == {(n_features,)}, "the features do not fit the columns")
        shapes = self.weights_.shape[:1], self.biases_.shape, self.calibration_.offsets.shape
        require(set(shapes) == {(n_classes,)}, "the SVM does not fit the classes")

    def _learn_pooler(self, images: Images, rng: np.random.Generator, progress: Progress) -> None:
        height, width, channels = self._shape
        size = self.patch_size or min(4, height, width)
        require(size <= min(height, width), f"patch_size {size} does not fit in {width}×{height} pixels.")
        check_size(self.n_columns, channels * size**2 * (1 + self.whiten))
        patches = sample_patches(images, size, self._patch_count(len(images)), rng)
        retina = self.retina_ = Retina.learn(patches, self.stride, self.whiten)
        self._learn_columns(
            lambda batch: retina.inputs(patches[batch]), len(patches), retina.topography, rng, progress
        )

    def _patch_count(self, n_images: int) -> int:
        return self.n_patches or min(_PATCHES_PER_IMAGE * n_images, _MOST_PATCHES)

    def _learn_features(self, images: Images, targets: Positions, rng: np.random.Generator) -> Features:
        """Settle mirroring and the features' scale, and return these images' features."""
        pooled = self._by_chunks(self._pooled, images)
        candidates = {}
        for mirror in (False, True) if self.mirror is None else (self.mirror,):
            if mirror:
                pooled += self._by_chunks(self._pooled, images[:, :, ::-1])
            standardiser = Standardiser.learn(pooled)
            candidates[mirror] = standardiser, standardiser.apply(pooled)

        if self.mirror is None:
            splits = validation_splits(images, targets, rng, selection.HELD_OUT_FOR_MIRRORING)
            solvers = [self._solver(features, targets, rng) for _, features in candidates.values()]
            plain, mirrored = (
                selection.try_C(solver, splits, selection.usual_C(solver)) for solver in solvers
            )
            self.mirror_ = mirrored.loss < plain.loss
        else:
            self.mirror_ = self.mirror
        self.standardiser_, features = candidates[self.mirror_]
        return features

    def _learn_svm(self, solver: Solver, splits: list[Split], progress: Progress) -> None:
        def on_trial(trial: selection.Trial) -> None:
            step = 1 + sum(point["stage"] == "choosing C" for point in self.curve_)
            point = CurvePoint(
                stage="choosing C", step=step, loss=trial.loss, validation_accuracy=trial.accuracy
            )
            progress.on_point(point)
            progress.advance("choosing C", 0.8 * step / (step + 1))

        progress.advance("choosing C", 0)
        best = (
            selection.try_C(solver, splits, self.C)
            if self.C
            else selection.search_C(solver, splits, on_trial)
        )
        progress.advance("fitting the SVM", 0.8)
        everything = np.arange(len(solver.targets))
        final = solver.solve(everything, best.C, selection.FINAL_TOLERANCE, next(iter(best.solutions), None))
        self.C_, self.calibration_ = float(best.C), best.calibration
        self.weights_, self.biases_ = final.weights, final.biases

    def _solver(self, features: Features, targets: Positions, rng: np.random.Generator) -> Solver:
        return Solver(features, targets, len(self.classes_), int(rng.integers(2**31)), self._threads)

    @property
    def _shape(self) -> tuple[int, int, int]:
        assert isinstance(self.input_, ImageInput)
        return self.input_.shape

    def _pooled(self, images: Images) -> Rows:
        rows, columns = (
            pooling_windows(self.retina_.n_positions(side), self.grid_.cells, self.grid_.shape)
            for side in self._shape[:2]
        )
        pooled = pooled_margins(images, self.retina_, self.columns_.encoding, (rows, columns))
        return pooled.reshape(len(images), -1)

    def _features(self, images: Images) -> Features:
        pooled = self._pooled(images)
        if self.mirror_:
            pooled += self._pooled(images[:, :, ::-1])
        return self.standardiser_.apply(pooled)

    def _scores(self, X: Any) -> Rows:
        def score(images: Images) -> Rows:
            return linear_scores(self._features(images), np.arange(len(images)), self.weights_, self.biases_)

        return self._by_chunks(score, self._samples(X))

    def _strongest_features(self, images: Images) -> csr_array:
        features = self._features(images)
        count = math.ceil(CODE_SHARE * features.shape[1])
        strongest = np.sort(np.argsort(-features, axis=1, kind="stable")[:, :count], axis=1)
        values = np.take_along_axis(features, strongest, axis=1).clip(1) * np.float32(FEATURE_UNIT)
        offsets = np.arange(len(images) + 1) * count
        return csr_array((values.ravel(), strongest.ravel(), offsets), shape=features.shape)

    def _patch_winners(self, images: Images) -> csr_array:
        per_image = (
            margins(self.retina_.inputs(self.retina_.all_patches(image)), self.columns_.encoding)
            for image in images
        )
        return vstack([winners.reshape(1, -1) for winners in per_image], format="csr")

    def _check_patch_output(self, n_images: int) -> None:
        n_patches = math.prod(self.retina_.n_positions(side) for side in self._shape[:2])
        most = int(_MOST_PATCH_WINNERS / (n_patches * len(self.columns_) * self.columns_.activity))
        require(most, "One image has too many winners over all its patches. Ask for code or dense instead.")
        require(n_images <= most, f"The limit for the winners of every patch is {most:,} images at a time.")

    def _by_chunks(self, compute: Callable[[Images], Any], images: Images) -> Any:
        threads = self._threads
        size = min(max(math.ceil(len(images) / threads / 2), 4), _IMAGES_PER_TASK)
        return in_chunks(compute, images, size, threads)
