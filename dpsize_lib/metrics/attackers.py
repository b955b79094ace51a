"""Attackers that are derived from stored predictions: the one who pools texts, and the strongest of all."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from dpsize_lib.metrics.bootstrap import Estimate

GUESS = "guess"
"""The name of the strongest attacker where none beats a guess."""


@dataclass(frozen=True)
class ScoreWithChance:
    """The score of an attacker or a classifier, with the score of a guess to compare it with."""

    score: Estimate
    chance: Estimate
    """What always naming the most frequent class earns on the same rows."""
    one_class: bool = False
    """Whether it named the same class for every row."""

    @property
    def advantage(self) -> Estimate:
        """The lead of the score over the guess."""
        return self.score - self.chance

    @property
    def beats_chance(self) -> bool:
        """Whether the whole interval of the advantage is above zero."""
        low, _ = self.advantage.interval()
        return low > 0


def _cut_into_pools(predictions: pd.DataFrame, texts: int) -> pd.DataFrame:
    """Number each author's sets of `texts` rows in a column `pool`, and drop the rows that are left over."""
    authors = predictions.groupby("truth", sort=False)
    turn = authors.cumcount() // texts
    full_pools = authors["truth"].transform("size") // texts
    rows = predictions.assign(turn=turn)[turn < full_pools]
    rows["pool"] = rows.groupby(["truth", "turn"], sort=False).ngroup()
    return rows


def pool_texts(predictions: pd.DataFrame, texts: int, by_votes: bool = False) -> pd.DataFrame:
    """Cut each author's rows into sets of `texts`, and name the class with the most evidence for each set.

    The evidence is the sum of the classifier's scores, or with `by_votes` the number of its predictions.
    The result has for each set its first `id`, its `truth`, and `credit`: 1 if right, shared out among ties.
    """
    rows = _cut_into_pools(predictions, texts)
    if by_votes or rows.empty:
        evidence = rows.assign(leading=rows["predicted"], leads=1.0)
    else:
        evidence = rows[["pool", "truth", "leading", "leads"]].explode(["leading", "leads"])
    evidence = evidence.astype({"leads": float})
    totals = evidence.groupby(["pool", "truth", "leading"], as_index=False)["leads"].sum()
    winners = totals[totals["leads"] == totals.groupby("pool")["leads"].transform("max")]
    is_right = winners["leading"] == winners["truth"]
    credit = is_right.groupby(winners["pool"]).mean()
    return rows.groupby("pool")[["id", "truth"]].first().assign(credit=credit)


def _draws_of_the_best(best: Estimate, rivals: list[Estimate]) -> np.ndarray:
    """Return the draws of the best of the `rivals`, widened for its having been picked from among them.

    The best of several is partly the luckiest, so its draws are spread out by Bonferroni's factor. Upwards
    they reach as far as any rival's, since a rival that scored less may in truth be stronger.
    """
    spread = NormalDist().inv_cdf(0.025 / len(rivals)) / NormalDist().inv_cdf(0.025)
    draws = best.value + spread * (best.draws - best.value)
    middle = len(draws) // 2
    upper_half = np.argsort(draws)[middle:]
    highest_of_rivals = np.max([np.sort(rival.draws)[middle:] for rival in rivals], axis=0)
    draws[upper_half] = np.maximum(draws[upper_half], highest_of_rivals)
    return draws


def strongest(attacks: Mapping[str, ScoreWithChance]) -> tuple[str, ScoreWithChance]:
    """Return the name and the result of the attack that scores highest, or of the guess if none beats it."""
    name = max(attacks, key=lambda name: attacks[name].score.value)
    best = attacks[name]
    draws = _draws_of_the_best(best.score, [attack.score for attack in attacks.values()])
    draws = np.maximum(draws, best.chance.draws).clip(max=100)
    score = Estimate(max(best.score.value, best.chance.value), draws)
    if best.score.value <= best.chance.value:
        name = GUESS
    return name, ScoreWithChance(score, best.chance)
