"""Tables of scores: the tidy one, and the grid in the layout of the paper's Table 2."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS, VARIANT_FLAGS, split_flags
from dpsize_lib.analysis.measures import INTERVALS
from dpsize_lib.analysis.observations import headline
from dpsize_lib.attacks.catalogue import ATTACKS, FITTED
from dpsize_lib.config import number_label
from dpsize_lib.formats.table import Cell, Table, fixed

HIGH_DEVIATION = 0.3
METRICS = {
    "utility": ("Utility", 1),
    **{name: (kind.metrics[name], 1) for name, kind in FITTED.items()},
    **{f"gamma_{name}": (f"Gamma, {name}", 2) for name in FITTED},
    "nn": (ATTACKS["neighbors"].metrics["nn"], 1),
}
# A gamma with one of these is never shown as the best.
_DOUBTFUL = {
    "one_class_attacker",
    "unstable",
    "inconsistent",
    "noise",
    "control",
    "misaligned",
    "not_measurable",
}


def labelled(frame: pd.DataFrame) -> pd.DataFrame:
    """Sizes and budgets spelled as in file names."""
    columns = frame.filter(["split", "epsilon"])
    return frame.assign(**{name: frame[name].map(number_label, na_action="ignore") for name in columns})


def tidy_scores(scores: pd.DataFrame) -> pd.DataFrame:
    counts = dict.fromkeys(["seeds", "empty_rewrites", "truncated_texts"], "Int64")
    intervals = scores.reindex(columns=INTERVALS)
    return labelled(pd.concat([scores.loc[:, :"truncated_texts"].astype(counts), intervals], axis=1))


def _best_gains(scores: pd.DataFrame) -> pd.Series:
    """Marks the highest gamma over the sizes, for each dataset, variant and attacker.

    One whose interval takes in the next highest is not shown to be the best, and gets no mark.
    """
    doubtful = scores["flags"].map(lambda cell: not _DOUBTFUL.isdisjoint(split_flags(cell)))
    gains = scores["value"].where(scores["metric"].str.startswith("gamma") & ~doubtful).round(2)
    lines = [scores[key] for key in ("dataset", "variant", "metric")]
    best = gains == gains.groupby(lines).transform("max")
    if "low" not in scores:  # the paper's own numbers
        return best
    return best & ~(scores["low"] <= gains.mask(best).groupby(lines).transform("max").fillna(math.inf))


def marks(flags: Sequence[str], of_variant: bool) -> str:
    return ",".join(FLAGS[name].mark for name in flags if (name in VARIANT_FLAGS) == of_variant)


def _cell(score: Any) -> Cell:
    text, below = fixed(score.value, METRICS[score.metric][1]), ""
    if getattr(score, "sampled", True) and pd.notna(high := getattr(score, "high", None)):
        text += f" \N{PLUS-MINUS SIGN} {fixed(high - score.value, METRICS[score.metric][1])}"
    elif pd.notna(getattr(score, "high", None)):
        ends = (fixed(end, METRICS[score.metric][1]) for end in (score.low, score.high))
        below = " to ".join(ends) if math.isfinite(score.high - score.low) else "unbounded"
    return Cell(
        text,
        below=below,
        bold=score.best,
        italic=score.std > HIGH_DEVIATION,
        marks=marks(split_flags(score.flags), of_variant=False),
    )


def score_table(scores: pd.DataFrame, title: str) -> Table:
    """Sizes and metrics down, variants across. Several datasets are stacked."""
    scores = headline(scores)
    scores = scores[scores["metric"].isin(list(METRICS))]
    scores = scores.assign(
        best=_best_gains(scores), variant=scores["variant"].replace("original", "baseline")
    )
    variants = {name: split_flags(*rows["flags"]) for name, rows in scores.groupby("variant", sort=False)}
    stacked = scores["dataset"].nunique() > 1

    data, rows = [], list[list[Cell | str]]()
    for (dataset, size), block in scores.groupby(["dataset", "split"], sort=False):
        lead = [dataset] * stacked + [number_label(size), f"{block['rows'].iloc[0]:,}"]
        for metric in (name for name in METRICS if name in set(block["metric"])):
            found = {row.variant: row for row in block[block["metric"] == metric].itertuples()}
            chance = next(iter(found.values())).chance
            data.append(
                {"dataset": dataset, "split": number_label(size), "metric": metric}
                | {name: found[name].value if name in found else None for name in variants}
                | {"chance": chance}
                | {"flags": " ".join(f"{name}:{row.flags}" for name, row in found.items() if row.flags)}
            )
            cells = [_cell(found[name]) if name in found else "" for name in variants]
            rows.append([*lead, METRICS[metric][0], *cells, "" if pd.isna(chance) else fixed(chance, 1)])
            lead = [""] * len(lead)

    heads = [Cell(name, marks=marks(flags, of_variant=True)) for name, flags in variants.items()]
    clearly = ", if its interval leaves out all the others" * (
        "low" in scores and bool(scores["low"].notna().any())
    )
    notes = [
        "Utility and attackers: micro-F1 in percent, mean over seeds. Chance: the share of the most frequent "
        "class among the validation rows, or the expected neighbour rank of an unrelated text.",
        f"Bold: a variant's best gamma over the sizes{clearly}. Italic: a standard deviation above "
        f"{HIGH_DEVIATION}." + " In LaTeX and HTML, the small figures are 95% intervals." * bool(clearly),
        *["Ranks with \N{PLUS-MINUS SIGN} are those of a sample of queries, with a 95% interval."]
        * ("high" in scores and bool((scores["high"].notna() & scores.get("sampled", True)).any())),
        *(FLAGS[name].footnote for name in split_flags(*scores["flags"])),
    ]
    frame = pd.DataFrame(data) if stacked else pd.DataFrame(data).drop(columns="dataset")
    header: list[Cell | str] = [*["Dataset"] * stacked, "Size", "Rows", "Metric", *heads, "Chance"]
    return Table(title, frame, header, rows, notes, text_columns=3 + stacked)


def dataset_table(scores: pd.DataFrame) -> Table:
    first = scores.iloc[0]
    return score_table(scores, f"Results on {first['dataset']} with the {first['classifier']} classifier")
