"""A configuration unfolded into a study: its variants, and the files that it has for each of them."""

from collections.abc import Container, Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from dpsize_lib.attacks.attack import Attack
from dpsize_lib.attacks.catalogue import ATTACKS, FITTED, OPTIONAL
from dpsize_lib.config import number_label
from dpsize_lib.config.datasets import person_column
from dpsize_lib.config.study import ValidationSettings
from dpsize_lib.store.paths import KINDS, ORIGINAL, repeat_name, variant_name
from dpsize_lib.study.config import Config
from dpsize_lib.study.models import ModelCommits
from dpsize_lib.study.pins import Pins
from dpsize_lib.study.sources import Sources
from dpsize_lib.study.variants import Variant


def _unchosen_long_texts(catalogue: Mapping[str, Any], pinned_names: Iterable[str]) -> list[str]:
    """Return those of the pinned entries whose `long_texts` the configuration leaves open."""
    names = []
    for name in pinned_names:
        if name not in catalogue:
            continue
        settings = catalogue[name]
        if "long_texts" in type(settings).model_fields and "long_texts" not in settings.model_fields_set:
            names.append(name)
    return names


def _with_cuts(catalogue: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Return the catalogue with 'long_texts: cut' in the named entries."""
    cutting = {name: catalogue[name].model_copy(update={"long_texts": "cut"}) for name in names}
    return {**catalogue, **cutting}


class Study:
    """The variants and files of a study. Paths are strings, as Snakemake takes them.

    A repeat is one run of a variant, with one seed of the noise. It has files of its own, so a method that
    takes the name of a variant for a file also takes that of a repeat.
    """

    def __init__(
        self,
        config: Config,
        pins: Pins | None = None,
        config_files: Sequence[str] = (),
        ask_hub: bool = False,
    ) -> None:
        """`config_files` are named in the commands that the report suggests."""
        self.pins = pins or Pins()
        self.unchosen_cuts = _unchosen_long_texts(config.mechanisms, self.pins.cutting_mechanisms)
        """The mechanisms that cut long texts because of a pin, without the user's having said so."""
        cutting_classifiers = _unchosen_long_texts(config.classifiers, self.pins.cutting_classifiers)
        self.config = config.model_copy(
            update={
                "mechanisms": _with_cuts(config.mechanisms, self.unchosen_cuts),
                "classifiers": _with_cuts(config.classifiers, cutting_classifiers),
            }
        )
        self.config_files = list(config_files)
        self.sources = Sources(self.config)
        self.models = ModelCommits(config.model_commits, self.pins, ask_hub)
        self.results = config.results.as_posix()
        self.selected = config.run or list(config.datasets)
        self.sizes = [number_label(size) for size in config.sizes]
        self.variants: dict[str, Variant] = {}
        for name, settings in self.config.mechanisms.items():
            for budget in settings.variant_budgets:
                variant = Variant(name, budget, settings)
                self.variants[variant.name] = variant
        self.noise_seeds = config.noise_seeds or [config.noise_seed]
        self.main_seed = config.noise_seed if config.noise_seed in self.noise_seeds else self.noise_seeds[0]
        """The seed of the repeats that bear their variant's name, as in a study with no other seed."""
        self.is_repeated = len(self.noise_seeds) > 1
        self.repeats: dict[str, int] = {}
        """The seed of every repeat of every variant, by the repeat's name."""
        for variant in self.variants.values():
            is_repeated = self.is_repeated and variant.settings.is_random
            for seed in self.noise_seeds if is_repeated else [self.main_seed]:
                name = variant.name if seed == self.main_seed else repeat_name(variant.name, seed)
                self.repeats[name] = seed

    def narrowed_to(self, datasets: list[str]) -> "Study":
        """Return the same study with only these datasets selected."""
        part = copy(self)
        part.selected = datasets
        return part

    def variant(self, repeat: str) -> Variant:
        """Return the variant that this is a repeat of."""
        return self.variants[variant_name(repeat)]

    def repeats_of(self, variant: str) -> list[str]:
        """Return the names of a variant's repeats, in the order of their seeds in the configuration."""
        return [name for name in self.repeats if variant_name(name) == variant]

    def repeated(self, variants: Iterable[Variant]) -> dict[str, list[str]]:
        """Return the repeats of each of these variants that has several."""
        repeats = {variant.name: self.repeats_of(variant.name) for variant in variants}
        return {variant: names for variant, names in repeats.items() if len(names) > 1}

    def variants_of(self, datasets: Iterable[str]) -> list[Variant]:
        """Return the variants of these datasets, in the order in which they name their mechanisms."""
        mechanisms: list[str] = []
        for dataset in datasets:
            mechanisms += self.config.datasets[dataset].mechanisms
        variants = []
        for mechanism in dict.fromkeys(mechanisms):
            variants += [variant for variant in self.variants.values() if variant.mechanism == mechanism]
        return variants

    def rewriters_of(self, datasets: Iterable[str]) -> list[Variant]:
        """Return those of the datasets' variants that give each row a rewrite."""
        return [variant for variant in self.variants_of(datasets) if not variant.settings.synthesizes]

    def synthesizers_of(self, datasets: Iterable[str]) -> list[Variant]:
        """Return those of the datasets' variants that write a new corpus."""
        return [variant for variant in self.variants_of(datasets) if variant.settings.synthesizes]

    def is_synthetic(self, variant: str) -> bool:
        """Tell whether this is the name of a synthesizer's variant, or of a repeat of one."""
        return variant in self.repeats and self.variant(variant).settings.synthesizes

    def synthetic_sizes(self, variant: Variant) -> list[str]:
        """Return the sizes at which a synthesizer is studied. A file from elsewhere was made of all rows."""
        return self.sizes if variant.settings.can_run else ["1"]

    def text_names(self, dataset: str) -> list[str]:
        """Return 'original' and the names of the dataset's rewriters."""
        return [ORIGINAL, *(variant.name for variant in self.rewriters_of([dataset]))]

    def auditable(self) -> list[Variant]:
        """Return the variants whose mechanism dpsize can run."""
        return [variant for variant in self.variants_of(self.selected) if variant.settings.can_run]

    def seeds(self, classifier: str) -> list[int]:
        """Return a classifier's training seeds. A deterministic one is fitted once."""
        if self.config.classifiers[classifier].deterministic:
            return [0]
        return sorted(self.config.seeds)

    def validation(self, dataset: str) -> ValidationSettings:
        """Return how the dataset is split, with nothing left open."""
        settings = self.config.validation
        if self.has_own_split(dataset):
            return settings.model_copy(update={"mode": "fixed", "duplicates": "apart"})
        duplicates = settings.duplicates or self.pins.duplicates.get(dataset, "near")
        return settings.model_copy(update={"duplicates": duplicates})

    def has_own_split(self, dataset: str) -> bool:
        """Tell whether a column of the corpus says which rows are held out."""
        return bool(getattr(self.config.root(dataset), "validation", None))

    def has_label(self, dataset: str) -> bool:
        return getattr(self.config.root(dataset), "label", True) is not False

    def person_column(self, dataset: str) -> str | None:
        """Return what `config.datasets.person_column` gives for the dataset's root."""
        return person_column(self.config.root(dataset))

    def chosen_attacks(self) -> dict[str, Attack]:
        """Return the attacks that the study chooses, with their options."""
        return {name: getattr(self.config.attack_options, name) for name in self.config.attacks}

    def runs(self, attack_name: str, dataset: str, variant: str) -> bool:
        """Tell whether the study runs this attack against this variant of the dataset."""
        attack = ATTACKS[attack_name]
        # These attacks need pairs. On a synthetic file, they would make it look harmless whatever it holds.
        if self.is_synthetic(variant) or not self.rewriters_of([dataset]):
            return False
        if attack_name in OPTIONAL and attack_name not in self.config.attacks:
            return False
        if variant == ORIGINAL and not attack.on_original:
            return False
        if attack.infers and not self.config.root(dataset).attribute:
            return False
        return attack.stored_as != "ranks" or self.config.datasets[dataset].neighbors

    def replays(self, name: str) -> int:
        """Return how many fresh rewrites of each text the attacks on this variant get."""
        if name == ORIGINAL:
            return 0
        variant = self.variant(name)
        if not variant.settings.can_run:
            return 0
        return self.config.replays.get(variant.mechanism, variant.settings.replays)

    def largest_sizes(self) -> list[str]:
        """Return the largest fraction and the largest row count. Only the data tells which is more."""
        fractions = [size for size in self.config.sizes if size <= 1]
        row_counts = [size for size in self.config.sizes if size > 1]
        return [number_label(max(sizes)) for sizes in (fractions, row_counts) if sizes]

    def pattern(self, kind: str) -> str:
        """Return the path of a kind of file, with its {fields} left open."""
        return f"{self.results}/{KINDS[kind]}"

    def file(self, kind: str, **fields: object) -> str:
        """Return the path of one file. Fields that its kind does not have are ignored."""
        return self.pattern(kind).format(**fields)

    def dataset_file(self, dataset: str) -> str:
        return self.file("dataset", dataset=dataset)

    def split_file(self, dataset: str, size: float | str) -> str:
        return self.file("split", dataset=dataset, size=number_label(float(size)))

    def texts_file(self, dataset: str, variant: str) -> str:
        """Return the file with a variant's rewrites, or the dataset itself for the original."""
        kind = "dataset" if variant == ORIGINAL else "rewrite"
        return self.file(kind, dataset=dataset, variant=variant)

    def predictions_file(
        self, dataset: str, classifier: str, role: str, variant: str, size: str, seed: int | str
    ) -> str:
        return self.file(
            "predictions",
            dataset=dataset,
            classifier=classifier,
            attack=role,
            variant=variant,
            size=size,
            seed=seed,
        )

    def ranks_file(self, dataset: str, variant: str, size: str) -> str:
        return self.file("ranks", dataset=dataset, variant=variant, size=size)

    def inspection_file(self, dataset: str, variant: str) -> str:
        return self.file("inspection", dataset=dataset, variant=variant)

    def audit_file(self, variant: Variant) -> str:
        return self.file("audit", variant=variant.name)

    def embeddings_files(self, dataset: str, variants: Iterable[str]) -> list[str]:
        """Return the embeddings of these variants, or none if the dataset measures no neighbours."""
        if not self.config.datasets[dataset].neighbors:
            return []
        return [self.file("embeddings", dataset=dataset, variant=variant) for variant in variants]

    def score_files(self, datasets: Iterable[str] | None = None) -> list[str]:
        """Return the scores of these datasets, or else of all selected ones."""
        return [self.file("scores", dataset=dataset) for dataset in datasets or self.selected]

    def measure_files(self, datasets: Iterable[str] | None = None) -> list[str]:
        """Return the measures of these datasets, or else of all selected ones."""
        return [self.file("measures", dataset=dataset) for dataset in datasets or self.selected]

    def synthetic_measure_files(self) -> list[str]:
        """Return the measures of the synthesizers, for each selected dataset that has any."""
        datasets = [dataset for dataset in self.selected if self.synthesizers_of([dataset])]
        return [self.file("synthetic_measures", dataset=dataset) for dataset in datasets]

    def repeat_measures_file(self, dataset: str, variant: str) -> str:
        """Return the file with the measures of each of the variant's repeats."""
        return self.file("synthetic_repeats" if self.is_synthetic(variant) else "repeats", dataset=dataset)

    def repeat_measure_files(self) -> list[str]:
        """Return the measures of single repeats, for each selected dataset and each family that has any."""
        files = []
        for dataset in self.selected:
            if self.repeated(self.rewriters_of([dataset])):
                files.append(self.file("repeats", dataset=dataset))
            if self.repeated(self.synthesizers_of([dataset])):
                files.append(self.file("synthetic_repeats", dataset=dataset))
        return files

    def judged_repeat_files(self, dataset: str, variant: Variant) -> list[str]:
        """Return what a verdict reads of a variant's repeats, which is nothing unless it has several."""
        files = []
        for repeat in self.repeated([variant]).get(variant.name, []):
            if variant.settings.synthesizes:
                for size in self.sizes:
                    files.append(self.file("synthetic_outcomes", dataset=dataset, variant=repeat, size=size))
            elif not variant.settings.control:  # A control is never released.
                files.append(self.inspection_file(dataset, repeat))
                files.append(self.file("fidelity", dataset=dataset, variant=repeat))
        return files

    def synthetic_outcome_files(self, dataset: str, variant: str, size: str) -> list[str]:
        """Return the attacks on one synthetic file, and the predictions of the models trained on it."""
        attacks = self.file("synthetic_outcomes", dataset=dataset, variant=variant, size=size)
        return [attacks, *self.fit_files(dataset, variant, size)]

    def fit_files(self, dataset: str, variant: str, size: str) -> list[str]:
        """Return the predictions of every utility model and fitted attacker on one sample."""
        roles = [name for name in FITTED if self.runs(name, dataset, variant)]
        if self.has_label(dataset):
            roles.insert(0, "utility")
        files = []
        for classifier in self.config.classifier:
            for role in roles:
                for seed in self.seeds(classifier):
                    files.append(self.predictions_file(dataset, classifier, role, variant, size, seed))
        return files

    def baseline_files(self, dataset: str, size: str) -> list[str]:
        """Return the fits on original text or, if there are none, the sample that records the size's rows."""
        fits = self.fit_files(dataset, ORIGINAL, size)
        return fits or [self.file("sample", dataset=dataset, variant=ORIGINAL, size=size)]

    def attack_files(
        self, dataset: str, variant: str, size: str, among: Container[str] = ATTACKS
    ) -> list[str]:
        """Return the outcomes of the attacks that are not among the `fit_files`.

        An attack that runs only once has its file at the largest size, whichever size is asked for.
        """
        files = []
        for name, attack in ATTACKS.items():
            if name not in among or name in FITTED or not self.runs(name, dataset, variant):
                continue
            sizes = [size] if attack.every_size else self.largest_sizes()
            for attacked_size in sizes:
                files.append(
                    self.file(
                        attack.stored_as, dataset=dataset, attack=name, variant=variant, size=attacked_size
                    )
                )
        return files

    def word_list_file(self, name: str) -> str:
        """Return the file of word lists that the study builds. Any other name stays as it is."""
        if name in self.config.word_lists:
            return self.file("word_lists", lists=name)
        return name

    def table_name(self, name: str) -> str:
        """Return the file stem of one of the study's tables, which makes way for a dataset of its name."""
        if name in self.config.datasets:
            return f"{name}-study"
        return name

    def table_file(self, name: str) -> str:
        """Return the CSV of one of the study's own tables."""
        return f"{self.results}/tables/{self.table_name(name)}.csv"

    def private_files(self) -> list[Path]:
        """Return the files whose permissions the results inherit."""
        return self.sources.private_files(self.selected)
