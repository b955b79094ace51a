"""The slice of the configuration behind each job.

Snakemake reruns a job when its settings change, so a slice holds all that shapes the result and nothing else.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.config.plugins import Plugin, plugin_fingerprint, runs_model, stage_of
from dpsize_lib.config.study import ValidationSettings
from dpsize_lib.corpora.computed_labels import label_rule
from dpsize_lib.disk.checksums import fingerprint
from dpsize_lib.study.config import Config
from dpsize_lib.study.sources import Sources, stored_record
from dpsize_lib.study.stored_choices import cutting_mechanisms, stored_duplicates, with_stored_cuts
from dpsize_lib.study.variants import Variant, describe
from dpsize_lib.study.versions import STAGE_VERSIONS, job_settings


class Study(Sources):
    def __init__(self, config: Config) -> None:
        super().__init__(with_stored_cuts(config))
        self.unchosen_cuts = cutting_mechanisms(config)
        """The mechanisms that cut long texts without the user's having said so."""
        self.validation = cache(self._validation)

    def word_list_settings(self, name: str) -> str:
        lists = self.config.word_lists[name]
        fingerprints = list(map(fingerprint, lists.vectors))
        return job_settings("word_lists", lists=lists.model_dump(mode="json"), fingerprints=fingerprints)

    def privatize_settings(self, dataset: str, name: str, **part: Any) -> str:
        variant = self.variants[name]
        seed, described = self.config.noise_seed, describe(self.config, variant)
        if not variant.settings.can_rewrite:
            seed = 0  # there is no noise to draw
        described |= self._rewritten_elsewhere(dataset, variant)
        return job_settings(stage_of(variant.settings), dataset=dataset, seed=seed, **described, **part)

    def replay_settings(self, dataset: str, name: str) -> str:
        variant = self.variants[name]
        described = describe(self.config, variant)
        return job_settings(
            stage_of(variant.settings),
            dataset=dataset,
            replays=self.replays(name),
            replay_version=STAGE_VERSIONS["replays"],
            **described,
        )

    def _rewritten_elsewhere(self, dataset: str, variant: Variant) -> dict[str, Any]:
        files = variant.rewritten_files(dataset)
        return {"fingerprints": list(map(fingerprint, files))} if files else {}

    def rewrites_are_deleted(self, dataset: str, variant: Variant) -> bool:
        """The files of a variant that was made elsewhere, for which its stored copy can stand in."""
        files, stored = variant.rewritten_files(dataset), self.texts_file(dataset, variant.name)
        return (
            bool(files)
            and not any(map(Path.exists, files))
            and describe(self.config, variant).items() <= stored_record(stored).get("settings", {}).items()
            and self.dataset_is_current(dataset)
            and Path(self.dataset_file(dataset)).stat().st_mtime <= Path(stored).stat().st_mtime
        )

    def _without_weights(self, datasets: Iterable[str]) -> list[dict[str, Any]]:
        return [describe(self.config, variant, adapted=False) for variant in self.variants_of(datasets)]

    def guarantee_settings(self) -> str:
        return job_settings("report", variants=self._without_weights(self.selected))

    def exposure_settings(self) -> str:
        return job_settings(
            "report",
            datasets={name: self._without_weights([name]) for name in self.selected},
            persons={name: self.person_column(name) for name in self.selected},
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

    def _validation(self, dataset: str) -> ValidationSettings:
        """Left to the default, a dataset keeps the split of its stored fits, and so keeps those fits."""
        asked = self.config.validation
        if getattr(self.config.root(dataset), "validation", None):
            return asked.model_copy(update={"mode": "fixed", "duplicates": "apart"})
        if asked.duplicates:
            return asked
        stored = stored_duplicates(self.config.results, dataset)
        return asked.model_copy(update={"duplicates": stored or "near"})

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
        options = settings.as_json()
        source = {"fingerprint": plugin_fingerprint(settings)} if isinstance(settings, Plugin) else {}
        return job_settings(stage_of(settings), **cell, options=options, **source)

    def embed_settings(self) -> str:
        return job_settings("embed", encoder=self.config.neighbors.encoder.model_dump(exclude_none=True))

    def rank_settings(self, wildcards: Mapping[str, str]) -> str:
        options = self.config.neighbors.model_dump(include={"cap", "queries"}, exclude_none=True)
        return job_settings("neighbors", **_cell(wildcards), **options)

    def attack_settings(self, wildcards: Mapping[str, str]) -> str:
        """Without the seed of the noise, which no attacker knows."""
        cell = _cell(wildcards)
        attack, variant = self.chosen_attacks()[cell["attack"]], self.variants.get(cell["variant"])
        known = describe(self.config, variant) if variant and "mechanism" in attack.needs else {}
        return job_settings(
            "model_attack" if self.attack_runs_model(cell["attack"], cell["variant"]) else "attack",
            **cell | {key: value for key, value in known.items() if key != "stage_version"},
            attack_version=attack.version,
            options=attack.model_dump(mode="json", exclude_none=True),
            validation=self.validation(cell["dataset"]).model_dump(),
            sample_seed=self.config.sample_seed,
        )

    def inspection_settings(self, dataset: str, name: str) -> str:
        """Return the settings for all rows, whatever the study's sizes, since a release holds them all."""
        variant, further = self.variants[name], dict[str, Any]()
        known = {
            key: value for key, value in describe(self.config, variant).items() if key != "stage_version"
        }
        if linkage := self.chosen_attacks().get("linkage"):
            further["linkage"] = linkage.model_dump(mode="json", exclude_none=True)
        if rule := label_rule(self.config.root(dataset)):
            further["label_rule"] = rule.model_dump(mode="json", exclude_none=True)
            further["linear"] = self.config.classifiers["linear"].as_json()
        return job_settings(
            "model_inspection" if runs_model(variant.settings) else "inspection",
            dataset=dataset,
            **known,
            **further,
            size=1.0,
            person=self.person_column(dataset),
            validation=self.validation(dataset).model_dump(),
            sample_seed=self.config.sample_seed,
        )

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

    def report_settings(self, **further: Any) -> str:
        # The report gets shared, and the noise seed would let its readers replay the noise.
        return job_settings("report", config=self._shown(exclude={"noise_seed"}), **further)

    def manifest_settings(self) -> str:
        """With the split that stored fits decided on, which a rerun elsewhere could not tell."""
        shown = self._shown(exclude=set())
        drawn = [name for name in self.selected if not getattr(self.config.root(name), "validation", None)]
        used = {self.validation(name).duplicates for name in drawn}
        shown["validation"]["duplicates"] = next(
            (way for way in ("apart", "together") if way in used), "near"
        )
        return job_settings("report", config=shown)

    def _shown(self, exclude: set[str]) -> dict[str, Any]:
        no_effect = {"device", "rows_per_job", "max_runtime", "gpu_resources"}
        no_effect.add("audit")  # its pairs may be real texts
        datasets = {
            name: one.withheld() if isinstance(one, FileDataset) else one
            for name, one in self.config.datasets.items()
        }
        shown = self.config.model_copy(update={"datasets": datasets})
        return shown.model_dump(mode="json", exclude=exclude | no_effect, exclude_none=True)


def _cell(wildcards: Mapping[str, str]) -> dict[str, Any]:
    """A job's place in the study, in a fixed order and with numbers as numbers."""
    numbers = {"size": float, "seed": int}
    return {key: numbers.get(key, str)(value) for key, value in sorted(wildcards.items())}
