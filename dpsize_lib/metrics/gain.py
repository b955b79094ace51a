"""The relative gain gamma. All scores are in percent."""

import math

from dpsize_lib.config.datasets import MajorityGuess


def majority_score(share: float, guess: MajorityGuess) -> float:
    """Return the utility that counts as zero, given the share (0 to 1) of the most frequent class.

    A majority guess earns `share` in micro-F1. The paper subtracts that class's own F1, which is higher.
    """
    scores = {"majority_share": share, "majority_f1": 2 * share / (1 + share), "none": 0.0}
    return 100 * scores[guess]


def relative_gain(
    utility: float, baseline_utility: float, attack: float, baseline_attack: float, majority: float
) -> float:
    """Return the share of utility kept less the share of the attacker's success kept, or NaN if undefined."""
    # The margin keeps rounding from turning a baseline that equals the guess into a tiny denominator.
    if baseline_utility <= majority + 1e-9 or baseline_attack <= 0:
        return math.nan
    utility_kept = (utility - majority) / (baseline_utility - majority)
    attack_kept = attack / baseline_attack
    return utility_kept - attack_kept
