from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_digits, load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from colonnade import RBM, InputError, TrainingError

DIGITS = load_digits()
IMAGES = (DIGITS.images * 15).astype(np.uint8)
FRAMED = np.pad(IMAGES, ((0, 0), (3, 3), (3, 3)))  # mostly zero
WINE = load_wine().data


def test_is_a_scikit_learn_estimator():
    check_estimator(RBM(n_components=8, epochs=3), on_skip=None)


@pytest.mark.parametrize(
    ("samples", "visible", "gaussian"),
    [(IMAGES, "auto", False), (FRAMED, "auto", False), (IMAGES, "gaussian", True), (WINE, "auto", True)],
)
def test_reconstructs_most_of_the_variance_of_new_samples(samples, visible, gaussian):
    model = RBM(n_components=64, visible=visible, random_state=0).fit(samples[::2])
    rows = model.input_.rows(model.input_.conform(samples[1::2], "RBM"))
    assert model.gaussian_ == gaussian
    assert np.square(model.reconstruct(samples[1::2]) - rows).mean() < 0.5 * rows.var(axis=0).mean()


@pytest.mark.parametrize("gibbs_steps", [1, 5])
def test_the_learned_distribution_favours_the_training_patterns(gibbs_steps):
    patterns = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1], [1, 0, 0, 0, 0, 1]])
    model = RBM(n_components=8, gibbs_steps=gibbs_steps, learning_rate=0.1, epochs=1500, random_state=0)
    model.fit(np.tile(patterns, (30, 1)))
    states = np.array(list(product([0, 1], repeat=6)))
    hidden_terms = np.logaddexp(0, states @ model.up_.weights + model.up_.bias).sum(axis=1)
    probabilities = softmax(states @ model.down_.bias + hidden_terms)
    assert probabilities[patterns @ 2 ** np.arange(6)[::-1]].sum() > 0.8


def test_similar_pictures_get_similar_sparse_codes():
    codes = RBM(random_state=0).fit(IMAGES).encode(IMAGES)
    assert codes.nnz < 0.2 * np.prod(codes.shape) and np.diff(codes.indptr).min() >= 1
    neighbours = KNeighborsClassifier(1, metric="cosine").fit(codes[::2], DIGITS.target[::2])
    assert neighbours.score(codes[1::2], DIGITS.target[1::2]) > 0.9


def test_binary_units_take_any_table_without_negative_numbers():
    shares = np.random.default_rng(0).random((50, 4))
    reconstruction = RBM(visible="binary", random_state=0).fit(shares).reconstruct(shares)
    assert np.abs(reconstruction - shares).mean() < 0.15
    with pytest.raises(InputError, match="negative numbers"):
        RBM(visible="binary").fit(shares - 0.5)


@pytest.mark.parametrize("samples", [IMAGES, WINE], ids=["binary", "gaussian"])
@pytest.mark.parametrize("rate", [200, 1000])
def test_divergence_is_an_error(samples, rate):
    with pytest.raises(TrainingError, match=r"diverged.*learning rate"):
        RBM(n_components=32, learning_rate=rate, random_state=0).fit(samples)
