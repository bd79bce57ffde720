from dataclasses import field
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from colonnade import Classifier, Column, InputError, Table, train_and_evaluate
from colonnade.calibration import Calibration
from colonnade.splits import duplicate_groups, folds


class Memoriser(Classifier):
    """Right on rows that it was trained on, and says the first class otherwise."""

    fitted_on: ClassVar = []
    answers_: dict = field(init=False)

    def _learn(self, samples, y, rng, progress):
        self.answers_ = dict(zip(samples.values[:, 0], self._learn_classes(y, samples), strict=True))
        self.fitted_on.append(len(samples))

    def predict_proba(self, X):
        return np.eye(len(self.classes_))[
            [self.answers_.get(value, 0) for value in self._samples(X).values[:, 0]]
        ]


def table(values):
    Memoriser.fitted_on.clear()
    return Table((Column("x"),), np.array(values, dtype=float)[:, None])


@pytest.mark.parametrize(("distinct", "method", "fits"), [(40, "cross_validation", 6), (2000, "hold_out", 2)])
def test_duplicates_never_leak_into_the_metrics(distinct, method, fits):
    values = np.tile(np.arange(distinct), 3)
    _, metrics = train_and_evaluate(Memoriser(), table(values), np.where(values % 2, "b", "a"))
    assert (metrics["evaluated_on"], metrics["accuracy"]) == (method, 0.5)
    assert not metrics["beats_baseline"]
    assert "no better than always guessing" in metrics["warnings"][0]
    assert len(Memoriser.fitted_on) == fits
    assert Memoriser.fitted_on[-1] == len(values)


def test_the_test_split_is_only_measured_on():
    samples, names = table([0, 1, 1, 2, 3, 4]), list("uvwxyz")
    splits = np.array(["train"] * 2 + ["test"] * 4)
    _, metrics = train_and_evaluate(Memoriser(), samples, np.array(list("abbabc")), splits, names)
    assert Memoriser.fitted_on == [2]
    assert metrics["confusion"] == [[1, 0, 0], [1, 0, 0], [1, 0, 0]]
    assert [mistake["name"] for mistake in metrics["worst_mistakes"]] == ["y", "z"]
    assert metrics["per_class"]["b"] == {"precision": None, "recall": 0, "samples": 1}
    assert any("1 of the 4 test samples" in warning for warning in metrics["warnings"])
    assert any("never predicts them: c" in warning for warning in metrics["warnings"])


@pytest.mark.parametrize(
    "form", [dict, pd.DataFrame, lambda cells: pd.DataFrame(cells).to_numpy(dtype=object)]
)
def test_duplicates_are_found_in_whatever_fit_takes(form):
    values = np.tile(np.arange(1000.0, 1040), 3)
    _, metrics = train_and_evaluate(Memoriser(), form({"x": values}), ["a", "b"] * 60)
    assert (metrics["samples"], metrics["accuracy"]) == (120, 0.5)


@pytest.mark.parametrize(
    ("labels", "splits", "cause"),
    [("abab", ["train", "train", "val", "val"], "splits must give"), ("aba", None, "4 samples but 3 labels")],
)
def test_labels_and_splits_must_fit_the_samples(labels, splits, cause):
    with pytest.raises(InputError, match=cause):
        train_and_evaluate(Memoriser(), table(range(4)), list(labels), splits)


def test_a_class_of_one_is_trained_on_and_named():
    model, metrics = train_and_evaluate(Memoriser(), table(range(11)), np.array(["a", "b"] * 5 + ["rare"]))
    assert "rare" in model.classes_
    assert "rare" in metrics["warnings"][-1]


def test_too_few_samples_to_measure():
    with pytest.raises(InputError, match="too few samples"):
        train_and_evaluate(Memoriser(), table([0, 1]), np.array(["a", "b"]))


def test_folds_are_stratified_and_cover_everything():
    targets = np.repeat([0, 1, 2], [80, 16, 4])
    splits = folds(targets, duplicate_groups(table(range(100))), 4, np.random.default_rng(0))
    assert [np.bincount(targets[held]).tolist() for _, held in splits] == [[20, 4, 1]] * 4
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(100))


def test_calibration_recovers_the_true_probabilities():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 3))
    truth = softmax(3 * scores + [1, 0, -1], axis=1)
    targets = (truth.cumsum(axis=1) < rng.random((len(truth), 1))).sum(axis=1)
    np.testing.assert_allclose(Calibration.fit(scores, targets).probabilities(scores), truth, atol=0.04)
