"""The checks of a synthesizer. They see it only through `measure` and `write`."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import qr
from scipy.stats import chi2

from dpsize_lib.audit.checks import Check
from dpsize_lib.audit.guessing import guessing_check
from dpsize_lib.audit.planted import LABELS, PLANTED, SECRET_LETTERS, PlantedCorpus
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.models.gaussian import gaussian_epsilon
from dpsize_lib.mechanisms.protocols import AddsGaussianSums, Synthesizer, offers
from dpsize_lib.mechanisms.summary import Summary
from dpsize_lib.mechanisms.text_vectors import TextVectors
from dpsize_lib.stages.synthesize import write_from_summary

_CHECKS = 4
_GUESSES = 2000
_NOISE_DRAWS = 30
_WRITTEN_ROWS = 400
_OWN_SHARE = 0.5


def _measure(synthesizer: Synthesizer, rows: pd.DataFrame, seed: int) -> Summary:
    return synthesizer.measure(rows[["text", "label", "person"]], np.random.default_rng(seed))


def _has_same_form(first: Summary, second: Summary) -> bool:
    return first.strings() == second.strings() and len(first.numbers()) == len(second.numbers())


def secrets_check(secrets: set[str], outputs: list[str], guarantee: Guarantee, risk: float) -> Check:
    """Bound epsilon by the secrets that stand in the output.

    Without its person, a random secret stands at a given place with a chance of 26^-16. By Markov's
    inequality, the chance with its person is at least `risk` times the share that was found.
    """
    output = " ".join(outputs).casefold()
    found = len(secrets.intersection(re.findall(f"(?=([a-z]{{{SECRET_LETTERS}}}))", output)))
    by_chance = max(1, len(output)) * 26.0**-SECRET_LETTERS
    least_chance = risk * found / len(secrets) - guarantee.delta
    return Check(
        "secrets",
        "the summary and the file",
        guarantee.epsilon,
        lower_bound=math.log(max(1, least_chance / by_chance)),
        trials=len(secrets),
        evidence=f"{found:,} of {len(secrets):,} secret words and labels came out",
        detectable=math.inf,  # Finding none says nothing of epsilon.
    )


def _file_checks(
    synthesizer: Synthesizer,
    corpus: PlantedCorpus,
    vectors: TextVectors,
    risk: float,
    rng: np.random.Generator,
) -> Iterator[Check]:
    """Have one file written, look for secrets, and guess the planted people by their nearest texts in it."""
    is_included = rng.random(PLANTED) < 0.5
    rows = pd.concat([corpus.with_planted(np.flatnonzero(is_included)), corpus.loners], ignore_index=True)
    summary = _measure(synthesizer, rows, int(rng.integers(2**63)))
    texts = write_from_summary(synthesizer, summary, _WRITTEN_ROWS, rng, None)["text"].tolist()
    guarantee = synthesizer.guarantee()
    yield secrets_check(set(rows["secret"]), [*summary.strings(), *texts], guarantee, risk)
    if texts:
        planted_texts = corpus.planted.drop_duplicates("person")["text"].tolist()
        scores = (vectors(planted_texts) @ vectors(texts).T).max(axis=1)
        # Most leaks would not show in this way, so it does not count as a test of the claim.
        yield replace(guessing_check("the file", scores, is_included, guarantee, risk), detectable=math.inf)


def _distinguishable(effects: np.ndarray) -> np.ndarray:
    """Return planted people whose effects cannot stand in for each other. A small summary has few."""
    triangle, order = qr(effects.T, mode="r", pivoting=True)
    own_lengths = np.abs(np.diag(triangle))
    return order[: np.count_nonzero(own_lengths >= _OWN_SHARE * own_lengths[0])]


def _summary_game(
    synthesizer: Synthesizer,
    corpus: PlantedCorpus,
    base: Summary,
    effects: np.ndarray,
    guesses: int,
    risk: float,
    rng: np.random.Generator,
) -> Check:
    """Guess the planted people of many summaries, by least squares on each one's known effect."""
    persons = _distinguishable(effects)
    unmixing = np.linalg.pinv(effects[persons].T)
    runs = math.ceil(guesses / len(persons))
    is_included = rng.random((runs, len(persons))) < 0.5
    scores = np.zeros(is_included.shape)
    for run in range(runs):
        rows = corpus.with_planted(persons[is_included[run]])
        summary = _measure(synthesizer, rows, int(rng.integers(2**63)))
        if _has_same_form(summary, base):
            scores[run] = unmixing @ (summary.numbers() - base.numbers())
    if runs > 1:  # This takes out the noise of `base`, which all runs share.
        scores -= scores.mean(axis=0)
    return guessing_check("the summary", scores.ravel(), is_included.ravel(), synthesizer.guarantee(), risk)


def _statistic_of_each_number(summary: Summary) -> np.ndarray:
    """Return 0 for the counts among `Summary.numbers`, 1 for the first array, and so on."""
    sizes = [array.size for array in summary.arrays.values() if array.dtype.kind != "U"]
    return np.repeat(np.arange(1 + len(sizes)), [len(summary.counts), *sizes])


def _noise_check(
    synthesizer: Synthesizer, corpus: PlantedCorpus, base: Summary, effects: np.ndarray, risk: float
) -> Check:
    """Hold one person's largest effect against the noise, which has one sigma for each statistic."""
    summaries = [_measure(synthesizer, corpus.crowd, seed) for seed in range(_NOISE_DRAWS)]
    draws = np.stack([summary.numbers() for summary in summaries if _has_same_form(summary, base)])
    statistics = _statistic_of_each_number(base)
    squares = np.bincount(statistics, np.square(draws - draws.mean(axis=0)).sum(axis=0))
    degrees = np.bincount(statistics) * (len(draws) - 1)
    most_variances = squares / chi2.ppf(risk / len(squares), degrees.clip(1))
    shift = math.sqrt((np.square(effects) / most_variances.clip(1e-18)[statistics]).sum(axis=1).max())
    guarantee = synthesizer.guarantee()
    return Check(
        "noise",
        "a person with many rows and labels",
        guarantee.epsilon,
        lower_bound=gaussian_epsilon(1 / shift, guarantee.delta) if shift else 0.0,
        trials=len(draws),
        evidence=f"one person moves the summary by {shift:.3g} times its noise",
    )


def _summary_checks(
    synthesizer: Synthesizer, corpus: PlantedCorpus, guesses: int, risk: float, rng: np.random.Generator
) -> Iterator[Check]:
    """Find each planted person's effect on the summary. With one seed, the noise cancels."""
    base = _measure(synthesizer, corpus.crowd, 0)
    if not base.labels or not base.equals(_measure(synthesizer, corpus.crowd, 0)):
        return
    with_each = [_measure(synthesizer, corpus.with_planted([person]), 0) for person in range(PLANTED)]
    has_gaussian_sums = offers(synthesizer, AddsGaussianSums) and synthesizer.gaussian_sums
    if all(_has_same_form(summary, base) for summary in with_each):
        effects = np.stack([summary.numbers() - base.numbers() for summary in with_each])
        if not effects.any():
            return
        yield _summary_game(synthesizer, corpus, base, effects, guesses, risk, rng)
        if has_gaussian_sums:
            yield _noise_check(synthesizer, corpus, base, effects, risk)
    elif has_gaussian_sums and all(summary.labels == base.labels for summary in with_each):
        evidence = "one person changes which sums there are"
        yield Check(
            "form", "a person with new words", synthesizer.guarantee().epsilon, math.inf, evidence=evidence
        )


def synthesizer_checks(
    synthesizer: Synthesizer, settings: AuditSettings, vectors: TextVectors
) -> list[Check]:
    """Run every check. `vectors` is the attacker's encoder."""
    risk = (1 - settings.confidence) / _CHECKS
    corpus_rng, summary_rng, file_rng = np.random.default_rng(settings.seed).spawn(3)
    corpus = PlantedCorpus.invent(synthesizer.guarantee(), LABELS, corpus_rng)
    labels = _measure(synthesizer, corpus.crowd, 0).labels
    if labels and set(labels).isdisjoint(LABELS):  # It has public labels of its own, and may ignore others.
        corpus = PlantedCorpus.invent(synthesizer.guarantee(), labels[: len(LABELS)], corpus_rng)
    return [
        *_summary_checks(synthesizer, corpus, settings.trials or _GUESSES, risk, summary_rng),
        *_file_checks(synthesizer, corpus, vectors, risk, file_rng),
    ]
