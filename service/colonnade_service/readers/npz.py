"""Reads NumPy archives of pictures or rows, with their labels and splits."""

import math
import re
import zipfile
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from PIL import Image

from colonnade import Column, ImageInput, InputError, Table, TableInput
from colonnade.errors import require
from colonnade.inputs import Images
from colonnade_service import limits
from colonnade_service.dataset import SPLITS, ColumnSummary, Dataset, as_names
from colonnade_service.readers import pictures
from colonnade_service.readers.classes import as_labels, check_classes, check_not_measurements, check_splits
from colonnade_service.readers.formats import parsing
from colonnade_service.readers.options import ReadOptions
from colonnade_service.readers.text import listed, shown, tidy

_ROLES = {"x": "x|images?|imgs?|data|features|inputs|arr0", "y": "y|labels?|targets?|arr1"}
_SPLIT_WORDS = {
    "train": "(train|training)?",
    "validation": "val|valid|validation|dev",
    "test": "test|testing",
}

Array = NDArray[Any]


class Arrays:
    """The arrays of an .npz by role and split, whether they are called x_train, trainX or train_images."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self.archive, self.name = archive, name
        limits.check(sum(m.file_size for m in archive.infolist()), limits.MAX_ARRAY_BYTES, f"bytes in {name}")
        self.keys = [member.removesuffix(".npy") for member in archive.namelist()]
        self.splits = [split for split in SPLITS if self.key("x", split)]
        require(
            self.splits,
            f"{name} needs the arrays x and y, or x_train, y_train, x_test and y_test. "
            f"It has {listed(map(shown, self.keys))}.",
        )

    def key(self, role: str, split: str) -> str | None:
        pattern = f"({_ROLES[role]})({_SPLIT_WORDS[split]})|({_SPLIT_WORDS[split]})({_ROLES[role]})"
        keys = [key for key in self.keys if re.fullmatch(pattern, re.sub("[-_ ]", "", key.lower()))]
        require(len(keys) < 2, f"{self.name} has several arrays for {role}: {listed(keys)}. Keep one.")
        return keys[0] if keys else None

    def load(self, role: str, split: str) -> Array:
        key = self.key(role, split)
        with parsing(f"The array {key} in {self.name}"), self.archive.open(f"{key}.npy") as file:
            is_first_version = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            shape, _, dtype = read_header(file)
            limits.check(
                math.prod(shape) * dtype.itemsize, limits.MAX_ARRAY_BYTES, f"bytes in the array {key}"
            )
            require(
                not dtype.hasobject,
                f"The array {key} in {self.name} holds pickled Python objects, which are never loaded. "
                "Save it with a number or string dtype.",
            )
            file.seek(0)
            array = npy.read_array(file, allow_pickle=False)
        require(array.ndim and array.nbytes, f"The array {key} in {self.name} is empty.")
        limits.check(len(array), limits.MAX_ROWS, f"samples in {key}")
        kinds = "biuf" if role == "x" else "biufSU"
        require(array.dtype.kind in kinds, f"The array {key} must hold numbers, not {array.dtype}.")
        return array

    def names(self, splits: list[str], parts: list[Array]) -> Array:
        keys = [self.key("x", split) for split in splits]
        return as_names([f"{key}[{i}]" for key, x in zip(keys, parts, strict=True) for i in range(len(x))])


def read_npz(arrays: Arrays, options: ReadOptions) -> Dataset:
    splits = [split for split in arrays.splits if not options.labelled or arrays.key("y", split)]
    require(splits, f"{arrays.name} has no labels. Add the array y, or set labelled=false.")
    warnings = [
        f"Left out {arrays.key('x', s)}, which has no labels." for s in arrays.splits if s not in splits
    ]
    known = {arrays.key(role, split) for role in _ROLES for split in arrays.splits}
    if others := [shown(key) for key in arrays.keys if key not in known]:
        warnings.append(f"Ignored these arrays: {listed(others)}.")
    parts = [arrays.load("x", split) for split in splits]
    names = arrays.names(splits, parts)
    if parts[0].ndim <= 2:
        table = _table(parts, arrays.name)
        gaps = np.isnan(table.values).sum(axis=0).tolist()
        columns = [
            ColumnSummary(name=column.name, type="numeric", missing=missing)
            for column, missing in zip(table.columns, gaps, strict=True)
        ]
        dataset = Dataset(table, names, columns=columns, warnings=warnings)
    else:
        parts = [_channels_last(x, arrays.name) for x in parts]
        _, height, width, channels = parts[0].shape
        shape = (*pictures.common_size([(width, height)], options.image_size), 3 if channels > 2 else 1)
        images = pictures.without_unused_colour(_images(parts, shape, arrays.name))
        warnings += pictures.check_contrast(images, arrays.name)
        dataset = Dataset(images, names, warnings=warnings)
    if not options.labelled:
        return dataset
    labels = [
        label for split, x in zip(splits, parts, strict=True) for label in _labels(arrays, split, len(x))
    ]
    check_not_measurements(Counter(labels), f"the labels of {arrays.name}")
    warnings += check_classes(Counter(labels), arrays.name)
    if len(splits) == 1:
        return replace(dataset, labels=as_labels(labels))
    split_of_each = np.repeat(splits, [len(x) for x in parts])
    warnings += check_splits(labels, split_of_each.tolist())
    return replace(dataset, labels=as_labels(labels), splits=split_of_each)


def read_npz_for(arrays: Arrays, model_input: ImageInput | TableInput) -> Dataset:
    parts = [arrays.load("x", split) for split in arrays.splits]
    names = arrays.names(arrays.splits, parts)
    if isinstance(model_input, TableInput):
        return Dataset(model_input.conform(_table(parts, arrays.name), "The model"), names)
    parts = [_channels_last(x, arrays.name) for x in parts]
    return Dataset(_images(parts, model_input.shape, arrays.name), names)


def _table(parts: list[Array], name: str) -> Table:
    shapes = listed(str(x.shape) for x in parts)
    require(
        all(x.ndim == 2 and x.shape[1] == parts[0].shape[1] for x in parts),
        f"Rows need arrays of shape (n, columns), all equally wide, but {name} has {shapes}.",
    )
    limits.check(parts[0].shape[1], limits.MAX_COLUMNS, f"columns in {name}")
    limits.check(sum(x.size for x in parts), limits.MAX_CELLS, f"cells in {name}")
    values = np.concatenate(parts, dtype=np.float64)
    require(not np.isinf(values).any(), f"{name} contains infinity.")
    return Table(tuple(Column(f"column_{i + 1}") for i in range(values.shape[1])), values)


def _channels_last(x: Array, name: str) -> Array:
    if x.ndim == 3:
        x = x[..., None]
    elif x.ndim == 4 and x.shape[1] in (1, 3, 4) and x.shape[3] not in (1, 3, 4):
        x = x.transpose(0, 2, 3, 1)
    require(
        x.ndim == 4 and x.shape[3] in (1, 3, 4),
        f"Images need arrays of shape (n, height, width[, 1, 3 or 4 channels]), but {name} has {x.shape}.",
    )
    limits.check(x.shape[1] * x.shape[2], limits.MAX_IMAGE_PIXELS, f"pixels per image in {name}")
    return x


def _images(parts: list[Array], shape: pictures.Shape, name: str) -> Images:
    count = sum(map(len, parts))
    limits.check(count * int(np.prod(shape)), limits.MAX_ARRAY_BYTES, "bytes of pixels at this size")
    images = np.empty((count, *shape), dtype=np.uint8)
    start = 0
    for x in parts:
        # Splits of one type share a scale: a dark test split must not be brightened.
        alike = [other for other in parts if other.dtype == x.dtype]
        low, high = min(float(other.min()) for other in alike), max(float(other.max()) for other in alike)
        black, white = pictures.value_range(name, x.dtype, low, high)
        if x.dtype.kind in "iu" and high == 1:  # black and white
            white = 1
        for block in np.array_split(x, min(len(x), 1 + x.size // 2**22)):
            block = block if x.dtype == np.uint8 and white == 255 else pictures.as_bytes(block, black, white)
            if block.shape[1:] != shape:
                planes = block[..., 0] if block.shape[3] == 1 else block
                block = np.array([pictures.fit(Image.fromarray(pixels), shape) for pixels in planes])
            images[start : start + len(block)] = block
            start += len(block)
    return images


def _labels(arrays: Arrays, split: str, count: int) -> list[str]:
    y, key = arrays.load("y", split), arrays.key("y", split)
    if y.size == max(y.shape):
        y = y.ravel()
    elif y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        y = y.argmax(axis=1)
    else:
        raise InputError(f"The array {key} has shape {y.shape}. Give one label per sample, or one-hot rows.")
    require(len(y) == count, f"{arrays.key('x', split)} has {count} samples, but {key} has {len(y)} labels.")
    distinct, codes = np.unique(y, return_inverse=True)
    texts = [_label_text(value) for value in distinct]
    require(all(texts), f"Some labels in {key} are missing. Give every sample a label.")
    return [texts[code] for code in codes.tolist()]


def _label_text(value: Any) -> str:
    if isinstance(value, np.floating):
        return np.format_float_positional(value, trim="-") if np.isfinite(value) else ""
    return tidy(value.decode(errors="replace") if isinstance(value, bytes) else str(value))
