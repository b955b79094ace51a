"""Running the trials, and what their speeds mean for the paper's study."""

import gc
import logging
import platform
import time
from collections import Counter
from importlib.metadata import version
from math import nan
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import torch

from dpsize_lib.doctor.models import saved_model
from dpsize_lib.doctor.trials import TRIALS, WORDS, Trial, share_alike
from dpsize_lib.formats.table import Table, fixed
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.runtime.hardware import describe_hardware, peak_megabytes
from dpsize_lib.runtime.launch import workflow_folder
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.study.config import load_config
from dpsize_lib.study.jobs import Study
from dpsize_lib.study.sizing import Sizing

logger = logging.getLogger(__name__)
_PACKAGES = ("dpsize", "torch", "transformers", "sentence-transformers", "snakemake")


def describe_setup(device: str) -> str:
    place = resolve_device(device)
    versions = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    cuda = f", CUDA {torch.version.cuda}" if torch.version.cuda else ", built without CUDA"
    return f"Device: {place} ({describe_hardware()})\nPython {platform.python_version()}, {versions}{cuda}"


def paper_work() -> Counter[str]:
    """By stage: texts, or for ranks pairs of texts, or for training texts times epochs."""
    config = load_config([workflow_folder() / "config" / "paper.yaml"])
    study, work = Study(config), Counter[str]()
    for name in study.selected:
        rows, variants = Sizing(config).rows(name), study.variants_of([name])
        work.update(Counter({"neighbors": len(variants) * rows**2, "embed": (1 + len(variants)) * rows}))
        for variant in variants:
            work[variant.settings.type] += rows
        for size, variant_name in (
            (a, b) for a in config.sizes for b in [ORIGINAL, *(v.name for v in variants)]
        ):
            files = study.fit_files(name, variant_name, str(size))
            fits = sum(variant_name == ORIGINAL or "/static/" not in file for file in files)
            epochs = getattr(config.classifiers[config.classifier[0]], "epochs", 1)
            work["transformer"] += round(fits * epochs * size * rows * (1 - config.validation.share))
    return work


def _seconds(work: Any, count: int) -> float:
    start = time.perf_counter()
    work(count)
    return time.perf_counter() - start


def _run(key: str, trial: Trial, model: str, place: torch.device, small: bool) -> dict[str, float]:
    if on_card := place.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    work = trial.prepare(model, str(place))
    results, count = work(trial.compared), 2 * trial.compared if small else trial.timed[on_card]
    seconds, units = _seconds(work, count), count**2 if key == "neighbors" else count
    if key == "transformer" and not small:  # each call loads the model again
        seconds, units = max(seconds - _seconds(work, trial.compared), 1e-3), count - trial.compared
    peak = torch.cuda.max_memory_allocated() / 2**20 if on_card else peak_megabytes()
    alike = nan if place.type == "cpu" else share_alike(results, trial.prepare(model, "cpu")(trial.compared))
    return {"per_second": units / seconds, "peak_mb": peak, "alike": alike}


def examine(device: str, small: bool = False) -> Table:
    """Its `data` has a row for each stage, whose `problem` is empty if all went well."""
    place, work, rows = resolve_device(device), paper_work(), list[dict[str, Any]]()
    for key, trial in TRIALS.items():
        logger.info(f"Trying {trial.name}.")
        row: dict[str, Any] = {"stage": key, "per_second": nan, "peak_mb": nan, "alike": nan, "problem": ""}
        with TemporaryDirectory(prefix="dpsize-") as folder:
            try:
                model = saved_model(trial.model, Path(folder), small) if trial.model else ""
                row |= _run(key, trial, model, place, small)
            except Exception as error:  # one stage's failure must not hide the others'
                row["problem"] = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        if row["alike"] < trial.least_alike:
            row["problem"] = "its results differ from the CPU's"
        rows.append(row | {"hours": work[key] / row["per_second"] / 3600 if work[key] and not small else nan})
        gc.collect()
    return _table(pd.DataFrame(rows), place)


def _table(data: pd.DataFrame, place: torch.device) -> Table:
    cells = [
        [
            TRIALS[row.stage].name,
            "FAILED" if row.problem else "ok",
            *(f"{row.per_second:,.{int(row.per_second < 100)}f}", f"{row.peak_mb:,.0f}"),
            *("" if pd.isna(value) else fixed(value, 0) for value in (100 * row.alike, row.hours)),
        ]
        for row in data.itertuples()
    ]
    notes = [
        f"Texts of {WORDS} tokens, and for ranks pairs of texts. Peak memory is "
        + ("the card's." if place.type == "cuda" else "that of this process so far."),
        *(f"{TRIALS[row.stage].name}: {row.problem}" for row in data.itertuples() if row.problem),
    ]
    if data["hours"].notna().any() and not data["problem"].any():
        notes.append(
            f"The paper's study would take about {data['hours'].sum():,.0f} hours here, without adapting "
            "BART. Its texts have other lengths, so 'dpsize plan' does better once the corpora are there."
        )
    header = ["Stage", "Result", "Per second", "Peak (MB)", "As on the CPU (%)", "Hours for the paper"]
    return Table(f"Stages on {place}", data, header, cells, notes, text_columns=2)
