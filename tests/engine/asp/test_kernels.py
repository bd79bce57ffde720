from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from colonnade.asp import layout, learning, svm
from colonnade.asp.columns import CONNECTED, Columns, margins
from colonnade.asp.features import VARIANCE_FLOOR, Standardiser
from colonnade.asp.patches import Retina, sample_patches
from colonnade.asp.pooling import pooled_margins, pooling_windows
from tests.engine.asp import plain

seeded = settings(derandomize=True, deadline=None, max_examples=20)
seeds = st.integers(0, 2**31)


def random_columns(rng, topography, count=120, local=False, min_overlap=False, normalise=True):
    synapses = learning.first_synapses(count, topography, 0.5, 0.5, rng)
    boosts = rng.uniform(0.7, 1.4, count).astype(np.float32)
    return Columns(topography, *synapses, boosts, 0.1, local, min_overlap, normalise)


@seeded
@given(st.integers(1, 12), st.integers(1, 12))
def test_spiral_follows_the_paper(height, width):
    assert [tuple(site) for site in layout.spiral(height, width)] == plain.spiral(height, width)


def test_columns_stack_once_the_matrix_is_full():
    sites = layout.column_sites(20, (3, 3, 3))
    assert (sites[:9] == sites[9:18]).all()
    assert tuple(sites[18]) == (1, 1)


def test_near_inputs_start_connected_more_often():
    synapses, permanences = learning.first_synapses(2000, (3, 6, 6), 0.14, 1.0, np.random.default_rng(0))
    closeness, connected = layout.closeness(2000, (3, 6, 6)).ravel()[synapses], permanences >= CONNECTED
    assert len(synapses) / (2000 * 108) == pytest.approx(0.14, abs=0.015)
    assert abs(permanences - CONNECTED).max() <= 0.1001
    for band in (closeness < 0.4, closeness > 0.7):
        assert connected[band].mean() == pytest.approx(closeness[band].mean(), abs=0.02)


@seeded
@given(
    seeds,
    st.integers(1, 70),
    st.floats(0.01, 0.5),
    st.booleans(),
    st.booleans(),
    st.sampled_from([1e-6, 1, 1e6]),
)
def test_margins_match_the_plain_version(seed, n_rows, activity, local, normalise, size):
    rng = np.random.default_rng(seed)
    columns = random_columns(rng, (2, *map(int, rng.integers(2, 7, 2))), local=local, normalise=normalise)
    rows = (size * rng.exponential(size=(n_rows, columns.n_inputs))).astype(np.float32)
    actual = margins(rows, columns.wiring(activity)).toarray()
    for index in {0, n_rows - 1}:
        tolerance = 2e-3 * plain.overlaps(columns, rows[index]).max()
        np.testing.assert_allclose(
            actual[index], plain.margins(columns, rows[index], activity), atol=tolerance
        )


def test_overlaps_below_the_minimum_never_win():
    rng = np.random.default_rng(0)
    columns = random_columns(rng, (1, 5, 5), min_overlap=True)
    row = rng.integers(0, 2, (1, 25)).astype(np.float32)
    actual = margins(row, columns.wiring(0.9)).toarray()[0]
    assert 0 < np.count_nonzero(actual) < 0.7 * len(columns)
    np.testing.assert_allclose(actual, plain.margins(columns, row[0], 0.9), atol=0.01)


def test_blank_input_has_no_winners():
    columns = random_columns(np.random.default_rng(0), (1, 5, 5))
    assert margins(np.zeros((3, 25), dtype=np.float32), columns.wiring(0.1)).nnz == 0


@pytest.mark.parametrize(
    ("shape", "size", "stride", "grid", "whiten", "local"),
    [
        ((14, 14, 3), 4, 1, 3, True, False),
        ((6, 75, 1), 3, 1, 2, True, False),
        ((75, 6, 1), 5, 1, 4, True, False),
        ((21, 80, 2), 5, 2, 3, True, False),
        ((20, 25, 3), 3, 5, 1, False, False),
        ((10, 11, 3), 6, 1, 2, False, True),
        ((4, 4, 3), 4, 1, 3, True, False),
    ],
)
def test_pooling_matches_the_plain_version(shape, size, stride, grid, whiten, local):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (4, *shape), dtype=np.uint8)
    retina = Retina.learn(sample_patches(images, size, 500, rng), stride, whiten)
    columns = random_columns(rng, retina.topography, count=300, local=local)
    windows = tuple(pooling_windows(retina.n_positions(side), grid, "gaussian") for side in shape[:2])
    actual = pooled_margins(images, retina, columns.wiring(0.2), windows)[-1]
    expected = plain.pooled(images[-1], retina, columns, 0.2, windows)
    # The kernel estimates each threshold and rounds to 16 bits.
    assert np.linalg.norm(actual - expected) < 0.04 * np.linalg.norm(expected)

    patch = images[-1, :size, stride * (retina.n_positions(shape[1]) - 1) :][:, :size]
    inputs = retina.inputs(retina.all_patches(images[-1]))[retina.n_positions(shape[1]) - 1]
    np.testing.assert_allclose(inputs, plain.patch_inputs(retina, patch), atol=1e-4)


def test_box_windows_are_quadrants():
    np.testing.assert_allclose(pooling_windows(4, 2, "box")[:, :4], [[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]])


@seeded
@given(seeds, st.floats(0, 2))
def test_learning_matches_the_plain_version(seed, decrement):
    rng = np.random.default_rng(seed)
    columns = random_columns(rng, (2, 5, 5))
    rows = rng.exponential(size=(100, 50)).astype(np.float32)
    won = margins(rows, columns.wiring(0.1)).toarray() > 0
    learned = learning.learn_batch(columns, rows, 0.1, 0.02, decrement)

    expected = plain.permanences_after(columns, rows, won, 0.1, 0.02, decrement)
    owners, wins = columns.synapses // 50, won.sum(axis=0)
    for column in range(len(columns)):
        own = np.flatnonzero(owners == column)
        loose = own[expected[own] < CONNECTED]
        if wins[column] == 0 or len(own) - len(loose) <= learning.TOO_FEW_SYNAPSES:
            expected[loose[expected[loose].argmax()]] = learning.GROWN
    np.testing.assert_allclose(learned.permanences, expected, atol=1e-6)
    gained = learned.boosts / columns.boosts
    assert gained[wins < 10].min() > gained[wins > 10].max()


def test_boosting_and_growth_revive_a_silent_column():
    rng = np.random.default_rng(0)
    columns = random_columns(rng, (2, 5, 5))
    columns = replace(columns, permanences=np.where(columns.synapses < 50, 0, columns.permanences))
    rows = rng.exponential(size=(500, 50)).astype(np.float32)
    assert 0 not in margins(rows, columns.wiring(0.1)).indices
    for _ in range(30):
        columns = learning.learn_batch(columns, rows, 0.1, 0.1, 0.5)
    assert 0 in margins(rows, columns.wiring(0.1)).indices


def test_standardiser_matches_the_plain_version():
    pooled = np.random.default_rng(0).exponential(size=(50, 70)).astype(np.float32)
    roots = np.sqrt(pooled)
    expected = (roots - roots.mean(0)) / np.sqrt(roots.var(0) + VARIANCE_FLOOR * roots.var(0).mean())
    standardiser = Standardiser.learn(pooled)
    np.testing.assert_allclose(standardiser.apply(pooled) * svm.FEATURE_UNIT, expected, atol=0.0313)
    assert (standardiser.apply(pooled * 1e6 + 1e6) == 127).all()


@settings(seeded, max_examples=8)
@given(seeds, st.sampled_from([5, 64, 150]), st.sampled_from([0.001, 0.02]), st.booleans())
def test_svm_matches_linear_svc(seed, n_features, C, warm):
    rng = np.random.default_rng(seed)
    targets, rows = np.arange(300) % 3, np.arange(250)
    features = (rng.normal(0, 14, (300, n_features)) + rng.normal(0, 6, (3, n_features))[targets]).astype(
        np.int8
    )
    solver = svm.Solver(features, targets, 3, seed, n_threads=2)
    start = solver.solve(rows[:100], C / 3, 0.1) if warm else None
    actual = solver.solve(rows, C, 1e-7, start).scores(features, np.arange(300))

    oracle = LinearSVC(C=C, tol=1e-8, intercept_scaling=np.sqrt(solver.bias_square), dual=False)
    oracle.fit(features[rows] * svm.FEATURE_UNIT, targets[rows])
    np.testing.assert_allclose(actual, oracle.decision_function(features * svm.FEATURE_UNIT), atol=5e-3)
