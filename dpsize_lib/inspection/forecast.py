"""What a synthesizer's verdict will say of the number of people and of the pool, found before a study."""

import math
from typing import NamedTuple

import pandas as pd

from dpsize_lib.corpora.subsample import shuffled
from dpsize_lib.mechanisms.synthesis.calibration import GRID
from dpsize_lib.mechanisms.synthesis.sums import label_counts
from dpsize_lib.mechanisms.text_vectors import TextVectors
from dpsize_lib.metrics.corpus_fit import mark_recalled
from dpsize_lib.verdict.limits import LEAST_FIT, MOST_ROWS_OF_LOST_LABELS

_TRIED_TEXTS = 100
_COMPARED_TEXTS = 200


class Forecast(NamedTuple):
    """A sentence, and whether it is a warning."""

    is_warning: bool
    sentence: str


def forecast_people(rows: pd.DataFrame, threshold: float) -> Forecast:
    """Say which part of these rows has a label with too few persons."""
    counts = label_counts(rows) / GRID
    needed = f"about {math.ceil(threshold):,}"
    rare_labels = counts.index[counts <= threshold]
    if rare_labels.empty:
        return Forecast(
            False, f"There are enough people: {counts.min():,.0f} or more where {needed} are needed."
        )
    lost_share = 100 * rows["label"].isin(rare_labels).mean()
    if len(counts) == 1:
        sentence = f"There are too few people: {counts.sum():,.0f}, where {needed} are needed."
    else:
        sentence = (
            f"{len(rare_labels):,} of the {len(counts):,} labels, with {lost_share:.0f}% of the rows, have "
            f"too few people to be in the file. A label needs {needed}."
        )
    if lost_share > MOST_ROWS_OF_LOST_LABELS:
        sentence += " The answer will be No."
    return Forecast(True, f"{sentence} Add people, merge rare labels, or study a larger budget.")


def forecast_fit(texts: pd.Series, pool: list[str], vectors: TextVectors) -> Forecast:
    """Say how many of some real texts have a text of the pool near them. No file can fit better than that."""
    distinct_texts = texts.drop_duplicates()
    sample = distinct_texts.iloc[shuffled(len(distinct_texts), 0)[: _TRIED_TEXTS + _COMPARED_TEXTS]].tolist()
    tried_count = math.ceil(len(sample) * _TRIED_TEXTS / (_TRIED_TEXTS + _COMPARED_TEXTS))
    is_recalled = mark_recalled(vectors(sample[:tried_count]), vectors(sample[tried_count:]), vectors(pool))
    fit = 100 * is_recalled.mean()
    sentence = f"About {fit:.0f}% of the texts have one on their subject in the pool."
    if fit >= LEAST_FIT:
        return Forecast(False, sentence)
    return Forecast(
        True,
        f"The pool does not fit. {sentence} A file needs {LEAST_FIT:g}%. Give it public texts from the "
        "corpus's own field under 'pool', or study steer.",
    )
