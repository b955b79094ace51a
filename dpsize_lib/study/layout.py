"""A configuration unfolded into files: which there are, and which each is made from."""

import hashlib
import json
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Any

from dpsize_lib.attacks.attack import Attack
from dpsize_lib.attacks.catalogue import ATTACKS, FITTED, INFERRING, OPTIONAL, needed_file
from dpsize_lib.config import number_label
from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.config.datasets import FileDataset, SubsetDataset, person_column
from dpsize_lib.config.plugins import runs_model
from dpsize_lib.corpora.paper.sources import DOWNLOADS, copied_files
from dpsize_lib.errors import DpsizeError
from dpsize_lib.store.paths import KINDS, ORIGINAL
from dpsize_lib.study.config import Config
from dpsize_lib.study.variants import Variant, word_list_file

_LISTED_FILES = 1900
"""Their fingerprints fill the 128 kB that Linux allows one argument."""
_WITH_ATTACKER = ("trustpilot", "yelp", "twitter_1kx1k", "twitter_100x1k")
PAPER_TABLES = {
    "table1": ("ag_news", "mnli"),
    "table2": _WITH_ATTACKER[:2],
    "table3": _WITH_ATTACKER[2:],
    "table4": _WITH_ATTACKER,
    "table5": _WITH_ATTACKER,
}
"""The datasets behind each of the paper's tables. Its figure shows those of Table 4."""


class Layout:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.results = config.results.as_posix()
        self.selected = config.run or list(config.datasets)
        self.sizes = [number_label(size) for size in config.sizes]
        variants = (
            Variant(name, budget, settings)
            for name, settings in config.mechanisms.items()
            for budget in settings.variant_budgets
        )
        self.variants = {variant.name: variant for variant in variants}

    def variants_of(self, datasets: Iterable[str]) -> list[Variant]:
        used = dict.fromkeys(
            name for dataset in datasets for name in self.config.datasets[dataset].mechanisms
        )
        return [variant for name in used for variant in self.variants.values() if variant.mechanism == name]

    def seeds(self, classifier: str) -> list[int]:
        return [0] if self.config.classifiers[classifier].deterministic else sorted(self.config.seeds)

    def pattern(self, kind: str) -> str:
        return f"{self.results}/{KINDS[kind]}"

    def file(self, kind: str, **fields: object) -> str:
        """Fields that this kind of file does not have are ignored."""
        return f"{self.results}/{KINDS[kind].format(**fields)}"

    def dataset_file(self, dataset: str) -> str:
        return self.file("dataset", dataset=dataset)

    def texts_file(self, dataset: str, variant: str) -> str:
        return self.file("dataset" if variant == ORIGINAL else "rewrite", dataset=dataset, variant=variant)

    def predictions_file(
        self, dataset: str, classifier: str, role: str, variant: str, size: str, seed: int
    ) -> str:
        cell = {"dataset": dataset, "variant": variant, "size": size}
        return self.file("predictions", classifier=classifier, attack=role, seed=seed, **cell)

    def embeddings_file(self, dataset: str, variant: str) -> str:
        return self.file("embeddings", dataset=dataset, variant=variant)

    def embeddings_files(self, dataset: str) -> list[str]:
        names = [ORIGINAL, *(variant.name for variant in self.variants_of([dataset]))]
        return [self.embeddings_file(dataset, name) for name in names] * self.config.datasets[
            dataset
        ].neighbors

    def auditable(self) -> list[Variant]:
        return [one for one in self.variants_of(self.selected) if one.settings.can_rewrite]

    def table_name(self, name: str) -> str:
        """A dataset of the same name keeps its table, and the study's own makes way."""
        return f"{name}-study" if name in self.config.datasets else name

    def score_files(self, datasets: Iterable[str] | None = None) -> list[str]:
        return [self.file("scores", dataset=dataset) for dataset in datasets or self.selected]

    def measure_files(self, datasets: Iterable[str] | None = None) -> list[str]:
        return [self.file("measures", dataset=dataset) for dataset in datasets or self.selected]

    def dataset_sources(self, name: str) -> list[str]:
        dataset = self.config.datasets[name]
        if isinstance(dataset, SubsetDataset):
            return [self.dataset_file(dataset.subset_of)]
        if self.download_source(name):
            return [self.download_receipt(name)]
        if isinstance(dataset, FileDataset):
            return [] if dataset.bundled or self.reads_in_bulk(name) else list(map(str, dataset.files))
        if not dataset.path:  # Yelp, which cannot be downloaded
            dataset = dataset.model_copy(update={"path": self.yelp_folder(name)})
        return list(map(str, copied_files(dataset, f"datasets.{name}.path")))

    def reads_in_bulk(self, name: str) -> bool:
        """Whether its job gets one fingerprint for all files, since a command line could not list them."""
        dataset = self.config.datasets[name]
        return isinstance(dataset, FileDataset) and (
            bool(dataset.from_path) or len(dataset.files) > _LISTED_FILES
        )

    def yelp_folder(self, name: str) -> Path:
        return getattr(self.config.datasets[name], "path", None) or self.config.downloads / "yelp"

    def download_source(self, name: str) -> dict[str, Any] | None:
        dataset = self.config.datasets[name]
        if isinstance(dataset, FileDataset) and dataset.huggingface:
            return dataset.huggingface.source
        if not isinstance(dataset, CorpusDataset) or dataset.path:
            return None
        mirror = getattr(dataset, "url", None)
        return {"url": mirror} if mirror else DOWNLOADS.get(dataset.corpus)

    def download_receipt(self, name: str) -> str:
        """Named after its source, so that all studies and datasets with that source share it."""
        digest = hashlib.sha256(json.dumps(self.download_source(name)).encode()).hexdigest()[:8]
        corpus = self.config.datasets[name].content().get("corpus", "huggingface")
        return f"{self.config.downloads.as_posix()}/{corpus}-{digest}.json"

    def download_receipts(self) -> list[str]:
        """Of the sources behind the selected datasets."""
        roots = map(self.config.root_name, self.selected)
        return list(
            dict.fromkeys(self.download_receipt(name) for name in roots if self.download_source(name))
        )

    def downloads(self) -> dict[str, dict[str, Any]]:
        """Each source that has to be fetched, by the stem of its receipt."""
        sources = {name: self.download_source(name) for name in self.config.datasets}
        return {Path(self.download_receipt(name)).stem: source for name, source in sources.items() if source}

    def paper_scores(self, table: str) -> list[str]:
        if missing := [name for name in PAPER_TABLES[table] if name not in self.config.datasets]:
            raise DpsizeError(
                f"The paper's {table} needs datasets named {', '.join(missing)}, as in config/paper.yaml."
            )
        return self.score_files(PAPER_TABLES[table])

    def word_list_files(self, variants: Iterable[Variant]) -> list[str]:
        names = {name for variant in variants if (name := variant.settings.word_lists)}
        return [word_list_file(self.config, name) for name in sorted(names)]

    def chosen_attacks(self) -> dict[str, Attack]:
        """With their options."""
        return {name: getattr(self.config.attack_options, name) for name in self.config.attacks}

    def attack_runs_model(self, attack: str, variant: str) -> bool:
        mechanism = None if variant == ORIGINAL else self.variants[variant].settings
        return self.chosen_attacks()[attack].runs_model(mechanism)

    def replays(self, name: str) -> int:
        """How many fresh rewrites of each text the attacks on this variant get."""
        if name == ORIGINAL or not (variant := self.variants[name]).settings.can_rewrite:
            return 0
        return self.config.replays.get(variant.mechanism, variant.settings.replays)

    def _largest_sizes(self) -> list[str]:
        """Of the fractions and of the row counts, since only the built dataset tells which is more."""
        kinds = ([size for size in self.config.sizes if (size > 1) == counts] for counts in (False, True))
        return [number_label(max(sizes)) for sizes in kinds if sizes]

    def runs(self, attack: str, dataset: str, variant: str) -> bool:
        kind = ATTACKS[attack]
        return (
            (attack not in OPTIONAL or attack in self.config.attacks)
            and (kind.on_original or variant != ORIGINAL)
            and (not kind.infers or bool(self.config.root(dataset).attribute))
            and (kind.stored_as != "ranks" or self.config.datasets[dataset].neighbors)
        )

    def _has(self, kind: str, dataset: str, fields: Mapping[str, str]) -> bool:
        if "attack" in fields:
            return self.runs(fields["attack"], dataset, fields["variant"])
        if kind == "replay":
            return bool(self.replays(fields["variant"]))
        return kind != "embeddings" or self.config.datasets[dataset].neighbors

    def attack_inputs(self, attack: str, cell: Mapping[str, str]) -> list[str]:
        """The files of its needs that this study has, but for the mechanism's own."""
        needed = (needed_file(need, cell["variant"]) for need in ATTACKS[attack].needs if need != "mechanism")
        return [
            self.file(kind, **{**cell, **fields})
            for kind, fields in needed
            if self._has(kind, cell["dataset"], fields)
            and (fields.get("attack"), fields["variant"]) != (attack, cell["variant"])
        ]

    def attack_files(
        self, dataset: str, variant: str, size: str, among: Container[str] = ATTACKS
    ) -> list[str]:
        """The outcomes of all attacks but those among the `fit_files`."""
        return [
            self.file(kind.stored_as, dataset=dataset, attack=name, variant=variant, size=one)
            for name, kind in ATTACKS.items()
            if name in among and name not in FITTED and self.runs(name, dataset, variant)
            for one in ([size] if kind.every_size else self._largest_sizes())
        ]

    def person_column(self, dataset: str) -> str | None:
        return person_column(self.config.root(dataset))

    def has_label(self, dataset: str) -> bool:
        return getattr(self.config.root(dataset), "label", True) is not False

    def baseline_files(self, dataset: str, size: str) -> list[str]:
        """The fits on original text. If there are none, its sample, which also records a size's rows."""
        sample = self.file("sample", dataset=dataset, variant=ORIGINAL, size=size)
        return self.fit_files(dataset, ORIGINAL, size) or [sample]

    def fit_files(self, dataset: str, variant: str, size: str) -> list[str]:
        attackers = [name for name in FITTED if self.runs(name, dataset, variant)]
        return [
            self.predictions_file(dataset, classifier, role, variant, size, seed)
            for classifier in self.config.classifier
            for role in [*["utility"] * self.has_label(dataset), *attackers]
            for seed in self.seeds(classifier)
        ]

    def ranks_file(self, dataset: str, variant: str, size: str) -> str:
        return self.file("ranks", dataset=dataset, variant=variant, size=size)

    def score_inputs(self, dataset: str) -> list[str]:
        names = [ORIGINAL, *(variant.name for variant in self.variants_of([dataset]))]
        return [
            *(self.texts_file(dataset, name) for name in names),
            *(file for size in self.sizes for file in self.baseline_files(dataset, size)),
            *(
                file
                for name in names[1:]
                for size in self.sizes
                for file in self.fit_files(dataset, name, size)
            ),
            *dict.fromkeys(
                file
                for name in names
                for size in self.sizes
                for file in self.attack_files(dataset, name, size)
            ),
        ]

    def inspection_file(self, dataset: str, variant: str) -> str:
        return self.file("inspection", dataset=dataset, variant=variant)

    def inspection_files(self) -> list[str]:
        """Return one for each variant of each selected dataset. A control is never released, and has none."""
        return [
            self.inspection_file(dataset, variant.name)
            for dataset in self.selected
            for variant in self.variants_of([dataset])
            if not variant.settings.control
        ]

    def inspection_inputs(self, dataset: str, variant: str) -> list[str]:
        """Return the texts, what linkage needs, and the attackers' predictions at the largest size."""
        files = self.fidelity_inputs(dataset, variant)
        if "linkage" in self.config.attacks and self.replays(variant):
            files.append(self.file("replay", dataset=dataset, variant=variant))
        for size in self._largest_sizes():
            files += self.attack_files(dataset, variant, size, INFERRING)
            files += [
                self.predictions_file(dataset, classifier, role, variant, size, self.seeds(classifier)[0])
                for classifier in self.config.classifier
                for role in FITTED
                if self.runs(role, dataset, variant)
            ]
        return files

    def audit_file(self, variant: Variant) -> str:
        return self.file("audit", variant=variant.name)

    def report_audits(self) -> list[str]:
        """Those that the report asks for, and any that the target `audit` has made."""
        wanted = self.config.report.audit
        return [
            self.audit_file(one)
            for one in self.auditable()
            if Path(self.audit_file(one)).exists()
            or (
                not one.settings.control
                and (wanted == "all" or (wanted == "quick" and not runs_model(one.settings)))
            )
        ]

    def per_variant(self, folder: str) -> list[str]:
        """A file for each variant of each selected dataset."""
        return [
            f"{self.results}/{folder}/{dataset}/{variant.name}.parquet"
            for dataset in self.selected
            for variant in self.variants_of([dataset])
        ]

    def fidelity_inputs(self, dataset: str, variant: str) -> list[str]:
        names = [ORIGINAL, variant]
        embedded = names * self.config.datasets[dataset].neighbors
        return [
            *(self.texts_file(dataset, name) for name in names),
            *(self.embeddings_file(dataset, name) for name in embedded),
        ]

    def truncation_inputs(self, dataset: str) -> list[str]:
        names = [ORIGINAL, *(variant.name for variant in self.variants_of([dataset]))]
        labelled = self.has_label(dataset)
        fits = [
            self.predictions_file(dataset, classifier, role, name, size, self.seeds(classifier)[0])
            for classifier in self.config.classifier
            for name in names
            for role in ["utility" if labelled else "static" if name == ORIGINAL else "adaptive"]
            if labelled or self.config.root(dataset).attribute
            for size in self.sizes
        ]
        return [*(self.texts_file(dataset, name) for name in names), *fits, *self.embeddings_files(dataset)]
