"""What every estimator promises."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError

from colonnade import (
    ALGORITHMS,
    ASPClassifier,
    DBNClassifier,
    InputError,
    Progress,
    train_and_evaluate,
    training_memory,
)

DIGITS = load_digits()
IMAGES, LABELS = (DIGITS.images[:100] * 15).astype(np.uint8), DIGITS.target[:100]
SMALL = {
    "n_columns": 30,
    "max_passes": 2,
    "architecture": [12],
    "n_components": 8,
    "epochs": 2,
    "pretrain_epochs": 1,
}


@pytest.fixture(params=ALGORITHMS)
def model(request):
    model = ALGORITHMS[request.param](random_state=0)
    return model.set_params(**{name: value for name, value in SMALL.items() if name in model.get_params()})


def interrupt(stage, fraction):
    raise KeyboardInterrupt


def test_a_failed_fit_leaves_the_estimator_as_it_was(model):
    colour = np.zeros((100, 9, 9, 3), dtype=np.uint8)
    with pytest.raises(KeyboardInterrupt):
        model.fit(colour, LABELS, Progress(interrupt))
    for call in (lambda: model.transform(colour), lambda: model.encode(colour), model.connectivity):
        with pytest.raises(NotFittedError):
            call()

    before = model.fit(IMAGES, LABELS).transform(IMAGES)
    with pytest.raises(KeyboardInterrupt):
        model.fit(colour, LABELS, Progress(interrupt))
    np.testing.assert_array_equal(model.transform(IMAGES), before)


def test_parameters_count_as_their_declared_types():
    plain = ASPClassifier(n_columns=200, max_passes=2, grid=2, whiten=False, mirror=False, random_state=1)
    loose = ASPClassifier(
        n_columns=np.uint8(200),
        max_passes=2.0,
        grid="2",
        whiten=np.False_,
        mirror="no",
        random_state=np.int64(1),
    )
    np.testing.assert_array_equal(*(model.fit(IMAGES, LABELS).transform(IMAGES) for model in (plain, loose)))


@pytest.mark.parametrize(
    ("params", "labels", "cause"),
    [
        ({}, ["a", np.nan, "b"], "sample 1 is nan"),
        ({}, pd.Series(["a", "b", None]), "sample 2 is"),
        ({}, np.array(["a", 1, "b"], dtype=object), "sample 1 is 1"),
        ({}, [0, 1, np.nan], "NaN"),
        ({}, [0.5, 1.5, 2.5], "continuous"),
        ({"architecture": [8, 0]}, [0, 1, 0], "architecture: .* greater than or equal to 1"),
        ({"random_state": -1}, [0, 1, 0], "random_state"),
    ],
)
def test_bad_labels_and_parameters_name_the_cause(params, labels, cause):
    with pytest.raises(InputError, match=cause):
        DBNClassifier(**params).fit(np.eye(3), labels)


def test_the_memory_estimate_covers_the_answers_for_many_classes():
    images = np.random.default_rng(0).integers(256, size=(6000, 2, 2), dtype=np.uint8)
    labels, splits = np.arange(6000) % 300, np.repeat(["train", "test"], [900, 5100])
    model = DBNClassifier(architecture=[8], epochs=1, pretrain_epochs=0, random_state=0)
    model.fit(images[:40], labels[:40] % 2)  # compiling takes memory too
    tracemalloc.start()
    try:
        train_and_evaluate(model, images, labels, splits)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak <= training_memory(model, images, 300) < 10 * peak
