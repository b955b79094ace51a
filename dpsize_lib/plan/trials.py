"""Timing a few batches of each kind of work, here and now. Each trial is run once and then remembered."""

import logging
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from dpsize_lib.config.classifiers import ClassifierSettings, TransformerSettings
from dpsize_lib.config.datasets import FileDataset, SubsetDataset, VaderLabel
from dpsize_lib.config.plugins import runs_model
from dpsize_lib.corpora.datasets import from_dataset, from_file
from dpsize_lib.disk.checksums import is_quick
from dpsize_lib.disk.storage import read_frame, write_frame
from dpsize_lib.jobs.sizing import Sizing
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.study.layout import Study

if TYPE_CHECKING:
    from dpsize_lib.neural.encoder import Encoder

logger = logging.getLogger(__name__)
T = TypeVar("T")
_STAND_IN = FileDataset(bundled="sotu", label=VaderLabel(vader=0.05), attribute="president")
_LINEAR_ROWS = 4000
_MODEL_ROWS = 256
_RANKED_ROWS = 4096
_STORED_ROWS = 2000


class TrialRows(NamedTuple):
    """Rows to time on, in random order."""

    frame: pd.DataFrame
    total: int
    """How many rows the dataset has, which is more if these only stand in for it."""
    seconds_to_build: float
    """The time for one row."""


class Rewriting(NamedTuple):
    """How fast a variant rewrites."""

    seconds_to_load: float
    seconds_per_text: float
    rewrites: list[str]


class Embedding(NamedTuple):
    """How fast the encoder embeds a variant's texts."""

    seconds_per_text: float
    dimensions: int


def _timed(work: Callable[..., T], *arguments: Any) -> tuple[float, T]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


class Trials:
    """The trials of one study, on as many threads as a job with a model would get."""

    def __init__(self, study: Study, threads: int) -> None:
        self._study = study
        self._config = study.config
        self._threads = threads
        self.notes: list[str] = []
        """What the user should know about how the times were found."""
        self.on_gpu = cache(self._on_gpu)
        self.rows = cache(self._rows)
        self.rewriting = cache(self._rewriting)
        self.seconds_to_write = cache(self._seconds_to_write)
        self.embedding = cache(self._embedding)
        self.seconds_per_pair = cache(self._seconds_per_pair)
        self.fitting = cache(self._fitting)
        self.seconds_to_store_row = cache(self._seconds_to_store_row)
        self._encoder = cache(self._warm_encoder)

    def _on_gpu(self) -> bool:
        """Give torch the threads that a job would have, and tell whether it would use a GPU."""
        import torch

        from dpsize_lib.neural.devices import resolve_device

        torch.set_num_threads(self._threads)
        return resolve_device(self._config.device).type == "cuda"

    def _rows(self, name: str) -> TrialRows:
        """Return the dataset's own rows if they are quick to get, or else the bundled sentences."""
        dataset = self._config.datasets[name]
        built = Path(self._study.dataset_file(name))
        total = 0
        if isinstance(dataset, SubsetDataset):
            parent = self.rows(dataset.subset_of)
            if parent.total != len(parent.frame):
                return TrialRows(parent.frame, Sizing(self._config).rows(name), 0.0)
            seconds, (frame, _) = _timed(from_dataset, parent.frame, dataset, self._config.sample_seed)
        elif (
            isinstance(dataset, FileDataset)
            and not self._study.sources.is_deleted(name)
            and is_quick(dataset.files)
        ):
            seconds, (frame, _) = _timed(from_file, dataset)
        elif built.exists():
            seconds, frame = _timed(read_frame, built)
        else:
            total = Sizing(self._config).rows(name)
            self.notes.append(f"{name} is not built yet, so it counts as {total:,} of the bundled sentences.")
            seconds, (frame, _) = _timed(from_file, _STAND_IN)
        return TrialRows(frame.sample(frac=1, random_state=0), total or len(frame), seconds / len(frame))

    def _rewriting(self, dataset: str, name: str) -> Rewriting:
        """Time a variant. Weights that are not adapted, and the bundled word lists, are as quick as any."""
        texts = self.rows(dataset).frame["text"].tolist()
        if name == ORIGINAL or self._study.variants[name].rewritten_files(dataset):
            return Rewriting(0, 0, texts)
        logger.info(f"Timing {name} on {dataset}.")
        variant = self._study.variants[name]
        lists = self._study.word_list_file(variant.settings.word_lists or "")
        settings = variant.settings.with_built_inputs(lists if Path(lists).is_file() else None, None)
        if runs_model(settings):
            self.on_gpu()
        mechanism = create_mechanism(settings, variant.budget, self._config.device)
        rng = np.random.default_rng(0)
        seconds_to_load, _ = _timed(mechanism.rewrite, texts[:2], rng)
        seconds, rewrites = _timed(mechanism.rewrite, texts[: settings.timed_texts], rng)
        return Rewriting(seconds_to_load, seconds / len(rewrites), rewrites)

    def _seconds_to_write(self, name: str) -> float:
        logger.info(f"Timing {name}.")
        return self._study.variants[name].settings.seconds_to_write(self._config.device)

    def _warm_encoder(self) -> "Encoder":
        from dpsize_lib.neural.encoder import Encoder

        self.on_gpu()
        encoder = Encoder(self._config.neighbors.encoder, self._config.device)
        encoder(["warm up"])
        return encoder

    def _embedding(self, dataset: str, variant: str) -> Embedding:
        texts = self.rewriting(dataset, variant).rewrites[:_MODEL_ROWS]
        seconds, vectors = _timed(self._encoder(), texts)
        return Embedding(seconds / len(texts), vectors.shape[1])

    def _seconds_per_pair(self, dimensions: int) -> float:
        """Return the time that ranking takes for one pair of rows."""
        from dpsize_lib.metrics.neighbors import count_all

        rows = 4 * _RANKED_ROWS if self.on_gpu() else _RANKED_ROWS
        originals, rewrites = np.random.default_rng(0).standard_normal((2, rows, dimensions), np.float32)
        seconds = min(_timed(count_all, originals, rewrites, self._config.device)[0] for _ in range(2))
        return seconds / rows**2

    def _fitting(self, dataset: str, classifier: str, target: str) -> pd.DataFrame:
        """Return the seconds and bytes of fits on two small samples, indexed by their rows."""
        logger.info(f"Timing {classifier} on the {target} of {dataset}.")
        frame = self.rows(dataset).frame
        settings = self._config.classifiers[classifier]
        if isinstance(settings, TransformerSettings):
            self.on_gpu()
            most_rows = 32 * settings.batch_size
            settings = settings.model_copy(update={"epochs": 1.0})
        else:
            most_rows = _MODEL_ROWS if runs_model(settings) else _LINEAR_ROWS
        most_rows = min(most_rows, len(frame))
        measured = {}
        for rows in (2, max(2, most_rows // 4), max(3, most_rows)):  # The first one warms up.
            measured[rows] = self._time_fit(frame.head(rows), target, settings)
        return pd.DataFrame(measured).T.tail(2)

    def _time_fit(self, rows: pd.DataFrame, target: str, settings: ClassifierSettings) -> dict[str, float]:
        from dpsize_lib.classifiers.fit import Fit

        device = self._config.device
        measured: dict[str, float] = {}
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "model")
            measured["fit"], fit = _timed(Fit.train, rows.assign(part="train"), target, settings, 0, device)
            measured["save"], _ = _timed(fit.save, folder, {})
            measured["load"], _ = _timed(Fit.load, folder, settings, device)
            measured["predict"], _ = _timed(fit.predictions, rows.assign(part="validation"))
            measured["bytes"] = sum(path.stat().st_size for path in folder.iterdir())
        return measured

    def _seconds_to_store_row(self, dataset: str) -> float:
        rows = self.rows(dataset).frame.head(_STORED_ROWS)
        with tempfile.TemporaryDirectory() as scratch:
            seconds, _ = _timed(write_frame, rows, Path(scratch, "rows"), {})
        return seconds / len(rows)

    def adaptation(self, settings: dict[str, Any]) -> tuple[float, int]:
        """Return the seconds for one training step of BART's adaptation, and the model's parameters."""
        from dpsize_lib.corpora.public_text import read_public_text
        from dpsize_lib.mechanisms.models.adaptation.training import Adaptation
        from dpsize_lib.mechanisms.models.dp_bart import AdaptationSettings, DPBartSettings

        logger.info("Timing BART's adaptation.")
        self.on_gpu()
        recipe = AdaptationSettings(**settings["adapt"])
        training = Adaptation(DPBartSettings(**settings["mechanism"]), recipe, self._config.device)
        texts = read_public_text(recipe)
        seconds = min(_timed(training.step, texts, 0)[0] for _ in range(4))
        return seconds, training.model.num_parameters()
