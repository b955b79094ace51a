"""The measures of a study that never ran, whose numbers are known by heart."""

import numpy as np

from dpsize_lib.analysis.measure_rows import measure_frame
from dpsize_lib.metrics.bootstrap import DRAWS

SIZES = {0.1: 100, 0.25: 250, 0.5: 500, 1.0: 1000}
BUDGETS = {"diffractor": [0.5, 3.0], "mine": [2.0, 8.0], "scrub": []}
VARIANTS = [(mechanism, budget) for mechanism, budgets in BUDGETS.items() for budget in budgets]
LINKED = {100: 44.6, 250: 40.0, 500: 37.0, 1000: 34.8}
STATIC, ADAPTIVE, INFORMED = 25.0, 27.2, 36.9


def _row(metric, value, **columns):
    interval = {
        "value": value,
        "low": value - 1,
        "high": value + 1,
        "draws": value + np.linspace(-1, 1, DRAWS),
    }
    advantage = {"advantage": value - 20, "advantage_low": value - 21, "advantage_high": value - 19}
    usual = {"metric": metric, "classifier": "", "flags": "", "units": 200, "chance": 20.0}
    return usual | interval | advantage | columns


def _variant_rows(budget, rows):
    """Utility grows with the rows and the budget, and linkage is easiest in the smallest pool."""
    yield _row("utility", 80 + (budget or 10) - 100 / rows**0.5, classifier="linear")
    yield _row("static", STATIC, classifier="linear")
    yield _row("adaptive", ADAPTIVE, classifier="linear")
    yield _row("informed", INFORMED, attacker="informed")
    yield _row("strongest", INFORMED, attacker="informed")
    if budget:
        yield _row("gamma_strongest", budget / 10)
        yield _row("linked", LINKED[rows], attacker="lexical")
        yield _row("linked_by_length", LINKED[rows], attacker="lexical", group="up to 30 words")


def measures(datasets=("posts",)):
    found = []
    for dataset in datasets:
        for split, rows in SIZES.items():
            for mechanism, budget in [("baseline", None), *VARIANTS]:
                variant = f"{mechanism}-{budget:g}" if budget else "original"
                names = {"dataset": dataset, "mechanism": mechanism, "variant": variant, "epsilon": budget}
                found += [row | names | {"split": split, "rows": rows} for row in _variant_rows(budget, rows)]
    return measure_frame(found, "posts")
