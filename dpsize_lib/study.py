"""A configuration unfolded into jobs: which files exist, and the slice of settings behind each.

Snakemake reruns a job when its settings change, so a slice holds all that shapes the result and nothing else.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from dpsize_lib.config import Config, number_label
from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.config.mechanisms import BUNDLED_LISTS, DiffractorSettings, FilesSettings
from dpsize_lib.config.plugins import Plugin, runs_model, stage_of
from dpsize_lib.config.study import ValidationSettings
from dpsize_lib.corpora.sources import DOWNLOADS, find_yelp, local_files
from dpsize_lib.errors import DpsizeError
from dpsize_lib.stages import STAGE_VERSIONS, fingerprint, job_settings
from dpsize_lib.variants import Variant, describe, plugin_fingerprint, word_list_file

__all__ = ["ORIGINAL", "PAPER_TABLES", "STAGE_VERSIONS", "Study", "Variant", "job_settings"]

ORIGINAL = "original"
_WITH_ATTACKER = ("trustpilot", "yelp", "twitter_1kx1k", "twitter_100x1k")
PAPER_TABLES = {
    "table1": ("ag_news", "mnli"),
    "table2": _WITH_ATTACKER[:2],
    "table3": _WITH_ATTACKER[2:],
    "table4": _WITH_ATTACKER,
    "table5": _WITH_ATTACKER,
}
"""The datasets behind each of the paper's tables. Its figure shows those of Table 4."""


class Study:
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
        self.validation = cache(self._validation)

    def variants_of(self, datasets: Iterable[str]) -> list[Variant]:
        used = dict.fromkeys(
            name for dataset in datasets for name in self.config.datasets[dataset].mechanisms
        )
        return [variant for name in used for variant in self.variants.values() if variant.mechanism == name]

    def seeds(self, classifier: str) -> list[int]:
        return [0] if self.config.classifiers[classifier].deterministic else sorted(self.config.seeds)

    def dataset_file(self, dataset: str) -> str:
        return f"{self.results}/datasets/{dataset}.parquet"

    def texts_file(self, dataset: str, variant: str) -> str:
        if variant == ORIGINAL:
            return self.dataset_file(dataset)
        return f"{self.results}/private/{dataset}/{variant}.parquet"

    def predictions_file(
        self, dataset: str, classifier: str, role: str, variant: str, size: str, seed: int
    ) -> str:
        return f"{self.results}/predictions/{dataset}/{classifier}/{role}/{variant}/{size}/{seed}.parquet"

    def embeddings_file(self, dataset: str, variant: str) -> str:
        return f"{self.results}/embeddings/{dataset}/{variant}.parquet"

    def embeddings_files(self, dataset: str) -> list[str]:
        names = [ORIGINAL, *(variant.name for variant in self.variants_of([dataset]))]
        return [self.embeddings_file(dataset, name) for name in names] * self.config.datasets[
            dataset
        ].neighbors

    def auditable(self) -> list[Variant]:
        return [one for one in self.variants_of(self.selected) if not isinstance(one.settings, FilesSettings)]

    def table_name(self, name: str) -> str:
        """A dataset of the same name keeps its table, and the study's own makes way."""
        return f"{name}-study" if name in self.config.datasets else name

    def score_files(self, datasets: Iterable[str] | None = None) -> list[str]:
        return [f"{self.results}/scores/{dataset}.parquet" for dataset in datasets or self.selected]

    def measure_files(self, datasets: Iterable[str] | None = None) -> list[str]:
        return [f"{self.results}/measures/{dataset}.parquet" for dataset in datasets or self.selected]

    def dataset_sources(self, name: str) -> list[str]:
        dataset = self.config.datasets[name]
        if isinstance(dataset, SubsetDataset):
            return [self.dataset_file(dataset.subset_of)]
        if self.download_source(name):
            return [self.download_receipt(name)]
        if isinstance(dataset, FileDataset):
            return list(map(str, dataset.files)) if dataset.path else []
        if dataset.corpus == "yelp" and not (dataset.path and dataset.path.is_file()):
            found = find_yelp(self.yelp_folder(name))
            return [str(found)] if found else []
        return list(map(str, local_files(Path(str(dataset.path)), f"datasets.{name}.path")))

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
        names = {v.settings.lists for v in variants if isinstance(v.settings, DiffractorSettings)}
        return [word_list_file(self.config, name) for name in sorted(names - {BUNDLED_LISTS})]

    def fit_files(self, dataset: str, variant: str, size: str) -> list[str]:
        attackers = ["static"] if variant == ORIGINAL else ["static", "adaptive"]
        return [
            self.predictions_file(dataset, classifier, role, variant, size, seed)
            for classifier in self.config.classifier
            for role in ["utility", *attackers * bool(self.config.root(dataset).attribute)]
            for seed in self.seeds(classifier)
        ]

    def ranks_file(self, dataset: str, variant: str, size: str) -> str:
        return f"{self.results}/ranks/{dataset}/{variant}/{size}.parquet"

    def score_inputs(self, dataset: str) -> list[str]:
        names = [ORIGINAL, *(variant.name for variant in self.variants_of([dataset]))]
        ranked = names[1:] * self.config.datasets[dataset].neighbors
        return [
            *(self.texts_file(dataset, name) for name in names),
            *(file for name in names for size in self.sizes for file in self.fit_files(dataset, name, size)),
            *(self.ranks_file(dataset, name, size) for name in ranked for size in self.sizes),
        ]

    def audit_file(self, variant: Variant) -> str:
        return f"{self.results}/audits/{variant.name}.parquet"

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

    def dataset_settings(self, name: str) -> str:
        dataset = self.config.datasets[name]
        extra: dict[str, Any] = {}
        if isinstance(dataset, SubsetDataset):
            extra["seed"] = self.config.sample_seed
        elif source := self.download_source(name):
            extra["download"] = source
        else:
            files = dataset.files if isinstance(dataset, FileDataset) else self.dataset_sources(name)
            extra["fingerprints"] = [fingerprint(Path(file)) for file in files]
        return job_settings("dataset", dataset=name, source=dataset.content(), **extra)

    def word_list_settings(self, name: str) -> str:
        lists = self.config.word_lists[name]
        fingerprints = list(map(fingerprint, lists.vectors))
        return job_settings("word_lists", lists=lists.model_dump(mode="json"), fingerprints=fingerprints)

    def privatize_settings(self, dataset: str, name: str, **part: Any) -> str:
        variant = self.variants[name]
        seed, described = self.config.noise_seed, describe(self.config, variant)
        if isinstance(variant.settings, FilesSettings):
            seed = 0  # there is no noise to draw
        described |= self._rewritten_elsewhere(dataset, variant)
        return job_settings(stage_of(variant.settings), dataset=dataset, seed=seed, **described, **part)

    def _rewritten_elsewhere(self, dataset: str, variant: Variant) -> dict[str, Any]:
        files = variant.rewritten_files(dataset)
        return {"fingerprints": list(map(fingerprint, files))} if files else {}

    def _without_weights(self, datasets: Iterable[str]) -> list[dict[str, Any]]:
        return [describe(self.config, variant, adapted=False) for variant in self.variants_of(datasets)]

    def guarantee_settings(self) -> str:
        return job_settings("report", variants=self._without_weights(self.selected))

    def exposure_settings(self) -> str:
        return job_settings(
            "report", datasets={name: self._without_weights([name]) for name in self.selected}
        )

    def audit_settings(self, name: str) -> str:
        variant = self.variants[name]
        audit = self.config.audit.model_dump(mode="json", exclude_none=True)
        return job_settings(
            stage_of(variant.settings),
            **describe(self.config, variant),
            audit=audit,
            audit_version=STAGE_VERSIONS["audit"],
        )

    def preview_settings(self, dataset: str, name: str) -> str:
        return job_settings(
            "preview",
            **describe(self.config, self.variants[name]),
            **self._rewritten_elsewhere(dataset, self.variants[name]),
            preview_version=STAGE_VERSIONS["preview"],
            dataset=dataset,
            texts=self.config.preview_texts,
            seed=self.config.noise_seed,
            sample_seed=self.config.sample_seed,
            encoder=self.config.neighbors.encoder.model_dump(exclude_none=True),
        )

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
        fits = [
            self.predictions_file(dataset, classifier, "utility", name, size, self.seeds(classifier)[0])
            for classifier in self.config.classifier
            for name in names
            for size in self.sizes
        ]
        return [*(self.texts_file(dataset, name) for name in names), *fits, *self.embeddings_files(dataset)]

    def _validation(self, dataset: str) -> ValidationSettings:
        """Left to the default, a dataset keeps the split of its stored fits, and so keeps those fits."""
        asked = self.config.validation
        if asked.duplicates:
            return asked
        from dpsize_lib.storage import read_record

        stored = (
            Path(self.results, kind, dataset).rglob("[0-9]*.parquet") for kind in ("samples", "predictions")
        )
        for path in chain(*stored):
            with suppress(DpsizeError, KeyError):  # being replaced
                return asked.model_copy(
                    update={"duplicates": read_record(path)["sample"].get("duplicates", "apart")}
                )
        return asked.model_copy(update={"duplicates": "together"})

    def subsample_settings(self, wildcards: Mapping[str, str]) -> str:
        validation = self.validation(wildcards["dataset"]).model_dump()
        if validation["duplicates"] == "apart":
            del validation["duplicates"]  # as in samples that were drawn before there was a choice
        return job_settings(
            "subsample", **_cell(wildcards), validation=validation, seed=self.config.sample_seed
        )

    def train_settings(self, wildcards: Mapping[str, str], **fixed: str) -> str:
        cell = _cell({**dict(wildcards.items()), **fixed})
        settings = self.config.classifiers[cell["classifier"]]
        options = settings.model_dump(mode="json", exclude_none=True)
        source = {"fingerprint": plugin_fingerprint(settings)} if isinstance(settings, Plugin) else {}
        return job_settings(stage_of(settings), **cell, options=options, **source)

    def embed_settings(self) -> str:
        return job_settings("embed", encoder=self.config.neighbors.encoder.model_dump(exclude_none=True))

    def rank_settings(self, wildcards: Mapping[str, str]) -> str:
        options = self.config.neighbors.model_dump(include={"cap", "queries"}, exclude_none=True)
        return job_settings("neighbors", **_cell(wildcards), **options)

    def score_settings(self, dataset: str) -> str:
        variants = [
            {
                "variant": variant.name,
                "mechanism": variant.mechanism,
                "epsilon": variant.budget,
                "mechanism_type": variant.settings.type,
                "budget_level": variant.level,
                "control": variant.settings.control,
            }
            for variant in self.variants_of([dataset])
        ]
        return job_settings(
            "score",
            dataset=dataset,
            variants=variants,
            classifiers=self.config.classifier,
            majority_guess=self.config.datasets[dataset].majority_guess or self.config.majority_guess,
            query=self.config.neighbors.query,
            corpus=self.config.root_name(dataset),
            pool_texts=self.config.analysis.pool_texts,
            pool_rows=self.config.analysis.pool_rows,
        )

    def analysis_settings(self, datasets: Sequence[str] = ()) -> str:
        return job_settings(
            "report", analysis=self.config.analysis.model_dump(), datasets=datasets or self.selected
        )

    def report_settings(self) -> str:
        # The report gets shared, and the noise seed would let its readers replay the noise.
        return job_settings("report", config=self._shown(exclude={"noise_seed"}))

    def manifest_settings(self) -> str:
        return job_settings("report", config=self._shown(exclude=set()))

    def _shown(self, exclude: set[str]) -> dict[str, Any]:
        no_effect = {"device", "rows_per_job", "max_runtime", "audit"}  # audit.pairs may hold real texts
        return self.config.model_dump(mode="json", exclude=exclude | no_effect, exclude_none=True)


def _cell(wildcards: Mapping[str, str]) -> dict[str, Any]:
    """A job's place in the study, in a fixed order and with numbers as numbers."""
    numbers = {"size": float, "seed": int}
    return {key: numbers.get(key, str)(value) for key, value in sorted(wildcards.items())}
