"""Kernels for what units do: squash, fire at random, drop out.

They work in place on float32 batches with a row per sample. Exponentials, logarithms and random
numbers are plain arithmetic here, so that the loops vectorise.
"""

import numba
import numpy as np

from colonnade.inputs import Rows
from colonnade.splits import Positions
from colonnade.tensors import Matrix, Vector

f32 = np.float32
Moments = tuple[Vector, float, int]

# Sums may be reordered, but NaN keeps its meaning: divergence has to show.
_MATH = {"contract", "reassoc", "arcp", "nsz"}
kernel = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=_MATH)
_inlined = numba.njit(nogil=True, error_model="numpy", fastmath={"contract"}, forceinline=True)

# Beyond this a unit is saturated. Going further would breed subnormal numbers, which are slow.
_SATURATION = f32(20)


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.random() * 2**32)


@_inlined
def _uniform(counter: int) -> np.float32:
    """A hash of the counter, in [0, 1)."""
    bits = np.uint32(np.uint32(counter) * np.uint32(0x9E3779B1))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return f32(np.int32(bits >> np.uint32(8))) * f32(2.0**-24)


@_inlined
def _decay(x: np.float32) -> np.float32:
    """exp(−|x|), as a power of two times a Taylor series."""
    x = abs(x)
    x = _SATURATION if x > _SATURATION else x
    halvings = np.int32((x if x < _SATURATION else _SATURATION) * f32(1.442695) + f32(0.5))
    r = f32(halvings) * f32(0.6931472) - x
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    return (f32(1) + r * (f32(1) + r * (f32(0.5) + r * tail))) * np.int32((127 - halvings) << 23).view(f32)


@_inlined
def _sigmoid(x: np.float32) -> np.float32:
    small = _decay(x)
    return (f32(1) if x > 0 else small) / (f32(1) + small)


@_inlined
def _softplus(x: np.float32) -> np.float32:
    """log(1 + exp(x)), by the series of atanh."""
    small = _decay(x)
    z = small / (f32(2) + small)
    s = z * z
    tail = f32(2 / 7) + s * (f32(2 / 9) + s * f32(2 / 11))
    return (x if x > 0 else f32(0)) + z * (f32(2) + s * (f32(2 / 3) + s * (f32(2 / 5) + s * tail)))


@kernel
def squash(drive: Rows, bias: Vector) -> Rows:
    """Turn the drive into firing probabilities."""
    for row in range(drive.shape[0]):
        for unit in range(drive.shape[1]):
            drive[row, unit] = _sigmoid(drive[row, unit] + bias[unit])
    return drive


@kernel
def fire(probabilities: Rows, seed: int) -> Rows:
    """Binary states, drawn with these probabilities."""
    chances = probabilities.reshape(-1)
    states = np.empty_like(chances)
    for i in range(len(chances)):
        states[i] = f32(1) if _uniform(seed + i) < chances[i] else f32(0)
    return states.reshape(probabilities.shape)


@kernel
def column_sums(rows: Rows) -> Vector:
    sums = np.zeros(rows.shape[1], dtype=f32)
    for row in range(rows.shape[0]):
        for unit in range(rows.shape[1]):
            sums[unit] += rows[row, unit]
    return sums


@kernel
def moments(activity: Rows) -> Moments:
    """Each unit's mean, the sum of the units' variances, and the number of rows."""
    n_rows, n_units = activity.shape
    means, squares = np.zeros(n_units, dtype=f32), np.zeros(n_units, dtype=f32)
    for row in range(n_rows):
        for unit in range(n_units):
            means[unit] += activity[row, unit]
            squares[unit] += activity[row, unit] * activity[row, unit]
    means /= f32(n_rows)
    return means, (squares / f32(n_rows) - means * means).sum(), n_rows


@kernel
def drop(activity: Rows, means: Vector, share: float, seed: int) -> Rows:
    """Set a random share of the activity to its unit's mean, and amplify the rest to make up."""
    result = np.empty_like(activity)
    limit, gain = f32(share), f32(1 / (1 - share))
    for row in range(activity.shape[0]):
        start = seed + row * activity.shape[1]
        for unit in range(activity.shape[1]):
            kept = gain if _uniform(start + unit) >= limit else f32(0)
            result[row, unit] = means[unit] + kept * (activity[row, unit] - means[unit])
    return result


@kernel
def pass_back(errors: Rows, activity: Rows, share: float, seed: int) -> Rows:
    """Carry errors back through `drop` with the same seed, and through `squash`."""
    limit, gain = f32(share), f32(1 / (1 - share))
    for row in range(activity.shape[0]):
        start = seed + row * activity.shape[1]
        for unit in range(activity.shape[1]):
            kept = gain if _uniform(start + unit) >= limit else f32(0)
            errors[row, unit] *= kept * activity[row, unit] * (f32(1) - activity[row, unit])
    return errors


@kernel
def label_scores(drive: Rows, label_weights: Matrix, label_bias: Vector) -> Rows:
    """Minus the free energy with each label unit on, up to a term that the labels share."""
    scores = np.empty((len(drive), len(label_bias)), dtype=f32)
    unlabelled = np.empty(drive.shape[1], dtype=f32)
    for row in range(len(drive)):
        for unit in range(drive.shape[1]):
            unlabelled[unit] = _softplus(drive[row, unit])
        for label in range(len(label_bias)):
            total = f32(0)
            for unit in range(drive.shape[1]):
                total += _softplus(drive[row, unit] + label_weights[label, unit]) - unlabelled[unit]
            scores[row, label] = total + label_bias[label]
    return scores


@kernel
def label_contrast(drive: Rows, label_weights: Matrix, errors: Rows) -> tuple[Rows, Matrix]:
    """The hidden probabilities under each label, weighted by its error: summed by row and by label."""
    by_row, by_label = np.zeros_like(drive), np.zeros_like(label_weights)
    for row in range(len(drive)):
        for label in range(len(label_weights)):
            error = errors[row, label]
            if abs(error) < 1e-5:
                continue
            for unit in range(drive.shape[1]):
                share = error * _sigmoid(drive[row, unit] + label_weights[label, unit])
                by_row[row, unit] += share
                by_label[label, unit] += share
    return by_row, by_label


@kernel
def label_errors(scores: Rows, targets: Positions) -> tuple[Rows, float]:
    """The true labels minus the softmax of the scores, and the mean log loss."""
    errors, loss = np.empty_like(scores), 0.0
    for row in range(len(scores)):
        top, total = scores[row].max(), f32(0)
        for label in range(scores.shape[1]):
            errors[row, label] = _decay(scores[row, label] - top)
            total += errors[row, label]
        for label in range(scores.shape[1]):
            errors[row, label] /= -total
        errors[row, targets[row]] += 1
        loss += np.log(total) + top - scores[row, targets[row]]
    return errors, loss / len(scores)
