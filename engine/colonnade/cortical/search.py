"""Chooses, on held-out samples, how long to train, how much to perturb, and which inputs to heed."""

from dataclasses import dataclass, replace

import numpy as np

from colonnade.calibration import Calibration
from colonnade.cortical.examples import Examples
from colonnade.cortical.kernels import Floats
from colonnade.cortical.network import Network
from colonnade.cortical.threads import Share
from colonnade.cortical.training import Recipe, Trainer
from colonnade.progress import CurvePoint, Progress
from colonnade.splits import Positions, Split

# Each try at training for longer takes this many times as long.
LONGER = 4
MAX_FOCUSINGS = 4
# A change must cut the validation loss by this share.
MARGIN = 0.01
# Held-out samples are won back by one more fit, unless they are under this share.
SPARE_SHARE = 0.06
CURVE_POINTS = 12


@dataclass(frozen=True)
class Options:
    """What the search may vary. `lengths` are the exposures to try, from short to long."""

    lengths: list[int]
    focus: bool
    smoother: dict[str, float]


@dataclass(frozen=True, eq=False)
class _Trial:
    recipe: Recipe
    trainers: list[Trainer]  # one per split
    calibration: Calibration
    loss: float
    accuracy: float


class Search:
    def __init__(
        self, examples: Examples, splits: list[Split], seed: int, share: Share, progress: Progress
    ) -> None:
        self.examples, self.splits, self.seed, self.share, self.progress = (
            examples,
            splits,
            seed,
            share,
            progress,
        )
        self.held = np.concatenate([held for _, held in splits])
        self.refit = len(splits[0][0]) < (1 - SPARE_SHARE) * len(examples.targets)
        self.n_trials = self.shown = self.planned = 0

    def run(self, recipe: Recipe, options: Options) -> tuple[Network, Calibration]:
        shortest, *longer = options.lengths
        tries = sum(options.lengths) + shortest * (MAX_FOCUSINGS * options.focus + bool(options.smoother))
        self.planned = tries * len(self.splits) + options.lengths[-1] * self.refit

        even = np.ones(self.examples.input.width, dtype=np.float32)
        best = self._try(replace(recipe, exposures=shortest), [even] * len(self.splits))
        latest = best
        for _ in range(MAX_FOCUSINGS * options.focus):
            latest = self._try(best.recipe, [_focused(trainer) for trainer in latest.trainers])
            if not _beats(latest, best):
                break
            best = latest
        gains = [trainer.senses.gains for trainer in best.trainers]
        if options.smoother:
            latest = self._try(replace(best.recipe, **options.smoother), gains)  # type: ignore[arg-type]
            best = latest if _beats(latest, best) else best
        for length in longer:
            latest = self._try(replace(best.recipe, exposures=length), gains)
            if not _beats(latest, best):
                break
            best = latest

        trainer = best.trainers[0]
        if self.refit:
            everything = np.arange(len(self.examples.targets))
            trainer = self._train(best.recipe, everything, np.mean(gains, axis=0), "feedback")
        return trainer.network(), best.calibration

    def _try(self, recipe: Recipe, gains: list[Floats]) -> _Trial:
        self.n_trials += 1
        stage = f"try {self.n_trials}"
        trainers, scores = [], []
        for (training, held), split_gains in zip(self.splits, gains, strict=True):
            trainers.append(self._train(recipe, training, split_gains, stage, held, quiet=bool(trainers)))
            scores.append(trainers[-1].scores(held))
        all_scores, targets = np.vstack(scores), self.examples.targets[self.held]
        calibration = Calibration.fit(all_scores, targets)
        accuracy = float((calibration.probabilities(all_scores).argmax(axis=1) == targets).mean())
        return _Trial(recipe, trainers, calibration, calibration.log_loss(all_scores, targets), accuracy)

    def _train(
        self,
        recipe: Recipe,
        positions: Positions,
        gains: Floats,
        stage: str,
        held: Positions | None = None,
        quiet: bool = False,
    ) -> Trainer:
        self.progress.advance("feed-forward", self.shown / self.planned)
        trainer = Trainer(recipe, self.examples, positions, gains, self.seed, self.share)
        between_points = -(-recipe.n_rounds // CURVE_POINTS)
        for done, loss in enumerate(trainer.feedback(), 1):
            self.progress.advance(
                "feedback", (self.shown + recipe.exposures * done / recipe.n_rounds) / self.planned
            )
            if not quiet and (recipe.n_rounds - done) % between_points == 0:
                point = CurvePoint(stage=stage, step=done, loss=loss)
                if held is not None:
                    right = trainer.scores(held).argmax(axis=1) == self.examples.targets[held]
                    point["validation_accuracy"] = float(right.mean())
                self.progress.on_point(point)
        self.shown += recipe.exposures
        return trainer


def _beats(trial: _Trial, best: _Trial) -> bool:
    return trial.loss < (1 - MARGIN) * best.loss


def _focused(trainer: Trainer) -> Floats:
    """Gains in proportion to relevance, which leave the inputs' total variance as it was."""
    relevance = trainer.relevance() + np.float32(1e-6)
    variances = (trainer.probe[:, :-1] / trainer.senses.gains).var(axis=0) + np.float32(1e-6)
    return relevance * np.sqrt(variances.sum() / (variances * relevance**2).sum())
