import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris, make_circles, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from colonnade import RBM, DBNClassifier, InputError, Progress, TrainingError, load, save

DIGITS = load_digits()
IMAGES, LABELS = (DIGITS.images * 15).astype(np.uint8), DIGITS.target
IRIS = load_iris(return_X_y=True)


@pytest.fixture(scope="module", params=["backprop", "up_down"])
def make(request):
    small = {"architecture": [48, 32], "epochs": 30, "fine_tune": request.param, "random_state": 0}
    return lambda **params: DBNClassifier(**{**small, **params})


@pytest.fixture(scope="module")
def digits(make):
    return make().fit(IMAGES[::2], LABELS[::2])


def test_is_a_scikit_learn_estimator(make):
    check_estimator(make(architecture=[16], pretrain_epochs=1, epochs=6, learning_rate=0.2), on_skip=None)


def test_works_in_a_searched_pipeline(make):
    pipeline = make_pipeline(RBM(n_components=16, epochs=20, random_state=0), make(pretrain_epochs=2))
    search = GridSearchCV(pipeline, {"dbnclassifier__learning_rate": [1e-9, 0.1]}, cv=2).fit(*IRIS)
    assert search.best_params_ == {"dbnclassifier__learning_rate": 0.1}


def test_learns_digits(digits):
    assert digits.score(IMAGES[1::2], LABELS[1::2]) > 0.94


def test_a_row_gets_one_answer_alone_in_a_batch_and_after_loading(digits, tmp_path):
    together = digits.predict_proba(IMAGES)
    alone = np.vstack([digits.predict_proba(image[None]) for image in IMAGES[::50]])
    np.testing.assert_allclose(alone, together[::50], atol=1e-12)
    save(digits, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(IMAGES), together)


def test_the_seed_decides_the_model(make):
    first, again, other = (
        make(epochs=3, random_state=seed).fit(*IRIS).transform(IRIS[0]) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_codes_hold_the_active_units_of_a_level(digits):
    dense, code = (digits.encode(IMAGES, output, level=1).toarray() for output in ("dense", "code"))
    assert dense.shape == (len(IMAGES), 48)
    np.testing.assert_array_equal(code[dense >= 0.5], dense[dense >= 0.5])
    assert ((code > 0).sum(axis=1) == np.maximum(1, (dense >= 0.5).sum(axis=1))).all()
    np.testing.assert_array_equal(digits.encode(IMAGES, "dense").toarray(), digits.transform(IMAGES))
    with pytest.raises(InputError, match="level must be from 1 to 2"):
        digits.encode(IMAGES, level=3)


def test_connectivity_counts_every_layer(digits):
    assert [layer["weights"] for layer in digits.connectivity()["layers"]] == [64 * 48, 48 * 32, 32 * 10]


def test_learns_a_class_enclosed_by_another(make):
    rows, labels = make_circles(600, noise=0.05, factor=0.5, random_state=0)
    assert make().fit(rows[:300], labels[:300]).score(rows[300:], labels[300:]) > 0.97


def test_probabilities_are_close_to_the_true_ones(make):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((4000, 5))
    chances = 1 / (1 + np.exp(1 - 2 * rows[:, 0]))
    model = make(epochs=15).fit(rows, rng.random(4000) < chances)
    assert np.abs(model.predict_proba(rows)[:, 1] - chances).mean() < 0.04


def test_stops_early_and_stays_unsure_when_there_is_nothing_to_learn(make):
    rng = np.random.default_rng(0)
    rows, labels = rng.standard_normal((2000, 20)), rng.integers(2, size=2000)
    model = make(epochs=100_000).fit(rows[:200], labels[:200])
    assert model.curve_[-1]["step"] < 5000
    assert log_loss(labels[200:], model.predict_proba(rows[200:])) < 0.75


def test_finds_a_rare_class(make):
    rows, labels = make_classification(6000, 6, weights=[0.98], flip_y=0, class_sep=2, random_state=0)
    predicted = make().fit(rows[:3000], labels[:3000]).predict(rows[3000:])
    assert recall_score(labels[3000:], predicted) > 0.75


@pytest.mark.parametrize("counts", [(7, 7, 1), (1, 1, 1)])
def test_learns_from_a_handful_of_rows(make, counts):
    labels = np.repeat(["a", "b", "c"], counts)
    rows = np.repeat(np.eye(3), counts, axis=0) + np.random.default_rng(0).normal(0, 0.05, (len(labels), 3))
    assert make(epochs=300).fit(rows, labels).score(rows, labels) == 1


def test_learns_from_one_row_at_a_time(make):
    assert make(batch_size=1, epochs=8, learning_rate=0.02).fit(*IRIS).score(*IRIS) > 0.85


def test_shifts_in_training_help_with_pictures_that_are_off_centre(make):
    framed = np.pad(IMAGES[:600], ((0, 0), (1, 1), (1, 1)))
    still, shifted = (
        make(shift=shift).fit(framed, LABELS[:600]).score(np.roll(framed, 1, axis=2), LABELS[:600])
        for shift in (0, 1)
    )
    assert shifted > still + 0.1


def test_progress_rises_to_one_through_every_stage(make):
    heard, points = [], []
    model = make(epochs=5).fit(*IRIS, Progress(lambda *news: heard.append(news), points.append))
    stages, fractions = zip(*heard, strict=True)
    assert list(dict.fromkeys(stages)) == ["pre-training level 1", "pre-training level 2", "fine-tuning"]
    assert np.diff(fractions).min() > -1e-9 and fractions[-1] == 1
    assert points == model.curve_


@pytest.mark.parametrize("rate", [200, 1000])
@pytest.mark.parametrize(
    ("name", "stage"), [("pretrain_rate", "pre-training"), ("learning_rate", "fine-tuning")]
)
def test_divergence_is_an_error_and_leaves_no_model(make, name, stage, rate):
    model = make(**{name: rate})
    with pytest.raises(TrainingError, match=f"diverged during {stage}"):
        model.fit(*IRIS)
    with pytest.raises(NotFittedError):
        model.predict(IRIS[0])
