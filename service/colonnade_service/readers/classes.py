"""Checks on a dataset's classes, whatever format they came in."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from colonnade import InputError
from colonnade.errors import require
from colonnade_service import limits
from colonnade_service.readers.cells import is_date, readings
from colonnade_service.readers.text import listed, loose, shown

_FEW_SAMPLES = 3
_MANY_CLASSES = 20
_GRADES = 11  # 0 to 5 stars, in halves


def as_labels(texts: Sequence[str]) -> NDArray[np.str_]:
    limits.check(max(map(len, texts), default=0), limits.MAX_LABEL_LENGTH, "characters in a class name")
    return np.array(texts, dtype=np.str_)


def check_classes(counts: Counter[str], where: str) -> list[str]:
    """Refuse classes that cannot be learnt, and warn about doubtful ones."""
    limits.check(len(counts), limits.MAX_CLASSES, f"classes in {where}")
    require(
        len(counts) > 1,
        f"At least two classes are needed, but {where} has only one class, {listed(map(shown, counts))}. "
        "For data without classes, set labelled=false.",
    )
    warnings = []
    if rare := [f"{shown(name)} ({count})" for name, count in sorted(counts.items()) if count < _FEW_SAMPLES]:
        warnings.append(f"These classes have too few samples to be learnt well: {listed(rare)}.")
    alike = defaultdict(list)
    for name in sorted(counts):
        alike[loose(name)].append(shown(name))
    if pairs := [" and ".join(names) for names in alike.values() if len(names) > 1]:
        warnings.append(f"These names look alike but count as different classes: {listed(pairs)}.")
    return warnings


def check_not_measurements(counts: Counter[str], where: str) -> None:
    texts = [text for text, _ in counts.most_common(1000)]
    numbers = [max(found.values()) for found in map(readings, texts) if found]
    singles = sum(count == 1 for count in counts.values())
    is_varied = len(counts) > _MANY_CLASSES
    if sum(map(is_date, texts)) > 0.9 * len(texts):
        kind, is_unfit = "dates", is_varied
    elif len(numbers) < 0.9 * len(texts):
        kind, is_unfit = "identifiers or free text", is_varied and len(counts) > 0.9 * counts.total()
    elif not all(number.is_integer() for number in numbers):
        kind = "continuous measurements"
        is_unfit = (
            is_varied or len(counts) > max(5, counts.total() / 2) or (singles > 0 and len(counts) > _GRADES)
        )
    else:
        # Classes that are numbered through may have a long tail.
        is_numbering = max(numbers) <= len(counts) <= counts.total() / 4
        kind = "continuous measurements or identifiers"
        is_unfit = is_varied and singles >= len(counts) / 3 and not is_numbering
    if is_unfit:
        raise InputError(
            f"Found {kind} instead of classes in {where}: {len(counts):,} different values in "
            f"{counts.total():,} samples. Name the right column with the option label, group the values "
            "into classes, or set labelled=false."
        )


def check_splits(labels: Collection[str], splits: Collection[str]) -> list[str]:
    trained = {label for label, split in zip(labels, splits, strict=True) if split == "train"}
    require(len(trained) > 1, "At least two classes are needed in the train split.")
    absent = sorted(set(labels) - trained)
    return (
        [f"These classes are missing from the train split: {listed(map(shown, absent))}."] if absent else []
    )
