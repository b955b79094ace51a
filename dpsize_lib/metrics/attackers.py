"""Attackers that are derived from stored predictions: the one who pools texts, and the strongest of all."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm

from dpsize_lib.metrics.bootstrap import Estimate

GUESS = "guess"


@dataclass(frozen=True)
class Attack:
    score: Estimate
    chance: Estimate
    """What always naming the most frequent class earns on the same rows."""
    one_class: bool = False

    @property
    def advantage(self) -> Estimate:
        return self.score - self.chance

    @property
    def beats_chance(self) -> bool:
        return self.advantage.interval()[0] > 0


def pool_texts(predictions: pd.DataFrame, texts: int, by_votes: bool = False) -> pd.DataFrame:
    """Cut each author's rows into sets of `texts`, and name the class with the most evidence for each set.

    Returns per set its first `id`, its `truth`, and `credit`: 1 if right, shared out among ties.
    """
    authors = predictions.groupby("truth", sort=False)
    turn = authors.cumcount() // texts
    rows = predictions.assign(turn=turn)[turn < authors["truth"].transform("size") // texts]
    rows["pool"] = rows.groupby(["truth", "turn"], sort=False).ngroup()
    if by_votes or rows.empty:
        evidence = rows.assign(leading=rows["predicted"], leads=1.0)
    else:
        evidence = rows[["pool", "truth", "leading", "leads"]].explode(["leading", "leads"])
    totals = (
        evidence.astype({"leads": float}).groupby(["pool", "truth", "leading"], as_index=False)["leads"].sum()
    )
    best = totals[totals["leads"] == totals.groupby("pool")["leads"].transform("max")]
    credit = (best["leading"] == best["truth"]).groupby(best["pool"]).mean()
    return rows.groupby("pool")[["id", "truth"]].first().assign(credit=credit)


def strongest(attacks: Mapping[str, Attack]) -> tuple[str, Attack]:
    """The one with the highest score, or the guess if none beats it.

    The best of several is partly the luckiest, so its draws are spread out by Bonferroni's factor. Upwards
    they reach as far as any rival's, since a rival that scored less may in truth be stronger.
    """
    name, best = max(attacks.items(), key=lambda item: item[1].score.value)
    chance, draws = best.chance, best.score.draws
    spread = norm.isf(0.025 / len(attacks)) / norm.isf(0.025)
    draws = best.score.value + spread * (draws - best.score.value)
    upper = np.argsort(draws)[len(draws) // 2 :]
    rivals = np.max([np.sort(attack.score.draws)[len(draws) // 2 :] for attack in attacks.values()], axis=0)
    draws[upper] = np.maximum(draws[upper], rivals)
    score = Estimate(max(best.score.value, chance.value), np.maximum(draws, chance.draws).clip(max=100))
    return GUESS if best.score.value <= chance.value else name, Attack(score, chance)
