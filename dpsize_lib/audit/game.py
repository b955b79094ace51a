"""The distinguishing game, which sees a mechanism through its text output alone.

If a mechanism is (epsilon, delta)-DP, then P(E | first) <= exp(epsilon) P(E | second) + delta for every event
E. Half of the trials choose an event, and the other half bound its two probabilities.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import bisect
from scipy.special import expit
from scipy.stats import binom
from sklearn.feature_extraction.text import CountVectorizer

from dpsize_lib.audit.checks import Check, Pair, claimed_epsilon
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.metrics.binomial import clopper_pearson
from dpsize_lib.stages.privatize import privatize

_PLACES = 32
"""So many words at the start of an output are also features together with their places."""
_SINGLE_FEATURES = 50
"""So many of the features that differ most between the two texts are tried one by one."""
_POWER = 0.8


@dataclass(frozen=True)
class _Trials:
    """The outputs for both texts of a pair."""

    outputs: list[str]
    is_first: np.ndarray
    """Whether each output is a rewrite of the first text."""
    quarter: np.ndarray
    """Each text's outputs are cut into the quarters 0 to 3. The first two choose the event."""

    @property
    def is_choosing(self) -> np.ndarray:
        return self.quarter < 2


@dataclass(frozen=True)
class _Statistic:
    """A number for each output. Its thresholds are events to choose from."""

    name: str
    values: np.ndarray
    is_judge: np.ndarray
    """Whether each trial may be used to choose among these events."""


@dataclass(frozen=True)
class _Event:
    """Something that an output may show, and that one of the two texts seems to cause more often."""

    name: str
    occurs: np.ndarray
    """Whether it occurs in each trial."""
    is_favoured: np.ndarray
    """Whether each trial is of the text that seems to cause it."""
    promise: float
    """The bound on epsilon that it gave on the trials that chose it."""


def epsilon_bound(
    hits: np.ndarray, false_hits: np.ndarray, trials: int, delta: float, risk: float
) -> np.ndarray:
    """Return a lower bound on epsilon, from how often an event occurred in `trials` trials of each text.

    It is too high with a chance of at most `risk`.
    """
    least_rate = clopper_pearson(hits, trials, risk / 2).low
    most_false_rate = clopper_pearson(false_hits, trials, risk / 2).high
    return np.log(np.maximum((least_rate - delta) / most_false_rate, 1.0))


def detectable_epsilon(claimed: float, trials: int, delta: float, risk: float) -> float:
    """Return the smallest true epsilon that a game flags with a chance of `_POWER`.

    That is for randomised response, which is the easiest leak to see.
    """
    quantiles = (np.arange(100) + 0.5) / 100

    def surplus_power(epsilon: float) -> float:
        false_rate = (1 - delta) * expit(-epsilon)
        hits = binom.ppf(quantiles, trials, 1 - false_rate)
        false_hits = binom.ppf(quantiles, trials, false_rate)
        is_flagged = epsilon_bound(hits[:, None], false_hits, trials, delta, risk) > claimed
        return is_flagged.mean() - _POWER + 1e-9

    largest = claimed + 20
    if math.isinf(claimed) or surplus_power(largest) < 0:
        return math.inf
    if surplus_power(claimed) >= 0:
        return claimed
    return bisect(surplus_power, claimed, largest, xtol=1e-3) + 1e-3


def _run_trials(mechanism: Mechanism, pair: Pair, count: int, seed: np.random.SeedSequence) -> _Trials:
    """Rewrite each text of the pair `count` times."""
    outputs: list[str] = []
    for text, text_seed in zip(pair, seed.spawn(2), strict=True):
        outputs.extend(privatize(mechanism, [text] * count, text_seed))
    is_first = np.arange(2 * count) < count
    quarter = np.tile(np.arange(count) * 4 // count, 2)
    return _Trials(outputs, is_first, quarter)


def _features(output: str) -> list[str]:
    """Return the features of an output. Each begins with its type, which is all that a report shows of it."""
    words = re.findall(r"\w+|\S", output)
    features = [f"one whole output:{output}"]
    features += [f"a word's presence:{word}" for word in words]
    features += [f"a word in its place:{place} {word}" for place, word in enumerate(words[:_PLACES])]
    return features


def _length_statistics(trials: _Trials) -> Iterator[_Statistic]:
    words = np.array([len(output.split()) for output in trials.outputs])
    yield _Statistic("the number of words", words, trials.is_choosing)
    characters = np.array([len(output) for output in trials.outputs])
    yield _Statistic("the number of characters", characters, trials.is_choosing)


def _feature_statistics(trials: _Trials) -> Iterator[_Statistic]:
    """Yield the presence of the most telling features one by one, and then sums over many features."""
    vectorizer = CountVectorizer(analyzer=_features, binary=True)
    vectorizer.fit(np.array(trials.outputs, dtype=object)[trials.is_choosing])
    has_feature = vectorizer.transform(trials.outputs).tocsc()
    features = vectorizer.get_feature_names_out()

    def count_by_text(is_counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return how often each feature occurs in these trials, for the first text and for the second."""
        with_first = has_feature.T @ (is_counted & trials.is_first).astype(int)
        with_second = has_feature.T @ (is_counted & ~trials.is_first).astype(int)
        return with_first, with_second

    with_first, with_second = count_by_text(trials.is_choosing)
    contrast = np.abs(with_first - with_second) / np.sqrt(with_first + with_second)
    for column in np.argsort(-contrast, kind="stable")[:_SINGLE_FEATURES]:
        feature_type = features[column].partition(":")[0]
        yield _Statistic(feature_type, has_feature[:, [column]].toarray()[:, 0], trials.is_choosing)

    # Evidence may be spread over many features. Weights would flatter the trials that they were learnt on, so
    # the first quarter learns them and the second judges.
    with_first, with_second = count_by_text(trials.quarter == 0)
    is_judge = trials.quarter == 1
    weights = np.log((with_first + 1) / (with_second + 1))
    yield _Statistic("a naive Bayes score", has_feature @ weights, is_judge)

    # An output may also be of a sort that one text gives often and the other never.
    only_with_second = (with_first == 0) & (with_second >= 3)
    only_with_first = (with_second == 0) & (with_first >= 3)
    for is_exclusive in (only_with_second, only_with_first):
        yield _Statistic("features seen with one text only", has_feature @ is_exclusive.astype(int), is_judge)


def _count_reaching(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return how many of the values are at least as high as each threshold."""
    return len(values) - np.searchsorted(np.sort(values), thresholds)


def _threshold_events(statistic: _Statistic, trials: _Trials, delta: float, risk: float) -> Iterator[_Event]:
    """Yield for each text the best event that the statistic is high, and the best that it is low."""
    is_judge = statistic.is_judge
    for values in (statistic.values, -statistic.values):
        thresholds = np.unique(np.quantile(values[is_judge], np.linspace(0, 1, 201), method="lower"))
        for is_favoured in (trials.is_first, ~trials.is_first):
            hits = _count_reaching(values[is_judge & is_favoured], thresholds)
            false_hits = _count_reaching(values[is_judge & ~is_favoured], thresholds)
            bounds = epsilon_bound(hits, false_hits, is_judge.sum() // 2, delta, risk)
            occurs = values >= thresholds[bounds.argmax()]
            yield _Event(statistic.name, occurs, is_favoured, promise=bounds.max())


def _choose_event(trials: _Trials, delta: float, risk: float) -> _Event:
    """Return the event that tells the two texts apart best in the first half of the trials."""
    strict_risk = risk / 10  # so that an event which was merely lucky is seldom the one chosen
    events: list[_Event] = []
    for statistic in [*_length_statistics(trials), *_feature_statistics(trials)]:
        events.extend(_threshold_events(statistic, trials, delta, strict_risk))
    return max(events, key=lambda event: event.promise)


def play_game(
    mechanism: Mechanism, pair: Pair, subject: str, trials: int, risk: float, seed: np.random.SeedSequence
) -> Check:
    """Rewrite each text of the pair `trials` times, and return the bound on epsilon that the outputs show."""
    trials -= trials % 4
    played = _run_trials(mechanism, pair, trials, seed)
    delta = mechanism.guarantee().delta
    event = _choose_event(played, delta, risk)

    scored_trials = trials // 2
    scored_occurrences = event.occurs & ~played.is_choosing
    hits = (scored_occurrences & event.is_favoured).sum()
    false_hits = (scored_occurrences & ~event.is_favoured).sum()
    evidence = "no telling event"
    if event.promise > 0:
        evidence = f"{event.name}: {hits:,} against {false_hits:,} of {scored_trials:,}"
    claimed = claimed_epsilon(mechanism, pair)
    return Check(
        "game",
        subject,
        claimed,
        lower_bound=float(epsilon_bound(hits, false_hits, scored_trials, delta, risk)),
        reachable=float(epsilon_bound(np.array(scored_trials), np.array(0), scored_trials, delta, risk)),
        trials=trials,
        detectable=detectable_epsilon(claimed, scored_trials, delta, risk),
        evidence=evidence,
    )
