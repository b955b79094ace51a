"""What a job asks a scheduler for, and into how many jobs a rewrite is split. None of it shapes a result."""

import math
from pathlib import Path

from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.config.base import Allowance, ModelSettings
from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.config.datasets import SubsetDataset
from dpsize_lib.mechanisms.catalogue import DECLARATION_BY_STAGE
from dpsize_lib.store.paths import KINDS
from dpsize_lib.store.specification import PlannedJob
from dpsize_lib.store.work import work_root
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study

_CORPUS_ROWS = {
    "ag_news": 120_000,
    "mnli": 393_000,
    "trustpilot": 367_000,
    "yelp": 23_000,
    "twitter": 1_001_000,
}
_BYTES_PER_ROW = 120
_PACKED_BYTES_PER_ROW = 45
_PLAIN_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")
_UNKNOWN_ROWS = 100_000

_ALLOWANCES = {
    "table": Allowance(),
    "score": Allowance(2000, 6, 10, 0.1),
    "dataset": Allowance(4000, 2, 60, 0.2),
    "word_lists": Allowance(8000, 0, 60, 0),
    "adapt": Allowance(12000, 0, 30, 8),  # Its rows are training steps.
    "linear": Allowance(2000, 12, 10, 1),
    "transformer": Allowance(8000, 6, 20, 2),
    "embed": Allowance(4000, 6, 15, 0.2),
    "neighbors": Allowance(4000, 8, 15, 0.1),
    **{f"attack {name}": attack.allowance for name, attack in OPTIONAL.items()},
    **{stage: declaration.allowance for stage, declaration in DECLARATION_BY_STAGE.items()},
}
_TRANSFORMERS = ["transformers.modeling_utils"]
_MODEL_STAGES = {
    "adapt": _TRANSFORMERS,
    "transformer": _TRANSFORMERS,
    "embed": ["sentence_transformers"],
    "neighbors": ["torch"],
    "preview": [],
    "model_attack": _TRANSFORMERS,
    "model_inspection": _TRANSFORMERS,
    "model_synthetic_attack": ["sentence_transformers"],
    **{
        stage: _TRANSFORMERS
        for stage, settings in DECLARATION_BY_STAGE.items()
        if issubclass(settings, ModelSettings)
    },
}
"""The stages that get a GPU, each with the slow imports that it is sure to need."""


def model_imports(job: PlannedJob) -> list[str] | None:
    """Return the slow imports that a job with a model is sure to need, or None if it runs no model."""
    if job.specification.parts:
        return None  # It only joins them.
    options = job.settings.get("mechanism") or job.settings.get("options") or {}
    if options.get("gpu"):
        return _MODEL_STAGES.get(job.settings["stage"], [])
    return _MODEL_STAGES.get(job.settings["stage"])


def model_threads(cores: int | None) -> int:
    """Return half the cores, since two model jobs side by side keep a CPU busier than one on all of it."""
    return max(1, min(8, (cores or 16) // 2))


def lone_job_threads(cores: int | None) -> int:
    """Return the threads of a long job with a model that has no second one to run beside."""
    return min(8, cores or 8)


def _is_lone_model_job(study: Study, job: PlannedJob) -> bool:
    """Tell whether this is the study's only embedding of a corpus, or its only file that a model writes."""
    if job.rule == "embed_texts":
        return len(study.selected) == 1 and not study.rewriters_of(study.selected)
    if job.rule != "synthesize" or not model_imports(job):
        return False
    written_files = 0
    for dataset in study.selected:
        for variant in study.synthesizers_of([dataset]):
            if isinstance(variant.settings, ModelSettings):
                written_files += len(study.synthetic_sizes(variant)) * len(study.repeats_of(variant.name))
    return written_files == 1


def job_threads(study: Study, job: PlannedJob, cores: int | None) -> int:
    """Return how many of these cores a job gets. Building one of the paper's corpora takes them all."""
    if job.rule == "build_dataset" and "corpus" in job.settings["source"]:
        return cores or 8
    if _is_lone_model_job(study, job):
        return lone_job_threads(cores)
    if job.rule == "build_word_lists" or model_imports(job) is not None:
        return model_threads(cores)
    return 1


class Sizing:
    """Estimates for the jobs of one configuration."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._rows: dict[str, int] = {}

    def rows(self, name: str) -> int:
        """Return a dataset's rows, which are counted if it is built and otherwise guessed from its source."""
        if name not in self._rows:
            self._rows[name] = self._built_rows(name) or self._guessed_rows(name)
        return self._rows[name]

    def _built_rows(self, name: str) -> int | None:
        built = self._config.results / KINDS["dataset"].format(dataset=name)
        if not built.is_file():
            return None
        import pyarrow.parquet as pq

        try:
            return pq.read_metadata(built).num_rows
        except (OSError, ValueError):  # It is damaged, and will be built again.
            return None

    def _guessed_rows(self, name: str) -> int:
        dataset = self._config.datasets[name]
        if isinstance(dataset, SubsetDataset):
            return dataset.rows or self.rows(dataset.subset_of)
        if isinstance(dataset, CorpusDataset):
            return _CORPUS_ROWS[dataset.content()["corpus"]]
        if dataset.huggingface:
            return _UNKNOWN_ROWS
        rows = 0
        for file in dataset.files:
            if file.is_file():
                bytes_per_row = _BYTES_PER_ROW if file.suffix in _PLAIN_SUFFIXES else _PACKED_BYTES_PER_ROW
                rows += file.stat().st_size // bytes_per_row
        return rows

    def sample_rows(self, dataset: str, size: float) -> int:
        return int(size if size > 1 else size * self.rows(dataset))

    def memory(self, stage: str, rows: int, attempt: int) -> int:
        """Return the megabytes to ask for, which grow by half with each attempt."""
        allowance = _ALLOWANCES.get(stage, _ALLOWANCES["table"])
        megabytes = allowance.megabytes + allowance.megabytes_per_thousand_rows * rows / 1000
        return math.ceil(megabytes * 1.5 ** (attempt - 1))

    def minutes(self, stage: str, rows: int, attempt: int) -> int:
        """Return the minutes to ask for. A job that is cut off resumes with twice as many."""
        allowance = _ALLOWANCES.get(stage, _ALLOWANCES["table"])
        minutes = allowance.minutes + allowance.minutes_per_thousand_rows * rows / 1000
        wanted = math.ceil(minutes * 2 ** (attempt - 1))
        return min(wanted, self._config.max_runtime or wanted)

    def parts(self, dataset: str, output: str) -> list[str]:
        """Return the files that a rewrite is joined from, or none if one job does it all.

        A rewrite that has begun keeps its number of parts, so that the finished ones are not lost.
        """
        rewrite = Path(output)
        folder = rewrite.with_suffix(".parts")
        begun_parts = sorted(folder.glob("*-of-*.parquet*"))
        has_begun_whole = rewrite.exists() or work_root(rewrite).exists()
        count = 1
        if begun_parts:
            count = int(begun_parts[0].name.partition("-of-")[2].partition(".")[0])
        elif self._config.rows_per_job and not has_begun_whole:
            count = math.ceil(self.rows(dataset) / self._config.rows_per_job)
        if count <= 1:
            return []
        return [f"{folder.as_posix()}/{part}-of-{count}.parquet" for part in range(1, count + 1)]
