"""Where released modules and names are now. Programs and stored attackers still use their old paths."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

MOVED = {
    "adaptation.public_text": "corpora.public_text",
    "adaptation.public_text:check_mechanism": "mechanisms.protocols",
    "analysis.attackers": "metrics.attackers",
    "analysis.bootstrap": "metrics.bootstrap",
    "analysis.measures:ALL": "analysis.files",
    "analysis.scores:NOISE_SHARE DatasetFiles Row Scored": "analysis.files",
    "atomic": "disk.atomic",
    "batches": "neural.batches",
    "build_word_lists": "stages.build_word_lists",
    "check": "commands.check",
    "checksums": "disk.checksums",
    "config:Config": "study.config",
    "config.files:load_config": "study.config",
    "config.mechanisms": "mechanisms.settings",
    "config.mechanisms:AdaptationSettings DPBartSettings": "mechanisms.dp_bart",
    "config.mechanisms:BUNDLED_LISTS BUNDLED_LISTS_PATH WordListSettings": "mechanisms.word_lists",
    "config.mechanisms:BUNDLED_PUBLIC_TEXT": "config.datasets",
    "config.mechanisms:BUNDLED_VECTORS_PATH": "mechanisms.vector_words",
    "config.mechanisms:LaplaceSettings": "mechanisms.laplace",
    "config.mechanisms:Claim FilesSettings": "mechanisms.rewritten",
    "config.mechanisms:ControlSettings": "mechanisms.controls",
    "config.mechanisms:DiffractorSettings": "mechanisms.diffractor",
    "config.mechanisms:DPMLMSettings": "mechanisms.dp_mlm",
    "config.mechanisms:DPPromptSettings": "mechanisms.dp_prompt",
    "config.mechanisms:MechanismSettings": "mechanisms.catalogue",
    "config.mechanisms:PluginMechanismSettings": "mechanisms.plugin",
    "config.mechanisms:StopWords UnknownWords WordSettings": "mechanisms.words",
    "config.study:NO_NOISE_SUFFIX PUBLISHED_RESULTS Config": "study.config",
    "duplicates": "corpora.duplicates",
    "embeddings": "stages.embed",
    "fetch": "stages.fetch",
    "fidelity": "stages.fidelity",
    "globs": "disk.globs",
    "hub": "neural.hub",
    "job": "launch.job",
    "kernels": "neural.kernels",
    "layout": "study.layout",
    "layout:ORIGINAL": "disk.paths",
    "locks": "resume.locks",
    "manifest": "report.manifest",
    "mechanisms.decoders": "mechanisms.generation.decoders",
    "mechanisms.masked_lm": "mechanisms.generation.masked_lm",
    "mechanisms.seq2seq": "mechanisms.generation.seq2seq",
    "mechanisms.token_sampler": "mechanisms.generation.token_sampler",
    "models": "neural.models",
    "parallel": "corpora.parallel",
    "pieces": "resume.pieces",
    "preflight": "study.preflight",
    "preflight:check_config_file require_file": "config.files",
    "preview": "stages.preview",
    "privatize": "stages.privatize",
    "rank": "stages.rank",
    "report.audit_table": "report.tables.audit",
    "report.chart_files": "report.charts.files",
    "report.chart_specs": "report.charts.specs",
    "report.charts:COLORS MARKERS Chart Series": "report.charts.chart",
    "report.charts:study_charts": "report.charts.conclusions",
    "report.conclusion_tables": "report.tables.conclusions",
    "report.fidelity_tables": "report.tables.fidelity",
    "report.figures": "report.charts.gain",
    "report.figures:save_figure": "report.charts.files",
    "report.guarantee_table": "report.tables.guarantees",
    "report.measure_tables": "report.tables.measures",
    "report.paper_tables": "report.tables.paper",
    "report.published_tables": "report.tables.published",
    "report.score_tables": "report.tables.scores",
    "report.statistics_tables": "report.tables.statistics",
    "report.table": "formats.table",
    "report.truncation_table": "report.tables.truncation",
    "results": "report.results",
    "results:scores_and_measures": "analysis.measures",
    "sizing": "study.sizing",
    "stages:QUICK_BYTES fingerprint is_quick": "disk.checksums",
    "stages:STAGE_VERSIONS job_settings": "study.versions",
    "status": "commands.status",
    "storage": "disk.storage",
    "study:ORIGINAL": "disk.paths",
    "study:PAPER_TABLES": "study.layout",
    "study:STAGE_VERSIONS job_settings": "study.versions",
    "study:Study": "study.jobs",
    "study:Variant": "study.variants",
    "subsample": "corpora.subsample",
    "train": "classifiers.fit",
    "variants": "study.variants",
    "variants:plugin_fingerprint": "config.plugins",
    "vectors": "mechanisms.vectors",
    "work": "resume.work",
}
"""A whole module, or after a colon some of its names, and the module that has them now."""


def _names_that_left() -> dict[str, dict[str, str]]:
    left = defaultdict[str, dict[str, str]](dict)
    for old, new in MOVED.items():
        module, _, names = old.partition(":")
        for name in names.split():
            left[f"dpsize_lib.{MOVED.get(module, module)}"][name] = f"dpsize_lib.{new}:{name}"
    return left


_MODULES = {f"dpsize_lib.{old}": f"dpsize_lib.{new}" for old, new in MOVED.items() if ":" not in old}
_NAMES = _names_that_left()


class _Alias(Loader):
    def exec_module(self, module: ModuleType) -> None:
        """The very same module under both names, so that its classes and state exist once."""
        sys.modules[module.__name__] = import_module(_MODULES[module.__name__])


class _Forwarding(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        left = _NAMES[module.__name__]

        def find(name: str) -> Any:
            if name == "__all__":
                return [*(own for own in vars(module) if not own.startswith("_")), *left]
            if name not in left:
                raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")
            return resolve_name(left[name])

        super().exec_module(module)
        vars(module)["__getattr__"] = find
        vars(module).get("__all__", []).extend(left)


class OldPaths(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in _MODULES:
            return ModuleSpec(name, _Alias())
        if name in _NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _Forwarding(name, spec.origin)
            return spec
        return None
