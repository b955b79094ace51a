"""What a job asks a scheduler for, and into how many jobs a rewrite is split. None of it shapes a result."""

import math
from functools import cache
from pathlib import Path

from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.config.base import Allowance, ModelSettings
from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.config.datasets import SubsetDataset
from dpsize_lib.mechanisms.catalogue import BY_STAGE
from dpsize_lib.store.work import work_root
from dpsize_lib.study.config import Config

_CORPUS_ROWS = {
    "ag_news": 120_000,
    "mnli": 393_000,
    "trustpilot": 367_000,
    "yelp": 23_000,
    "twitter": 1_001_000,
}
_BYTES_PER_ROW, _PACKED_BYTES_PER_ROW = 120, 45
_PLAIN = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")
_UNKNOWN_ROWS = 100_000

_ALLOWANCES = {
    "table": Allowance(),
    "score": Allowance(2000, 6, 10, 0.1),
    "dataset": Allowance(4000, 2, 60, 0.2),
    "word_lists": Allowance(8000, 0, 60, 0),
    "adapt": Allowance(12000, 0, 30, 8),  # its rows are steps
    "linear": Allowance(2000, 12, 10, 1),
    "transformer": Allowance(8000, 6, 20, 2),
    "embed": Allowance(4000, 6, 15, 0.2),
    "neighbors": Allowance(4000, 8, 15, 0.1),
    **{f"attack {name}": kind.allowance for name, kind in OPTIONAL.items()},
    **{stage: kind.allowance for stage, kind in BY_STAGE.items()},
}
_TRANSFORMERS = ["transformers.modeling_utils"]
MODEL_STAGES = {
    "adapt": _TRANSFORMERS,
    "transformer": _TRANSFORMERS,
    "embed": ["sentence_transformers"],
    "neighbors": ["torch"],
    "preview": [],
    "model_attack": _TRANSFORMERS,
    "model_inspection": _TRANSFORMERS,
    **{stage: _TRANSFORMERS for stage, kind in BY_STAGE.items() if issubclass(kind, ModelSettings)},
}
"""The stages that get a GPU, each with the slow imports that it is sure to need."""


class Sizing:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.rows = cache(self._rows)

    def _rows(self, name: str) -> int:
        """Counted if the dataset is built, and otherwise guessed from its source."""
        if (built := self.config.results / "datasets" / f"{name}.parquet").is_file():
            import pyarrow.parquet as pq

            try:
                return pq.read_metadata(built).num_rows
            except (OSError, ValueError):
                pass  # the job that reads it will say so
        dataset = self.config.datasets[name]
        if isinstance(dataset, SubsetDataset):
            return dataset.rows or self.rows(dataset.subset_of)
        if isinstance(dataset, CorpusDataset):
            return _CORPUS_ROWS[dataset.content()["corpus"]]
        if dataset.huggingface:
            return _UNKNOWN_ROWS
        return sum(
            file.stat().st_size // (_BYTES_PER_ROW if file.suffix in _PLAIN else _PACKED_BYTES_PER_ROW)
            for file in dataset.files
            if file.is_file()
        )

    def sample_rows(self, dataset: str, size: float) -> int:
        return int(size if size > 1 else size * self.rows(dataset))

    def memory(self, stage: str, rows: int, attempt: int) -> int:
        base, per_thousand, _, _ = _ALLOWANCES.get(stage, _ALLOWANCES["table"])
        return math.ceil((base + per_thousand * rows / 1000) * 1.5 ** (attempt - 1))

    def minutes(self, stage: str, rows: int, attempt: int) -> int:
        """A job that is cut off by the limit resumes in its next attempt."""
        _, _, base, per_thousand = _ALLOWANCES.get(stage, _ALLOWANCES["table"])
        wanted = math.ceil((base + per_thousand * rows / 1000) * 2 ** (attempt - 1))
        return min(wanted, self.config.max_runtime or wanted)

    def parts(self, dataset: str, output: str, planning: bool = True) -> list[str]:
        """The files that a rewrite is joined from, or none if one job does it all.

        A rewrite that has begun keeps its split, since Snakemake reruns a job whose inputs are other files.
        A job on a cluster node is not `planning`: it finds its parts, if it has any, already there.
        """
        target = Path(output)
        folder, count = target.with_suffix(".parts"), 1
        if begun := sorted(folder.glob("*-of-*.parquet*")):
            count = int(begun[0].name.partition("-of-")[2].partition(".")[0])
        elif planning and self.config.rows_per_job and not (target.exists() or work_root(target).exists()):
            count = math.ceil(self.rows(dataset) / self.config.rows_per_job)
        return [f"{folder.as_posix()}/{part}-of-{count}.parquet" for part in range(1, count + 1) if count > 1]
