import numpy as np
import pandas as pd
import pytest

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


def test_pixels_in_a_table_keep_one_scale():
    pixels = np.array([[0, 200, 0], [200, 100, 0], [0, 0, 2]])
    input, _ = learn_input(pixels)
    np.testing.assert_allclose(rows_of(input, pixels), pixels / 200)
