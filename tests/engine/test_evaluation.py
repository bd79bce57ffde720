from typing import ClassVar

import numpy as np
import pytest
from scipy.special import softmax

from colonnade import Classifier, Column, InputError, Table, train_and_evaluate
from colonnade.calibration import Calibration
from colonnade.splits import duplicate_groups, folds


class Memoriser(Classifier):
    """Right on rows that it was trained on, and says the first class otherwise."""

    fitted_on: ClassVar = []

    def fit(self, X, y, progress=None):
        samples, _ = self._start_fit(X)
        self.answers = dict(zip(samples.values[:, 0], self._learn_classes(y, samples), strict=True))
        self.fitted_on.append(len(samples))
        return self

    def predict_proba(self, X):
        return np.eye(len(self.classes_))[[self.answers.get(value, 0) for value in X.values[:, 0]]]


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
