"""The measures of a dataset's synthesizers, with the same columns as those of its rewriters."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import DatasetFiles, Row
from dpsize_lib.analysis.flags import has_flag, join_flags
from dpsize_lib.analysis.measure_rows import estimate_row, fit_row, macro_f1_columns, measure_frame
from dpsize_lib.analysis.repeats import mean_rows, numbered
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.metrics.bootstrap import DRAWS, Bootstrap, Estimate
from dpsize_lib.store.paths import variant_name

FALSE_ALARMS = 0.01
"""The rate of false alarms at which the hits of the attack on membership are also counted."""
_WRONG_CHARGES = 1e-3
_WRONG_DOUBTS = 0.05
"""These are the chances that coincidence alone is taken for copying, and that it leaves that open."""
_FOLD_WIDENING = 1.2
"""The folds learn from each other's rows. In simulations, that spread the advantage by about so much more."""


def advantage_ceiling(epsilon: float, delta: float) -> float:
    """Return the most by which any attacker's hits can exceed its false alarms, in points."""
    without_delta = math.tanh(epsilon / 2)
    return 100 * (without_delta + delta * (1 - without_delta))


def hit_ceiling(epsilon: float, delta: float, false_alarms: float) -> float:
    """Return the most hits that any attacker can have at this rate of false alarms, in percent."""
    by_hits = math.exp(min(epsilon, 99)) * false_alarms + delta
    by_misses = 1 - math.exp(-epsilon) * (1 - delta - false_alarms)
    return 100 * min(by_hits, by_misses, 1)


def _loss_per_row(record: Mapping[str, Any]) -> tuple[float, float]:
    """Return the epsilon and delta of one row's being in the training rows or not.

    If its person has other rows there, that is as much as taking one person out and putting another in.
    """
    epsilon = record["guarantee"]["epsilon"]
    delta = record["guarantee"]["delta"]
    if epsilon is None:
        return math.inf, 0.0
    if record["persons_on_both_sides"]:
        return 2 * epsilon, min(1.0, (1 + math.exp(min(epsilon, 99))) * delta)
    return epsilon, delta


def _rates(outcomes: pd.DataFrame, column: str, bootstrap: Bootstrap) -> tuple[Estimate, Estimate]:
    """Return how often something holds for training rows, and how often for held-out ones."""
    tried = outcomes.dropna(subset=column)
    sides = tried["is_member"].to_numpy().astype(int)
    held_out, members = bootstrap.means(tried["id"], tried[column].to_numpy(), sides)
    return members, held_out


def hits_at_few_false_alarms(outcomes: pd.DataFrame) -> Estimate:
    """Return the members whose score lies above all but `FALSE_ALARMS` of the held-out rows, in percent.

    That threshold rests on very few rows, so each draw takes it at another rank, as chance could have.
    """
    members = np.sort(outcomes.loc[outcomes["is_member"], "score"])
    highest_first = np.sort(outcomes.loc[~outcomes["is_member"], "score"])[::-1]

    def count_hits(ranks: np.ndarray | int) -> np.ndarray:
        return len(members) - np.searchsorted(members, highest_first[ranks], side="right")

    rng = np.random.default_rng(0)
    hits = count_hits(int((len(highest_first) + 1) * FALSE_ALARMS) - 1)
    drawn_hits = count_hits((rng.binomial(len(highest_first), FALSE_ALARMS, DRAWS) - 1).clip(0))
    draws = rng.beta(drawn_hits + 0.5, len(members) - drawn_hits + 0.5)
    return Estimate(100 * float(hits) / len(members), 100 * draws)


def _membership_rows(outcomes: pd.DataFrame, record: Mapping[str, Any]) -> Iterator[Row]:
    """Yield the attacker's advantage and its hits at few false alarms, and what the guarantee allows.

    The ceiling holds only if rows were held out at random. Otherwise they may differ by themselves.
    """
    epsilon, delta = _loss_per_row(record)
    held_out_rows = int(outcomes.loc[~outcomes["is_member"], "guessed"].count())
    hits, false_alarms = _rates(outcomes, "guessed", Bootstrap(outcomes["id"], outcomes["person"].to_numpy()))
    lead = hits - false_alarms
    advantage = Estimate(lead.value, (lead.value + _FOLD_WIDENING * (lead.draws - lead.value)).clip(max=100))
    ceiling = advantage_ceiling(epsilon, delta)
    is_refuted = advantage.interval()[0] > ceiling and not record["settings"]["has_given_split"]
    flags = ["members_above_ceiling"] if is_refuted else []
    yield estimate_row("membership", advantage, flags, chance=0.0, units=held_out_rows)
    yield estimate_row("membership_ceiling", Estimate.exact(ceiling))

    if (held_out_rows + 1) * FALSE_ALARMS >= 1:
        hits = hits_at_few_false_alarms(outcomes.dropna(subset="score"))
        yield estimate_row("membership_hits", hits, chance=100 * FALSE_ALARMS, units=held_out_rows)
        ceiling = hit_ceiling(epsilon, delta, FALSE_ALARMS)
        yield estimate_row("membership_hits_ceiling", Estimate.exact(ceiling))


def copies_beyond_chance(outcomes: pd.DataFrame, risk: float) -> int:
    """Return how many more training rows are copied than chance gives, but for `risk` of the time.

    A file that knows nothing of single rows is as likely to have words of a held-out row. A long identifier
    is never chance.
    """
    from scipy.stats import hypergeom

    is_member = outcomes["is_member"]
    copied = outcomes["copied"]
    if not copied.any():
        return 0
    most_by_chance = hypergeom.isf(risk, len(outcomes), is_member.sum(), copied.sum())
    return int(max(outcomes["identified"][is_member].sum(), copied[is_member].sum() - most_by_chance))


def _copy_rows(outcomes: pd.DataFrame, record: Mapping[str, Any], bootstrap: Bootstrap) -> Iterator[Row]:
    """Yield the share of the training rows that is copied from, and the counts that must be zero."""
    members, held_out = _rates(outcomes, "copied", bootstrap)
    yield estimate_row("copied", members, chance=held_out.value)
    surely_copied = Estimate.exact(copies_beyond_chance(outcomes, _WRONG_CHARGES))
    yield estimate_row(
        "copies_beyond_chance", surely_copied, high=copies_beyond_chance(outcomes, _WRONG_DOUBTS)
    )
    yield estimate_row("repeats", Estimate.exact(record["repeats"]))


def _fit_rows(outcomes: pd.DataFrame, record: Mapping[str, Any], bootstrap: Bootstrap) -> Iterator[Row]:
    """Yield the recall and the precision of the file, of real texts, and of the pool before any choice."""
    for texts, metric in {"file": "corpus_fit", "real": "corpus_fit_real", "pool": "corpus_fit_pool"}.items():
        if f"near_{texts}" in outcomes:
            tried = outcomes.dropna(subset=f"near_{texts}")
            recall = bootstrap.mean(tried["id"], tried[f"near_{texts}"].to_numpy())
            yield estimate_row(metric, recall, units=len(tried), precision=record["precision"][texts])


def _utility_rows(
    files: DatasetFiles, classifier: str, variant: str, size: float, bootstrap: Bootstrap
) -> Iterator[Row]:
    """Yield how a model that is trained on the file does on real text, if the dataset has a label."""
    scored = files.scored(classifier, variant, size).get("utility")
    if scored:
        macro_f1 = macro_f1_columns(scored.macro_with_draws(bootstrap))
        fit = scored.with_draws(bootstrap)
        yield fit_row("utility_on_original", fit, classifier=classifier, units=len(scored.ids), **macro_f1)


def _file_rows(
    path: Path, files: DatasetFiles, settings: Mapping[str, Any], bootstrap: Bootstrap
) -> Iterator[Row]:
    """Yield the measures of one synthetic file. An empty file has none but the labels that it lost."""
    record = read_record(path)
    outcomes = read_frame(path)
    yield estimate_row("labels_lost", Estimate.exact(record["lost_share"]), units=record["lost_labels"])
    if not record["synthetic_rows"]:
        return
    for classifier in settings["classifiers"]:
        cell = record["settings"]
        yield from _utility_rows(files, classifier, cell["variant"], cell["size"], bootstrap)
    if "guessed" in outcomes:
        yield from _membership_rows(outcomes, record)
    yield from _copy_rows(outcomes, record, bootstrap)
    yield from _fit_rows(outcomes, record, bootstrap)


def _variant_flags(record: Mapping[str, Any], is_control: bool) -> list[str]:
    flags = ["control"] if is_control else []
    if record["guarantee"]["notion"] == "none":
        flags.append("no_guarantee")
    if record["guarantee"]["claimed"]:
        flags.append("claimed")
    return flags


def _measures(paths: Sequence[Path], settings: Mapping[str, Any], by_repeat: bool) -> pd.DataFrame:
    """Return the measures of each repeat, or else their mean for each variant."""
    attacks = [path for path in paths if "synthetic_rows" in read_record(path)]
    files = DatasetFiles([path for path in paths if path not in attacks])
    dataset = read_frame(files.dataset, ["id", "text"])
    bootstrap = Bootstrap(dataset["id"], first_copies(dataset["text"]))
    averaged_files = defaultdict(list)
    for path in attacks:
        cell = read_record(path)["settings"]
        name = cell["variant"] if by_repeat else variant_name(cell["variant"])
        averaged_files[name, cell["size"]].append(path)

    rows = []
    for (name, size), repeats in averaged_files.items():
        record = read_record(repeats[0])
        variant = settings["variants"][variant_name(name)]
        shared_columns = {
            "dataset": settings["dataset"],
            "split": size,
            "rows": record["sample"]["rows"],
            "variant": name,
            "mechanism": variant["mechanism"],
            "epsilon": variant["epsilon"],
        }
        flags = _variant_flags(record, variant["control"])
        rows_by_repeat = [list(_file_rows(path, files, settings, bootstrap)) for path in repeats]
        for row in mean_rows(rows_by_repeat, bootstrap):
            rows.append(shared_columns | row | {"flags": join_flags([*row["flags"], *flags])})
    return measure_frame(rows, settings["corpus"])


def synthetic_measures(paths: Sequence[Path], settings: Mapping[str, Any]) -> pd.DataFrame:
    """Return the measures behind a dataset's file, the attacks on synthetic files, and the fits on them.

    A variant with several repeats gets their mean.
    """
    return _measures(paths, settings, by_repeat=False)


def synthetic_measures_by_repeat(paths: Sequence[Path], settings: Mapping[str, Any]) -> pd.DataFrame:
    """Return the measures that each repeat would have in a study with its seed alone."""
    return numbered(_measures(paths, settings, by_repeat=True), settings["repeats"])


def refuted_by_membership(measures: pd.DataFrame) -> list[str]:
    """Return the synthesizers of which more members were told than their guarantee allows."""
    return list(measures.loc[has_flag(measures, "members_above_ceiling"), "variant"].unique())
