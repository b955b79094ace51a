"""The top level of the configuration, and the references between its catalogues."""

import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

import yaml
from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from dpsize_lib.attacks.catalogue import OPTIONAL, AttackOptions
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.config.base import (
    Count,
    Distinct,
    Name,
    Positive,
    Seed,
    Settings,
    UserPath,
    parse,
)
from dpsize_lib.config.classifiers import ClassifierSettings
from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.config.datasets import FileDataset, MajorityGuess, SubsetDataset, names_persons
from dpsize_lib.config.study import (
    AnalysisSettings,
    DatasetSettings,
    NeighborSettings,
    ReportSettings,
    ValidationSettings,
)
from dpsize_lib.disk.checksums import key_of
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.mechanisms.catalogue import READY, MechanismSettings
from dpsize_lib.mechanisms.settings import Budgeted
from dpsize_lib.mechanisms.words.vectors import is_vector_file
from dpsize_lib.mechanisms.words.word_lists import BUNDLED_LISTS, WordListSettings
from dpsize_lib.study.rerun import given_beside, is_manifest, recorded_config, require_filters

PUBLISHED_RESULTS = Path("results/published")
NO_NOISE_SUFFIX = "_no_noise"
_PREDEFINED = {"mechanisms": ("diffractor", "dp_prompt", "dp_bart"), "classifiers": ("linear", "transformer")}
"""Always defined. A study may use the name of any other built-in for an entry of another type."""
# Datasets share tables/ with the study's own tables, and variants share columns with the original.
_RESERVED = {
    "datasets": r"scores|scores_by_classifier|regression|statistics|dunn|guarantees|comparison|table\d",
    "mechanisms": r"original|baseline",
    "word_lists": BUNDLED_LISTS,
}
_FAST_NEIGHBORS = {"encoder": {"fast": True}, "queries": 5000}
_FAST_CLASSIFIERS = {"linear": {"solver": "quick"}, "transformer": {"recipe": "fast"}}


def _whole_above_one(size: float) -> float:
    if size > 1 and size != int(size):
        raise ValueError(f"{size} is neither a fraction up to 1 nor a whole number of rows")
    return size


def _require(name: str, catalogue: Collection[str], key: str) -> None:
    if name not in catalogue:
        raise ValueError(f"{key} names '{name}', which is not defined. {suggest(name, catalogue)}")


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
    """Adds to, or changes, the built-in mechanisms."""
    word_lists: dict[Name, WordListSettings] = Field(default={})
    classifiers: dict[Name, ClassifierSettings] = Field(default={}, validate_default=True)
    """Adds to, or changes, the predefined linear and transformer."""
    classifier: Distinct[Name] = Field(default=["linear"])
    """One name from `classifiers` or several; the first gives the headline."""
    attacks: Annotated[list[Name], AfterValidator(lambda names: list(dict.fromkeys(names)))] = Field(
        default=["linkage", "reconstruction", "leakage", "informed"]
    )
    """The attacks to run besides the paper's."""
    replays: dict[Name, Annotated[int, Field(ge=0, le=100)]] = Field(default={})
    """By the name of a mechanism, how many fresh rewrites of each text the attacks get."""
    attack_options: AttackOptions = AttackOptions()
    """By the name of the attack."""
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
    report: ReportSettings = ReportSettings()
    fast: bool = False
    """Turns on the speed-ups that change results, except where their own keys say otherwise."""
    ledger: UserPath | None = None
    """The folder that notes all releases, such as a team's. Unset, it lies among the user's own data."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    audit: AuditSettings = AuditSettings()
    preview_texts: Annotated[Count, Field(ge=4)] = 16
    """How many texts of each dataset the target `preview` rewrites."""
    rows_per_job: Count | None = None
    """Split a model's rewriting into jobs of about this many rows. The result is the same."""
    max_runtime: Count | None = None
    """The most minutes that a job asks a cluster for."""
    gpu_resources: dict[Name, str | int] = Field(default={})
    """Snakemake resources for only the jobs that get a GPU, such as slurm_partition."""

    @model_validator(mode="before")
    @classmethod
    def _with_speed_ups(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and str(data.get("fast")).lower() in ("true", "yes", "on", "1")):
            return data
        own: Any = data.get("classifiers") if isinstance(data.get("classifiers"), dict) else {}
        kinds = {name: one.get("type", name) for name, one in own.items() if isinstance(one, dict)}
        kinds = {name: name for name in _FAST_CLASSIFIERS} | kinds
        classifiers = {
            name: _FAST_CLASSIFIERS[kind] for name, kind in kinds.items() if kind in _FAST_CLASSIFIERS
        }
        return merged({"neighbors": _FAST_NEIGHBORS, "classifiers": classifiers}, data)

    @model_validator(mode="before")
    @classmethod
    def _from_manifest(cls, data: Any) -> Any:
        """Declared last, so that it runs first."""
        if is_manifest(data):
            require_filters(data := merged(recorded_config(data), given_beside(data)))
        return data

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
            elif "type" not in entry and info.field_name == "mechanisms" and name in READY:
                merged[name] = {**entry, "type": name}
            elif "type" not in entry:
                hint = suggest(str(name), READY if info.field_name == "mechanisms" else predefined)
                raise ValueError(f"'{name}' is not predefined, so it needs a 'type'. {hint}")
        return merged

    def _add_named(self) -> None:
        """Built-ins and controls need no entry in the catalogue: a dataset that names one defines it."""
        for name in (name for dataset in self.datasets.values() for name in dataset.mechanisms):
            if (plain := name.removesuffix(NO_NOISE_SUFFIX)) in READY:
                self.mechanisms.setdefault(plain, parse(MechanismSettings, {"type": plain}))
            if isinstance(noisy := self.mechanisms.get(plain), Budgeted):
                self.mechanisms.setdefault(name, noisy.model_copy(update={"noise": False}))

    def _add_word_lists(self) -> None:
        """A file of vectors under `lists` defines word lists, which are named after its path."""
        for name, mechanism in self.mechanisms.items():
            if is_vector_file(lists := mechanism.word_lists or ""):
                self.word_lists[own := f"from_{key_of(lists)[:8]}"] = WordListSettings.of_file(lists)
                self.mechanisms[name] = mechanism.given(own, None)

    @model_validator(mode="after")
    def _references(self) -> Self:
        self._add_word_lists()
        self._add_named()
        for catalogue, pattern in _RESERVED.items():
            for name in getattr(self, catalogue):
                if re.fullmatch(pattern, name):
                    raise ValueError(f"the name '{name}' in {catalogue} is reserved; choose another")
        for name in self.run or ():
            _require(name, self.datasets, "run")
        for name in self.attacks:
            _require(name, OPTIONAL, "attacks")
        for name in self.replays:
            _require(name, self.mechanisms, "replays")
        for name in self.classifier:
            _require(name, self.classifiers, "classifier")
        for name, mechanism in self.mechanisms.items():
            if (lists := mechanism.word_lists) and not lists.endswith(".parquet"):
                _require(lists, [BUNDLED_LISTS, *self.word_lists], f"mechanisms.{name}.lists")
        for name, dataset in self.datasets.items():
            for used in dataset.mechanisms:
                _require(
                    used,
                    dict.fromkeys([*self.mechanisms, *READY]),
                    f"datasets.{name}.mechanisms",
                )
            root = self.root(name)
            by_order = [
                used for used in dataset.mechanisms if getattr(self.mechanisms[used], "id", "") is False
            ]
            if by_order and getattr(root, "id", None):
                raise ValueError(f"mechanisms.{by_order[0]} needs an 'id', since dataset '{name}' has one")
            if getattr(root, "label", True) is False:
                if isinstance(dataset, SubsetDataset) and dataset.balance_labels:
                    raise ValueError(f"datasets.{name}.balance_labels needs a dataset with a 'label'")
                if not (root.attribute or dataset.neighbors):
                    raise ValueError(
                        f"datasets.{name} has no label and no attribute, so it needs 'neighbors'"
                    )
            if isinstance(dataset, SubsetDataset) and dataset.top_attributes and not root.attribute:
                raise ValueError(f"datasets.{name}.top_attributes needs a dataset with an 'attribute'")
            if isinstance(dataset, SubsetDataset) and dataset.rows_per_author and not names_persons(root):
                raise ValueError(
                    f"datasets.{name}.rows_per_author needs a dataset with an 'attribute', or a column as "
                    "'person'"
                )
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


def merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: merged(earlier.get(key), value) for key, value in later.items()}


def default_files(workflow: Path, results: str | None = None) -> list[Path]:
    """The default study's configuration. One that was stored with DP-BART goes on showing it."""
    stored = any(Path(results or "results/demo", "private/sotu_small").glob("dp_bart-*"))
    return [workflow / "config" / name for name in ["config.yaml", *["stored_demo.yaml"] * stored]]


def load_config(files: Sequence[Path]) -> Config:
    whole: dict[str, Any] = {}
    for path in files:
        try:
            content = (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_bytes())
        except (ValueError, yaml.YAMLError) as error:
            raise DpsizeError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
        if not isinstance(content, dict):
            raise DpsizeError(f"{path} must hold keys and values, such as 'datasets:'.")
        whole = merged(whole, content)
    return parse(Config, whole)
