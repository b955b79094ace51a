"""A mechanism at one budget, with the files and settings that its jobs need."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dpsize_lib.config import number_label
from dpsize_lib.config.plugins import stage_of
from dpsize_lib.disk.checksums import key_of
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.study.config import Config
from dpsize_lib.study.versions import STAGE_VERSIONS, job_settings


@dataclass(frozen=True)
class Variant:
    mechanism: str
    budget: float | None
    """None for a control, and for a user's mechanism that has no budgets."""
    settings: MechanismSettings

    @property
    def name(self) -> str:
        return self.mechanism if self.budget is None else f"{self.mechanism}-{number_label(self.budget)}"

    @property
    def level(self) -> int:
        """1 for the mechanism's smallest budget, 2 for the next, and so on."""
        return self.settings.variant_budgets.index(self.budget) + 1

    def rewritten_files(self, dataset: str) -> list[Path]:
        """Those that hold this variant of a dataset, if it was made elsewhere."""
        return self.settings.finished_rewrites(dataset, self.budget)


def word_list_file(config: Config, name: str) -> str:
    return f"{config.results.as_posix()}/word_lists/{name}.parquet" if name in config.word_lists else name


def adaptation_settings(variant: Variant) -> str | None:
    """All that shapes the adapted model, which the variant's own budget and corpus do not."""
    settings = variant.settings.adaptation()
    return job_settings("adapt", **settings) if settings else None


def adapted_model(config: Config, variant: Variant) -> str | None:
    """Named after its settings, so that all studies with those settings share it."""
    settings = adaptation_settings(variant)
    return settings and f"{config.downloads.as_posix()}/models/bart-{key_of(settings)}"


def describe(config: Config, variant: Variant, adapted: bool = True) -> dict[str, Any]:
    """The variant as a job builds it. A guarantee is the same without the `adapted` weights."""
    settings = variant.settings
    lists = settings.word_lists and word_list_file(config, settings.word_lists)
    given = settings.for_budget(variant.budget).given(
        lists, adapted_model(config, variant) if adapted else None
    )
    return {
        "stage_version": STAGE_VERSIONS[stage_of(settings)],
        "variant": variant.name,
        "budget": variant.budget,
        "mechanism": given.as_json(),
        **settings.fingerprints(),
    }
