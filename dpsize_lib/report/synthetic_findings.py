"""What a study says about its synthesizers and size, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from dpsize_lib.analysis.families import first_useful_size, utility_on_real_text
from dpsize_lib.report.results import Results
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.verdict.limits import LEAST_SHARE_OF_LEAD


def _describe_growth(utility: pd.DataFrame, variant: str) -> str:
    """Say what a variant gives at its smallest and its largest size, and from what size that is enough."""
    points = list(utility[utility["variant"] == variant].itertuples())
    ends = [points[0], points[-1]] if len(points) > 1 else points
    scores = " and ".join(f"{point.value:.1f}% from {point.rows:,} rows" for point in ends)
    sentence = f"On real text, a model trained on {variant} gets {scores}."
    first_rows = first_useful_size(utility, variant, LEAST_SHARE_OF_LEAD)
    if first_rows is None:
        return f"{sentence} That is not shown to be half of the originals' lead."
    if len(points) == 1:
        return f"{sentence} That is over half of the originals' lead."
    return f"{sentence} It keeps half of the originals' lead from {first_rows:,} rows on."


def family_sentences(results: Results, dataset: str) -> Iterator[str]:
    """Yield a sentence on each synthesizer of a dataset, and on its most useful rewriter beside them."""
    utility = utility_on_real_text(results.measures, results.synthetic)
    utility = utility[utility["dataset"] == dataset]
    largest = utility[utility["variant"] != ORIGINAL].drop_duplicates("variant", keep="last")
    is_synthetic = largest["variant"].isin(results.synthetic["variant"])
    best_rewriter = largest[~is_synthetic].nlargest(1, "value")
    for variant in [*largest.loc[is_synthetic, "variant"], *best_rewriter["variant"]]:
        yield _describe_growth(utility, variant)
