"""What columns that are not rewritten tell about the attribute."""

from dataclasses import dataclass

import pandas as pd
from scipy.stats import beta

GIVEAWAY = 0.25
"""The share of the way from a guess to certainty that earns a warning."""


@dataclass(frozen=True)
class TellingValue:
    """The value of a column that raises the share of one attribute value most. It names neither."""

    rows: int
    share: float
    usual: float
    """That attribute value's share of all rows."""

    def __str__(self) -> str:
        return (
            f"among the {self.rows:,} rows with one value, {self.share:.0%} have the same attribute, which "
            f"{self.usual:.0%} of all rows have"
        )


def telling_value(values: pd.Series, attribute: pd.Series) -> TellingValue | None:
    """None unless one gives the attribute away. An average over all values can hide it."""
    pairs = pd.DataFrame({"value": values, "attribute": attribute}).value_counts().reset_index()
    rows = pairs.groupby("value")["count"].transform("sum")
    usual = pairs["attribute"].map(attribute.value_counts(normalize=True))
    # The low end of each share, at 95% for all pairs of values together.
    error = 0.05 / (values.nunique() * attribute.nunique())
    least = beta.ppf(error, pairs["count"], rows - pairs["count"] + 1)
    gains = ((least - usual) / (1 - usual)).fillna(0)
    if gains[top := gains.idxmax()] <= GIVEAWAY:
        return None
    return TellingValue(int(rows[top]), pairs["count"][top] / rows[top], usual[top])


def named_share(values: pd.Series, attribute: pd.Series) -> tuple[float, float]:
    """The most rows whose attribute any rule can name from the values, and a guess's, as shares."""
    named = attribute.groupby([values, attribute]).size().groupby(level=0).max().sum() / len(attribute)
    return named, attribute.value_counts(normalize=True).max()
