"""The command that sets two variants, or two mechanisms, against each other."""

import argparse
from typing import TYPE_CHECKING

from dpsize_lib.commands.study import chosen_dataset, say_unfinished, study_results
from dpsize_lib.errors import DpsizeError, suggest

if TYPE_CHECKING:
    import pandas as pd

_SHORT_NAMES = {"attack": "strongest", "epsilon": "epsilon_per_document"}
"""What --at takes beside the names of the metrics."""


def _chosen_metric(at: str | None) -> str | None:
    """Return the measure of privacy that --at names, or None if the option is not given."""
    from dpsize_lib.report.tables.comparison import LEVELS

    if not at:
        return None
    metric = _SHORT_NAMES.get(at, at)
    if metric not in LEVELS:
        suggestion = suggest(metric, [*LEVELS, *_SHORT_NAMES])
        raise DpsizeError(f"--at names '{metric}', which is no measure of privacy. {suggestion}")
    return metric


def _default_metric(measures: "pd.DataFrame") -> str:
    """Return the first that the study has of linkage, re-identification and the strongest attack."""
    measured = set(measures["metric"])
    for metric in ("linked", "reid_1"):
        if metric in measured:
            return metric
    return "strongest"


def _compared_column(measures: "pd.DataFrame", dataset: str, names: list[str], metric: str | None) -> str:
    """Return "variant" or "mechanism", whichever both names are. With a metric, they must be mechanisms."""
    variants = list(measures["variant"].dropna().unique())
    mechanisms = list(measures["mechanism"].dropna().unique())
    known_names = list(dict.fromkeys([*variants, *mechanisms]))
    for name in names:
        if name not in known_names:
            suggestion = suggest(name, known_names)
            raise DpsizeError(
                f"Dataset '{dataset}' has no finished variant or mechanism '{name}'. {suggestion}"
            )
    if metric is None and set(names) <= set(variants):
        return "variant"
    if set(names) <= set(mechanisms):
        return "mechanism"
    raise DpsizeError("Name two variants, or two mechanisms. Only mechanisms are compared --at a level.")


def _at_largest_common_size(measures: "pd.DataFrame", column: str, names: list[str]) -> "pd.DataFrame":
    """Return the measures at the largest size at which all the compared variants are finished."""
    compared = measures[measures[column].isin(names)]
    largest_sizes = compared.groupby("variant")["rows"].max()
    return measures[measures["rows"] == largest_sizes.min()]


def compare_command(args: argparse.Namespace) -> None:
    """Print the difference between two variants, or between two mechanisms at equal privacy."""
    from dpsize_lib.report.tables.comparison import EPSILON, equal_privacy, variant_difference

    metric = _chosen_metric(args.at)
    results, unfinished = study_results(args)
    dataset = chosen_dataset(args, results)
    names = [args.first, args.second]
    for variant in results.study.synthesizers_of([dataset]):
        if variant.name in names or variant.mechanism in names:
            raise DpsizeError(
                f"{variant.mechanism} is a synthesizer, and has no pairs to compare. 'dpsize recommend' and "
                "figures/utility_by_size.png set it beside the other variants."
            )
    measures = results.measures[results.measures["dataset"] == dataset]
    column = _compared_column(measures, dataset, names, metric)
    measures = _at_largest_common_size(measures, column, names)
    if column == "variant":
        table = variant_difference(measures, args.first, args.second)
    else:
        epsilons = results.by_epsilon().set_index("variant")[EPSILON].to_dict()
        table = equal_privacy(
            measures, args.first, args.second, metric or _default_metric(measures), epsilons
        )

    say_unfinished(unfinished)
    if table.rows:
        print(table.markdown())
    else:
        print("\n".join(table.notes))
    if args.out:
        table.write([args.out.with_suffix(suffix) for suffix in (".csv", ".md", ".tex")])
