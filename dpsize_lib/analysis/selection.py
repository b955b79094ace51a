"""Picking rows from a frame of measures."""

from typing import Protocol

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import NO_CLASSIFIER
from dpsize_lib.analysis.flags import join_flags, variant_flags
from dpsize_lib.analysis.measure_rows import INTERVALS


class MeasureRow(Protocol):
    """One row of a frame of measures, as `itertuples` gives it. `low` and `high` end its 95% interval."""

    dataset: str
    variant: str
    split: float
    rows: int
    metric: str
    value: float
    low: float
    high: float
    chance: float
    advantage_low: float
    advantage_high: float
    units: float
    """The number of texts, or of pools of texts, that it is measured on."""
    flags: str
    draws: np.ndarray


def select(measures: pd.DataFrame, *metrics: str) -> pd.DataFrame:
    """Return the rows of these metrics that belong to the first classifier, or to no classifier."""
    classifiers = measures["classifier"]
    first_classifier = classifiers[classifiers != NO_CLASSIFIER].head(1)
    is_headline = classifiers.isin([NO_CLASSIFIER, *first_classifier])
    return measures[is_headline & measures["metric"].isin(metrics)]


def at_largest_size(measures: pd.DataFrame) -> pd.DataFrame:
    """Return the measures that were taken on the largest of the samples."""
    return measures[measures["rows"] == measures["rows"].max()]


def at_each_variants_largest_size(measures: pd.DataFrame) -> pd.DataFrame:
    """Return, for each dataset and variant, the measures at the largest size that it has."""
    most_rows = measures.groupby(["dataset", "variant"])["rows"].transform("max")
    return measures[measures["rows"] == most_rows]


def by_metric(measures: pd.DataFrame) -> dict[str, MeasureRow]:
    """Return the measures of one variant and size by their metric."""
    return {row.metric: row for row in measures.itertuples()}


def utility_rows(measures: pd.DataFrame) -> pd.DataFrame:
    """Return a row of utility for each dataset, variant and size, with only the variant's flags.

    The rows of a dataset without a label have no values.
    """
    utility = select(measures, "utility")
    unlabelled = measures[~measures["dataset"].isin(utility["dataset"])]
    unlabelled = unlabelled.drop_duplicates(["dataset", "variant", "split"])
    blanks = dict.fromkeys(["value", "chance", *INTERVALS], np.nan)
    rows = pd.concat([utility, unlabelled.assign(**blanks)])
    return rows.assign(flags=[join_flags(variant_flags(cell)) for cell in rows["flags"]])
