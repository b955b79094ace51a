"""Running the trials, and what their speeds mean for the paper's study."""

import gc
import logging
import platform
import time
from collections import Counter
from dataclasses import asdict, dataclass
from importlib.metadata import version
from math import isnan, nan
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch

from dpsize_lib.doctor.models import save_random_model
from dpsize_lib.doctor.trials import TRIALS, WORDS, Work, share_alike
from dpsize_lib.formats.table import Table, fixed
from dpsize_lib.jobs.sizing import Sizing
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.runtime.hardware import describe_hardware, peak_megabytes
from dpsize_lib.runtime.launch import workflow_folder
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.study.config import load_config
from dpsize_lib.study.layout import Study

logger = logging.getLogger(__name__)
_PACKAGES = ("dpsize", "torch", "transformers", "sentence-transformers", "snakemake")


@dataclass
class _Outcome:
    """What the trial of one stage showed. What it did not measure is NaN."""

    stage: str
    per_second: float = nan
    peak_mb: float = nan
    alike: float = nan
    """The share of the results that are the same as on the CPU."""
    problem: str = ""
    """It is empty if all went well."""
    hours: float = nan
    """What this stage of the paper's study would take."""


def describe_setup(device_name: str) -> str:
    """Return two lines that name the device, the hardware and the versions of the libraries."""
    device = resolve_device(device_name)
    versions = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    cuda = f"CUDA {torch.version.cuda}" if torch.version.cuda else "built without CUDA"
    return f"Device: {device} ({describe_hardware()})\nPython {platform.python_version()}, {versions}, {cuda}"


def _training_work(study: Study, dataset: str, rows: int) -> int:
    """Return the texts that all fits on a dataset train on, counted once for each epoch."""
    config = study.config
    epochs = getattr(config.classifiers[config.classifier[0]], "epochs", 1)
    variants = [ORIGINAL] + [variant.name for variant in study.variants_of([dataset])]
    texts = 0
    for size in config.sizes:
        for variant in variants:
            fits = study.fit_files(dataset, variant, str(size))
            if variant != ORIGINAL:  # The static attacker is trained on the originals, and only applied here.
                fits = [file for file in fits if "/static/" not in file]
            texts += round(len(fits) * epochs * size * rows * (1 - config.validation.share))
    return texts


def paper_work() -> Counter[str]:
    """Return the work of the paper's study for each stage.

    It is counted in texts, for the ranks in pairs of texts, and for training in texts times epochs.
    """
    config = load_config([workflow_folder() / "config" / "paper.yaml"])
    study = Study(config)
    work = Counter[str]()
    for dataset in study.selected:
        rows = Sizing(config).rows(dataset)
        variants = study.variants_of([dataset])
        work["neighbors"] += len(variants) * rows**2
        work["embed"] += (1 + len(variants)) * rows
        for variant in variants:
            work[variant.settings.type] += rows
        work["transformer"] += _training_work(study, dataset, rows)
    return work


def _time(work: Work, count: int) -> float:
    """Return the seconds that the work takes for so many texts."""
    start = time.perf_counter()
    work(count)
    return time.perf_counter() - start


def _measure_speed(stage: str, work: Work, is_on_gpu: bool, small: bool) -> float:
    """Return the units of a stage's work that are done in a second, as `paper_work` counts them."""
    trial = TRIALS[stage]
    if small:
        count = 2 * trial.compared
    else:
        count_on_cpu, count_on_gpu = trial.timed
        count = count_on_gpu if is_on_gpu else count_on_cpu
    seconds = _time(work, count)
    if stage == "neighbors":
        return count**2 / seconds
    if stage == "transformer" and not small:
        # Each call loads the model again, so the time of a shorter call is taken off.
        extra_seconds = max(seconds - _time(work, trial.compared), 1e-3)
        return (count - trial.compared) / extra_seconds
    return count / seconds


def _run_trial(stage: str, model: str, device: torch.device, small: bool) -> _Outcome:
    """Measure a stage's speed and memory, and compare its results with the CPU's."""
    trial = TRIALS[stage]
    is_on_gpu = device.type == "cuda"
    if is_on_gpu:
        torch.cuda.reset_peak_memory_stats()
    work = trial.prepare(model, str(device))
    results = work(trial.compared)
    outcome = _Outcome(stage, per_second=_measure_speed(stage, work, is_on_gpu, small))
    outcome.peak_mb = torch.cuda.max_memory_allocated() / 2**20 if is_on_gpu else peak_megabytes()
    if device.type != "cpu":
        work_on_cpu = trial.prepare(model, "cpu")
        outcome.alike = share_alike(results, work_on_cpu(trial.compared))
    if outcome.alike < trial.least_alike:
        outcome.problem = "its results differ from the CPU's"
    return outcome


def _try_stage(stage: str, device: torch.device, small: bool) -> _Outcome:
    """Run a stage's trial with a model that is made for it. An error becomes the outcome's problem."""
    model_name = TRIALS[stage].model
    with TemporaryDirectory(prefix="dpsize-") as folder:
        try:
            model = save_random_model(model_name, Path(folder), small) if model_name else ""
            return _run_trial(stage, model, device, small)
        except Exception as error:  # One stage's failure must not hide those of the others.
            message = " ".join(str(error).split())
            return _Outcome(stage, problem=f"{type(error).__name__}: {message[:300]}")


def examine(device_name: str, small: bool = False) -> Table:
    """Try every stage. The table's `data` has a row for each, whose `problem` is empty if all went well.

    With `small`, the models are tiny, and their speeds say nothing of the paper's study.
    """
    device = resolve_device(device_name)
    work = paper_work()
    outcomes = []
    for stage, trial in TRIALS.items():
        logger.info(f"Trying {trial.name}.")
        outcome = _try_stage(stage, device, small)
        if work[stage] and not small:
            outcome.hours = work[stage] / outcome.per_second / 3600
        outcomes.append(outcome)
        gc.collect()
    return _tabulate(outcomes, device)


def _whole_number_or_blank(value: float) -> str:
    return "" if isnan(value) else fixed(value, 0)


def _format_row(outcome: _Outcome) -> list[str]:
    decimals = 1 if outcome.per_second < 100 else 0
    return [
        TRIALS[outcome.stage].name,
        "FAILED" if outcome.problem else "ok",
        f"{outcome.per_second:,.{decimals}f}",
        f"{outcome.peak_mb:,.0f}",
        _whole_number_or_blank(100 * outcome.alike),
        _whole_number_or_blank(outcome.hours),
    ]


def _tabulate(outcomes: list[_Outcome], device: torch.device) -> Table:
    """Return a table of the outcomes, with each problem and the paper's total hours in its notes."""
    data = pd.DataFrame([asdict(outcome) for outcome in outcomes])
    memory = "the card's" if device.type == "cuda" else "that of this process so far"
    notes = [f"Texts of {WORDS} tokens, and for ranks pairs of texts. Peak memory is {memory}."]
    for outcome in outcomes:
        if outcome.problem:
            notes.append(f"{TRIALS[outcome.stage].name}: {outcome.problem}")
    if data["hours"].notna().any() and not data["problem"].any():
        notes.append(
            f"The paper's study would take about {data['hours'].sum():,.0f} hours here, without adapting "
            "BART. Its texts have other lengths, so 'dpsize plan' does better once the corpora are there."
        )
    header = ["Stage", "Result", "Per second", "Peak (MB)", "As on the CPU (%)", "Hours for the paper"]
    rows = [_format_row(outcome) for outcome in outcomes]
    return Table(f"Stages on {device}", data, header, rows, notes, text_columns=2)
