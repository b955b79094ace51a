"""The command that sets two variants, or two mechanisms, against each other."""

import argparse

from dpsize_lib.commands.study import chosen_dataset, say_unfinished, study_results
from dpsize_lib.errors import DpsizeError, suggest

_ALIASES = {"attack": "strongest", "epsilon": "epsilon_per_document"}


def compare_command(args: argparse.Namespace) -> None:
    from dpsize_lib.report.tables.comparison import EPSILON, LEVELS, equal_privacy, variant_difference

    if (at := _ALIASES.get(args.at, args.at)) and at not in LEVELS:
        raise DpsizeError(
            f"--at names '{at}', which is no measure of privacy. {suggest(at, [*LEVELS, *_ALIASES])}"
        )
    results, unfinished = study_results(args)
    dataset, names = chosen_dataset(args, results), [args.first, args.second]
    measures = results.measures[results.measures["dataset"] == dataset]
    variants, mechanisms = (list(measures[column].dropna().unique()) for column in ("variant", "mechanism"))
    for name in names:
        if name not in (known := list(dict.fromkeys([*variants, *mechanisms]))):
            raise DpsizeError(
                f"Dataset '{dataset}' has no finished variant or mechanism '{name}'. {suggest(name, known)}"
            )
    column = "variant" if not at and set(names) <= set(variants) else "mechanism"
    if not set(names) <= set(measures[column]):
        raise DpsizeError("Name two variants, or two mechanisms. Only mechanisms are compared --at a level.")
    # The largest size at which all of them are finished.
    size = measures[measures[column].isin(names)].groupby("variant")["rows"].max().min()
    measures = measures[measures["rows"] == size]
    if column == "variant":
        table = variant_difference(measures, *names)
    else:
        at = at or next((one for one in ("linked", "reid_1") if one in set(measures["metric"])), "strongest")
        losses = results.by_epsilon().set_index("variant")[EPSILON].to_dict()
        table = equal_privacy(measures, args.first, args.second, at, losses)
    say_unfinished(unfinished)
    print(table.markdown() if table.rows else "\n".join(table.notes))
    if args.out:
        table.write([args.out.with_suffix(suffix) for suffix in (".csv", ".md", ".tex")])
