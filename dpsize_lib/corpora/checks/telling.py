"""What columns that are not rewritten tell about the attribute."""

from dataclasses import dataclass

import pandas as pd

GIVEAWAY = 0.25
"""The share of the way from a guess to certainty that earns a warning."""


@dataclass(frozen=True)
class TellingValue:
    """The value of a column that raises the share of one attribute value most. It names neither."""

    rows: int
    """How many rows have the column's value."""
    share: float
    """The share of those rows that have the attribute value."""
    usual: float
    """That attribute value's share of all rows."""

    def __str__(self) -> str:
        return (
            f"among the {self.rows:,} rows with one value, {self.share:.0%} have the same attribute, which "
            f"{self.usual:.0%} of all rows have"
        )


def telling_value(values: pd.Series, attribute: pd.Series) -> TellingValue | None:
    """Return the value of a column that gives the attribute away most, or None if none does.

    An average over all values can hide such a value.
    """
    from statsmodels.stats.proportion import proportion_confint  # It takes a second to import.

    pairs = pd.DataFrame({"value": values, "attribute": attribute}).value_counts().reset_index()
    value_rows = pairs.groupby("value")["count"].transform("sum")
    usual_shares = pairs["attribute"].map(attribute.value_counts(normalize=True))
    # The low end of each share, at 95% for all pairs of values together. `alpha` covers both ends.
    error_rate = 0.05 / (values.nunique() * attribute.nunique())
    lowest_shares, _ = proportion_confint(pairs["count"], value_rows, alpha=2 * error_rate, method="beta")
    gains = ((lowest_shares - usual_shares) / (1 - usual_shares)).fillna(0)
    top = gains.idxmax()
    if gains[top] <= GIVEAWAY:
        return None
    return TellingValue(int(value_rows[top]), pairs["count"][top] / value_rows[top], usual_shares[top])


def named_share(values: pd.Series, attribute: pd.Series) -> tuple[float, float]:
    """Return the largest share of rows whose attribute a rule can name from the values, and a guess's."""
    pair_rows = attribute.groupby([values, attribute]).size()
    named_rows = pair_rows.groupby(level=0).max().sum()
    guessed_share = attribute.value_counts(normalize=True).max()
    return named_rows / len(attribute), guessed_share
