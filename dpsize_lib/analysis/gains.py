"""A variant's strongest attacker, and its gammas: the share of utility kept, less that of the attack."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dpsize_lib.analysis.files import NO_CLASSIFIER, Row
from dpsize_lib.analysis.measure_rows import estimate_row, fit_row
from dpsize_lib.attacks.catalogue import BASELINE, FITTED, INFERRING
from dpsize_lib.config.datasets import MajorityGuess
from dpsize_lib.metrics.attackers import ScoreWithChance, strongest
from dpsize_lib.metrics.bootstrap import Estimate
from dpsize_lib.metrics.gain import majority_score

Fits = dict[tuple[str, str], ScoreWithChance]
"""Models by classifier and metric. A utility model is held like an attacker: a score and its chance."""


def attacker_name(classifier: str, role: str) -> str:
    """Return a name such as "linear adaptive", or the role alone for an attacker that has no classifier."""
    return f"{classifier} {role}".strip()


def _all_failed(attackers: Mapping[str, ScoreWithChance]) -> bool:
    """Tell whether no attacker learnt anything, in which case a low score may be a failure of training."""
    trained = []
    for name, attacker in attackers.items():
        role = name.split()[-1]
        if INFERRING[role].learns_from_rewrites:
            trained.append(attacker)
    if not trained:
        trained = list(attackers.values())
    return all(attacker.one_class for attacker in trained)


@dataclass(frozen=True)
class Gains:
    """The models of one variant beside those on original text, at one size."""

    fits: Fits
    baseline: Fits
    classifiers: Sequence[str]
    majority_guess: MajorityGuess

    def _utility_kept(self, classifier: str) -> Estimate:
        """Return the share of the original text's lead over a guess that the variant keeps."""
        original = self.baseline[classifier, "utility"]
        guess = Estimate(
            majority_score(original.chance.value / 100, self.majority_guess),
            np.vectorize(majority_score)(original.chance.draws / 100, self.majority_guess),
        )
        return (self.fits[classifier, "utility"].score - guess).over(original.score - guess)

    def paper_rows(self, values: Mapping[tuple[str, str], float]) -> Iterator[Row]:
        """Yield the paper's gammas with intervals. `values` has them by classifier and metric."""
        for (classifier, role), attacker in self.fits.items():
            if role not in FITTED or (classifier, "utility") not in self.fits:
                continue
            metric = f"gamma_{role}"
            original = self.baseline[classifier, BASELINE]
            attack_kept = attacker.score.over(original.score)
            draws = (self._utility_kept(classifier) - attack_kept).draws
            flags = [] if original.beats_chance else ["not_measurable"]
            gain = Estimate(values[classifier, metric], draws)
            yield estimate_row(metric, gain, flags, classifier=classifier)

    def _attackers(self, fits: Fits, is_pooling: bool) -> dict[str, ScoreWithChance]:
        """Return the attackers of the attribute by name: those who pool texts, or those who do not."""
        attackers = {}
        for classifier in [*self.classifiers, NO_CLASSIFIER]:
            for role in INFERRING:
                metric = f"pooled_{role}" if is_pooling else role
                if (classifier, metric) in fits:
                    attackers[attacker_name(classifier, role)] = fits[classifier, metric]
        return attackers

    def strongest_rows(self, metric: str, utility_flags: Sequence[str]) -> Iterator[Row]:
        """Yield the best attacker's row and, for rewrites with a label, the gamma against that attacker.

        `metric` is "strongest" or "pooled". `utility_flags` are the doubts about the utility models.
        """
        is_pooling = metric == "pooled"
        attackers = self._attackers(self.fits, is_pooling)
        if not attackers:
            return
        name, attacker = strongest(attackers)
        _, original = strongest(self._attackers(self.baseline, is_pooling))
        is_measurable = original.beats_chance
        all_failed = _all_failed(attackers)

        attacker_flags = []
        if not is_measurable:
            attacker_flags.append("not_measurable")
        if all_failed:
            attacker_flags.append("one_class")
        yield fit_row(metric, attacker, attacker_flags, attacker=name)

        if self.fits is self.baseline or (self.classifiers[0], "utility") not in self.fits:
            return
        utility_kept = self._utility_kept(self.classifiers[0])
        attack_kept = attacker.score.over(original.score)
        blanking = 1 if is_measurable else np.nan
        gain = (utility_kept - attack_kept).scaled(blanking)

        flags = list(utility_flags)
        if not is_measurable:
            flags.append("not_measurable")
        if all_failed:
            flags.append("one_class_attacker")
        if np.isnan(utility_kept.value):
            flags.append("undefined")
        if "unstable" not in flags and np.isinf(gain.interval()).any():
            flags.append("unbounded")
        yield estimate_row(f"gamma_{metric}", gain, flags, attacker=name)
        if not is_pooling:
            yield estimate_row("utility_kept", utility_kept, flags)
            yield estimate_row("attack_kept", attack_kept.scaled(blanking), flags, attacker=name)
