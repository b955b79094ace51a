"""The distinguishing game, which sees a mechanism through its text output alone.

If a mechanism is (epsilon, delta)-DP, then P(E | first) <= exp(epsilon) P(E | second) + delta for every event
E. Half of the trials choose an event, and the other half bound its two probabilities.
"""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import bisect
from scipy.special import expit
from scipy.stats import beta, binom
from sklearn.feature_extraction.text import CountVectorizer

from dpsize_lib.audit.checks import Check, Pair, claimed_epsilon
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.stages.privatize import privatize

_PLACES, _POWER = 32, 0.8


def epsilon_bound(
    hits: np.ndarray, false_hits: np.ndarray, trials: int, delta: float, risk: float
) -> np.ndarray:
    """From Clopper-Pearson bounds on both rates. It is too high with a chance of at most `risk`."""
    low = np.where(hits > 0, beta.ppf(risk / 2, np.maximum(hits, 1), trials - hits + 1), 0.0)
    high = np.where(
        false_hits < trials, beta.isf(risk / 2, false_hits + 1, np.maximum(trials - false_hits, 1)), 1.0
    )
    return np.log(np.maximum((low - delta) / high, 1.0))


def detectable(claimed: float, trials: int, delta: float, risk: float) -> float:
    """The true epsilon at which randomised response, the easiest leak to see, is flagged with `_POWER`."""

    def surplus(epsilon: float) -> float:
        levels, false = (np.arange(100) + 0.5) / 100, (1 - delta) * expit(-epsilon)
        hits, false_hits = (binom.ppf(levels, trials, rate) for rate in (1 - false, false))
        return (
            (epsilon_bound(hits[:, None], false_hits, trials, delta, risk) > claimed).mean() - _POWER + 1e-9
        )

    if math.isinf(claimed) or surplus(claimed + 20) < 0:
        return math.inf
    return claimed if surplus(claimed) >= 0 else bisect(surplus, claimed, claimed + 20, xtol=1e-3) + 1e-3


def _features(text: str) -> list[str]:
    """Each begins with its kind, which is all that a report shows of it."""
    words = re.findall(r"\w+|\S", text)
    return [
        f"one whole output:{text}",
        *(f"a word's presence:{word}" for word in words),
        *(f"a word in its place:{place} {word}" for place, word in enumerate(words[:_PLACES])),
    ]


def _scores(
    texts: Sequence[str], first: np.ndarray, turn: np.ndarray
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Numbers whose thresholds are the events to choose from, with the trials that may judge them."""
    choosing = turn < 2
    yield "the number of words", np.array([len(text.split()) for text in texts]), choosing
    yield "the number of characters", np.array(list(map(len, texts))), choosing

    vectorizer = CountVectorizer(analyzer=_features, binary=True).fit(np.array(texts, dtype=object)[choosing])
    present, names = vectorizer.transform(texts).tocsc(), vectorizer.get_feature_names_out()

    def counts(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return present.T @ (rows & first).astype(int), present.T @ (rows & ~first).astype(int)

    one, other = counts(choosing)
    for column in np.argsort(-np.abs(one - other) / np.sqrt(one + other), kind="stable")[:50]:
        yield names[column].partition(":")[0], present[:, [column]].toarray()[:, 0], choosing
    # Evidence that is spread over many features. Weights learnt on a trial would flatter it, hence the turns.
    one, other = counts(turn == 0)
    weights = np.log((one + 1) / (other + 1))
    yield "a naive Bayes score", present @ weights, turn == 1
    # Whether all of the output is of a kind that one text gives often and the other never.
    for side in (one == 0) & (other >= 3), (other == 0) & (one >= 3):
        yield "features seen with one text only", present @ side.astype(int), turn == 1


def play(
    mechanism: Mechanism, pair: Pair, subject: str, trials: int, risk: float, seed: np.random.SeedSequence
) -> Check:
    trials -= trials % 4
    texts = [
        text
        for one, noise in zip(pair, seed.spawn(2), strict=True)
        for text in privatize(mechanism, [one] * trials, noise)
    ]
    first = np.arange(2 * trials) < trials
    turn = np.tile(np.arange(trials) * 4 // trials, 2)
    delta, held = mechanism.guarantee().delta, turn >= 2

    best, chosen = -1.0, ("", held, first)
    for name, values, judges in _scores(texts, first, turn):
        for score in (values, -values):
            thresholds = np.unique(np.quantile(score[judges], np.linspace(0, 1, 201), method="lower"))
            for side in (first, ~first):
                hits, false_hits = (
                    rows.sum() - np.searchsorted(np.sort(score[rows]), thresholds)
                    for rows in (judges & side, judges & ~side)
                )
                # At a stricter level, so that an event which was merely lucky is seldom the one chosen.
                bounds = epsilon_bound(hits, false_hits, judges.sum() // 2, delta, risk / 10)
                if bounds.max() > best:
                    best, chosen = bounds.max(), (name, score >= thresholds[bounds.argmax()], side)

    name, event, side = chosen
    hits, false_hits, scored = (event & held & side).sum(), (event & held & ~side).sum(), trials // 2
    claimed = claimed_epsilon(mechanism, pair)
    return Check(
        "game",
        subject,
        claimed,
        lower_bound=float(epsilon_bound(hits, false_hits, scored, delta, risk)),
        reachable=float(epsilon_bound(np.array(scored), np.array(0), scored, delta, risk)),
        trials=trials,
        detectable=detectable(claimed, scored, delta, risk),
        evidence=f"{name}: {hits:,} against {false_hits:,} of {scored:,}" if best > 0 else "no telling event",
    )
