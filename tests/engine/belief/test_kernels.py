"""The fast arithmetic against plain versions."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, log_softmax, logsumexp, softmax

from colonnade.belief import units
from colonnade.belief.network import Layer
from colonnade.belief.products import fastest_product, is_sparse
from colonnade.belief.synapses import Synapses

SHAPES = [(1, 1), (3, 5), (9, 67), (20, 130)]


@pytest.fixture
def normal():
    rng = np.random.default_rng(0)
    return lambda *shape: rng.standard_normal(shape, dtype=np.float32)


def test_squash_is_the_sigmoid_and_keeps_nan():
    drive = np.append(np.linspace(-40, 40, 1001), [-np.inf, np.inf, np.nan]).astype(np.float32)[None]
    bias = np.full(drive.size, 0.5, dtype=np.float32)
    np.testing.assert_allclose(units.squash(drive.copy(), bias), expit(drive + bias), rtol=3e-6, atol=3e-9)


def test_units_fire_independently_with_their_probability():
    chances = np.tile(np.linspace(0, 1, 11, dtype=np.float32), (20_000, 1))
    states = units.fire(chances, 2**32 - 1000)
    assert set(np.unique(states)) == {0, 1}
    assert not states[:, 0].any() and states[:, -1].all()
    np.testing.assert_allclose(states.mean(axis=0), chances[0], atol=0.012)
    both = np.hstack([states[:, 1:-1], units.fire(chances, 987_654_321)[:, 1:-1]])
    np.testing.assert_allclose(np.corrcoef(both.T), np.eye(18), atol=0.03)


@pytest.mark.parametrize("shape", SHAPES)
def test_moments(normal, shape):
    activity = normal(*shape) + 2
    means, variance, _ = units.moments(activity)
    np.testing.assert_allclose(means, activity.mean(axis=0), rtol=1e-5)
    assert variance == pytest.approx(activity.var(axis=0).sum(), abs=1e-3)


def test_errors_pass_back_through_the_units_that_were_not_dropped(normal):
    activity, errors = expit(normal(200, 37)), normal(200, 37)
    means = activity.mean(axis=0)
    thinned = units.drop(activity, means, 0.25, 7)
    kept = thinned != means
    assert kept.mean() == pytest.approx(0.75, abs=0.02)
    np.testing.assert_allclose(thinned, means + kept * (activity - means) / 0.75, atol=1e-6)
    expected = errors * kept / 0.75 * activity * (1 - activity)
    np.testing.assert_allclose(units.pass_back(errors, activity, 0.25, 7), expected, atol=1e-6)


@pytest.mark.parametrize(("n_inputs", "n_units"), SHAPES)
def test_a_layers_drive_is_a_product_whatever_the_batch(normal, n_inputs, n_units):
    layer, rows = Layer(normal(n_inputs, n_units), normal(n_units)), normal(19, n_inputs)
    rows[::2, : n_inputs // 2] = 0
    drive = layer.drive(rows)
    np.testing.assert_allclose(drive, rows @ layer.weights + layer.bias, atol=1e-5)
    np.testing.assert_array_equal(drive, np.vstack([layer.drive(row[None]) for row in rows]))


@pytest.mark.parametrize("orders", ["CC", "FC", "CF"])
@pytest.mark.parametrize("shape", [(32, 1, 64), (33, 160, 65), (50, 333, 200), (40, 50, 63)])
def test_the_sparse_product_in_any_layout(normal, shape, orders):
    left, right = normal(*shape[:2]), normal(*shape[1:])
    left[left < 1.2] = 0
    assert is_sparse(left) and not is_sparse(right)
    product = fastest_product(np.asarray(left, order=orders[0]), np.asarray(right, order=orders[1]))
    np.testing.assert_allclose(product, left @ right, atol=2e-5)


def test_label_scores_sum_over_every_hidden_state(normal):
    drive, weights, bias = 4 * normal(5, 9), 3 * normal(3, 9), normal(3)
    states = np.array(list(product([0, 1], repeat=9)))
    exact = logsumexp((drive[:, None] + weights) @ states.T, axis=2) + bias
    scores = units.label_scores(drive, weights, bias)
    np.testing.assert_allclose(log_softmax(scores, axis=1), log_softmax(exact, axis=1), atol=3e-5)


def test_label_errors(normal):
    scores, targets = 10 * normal(6, 4), np.array([0, 1, 2, 3, 0, 1])
    errors, loss = units.label_errors(scores, targets)
    np.testing.assert_allclose(errors, np.eye(4)[targets] - softmax(scores, axis=1), atol=1e-6)
    assert loss == pytest.approx(-log_softmax(scores, axis=1)[range(6), targets].mean(), rel=1e-5)


def test_label_contrast_is_the_gradient_of_the_labels_likelihood(normal):
    drive, weights, bias, targets = normal(4, 21), normal(3, 21), normal(3), np.array([0, 2, 1, 2])

    def likelihood(drive, weights):
        scores = np.logaddexp(0, drive[:, None].astype(float) + weights).sum(axis=2) + bias
        return log_softmax(scores, axis=1)[range(4), targets].sum()

    errors, _ = units.label_errors(units.label_scores(drive, weights, bias), targets)
    by_row, by_label = units.label_contrast(drive, weights, errors)
    nudge, other = (1e-6 * normal(*array.shape).astype(float) for array in (drive, weights))
    change = likelihood(drive + nudge, weights + other) - likelihood(drive, weights)
    assert (by_row * nudge).sum() + (by_label * other).sum() == pytest.approx(change, rel=1e-3)


def test_synapses_take_centred_adam_steps(normal):
    weights, bias = normal(7, 19), normal(19)
    synapses = Synapses(Layer(weights.copy(), bias.copy()), decay=0.3, sparsity=0.2)
    inputs = normal(12, 7) + 1
    means, spread = inputs.mean(axis=0), np.sqrt(inputs.var(axis=0).sum())
    trend = square = 0
    for step in range(1, 6):
        errors = normal(12, 19)
        synapses.learn(inputs, errors, units.moments(inputs), 0.5)

        slope = np.vstack([(inputs - means).T @ errors, errors.sum(axis=0)])
        trend, square = 0.9 * trend + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        rate = 0.5 * np.sqrt(1 - 0.99**step)
        direction = trend / np.sqrt(square)
        moved = (1 - 0.3 * rate) * weights + rate / spread * direction[:-1]
        moved = np.sign(moved) * np.maximum(np.abs(moved) - 0.2 * rate / spread, 0)
        weights, bias = moved, bias + 0.3 * rate * direction[-1] - means @ (moved - weights)
    np.testing.assert_allclose(synapses.weights, weights, atol=1e-5)
    np.testing.assert_allclose(synapses.bias, bias, atol=1e-5)
