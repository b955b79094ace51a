"""What the paper's method finds and what to be wary of in its scores, in sentences."""

from collections.abc import Iterator

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS, has_flag
from dpsize_lib.analysis.regression import regress
from dpsize_lib.formats.table import p_value
from dpsize_lib.mechanisms.catalogue import declaration_of
from dpsize_lib.report.tables.statistics import Statistics


def _slope_without_doubtful(observations: pd.DataFrame) -> Iterator[str]:
    """Give the slope again without the unreadable and unstable observations, if there are any."""
    sound = observations[~has_flag(observations, "noise", "unstable")]
    if len(sound) == len(observations):
        return
    terms = regress(sound).table.set_index("term")
    if "log_size" in terms.index:
        slope, p = terms.loc["log_size", ["coef", "p"]]
        yield f"The {len(sound)} that are neither unreadable nor unstable give {slope:+.3f} (p {p_value(p)})."


def size_effect(statistics: Statistics) -> str:
    """Say what the paper's regression finds for size, and what it rests on."""
    terms = statistics.regression.table.set_index("term")
    if "log_size" not in terms.index:
        reason = statistics.regression.dropped["log_size"]
        return f"The effect of size on gamma could not be estimated ({reason})."
    slope, p = terms.loc["log_size", ["coef", "p"]]
    trend = "No clear effect of size"
    if p < 0.05:
        trend = "Gamma rises with size" if slope > 0 else "Gamma falls with size"
    sentences = [
        f"{trend}: {slope:+.3f} per unit of log size (OLS, p {p_value(p)}).",
        statistics.coverage(),
        *_slope_without_doubtful(statistics.observations.rows),
    ]
    return " ".join(sentences)


def _flag_cautions(dataset: str, scores: pd.DataFrame) -> Iterator[str]:
    """Yield the flags of a dataset's variants and single scores. Controls get no caution."""
    scores = scores[~has_flag(scores, "control")]
    for flag in ("no_guarantee", "claimed", "misaligned", "noise"):
        flagged = scores[has_flag(scores, flag)]
        if flagged.empty:
            continue
        caution = f"{dataset}, {', '.join(flagged['variant'].unique())}: {FLAGS[flag].meaning}."
        if flag == "noise":
            for mechanism_type in flagged["mechanism_type"].unique():
                advice = declaration_of(mechanism_type).noise_advice
                if advice:
                    caution += f" {advice}"
        yield caution
    for flag in ("one_class", "undefined", "unstable"):
        count = has_flag(scores, flag).sum()
        if count:
            yield f"{dataset}: in {count} of the scores, {FLAGS[flag].meaning}."


def _text_cautions(dataset: str, scores: pd.DataFrame) -> Iterator[str]:
    """Yield how many rewrites are empty, and how many texts each mechanism cut."""
    variants = scores.drop_duplicates("variant")
    with_empty = variants[variants["empty_rewrites"] > 0]
    if len(with_empty):
        counts = ", ".join(f"{row.variant} {row.empty_rewrites:,.0f}" for row in with_empty.itertuples())
        yield f"{dataset}: empty rewrites stay in the data ({counts})."
    for row in variants[variants["truncated_texts"] > 0].drop_duplicates("mechanism").itertuples():
        caution = f"{dataset}, {row.mechanism}: {row.truncated_texts:,.0f} texts were cut to fit."
        if "long_texts" in declaration_of(row.mechanism_type).model_fields:
            caution += " Set 'long_texts' to 'split'."
        yield caution


def cautions(scores: pd.DataFrame) -> list[str]:
    """Return a sentence on each reason to be wary of these scores."""
    sentences: list[str] = []
    for dataset, dataset_scores in scores.groupby("dataset", sort=False):
        sentences += _flag_cautions(dataset, dataset_scores)
        sentences += _text_cautions(dataset, dataset_scores)
    return sentences
