"""Chooses, on held-out samples, how long to train, how much to perturb, and which inputs to heed."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from colonnade.calibration import Calibration
from colonnade.cortical.kernels import Floats
from colonnade.cortical.network import Network
from colonnade.cortical.training import Recipe, Trainer
from colonnade.examples import Examples
from colonnade.progress import CurvePoint, Progress
from colonnade.splits import Positions, Split
from colonnade.threads import Share

MAX_FOCUSINGS = 4
# A change is kept if it takes the validation loss below this multiple. Few samples make for a noisy loss,
# so what seldom helps must help clearly, and what usually helps must only do no harm.
FOCUS_GAIN, SMOOTHER_GAIN, LONGER_GAIN = 0.98, 0.96, 1.01
# A first try with a loss below this leaves nothing to search for.
SOLVED = 1e-4
# Held-out samples are won back by one more fit, unless they are under this share.
SPARE_SHARE = 0.06
CURVE_POINTS, CURVE_SAMPLES = 10, 500


@dataclass(frozen=True)
class Options:
    """What the search may vary.

    `lengths` are the exposures to try, from short to long. `smoother` holds changes to the recipe.
    """

    lengths: list[int]
    focus: bool
    smoother: dict[str, Any]


@dataclass(frozen=True, eq=False)
class _Trial:
    recipe: Recipe
    trainers: list[Trainer]  # one per split
    calibration: Calibration
    loss: float


@dataclass
class Search:
    """Tries one change at a time, and keeps it if the held-out samples agree."""

    examples: Examples
    splits: list[Split]
    seed: int
    share: Share
    progress: Progress
    n_trials: int = 0
    # Exposures so far, and at most.
    shown: int = 0
    planned: int = 0

    def run(self, recipe: Recipe, options: Options) -> tuple[Network, Calibration]:
        shortest, *longer = options.lengths
        refit = len(self.splits[0][0]) < (1 - SPARE_SHARE) * len(self.examples.targets)
        tries = sum(options.lengths) + shortest * (MAX_FOCUSINGS * options.focus + bool(options.smoother))
        self.planned = tries * len(self.splits) + options.lengths[-1] * refit

        even = np.ones(self.examples.input.width, dtype=np.float32)
        best = self._try(replace(recipe, exposures=shortest), [even] * len(self.splits))
        if best.loss < SOLVED:
            options, longer = Options([shortest], focus=False, smoother={}), []
        for _ in range(MAX_FOCUSINGS * options.focus):
            latest = self._try(best.recipe, [_focused(trainer) for trainer in best.trainers])
            if latest.loss >= FOCUS_GAIN * best.loss:
                break
            best = latest
        gains = [trainer.senses.gains for trainer in best.trainers]
        if options.smoother:
            latest = self._try(replace(best.recipe, **options.smoother), gains)
            best = latest if latest.loss < SMOOTHER_GAIN * best.loss else best
        for length in longer:
            latest = self._try(replace(best.recipe, exposures=length), gains)
            if latest.loss >= LONGER_GAIN * best.loss:
                break
            best = latest

        trainer = best.trainers[0]
        if refit:
            everything = np.arange(len(self.examples.targets))
            trainer = self._train(
                best.recipe, everything, np.mean(gains, axis=0), "all samples", everything[:0]
            )
        return trainer.network(), best.calibration

    def _try(self, recipe: Recipe, gains: list[Floats]) -> _Trial:
        self.n_trials += 1
        trainers: list[Trainer] = []
        for (training, held), split_gains in zip(self.splits, gains, strict=True):
            curve = None if trainers else f"try {self.n_trials}"
            trainers.append(self._train(recipe, training, split_gains, curve, held))
        scores = np.vstack(
            [trainer.scores(held) for trainer, (_, held) in zip(trainers, self.splits, strict=True)]
        )
        targets = np.concatenate([self.examples.targets[held] for _, held in self.splits])
        calibration = Calibration.fit(scores, targets)
        # The Brier score, which a few confident mistakes sway less than they do the likelihood.
        errors = calibration.probabilities(scores)
        errors[np.arange(len(targets)), targets] -= 1
        return _Trial(recipe, trainers, calibration, float(np.square(errors).sum(axis=1).mean()))

    def _train(
        self, recipe: Recipe, positions: Positions, gains: Floats, curve: str | None, held: Positions
    ) -> Trainer:
        """Train one network. `curve` names its stage in the training curve, if it is to be shown."""
        self.progress.advance("feed-forward", self.shown / self.planned)
        trainer = Trainer(recipe, self.examples, positions, gains, self.seed, self.share)
        watched = held[:: 1 + len(held) // CURVE_SAMPLES]
        for done, loss in enumerate(trainer.feedback(), 1):
            shown = self.shown + recipe.exposures * done / recipe.n_rounds
            self.progress.advance("feedback", shown / self.planned)
            if curve and (recipe.n_rounds - done) % math.ceil(recipe.n_rounds / CURVE_POINTS) == 0:
                point = CurvePoint(stage=curve, step=done, loss=loss)
                if len(watched):
                    right = trainer.scores(watched).argmax(axis=1) == self.examples.targets[watched]
                    point["validation_accuracy"] = float(right.mean())
                self.progress.on_point(point)
        self.shown += recipe.exposures
        return trainer


def _focused(trainer: Trainer) -> Floats:
    """Gains in proportion to relevance, which leave the inputs' total variance as it was."""
    relevance = trainer.relevance() + np.float32(1e-6)
    variances = (trainer.probe[:, :-1] / trainer.senses.gains).var(axis=0) + np.float32(1e-6)
    return relevance * np.sqrt(variances.sum() / (variances * relevance**2).sum())
