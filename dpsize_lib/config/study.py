"""The top level of the configuration, and the references between its catalogues."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.config.base import (
    Count,
    Distinct,
    ModelSettings,
    Name,
    Positive,
    Seed,
    Settings,
    UserPath,
    added,
)
from dpsize_lib.config.classifiers import ClassifierSettings
from dpsize_lib.config.corpora import CorpusDataset, CorpusSettings
from dpsize_lib.config.datasets import Dataset, FileDataset, MajorityGuess, SubsetDataset
from dpsize_lib.config.mechanisms import (
    BUNDLED_LISTS,
    Budgeted,
    ControlSettings,
    DiffractorSettings,
    DPMLMSettings,
    LaplaceSettings,
    MechanismSettings,
    WordListSettings,
)
from dpsize_lib.errors import suggest

PUBLISHED_RESULTS = Path("results/published")
NO_NOISE_SUFFIX = "_no_noise"
_PREDEFINED = {"mechanisms": ("diffractor", "dp_prompt", "dp_bart"), "classifiers": ("linear", "transformer")}
_BASELINES: dict[str, Any] = {"laplace": LaplaceSettings, "dp_mlm": DPMLMSettings}
"""Predefined too, but a study may use their names for entries of another type."""
# Datasets share tables/ with the study's own tables, and variants share columns with the original.
_RESERVED = {
    "datasets": r"scores|scores_by_classifier|regression|statistics|dunn|guarantees|comparison|table\d",
    "mechanisms": r"original|baseline",
    "word_lists": BUNDLED_LISTS,
}


def _whole_above_one(size: float) -> float:
    if size > 1 and size != int(size):
        raise ValueError(f"{size} is neither a fraction up to 1 nor a whole number of rows")
    return size


def _require(name: str, catalogue: Collection[str], key: str) -> None:
    if name not in catalogue:
        raise ValueError(f"{key} names '{name}', which is not defined. {suggest(name, catalogue)}")


def _dataset_kind(value: Any) -> str:
    keys = dict(value) if isinstance(value, dict | Dataset) else {}
    return "<subset>" if "subset_of" in keys else "<corpus>" if "corpus" in keys else "<file>"


DatasetSettings = Annotated[
    Annotated[FileDataset, Tag("<file>")]
    | Annotated[CorpusSettings, Tag("<corpus>")]
    | Annotated[SubsetDataset, Tag("<subset>")],
    Discriminator(_dataset_kind),
]


class ValidationSettings(Settings):
    mode: Literal["fixed", "per_size"] = "fixed"
    """One validation set for all sizes, or a share of each subsample as in the paper."""
    share: Annotated[float, Field(gt=0, lt=1)] = 0.1
    duplicates: Literal["together", "apart"] | None = added(None)
    """Whether equal texts stay on one side. If unset they do, except in a dataset that is already split."""


class EncoderSettings(ModelSettings):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    batch_size: Count = 64


class NeighborSettings(Settings):
    encoder: EncoderSettings = EncoderSettings()
    query: Literal["original", "private"] = "original"
    """The direction that is reported as `nn`; both are measured."""
    cap: Count = 10_000
    """Larger ranks count as this one."""
    queries: Annotated[Count, Field(gt=1)] | None = None
    """Rank this many randomly drawn texts in the whole pool, and give an interval. All of them if unset."""


class AnalysisSettings(Settings):
    one_class_attackers: Literal["drop", "keep"] = "drop"
    """Whether gamma enters the plot and the tests where an attacker predicted one class only."""
    pool_texts: Annotated[Count, Field(gt=1)] = added(5)
    """How many texts by one author the pooling attacker sees at once."""
    pool_rows: Annotated[Count, Field(gt=1)] = added(1000)
    """The size of the fixed pool for neighbour ranks."""
    target_utility: Annotated[Positive, Field(le=100)] | None = None
    """In percent. The learning curves estimate the rows at which it is met."""
    target_attack: Annotated[Positive, Field(le=100)] | None = None
    """Likewise for the strongest attacker."""
    backtest_error: Positive = added(2.0)
    """A curve that misses the largest size by more points than this is not extrapolated."""


class ReportSettings(Settings):
    examples: Annotated[int, Field(ge=0, le=100)] = 0
    """Original texts per dataset that the page shows with their rewrites. Above 0 it names groups too."""
    audit: Literal["quick", "all", "none"] = "quick"
    """Which variants are audited for the page: 'quick' takes those that run no model."""


class Config(Settings):
    """A dpsize study."""

    results: UserPath = Path("results/study")
    """The folder for all outputs."""
    downloads: UserPath = Path("data")
    """The folder for raw corpora and adapted models, which studies share."""
    paper_outputs: bool = False
    """Whether the default target includes the paper's numbered tables, its figure and the comparison."""
    datasets: Annotated[dict[Name, DatasetSettings], Field(min_length=1)]
    run: Distinct[Name] | None = None
    """The datasets to evaluate; all of them if unset."""
    mechanisms: dict[Name, MechanismSettings] = Field(default={}, validate_default=True)
    """Adds to, or changes, the predefined diffractor, laplace, dp_prompt, dp_bart and dp_mlm."""
    word_lists: dict[Name, WordListSettings] = Field(default={})
    classifiers: dict[Name, ClassifierSettings] = Field(default={}, validate_default=True)
    """Adds to, or changes, the predefined linear and transformer."""
    classifier: Distinct[Name] = Field(default=["linear"])
    """One name from `classifiers` or several; the first gives the headline."""
    sizes: Distinct[Annotated[Positive, AfterValidator(_whole_above_one)]] = Field(
        default=[0.1, 0.25, 0.5, 0.75, 1.0]
    )
    """Fractions up to 1, row counts above 1."""
    seeds: Distinct[Seed] = Field(default=[0, 1, 2])
    """Training seeds. A deterministic classifier is fitted once, whatever they are."""
    sample_seed: Seed = 42
    """Seeds the shuffle behind subsets, sizes and validation."""
    noise_seed: Annotated[int, Field(ge=0)] = 42
    """Seeds the mechanisms. Whoever knows it can replay the noise."""
    validation: ValidationSettings = ValidationSettings()
    majority_guess: MajorityGuess = "majority_share"
    """The utility that gamma counts as zero."""
    neighbors: NeighborSettings = NeighborSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    report: ReportSettings = added(ReportSettings())
    device: Literal["auto", "cpu", "cuda"] = "auto"
    audit: AuditSettings = added(AuditSettings())
    preview_texts: Annotated[Count, Field(ge=4)] = added(16)
    """How many texts of each dataset the target `preview` rewrites."""
    rows_per_job: Count | None = None
    """Split a model's rewriting into jobs of about this many rows. The result is the same."""
    max_runtime: Count | None = None
    """The most minutes that a job asks a cluster for."""

    @field_validator("mechanisms", "classifiers", mode="before")
    @classmethod
    def _with_predefined(cls, entries: Any, info: ValidationInfo) -> Any:
        if not isinstance(entries, dict):
            return entries
        predefined = _PREDEFINED[str(info.field_name)]
        merged: dict[str, Any] = {name: {} for name in predefined} | entries
        for name, entry in merged.items():
            if not isinstance(entry, dict):
                continue
            if name in predefined:
                if entry.get("type", name) != name:
                    raise ValueError(f"'{name}' is predefined and cannot take the type '{entry['type']}'")
                merged[name] = {**entry, "type": name}
            elif "type" not in entry and info.field_name == "mechanisms" and name in _BASELINES:
                merged[name] = {**entry, "type": name}
            elif "type" not in entry:
                hint = suggest(str(name), predefined)
                raise ValueError(f"'{name}' is not predefined, so it needs a 'type'. {hint}")
        return merged

    def _add_controls(self) -> None:
        """Controls and baselines need no entry in the catalogue: a dataset that names one defines it."""
        for name in (name for dataset in self.datasets.values() for name in dataset.mechanisms):
            if (plain := name.removesuffix(NO_NOISE_SUFFIX)) in _BASELINES:
                self.mechanisms.setdefault(plain, _BASELINES[plain]())
            noisy = self.mechanisms.get(name.removesuffix(NO_NOISE_SUFFIX))
            if name in ("redact", "shuffle"):
                self.mechanisms.setdefault(name, ControlSettings.model_validate({"type": name}))
            elif isinstance(noisy, Budgeted):
                self.mechanisms.setdefault(name, noisy.model_copy(update={"noise": False}))

    @model_validator(mode="after")
    def _references(self) -> Self:
        self._add_controls()
        for catalogue, pattern in _RESERVED.items():
            for name in getattr(self, catalogue):
                if re.fullmatch(pattern, name):
                    raise ValueError(f"the name '{name}' in {catalogue} is reserved; choose another")
        for name in self.run or ():
            _require(name, self.datasets, "run")
        for name in self.classifier:
            _require(name, self.classifiers, "classifier")
        for name, mechanism in self.mechanisms.items():
            if isinstance(mechanism, DiffractorSettings) and not mechanism.lists.endswith(".parquet"):
                _require(mechanism.lists, [BUNDLED_LISTS, *self.word_lists], f"mechanisms.{name}.lists")
        for name, dataset in self.datasets.items():
            for used in dataset.mechanisms:
                _require(
                    used,
                    dict.fromkeys([*self.mechanisms, *_BASELINES, "redact", "shuffle"]),
                    f"datasets.{name}.mechanisms",
                )
            root = self.root(name)
            if isinstance(dataset, SubsetDataset) and dataset.top_attributes and not root.attribute:
                raise ValueError(f"datasets.{name}.top_attributes needs a dataset with an 'attribute'")
        if re.search(r"[{}]", f"{self.results}{self.downloads}"):
            raise ValueError("results and downloads must not hold braces, which Snakemake reads as wildcards")
        if self.results == PUBLISHED_RESULTS:
            raise ValueError(f"results cannot be {PUBLISHED_RESULTS}, which the target 'published' writes to")
        return self

    def root_name(self, name: str) -> str:
        """The dataset that `name` is, or is in the end a subset of."""
        chain = [name]
        while isinstance(dataset := self.datasets[chain[-1]], SubsetDataset):
            _require(dataset.subset_of, self.datasets, f"datasets.{chain[-1]}.subset_of")
            if dataset.subset_of in chain:
                raise ValueError(f"datasets.{dataset.subset_of} is a subset of itself")
            chain.append(dataset.subset_of)
        return chain[-1]

    def root(self, name: str) -> FileDataset | CorpusDataset:
        return cast(FileDataset | CorpusDataset, self.datasets[self.root_name(name)])
