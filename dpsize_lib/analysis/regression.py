"""The paper's OLS of mean gamma, reduced to the terms that the data at hand can identify."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS

MECHANISM_CODES = {"diffractor": 1, "dp_prompt": 2, "dp_bart": 3}
CORPUS_TERMS = ["avg_words", "utility_labels", "log_privacy_labels"]
PAPER_TERMS = [
    "const",
    "log_size",
    "avg_words",
    "mechanism",
    "epsilon",
    "utility_labels",
    "log_privacy_labels",
]
COLUMNS = ["term", "coef", "std_err", "t", "p"]


@dataclass(frozen=True)
class Regression:
    """A fitted regression, whose table has the `COLUMNS` and a row for each term."""

    table: pd.DataFrame
    r_squared: float
    dropped: dict[str, str]
    """Why each missing term is missing."""


def _rank(terms: pd.DataFrame) -> int:
    """Return how many of the columns are linearly independent."""
    return int(np.linalg.matrix_rank(terms.to_numpy(dtype=float)))


def _candidates(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the possible predictors, and the reason for each of the paper's that is not among them.

    Of two predictors that share an effect, the one with the better claim to it comes first.
    """
    terms = pd.DataFrame({"const": 1.0}, index=rows.index)
    dropped = {}
    corpora = rows["dataset"].unique()
    if len(corpora) > len(CORPUS_TERMS):
        terms["avg_words"] = rows["avg_words"]
        terms["utility_labels"] = rows["utility_labels"]
        terms["log_privacy_labels"] = np.log(rows["privacy_labels"].astype(float))
    else:
        # With fewer corpora, whichever of the three came first would take the credit for all of them.
        reason = f"corpus-level terms need {len(CORPUS_TERMS) + 1} corpora, and the study has {len(corpora)}"
        dropped = dict.fromkeys(CORPUS_TERMS, reason)
    # Indicators take up what those terms leave, or gaps between corpora would pass for an effect of size.
    for corpus in corpora[1:]:
        widened = terms.assign(**{f"corpus[{corpus}]": rows["dataset"] == corpus})
        if _rank(widened) > _rank(terms):
            terms = widened
    terms["log_size"] = np.log(rows["rows"])
    for mechanism in rows["mechanism"].unique():
        if mechanism not in MECHANISM_CODES:
            terms[f"mechanism[{mechanism}]"] = rows["mechanism"] == mechanism
    terms["mechanism"] = rows["mechanism"].map(MECHANISM_CODES).fillna(0)
    terms["epsilon"] = rows["budget_level"]
    return terms.astype(float), dropped


def regress(rows: pd.DataFrame) -> Regression:
    """Regress the observations' gamma on each predictor that adds something to those before it."""
    if len(rows) < 3:
        reason = f"a regression needs 3 observations, and the study has {len(rows)}"
        return Regression(pd.DataFrame(columns=COLUMNS), np.nan, dict.fromkeys(PAPER_TERMS, reason))
    terms, dropped = _candidates(rows)
    kept = ["const"]
    for name in terms.columns[1:]:
        if terms[name].nunique() == 1:
            dropped[name] = "constant"
        elif _rank(terms[[*kept, name]]) <= len(kept):
            dropped[name] = "collinear with other terms"
        elif len(kept) + 1 >= len(rows):
            dropped[name] = "too few observations"
        else:
            kept.append(name)
    names = [name for name in PAPER_TERMS if name in kept]
    names += [name for name in kept if name not in PAPER_TERMS]
    fit = OLS(rows["gamma"], terms[names]).fit()
    columns = {"term": names, "coef": fit.params, "std_err": fit.bse, "t": fit.tvalues, "p": fit.pvalues}
    return Regression(pd.DataFrame(columns).reset_index(drop=True), fit.rsquared, dropped)
