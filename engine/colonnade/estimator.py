"""What all estimators share.

An estimator is a dataclass. Its fields with defaults are its parameters, declared once for Python,
HTTP and the command line. Its `field(init=False)` fields are its learned state, and make up its
model file.
"""

from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from numbers import Integral
from typing import Any, ClassVar, Self, dataclass_transform, get_type_hints

import joblib
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted

from colonnade.errors import InputError, require
from colonnade.inputs import Input, Rows, Samples, learn_input
from colonnade.progress import SILENT, CurvePoint, Progress
from colonnade.tensors import Labels

# Set by whoever runs the training rather than by a job's `params`.
RUN_PARAMS = ("n_jobs", "random_state")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class _DeclaredByFields(BaseEstimator):
    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclass(cls, kw_only=True, eq=False, repr=False)


class Estimator(_DeclaredByFields):
    input_kinds: ClassVar[tuple[str, ...]] = ("images", "table")
    encode_outputs: ClassVar[tuple[str, ...]] = ("code", "dense")

    n_jobs: int | None = -1
    random_state: Any = None

    input_: Input = field(init=False)
    curve_: list[CurvePoint] = field(init=False)

    def fit(self, X: Any, y: Any = None, progress: Progress = SILENT) -> Self:
        raise NotImplementedError

    def transform(self, X: Any) -> Rows:
        """Dense features, one row per sample."""
        raise NotImplementedError

    def encode(self, X: Any, output: str = "code", level: int | None = None) -> csr_array:
        """One sparse code per sample. `level` counts from 1 and defaults to the top."""
        raise NotImplementedError

    def connectivity(self) -> Any:
        """A JSON-ready report with at least `connectivity` and `layers`."""
        raise NotImplementedError

    def training_bytes(self, n_samples: int, input: Input, n_classes: int) -> int:
        """An estimate of the memory that `fit` needs beside the samples themselves."""
        raise NotImplementedError

    def check_state(self) -> None:
        """Raise InputError unless the learned state fits together. Kernels rely on this after a load."""
        raise NotImplementedError

    @classmethod
    @cache
    def params_model(cls) -> type[BaseModel]:
        """The parameters as a schema that refuses unknown keys."""
        hints = get_type_hints(cls, include_extras=True)
        declared: dict[str, Any] = {
            param.name: (hints[param.name], param.default)
            for param in fields(cls)
            if param.init and param.name not in RUN_PARAMS
        }
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        return create_model(f"{cls.__name__.removesuffix('Classifier')}Params", __config__=config, **declared)

    def checked_params(self) -> BaseModel:
        params = {name: value for name, value in self.get_params().items() if name not in RUN_PARAMS}
        try:
            return self.params_model()(**params)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"Invalid parameter {first['loc'][0]}: {first['msg']}.") from None

    @property
    def n_features_in_(self) -> int:
        return self.input_.width if self.input_.kind == "images" else len(self.input_.columns)

    @property
    def _threads(self) -> int:
        return joblib.effective_n_jobs(self.n_jobs)

    def _start_fit(self, X: Any) -> tuple[Any, np.random.Generator]:
        """Check the parameters and learn `input_`. Returns the samples and the source of all randomness."""
        self.checked_params()
        input, samples = learn_input(X)
        require(
            input.kind in self.input_kinds,
            f"{type(self).__name__} takes uint8 images of shape (n, height, width[, channels]), not a table.",
        )
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)  # it belongs to an earlier fit
        self.input_, self.curve_ = input, []
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return samples, np.random.default_rng(seed)

    def _samples(self, X: Any) -> Any:
        """X, checked against what the model was trained on."""
        check_is_fitted(self)
        return self.input_.conform(X, type(self).__name__)

    def _record(self, point: CurvePoint, progress: Progress) -> None:
        self.curve_.append(point)
        progress.on_point(point)

    def _check_encode_options(self, output: str, level: int | None, n_levels: int) -> None:
        allowed = " or ".join(self.encode_outputs)
        require(output in self.encode_outputs, f"This model's output is {allowed}, not {output}.")
        require(level is None or 1 <= level <= n_levels, f"level must be from 1 to {n_levels}, not {level}.")

    def __sklearn_is_fitted__(self) -> bool:
        return "input_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = "table" in self.input_kinds
        tags.input_tags.three_d_array = True
        if tags.transformer_tags:
            tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class Classifier(ClassifierMixin, Estimator):
    classes_: Labels = field(init=False)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Calibrated probabilities, in the order of `classes_`."""
        raise NotImplementedError

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _learn_classes(self, y: Any, samples: Samples) -> NDArray[np.intp]:
        """Learn `classes_`, and return each sample's position in it."""
        require(y is not None, f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        require(len(y) == len(samples), f"There are {len(samples)} samples but {len(y)} labels.")
        self.classes_, targets = np.unique(y, return_inverse=True)
        require(len(self.classes_) > 1, "Training needs at least two classes, but there is only one class.")
        return targets


def described(description: str, **limits: Any) -> Any:
    """The annotation of a parameter: `Annotated[int, described("…", ge=1)]`."""
    return Field(description=description, **limits)
