"""Model files in storage, and what the catalog says about each."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

import colonnade
from colonnade import Classifier, CurvePoint, Estimator, InputError, Metrics
from colonnade_service.errors import StorageOutage, Unavailable
from colonnade_service.storage import Storage


@dataclass(frozen=True)
class ModelFile:
    name: str
    version: int
    folder: str
    sha256: str

    @property
    def key(self) -> str:
        return _key(self.folder, self.sha256)

    def load(self, storage: Storage) -> Any:
        with self._intact(storage) as path:
            return colonnade.load(path)

    def verify(self, storage: Storage) -> None:
        with self._intact(storage):
            pass

    @contextmanager
    def _intact(self, storage: Storage) -> Iterator[Path]:
        try:
            with storage.reading(self.key) as path:
                if _checksum(path) != self.sha256:
                    raise InputError("The stored file is damaged. Restore it, or import the model again.")
                yield path
        except StorageOutage:
            raise
        except (InputError, Unavailable) as error:
            raise Unavailable(f"The model {self.name}@{self.version} cannot be loaded. {error}") from error


@contextmanager
def draft() -> Iterator[Path]:
    with NamedTemporaryFile() as file:
        yield Path(file.name)


def store(storage: Storage, folder: str, path: Path) -> str:
    """Returns the file's checksum."""
    sha256 = _checksum(path)
    storage.put(_key(folder, sha256), path)
    return sha256


def _key(folder: str, sha256: str) -> str:
    """Named by its content, so that an attempt that was given up cannot overwrite a published file."""
    return f"{folder}/{sha256}.safetensors"


class SourceDataset(BaseModel):
    id: str
    name: str


class Notes(BaseModel):
    """What the service keeps in a model file, so that it survives export and import."""

    model_config = ConfigDict(allow_inf_nan=False)

    dataset: SourceDataset | None = Field(None, description="What the model was trained on.")
    metrics: Metrics | None = Field(None, description="Measured on samples that training never saw.")


class InputColumn(BaseModel):
    name: str
    type: Literal["numeric", "categorical"]
    categories: list[str] | None


class InputSchema(BaseModel):
    kind: Literal["images", "table"]
    image_shape: list[int] | None = Field(default=None, description="Height, width and channels.")
    columns: list[InputColumn] | None = Field(default=None, description="In training order.")


class Description(Notes):
    algorithm: str
    params: dict[str, Any]
    seed: int | None
    classes: list[str] | None = Field(description="Null for a model that only encodes.")
    input: InputSchema
    encode_outputs: list[str]
    curve: list[CurvePoint]


def describe(model: Estimator, notes: dict[str, Any]) -> Description:
    try:
        checked = Notes.model_validate(notes)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"The model file's notes are damaged: {place}: {first['msg']}.") from None
    return Description(
        **dict(checked),
        algorithm=colonnade.algorithm_of(model),
        params=model.checked_params().model_dump(mode="json"),
        seed=model.random_state,
        classes=class_names(model),
        input=_input_schema(model),
        encode_outputs=list(model.encode_outputs),
        curve=model.curve_,
    )


def warm_up(model: Estimator) -> None:
    """Compile the kernels that serving needs, or fetch them from numba's cache."""
    for output in model.encode_outputs:
        with suppress(InputError):  # one large picture can have too many patches to list
            model.encode(model.input_.blank(), output)


def class_names(model: Estimator) -> list[str] | None:
    return list(map(str, model.classes_)) if isinstance(model, Classifier) else None


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _input_schema(model: Estimator) -> InputSchema:
    if model.input_.kind == "images":
        return InputSchema(kind="images", image_shape=list(model.input_.shape))
    columns = [
        InputColumn(
            name=column.name,
            type="numeric" if column.categories is None else "categorical",
            categories=None if column.categories is None else list(column.categories),
        )
        for column in model.input_.columns
    ]
    return InputSchema(kind="table", columns=columns)
