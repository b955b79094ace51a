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
from dpsize_lib.study.rerun import is_manifest, keys_beside, require_filters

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


def _without_repeats(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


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
    attacks: Annotated[list[Name], AfterValidator(_without_repeats)] = Field(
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
    noise_seeds: Distinct[Annotated[int, Field(ge=0)]] | None = None
    """In place of `noise_seed`: each random mechanism runs once per seed, and intervals cover its noise."""
    validation: ValidationSettings = ValidationSettings()
    majority_guess: MajorityGuess = "majority_share"
    """The utility that gamma counts as zero."""
    neighbors: NeighborSettings = NeighborSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    report: ReportSettings = ReportSettings()
    fast: bool = False
    """Turns on the speed-ups that change results, except where their own keys say otherwise."""
    model_commits: dict[str, str] = Field(default={})
    """The commit to use for a Hub model, by its name. A manifest gives these for a rerun."""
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
        """Spell out what `fast` stands for, beneath whatever the configuration says itself."""
        if not isinstance(data, dict) or str(data.get("fast")).lower() not in ("true", "yes", "on", "1"):
            return data
        types = {name: name for name in _FAST_CLASSIFIERS}
        if isinstance(data.get("classifiers"), dict):
            for name, entry in data["classifiers"].items():
                if isinstance(entry, dict):
                    types[name] = entry.get("type", name)
        classifiers = {
            name: _FAST_CLASSIFIERS[type_] for name, type_ in types.items() if type_ in _FAST_CLASSIFIERS
        }
        return merged({"neighbors": _FAST_NEIGHBORS, "classifiers": classifiers}, data)

    @model_validator(mode="before")
    @classmethod
    def _from_manifest(cls, data: Any) -> Any:
        """Take the configuration out of a manifest. This is declared last, so that it runs first."""
        if not is_manifest(data):
            return data
        config = merged(data["config"], keys_beside(data))
        require_filters(config)
        return config

    @field_validator("mechanisms", "classifiers", mode="before")
    @classmethod
    def _with_predefined(cls, entries: Any, info: ValidationInfo) -> Any:
        """Add the predefined entries, and the `type` of each entry whose name implies one."""
        if not isinstance(entries, dict):
            return entries
        predefined = _PREDEFINED[str(info.field_name)]
        implied_types = READY if info.field_name == "mechanisms" else predefined
        catalogue: dict[str, Any] = {name: {} for name in predefined} | entries
        for name, entry in catalogue.items():
            if not isinstance(entry, dict):
                continue
            if name in predefined and entry.get("type", name) != name:
                raise ValueError(f"'{name}' is predefined and cannot take the type '{entry['type']}'")
            if "type" in entry:
                continue
            if name not in implied_types:
                hint = suggest(str(name), implied_types)
                raise ValueError(f"'{name}' is not predefined, so it needs a 'type'. {hint}")
            catalogue[name] = {**entry, "type": name}
        return catalogue

    @model_validator(mode="after")
    def _complete_and_check(self) -> Self:
        self._add_word_lists()
        self._add_named_mechanisms()
        self._check_names()
        for name in self.datasets:
            self._check_dataset(name)
        if re.search(r"[{}]", f"{self.results}{self.downloads}"):
            raise ValueError("results and downloads must not hold braces, which Snakemake reads as wildcards")
        if self.results == PUBLISHED_RESULTS:
            raise ValueError(f"results cannot be {PUBLISHED_RESULTS}, which the target 'published' writes to")
        return self

    def _add_word_lists(self) -> None:
        """Define word lists for each file of vectors that a mechanism names, and name them after its path."""
        for name, mechanism in self.mechanisms.items():
            path = mechanism.word_lists or ""
            if is_vector_file(path):
                lists_name = f"from_{key_of(path)[:8]}"
                self.word_lists[lists_name] = WordListSettings.of_file(path)
                self.mechanisms[name] = mechanism.with_built_inputs(lists_name, None)

    def _add_named_mechanisms(self) -> None:
        """Define the built-in mechanisms and the controls that a dataset names without an entry."""
        for dataset in self.datasets.values():
            for name in dataset.mechanisms:
                noisy_name = name.removesuffix(NO_NOISE_SUFFIX)
                if noisy_name in READY:
                    self.mechanisms.setdefault(noisy_name, parse(MechanismSettings, {"type": noisy_name}))
                noisy = self.mechanisms.get(noisy_name)
                if isinstance(noisy, Budgeted):
                    self.mechanisms.setdefault(name, noisy.model_copy(update={"noise": False}))

    def _check_names(self) -> None:
        """Refuse a reserved name, and a reference to a name that is not defined."""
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
            lists = mechanism.word_lists
            if lists and not lists.endswith(".parquet"):
                _require(lists, [BUNDLED_LISTS, *self.word_lists], f"mechanisms.{name}.lists")

    def _check_dataset(self, name: str) -> None:
        """Refuse a dataset that asks for something which its source or its mechanisms lack."""
        dataset = self.datasets[name]
        for mechanism in dataset.mechanisms:
            _require(mechanism, dict.fromkeys([*self.mechanisms, *READY]), f"datasets.{name}.mechanisms")
        root = self.root(name)
        for mechanism in dataset.mechanisms:
            joins_by_order = getattr(self.mechanisms[mechanism], "id", "") is False
            if joins_by_order and getattr(root, "id", None):
                raise ValueError(f"mechanisms.{mechanism} needs an 'id', since dataset '{name}' has one")
            if self.mechanisms[mechanism].synthesizes:
                self._check_synthesizer(mechanism, name)
        has_label = getattr(root, "label", True) is not False
        if isinstance(dataset, SubsetDataset) and dataset.balance_labels and not has_label:
            raise ValueError(f"datasets.{name}.balance_labels needs a dataset with a 'label'")
        if not (has_label or root.attribute or dataset.neighbors):
            raise ValueError(f"datasets.{name} has no label and no attribute, so it needs 'neighbors'")
        if isinstance(dataset, SubsetDataset):
            if dataset.top_attributes and not root.attribute:
                raise ValueError(f"datasets.{name}.top_attributes needs a dataset with an 'attribute'")
            if dataset.rows_per_author and not names_persons(root):
                raise ValueError(
                    f"datasets.{name}.rows_per_author needs a dataset with an 'attribute', or a column as "
                    "'person'"
                )

    def _check_synthesizer(self, mechanism: str, dataset: str) -> None:
        """Refuse a synthesizer that could not be scored on this dataset."""
        root = self.root(dataset)
        if getattr(root, "text_pair", None) or getattr(root, "corpus", None) == "mnli":
            raise ValueError(f"{mechanism} writes one text for each row, and dataset '{dataset}' has pairs")
        if self.mechanisms[mechanism].can_run:
            return
        if not getattr(self.datasets[dataset], "validation", None) or 1 not in self.sizes:
            raise ValueError(
                f"mechanisms.{mechanism} was made elsewhere, so datasets.{dataset}.validation must name the "
                "rows that its maker did not see, and 'sizes' must hold 1"
            )

    def root_name(self, name: str) -> str:
        """Return the dataset that `name` is in the end a subset of, or `name` itself if it is no subset."""
        chain = [name]
        dataset = self.datasets[name]
        while isinstance(dataset, SubsetDataset):
            _require(dataset.subset_of, self.datasets, f"datasets.{chain[-1]}.subset_of")
            if dataset.subset_of in chain:
                raise ValueError(f"datasets.{dataset.subset_of} is a subset of itself")
            chain.append(dataset.subset_of)
            dataset = self.datasets[dataset.subset_of]
        return chain[-1]

    def entangling_keys(self, name: str) -> list[str]:
        """Return the keys under which one person can change which rows of others a dataset has."""
        dataset = self.datasets[name]
        keys = [key for key in ("top_attributes", "top_users", "rows") if getattr(dataset, key, None)]
        if getattr(dataset, "rows_per_author", None) and not getattr(self.root(name), "id", None):
            keys.append("rows_per_author")  # It goes by the rows' numbers, which one more person shifts.
        if isinstance(dataset, SubsetDataset):
            keys += self.entangling_keys(dataset.subset_of)
        return list(dict.fromkeys(keys))

    def root(self, name: str) -> FileDataset | CorpusDataset:
        """Return the settings of the dataset that `root_name` gives."""
        return cast(FileDataset | CorpusDataset, self.datasets[self.root_name(name)])


def merged(earlier: Any, later: Any) -> Any:
    """Lay one configuration over another as Snakemake does: mappings are merged, and all else is replaced."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: merged(earlier.get(key), value) for key, value in later.items()}


def read_config_files(files: Sequence[Path]) -> dict[str, Any]:
    """Return the keys and values of these files, each laid over those before it."""
    data: dict[str, Any] = {}
    for path in files:
        load = json.loads if path.suffix == ".json" else yaml.safe_load
        try:
            content = load(path.read_bytes())
        except (ValueError, yaml.YAMLError) as error:
            raise DpsizeError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
        if not isinstance(content, dict):
            raise DpsizeError(f"{path} must hold keys and values, such as 'datasets:'.")
        data = merged(data, content)
    return data


def load_config(files: Sequence[Path]) -> Config:
    return parse(Config, read_config_files(files))
