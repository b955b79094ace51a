"""Membership: telling from a synthetic file which real rows it was made from (Meeus et al. 2025)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.utils.extmath import safe_sparse_dot

from dpsize_lib.limits import READ_CHARACTERS

FOLDS = 5
_ROWS_AT_ONCE = 500


def _ngrams(texts: Sequence[str]) -> Any:
    """Return which words and pairs of words each text has, as a sparse matrix."""
    vectorizer = HashingVectorizer(
        token_pattern=r"\w+", ngram_range=(1, 2), binary=True, norm=None, alternate_sign=False
    )
    return vectorizer.transform([text[:READ_CHARACTERS] for text in texts])


def _frequencies(ngrams: Any) -> np.ndarray:
    """Return the smoothed share of the texts that have each n-gram."""
    return (np.ravel(ngrams.sum(axis=0)) + 0.5) / (ngrams.shape[0] + 1)


def _likelihood_ratios(candidates: Any, synthetic: Any, reference: Any) -> np.ndarray:
    """Return how much likelier each candidate's n-grams are in the file than in the reference, on average."""
    log_ratios = np.log(_frequencies(synthetic) / _frequencies(reference))
    return candidates @ log_ratios / np.ravel(candidates.sum(axis=1)).clip(1)


def _nearest_cosines(candidates: Any, synthetic: Any) -> np.ndarray:
    """Return each candidate's highest cosine with a synthetic row. The unit vectors may be sparse."""
    nearest = []
    for start in range(0, candidates.shape[0], _ROWS_AT_ONCE):
        cosines = safe_sparse_dot(candidates[start : start + _ROWS_AT_ONCE], synthetic.T, dense_output=True)
        nearest.append(cosines.max(axis=1))
    return np.concatenate(nearest)


def membership_signals(
    candidates: Sequence[str],
    synthetic: Sequence[str],
    public: Sequence[str],
    real: Sequence[str],
    vectors: Callable[[Sequence[str]], np.ndarray],
) -> pd.DataFrame:
    """Return what the attacker sees of each candidate. It knows the file, public text and all real texts.

    Frequencies among the candidates alone would give away which side was sampled more thinly.
    """
    candidate_ngrams = _ngrams(candidates)
    real_ngrams = _ngrams(real)
    synthetic_ngrams = _ngrams(synthetic)
    weighting = TfidfTransformer().fit(real_ngrams)
    signals = {
        "against public text": _likelihood_ratios(candidate_ngrams, synthetic_ngrams, _ngrams(public)),
        "against real text": _likelihood_ratios(candidate_ngrams, synthetic_ngrams, real_ngrams),
        "nearest wording": _nearest_cosines(
            weighting.transform(candidate_ngrams), weighting.transform(synthetic_ngrams)
        ),
        "nearest meaning": _nearest_cosines(vectors(candidates), vectors(synthetic)),
    }
    return pd.DataFrame(signals)


def _folds(candidates: pd.DataFrame) -> np.ndarray:
    """Deal the persons out to the folds in turn, those with held-out rows first, so that all get some."""
    held_out_first = candidates.sort_values("is_member", kind="stable")["person"].unique()
    return pd.Index(held_out_first).get_indexer(candidates["person"]) % FOLDS


def guess_members(signals: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """Return each candidate's `score`, and whether the attacker has `guessed` that it is a member.

    Signals count relative to the others of their label, so that a difference in the labels' shares is not
    taken for a leak. Each candidate is judged by an attacker who has learnt on other people.
    """
    is_member = candidates["is_member"].to_numpy()
    folds = _folds(candidates)
    centred = signals - signals.groupby(candidates["label"].to_numpy()).transform("mean")
    features = (centred / centred.std().clip(lower=1e-9)).to_numpy()
    guessed = np.zeros(len(features), bool)
    judged_scores = np.zeros(len(features))
    for fold in range(FOLDS):
        judged = folds == fold
        learning = ~judged
        attacker = LogisticRegression(class_weight="balanced").fit(features[learning], is_member[learning])
        scores = attacker.decision_function(features)
        false_alarms, hits, thresholds = roc_curve(is_member[learning], scores[learning])
        best_threshold = thresholds[np.argmax(hits - false_alarms)]
        guessed[judged] = scores[judged] >= best_threshold
        judged_scores[judged] = scores[judged]
    return pd.DataFrame({"score": judged_scores, "guessed": guessed})
