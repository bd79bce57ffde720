from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from colonnade import InputError
from colonnade.inputs import learn_input

FRAME = pd.DataFrame({"size": [1.0, 3.0, None], "colour": ["red", None, "blue"], "flat": [0.1, 0.1, 0.1]})


def rows_of(input, samples):
    return input.rows(input.conform(samples, "The model"))


def test_rows_hold_numbers_gap_flags_and_categories():
    input, _ = learn_input(FRAME)
    tamed = np.arcsinh(1)
    expected = [[-tamed, 0, 0, 0, 1], [tamed, 0, 0, 0, 0], [0, 0, 1, 1, 0]]
    np.testing.assert_allclose(rows_of(input, FRAME), expected, atol=1e-6)


def test_columns_and_categories_are_matched_by_name():
    input, _ = learn_input(FRAME)
    later = {"extra": [9, 9], "flat": [0.1, 0.1], "colour": ["red", "unseen"], "size": [1, 3]}
    np.testing.assert_array_equal(rows_of(input, later), rows_of(input, FRAME)[:2])
    with pytest.raises(InputError, match="missing: colour"):
        rows_of(input, FRAME.drop(columns="colour"))


def test_the_unit_of_a_column_does_not_matter():
    values = np.random.default_rng(0).normal(size=(50, 3))
    rescaled = values * [1e-200, 1, 1e200] + [0, 1e9, 0]
    np.testing.assert_allclose(*(rows_of(learn_input(x)[0], x) for x in (values, rescaled)), atol=1e-5)


@pytest.mark.parametrize("pixels", [load_digits().data, np.eye(3)])
def test_pixels_in_a_table_keep_one_scale(pixels):
    input, _ = learn_input(pixels)
    np.testing.assert_allclose(rows_of(input, pixels), pixels / pixels.max())


@pytest.mark.parametrize("n_amounts", [1, 3, 50])
def test_a_flag_is_not_drowned_by_large_amounts(n_amounts):
    rng = np.random.default_rng(0)
    amounts = rng.uniform(0, 90_000, (500, n_amounts)) * (rng.random((500, n_amounts)) < 0.6)
    values = np.column_stack([rng.integers(2, size=500), amounts])
    assert rows_of(learn_input(values)[0], values)[:, 0].std() > 0.5


@pytest.mark.parametrize("usual", [np.linspace(20, 80, 500), np.arange(500.0) % 5, np.arange(500.0) % 2])
@pytest.mark.parametrize(("outlier", "count"), [(999_999, 1), (-9999, 25), (1e300, 2)])
def test_outliers_do_not_flatten_a_column(usual, outlier, count):
    values = np.append(usual, [outlier] * count)[:, None]
    rows = rows_of(learn_input(values)[0], values)
    assert rows[:500].std() > 0.4
    assert abs(rows[-1]) > 2 * abs(rows[:500]).max()


def test_small_and_large_amounts_both_keep_their_order():
    values = np.append(np.linspace(0, 1e-3, 300), np.linspace(100, 1000, 200))[:, None]
    assert (np.diff(rows_of(learn_input(values)[0], values)[299:, 0]) > 0).all()


def test_a_cell_means_the_same_whatever_its_type():
    frame = pd.DataFrame(
        {"price": [Decimal("1.5"), Decimal(3)], "zone": pd.Categorical([7, 2]), "floor": [1.0, "ground"]}
    )
    input, _ = learn_input(frame)
    assert [column.categories for column in input.columns] == [None, ("2", "7"), ("1", "ground")]
    later = {"price": [1.5], "zone": [7.0], "floor": [1]}
    np.testing.assert_array_equal(rows_of(input, later), rows_of(input, frame)[:1])


def test_text_is_refused_where_an_array_had_numbers():
    with pytest.raises(InputError, match="colour must hold numbers"):
        rows_of(learn_input(np.eye(3))[0], FRAME)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column is called a"),
        ({"a": [1, 2], "b": [1]}, "a and b differ in length"),
        ({"colour": "red"}, "colour must be a list"),
        ({"size": 3}, "size must be a list"),
        (FRAME[:0], "no rows"),
        (pd.DataFrame({"a": pd.Categorical([None])}), "no values"),
        (np.zeros((0, 3)), "0 sample"),
        ([[1, np.inf]], "infinity"),
        ([[1, 2], [3]], "inhomogeneous"),
        ([["red"]], "could not convert"),
    ],
)
def test_unusable_samples_name_the_cause(samples, cause):
    with pytest.raises(InputError, match=cause):
        learn_input(samples)
