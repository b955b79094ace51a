"""What a study found and what to be wary of, in sentences made from its numbers."""

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS, has_flag
from dpsize_lib.analysis.regression import regress
from dpsize_lib.formats.table import p_value
from dpsize_lib.mechanisms.catalogue import declaration_of
from dpsize_lib.report.tables.statistics import Statistics


def size_effect(statistics: Statistics) -> str:
    terms = statistics.regression.table.set_index("term")
    if "log_size" not in terms.index:
        reason = statistics.regression.dropped["log_size"]
        return f"The effect of size on gamma could not be estimated ({reason})."
    slope, p = terms.loc["log_size", ["coef", "p"]]
    verdict = (
        f"Gamma {'rises' if slope > 0 else 'falls'} with size" if p < 0.05 else "No clear effect of size"
    )
    finding = f"{verdict}: {slope:+.3f} per unit of log size (OLS, p {p_value(p)}). {statistics.coverage()}"

    rows = statistics.observations.rows
    sound = rows[~has_flag(rows, "noise") & ~has_flag(rows, "unstable")]
    if len(sound) < len(rows) and "log_size" in (terms := regress(sound).table.set_index("term")).index:
        slope, p = terms.loc["log_size", ["coef", "p"]]
        finding += (
            f" The {len(sound)} that are neither unreadable nor unstable give {slope:+.3f} (p {p_value(p)})."
        )
    return finding


def cautions(scores: pd.DataFrame) -> list[str]:
    found = []
    for dataset, rows in scores.groupby("dataset", sort=False):
        control = has_flag(rows, "control")
        for flag in ("no_guarantee", "claimed", "misaligned", "noise"):
            if len(flagged := rows[has_flag(rows, flag) & ~control]):
                sentence = f"{dataset}, {', '.join(flagged['variant'].unique())}: {FLAGS[flag].meaning}."
                advice = [declaration_of(name).noise_advice for name in flagged["mechanism_type"].unique()]
                found.append(" ".join(filter(None, [sentence, *advice * (flag == "noise")])))
        for flag in ("one_class", "undefined", "unstable"):
            if count := (has_flag(rows, flag) & ~control).sum():
                found.append(f"{dataset}: in {count} of the scores, {FLAGS[flag].meaning}.")
        variants = rows.drop_duplicates("variant")
        if len(empty := variants[variants["empty_rewrites"] > 0]):
            counts = ", ".join(f"{row.variant} {row.empty_rewrites:,.0f}" for row in empty.itertuples())
            found.append(f"{dataset}: empty rewrites stay in the data ({counts}).")
        for row in variants[variants["truncated_texts"] > 0].drop_duplicates("mechanism").itertuples():
            remedy = " Set 'long_texts' to 'split'." * (
                "long_texts" in declaration_of(row.mechanism_type).model_fields
            )
            found.append(
                f"{dataset}, {row.mechanism}: {row.truncated_texts:,.0f} texts were cut to fit.{remedy}"
            )
    return found
