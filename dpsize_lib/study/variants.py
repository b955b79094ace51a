"""A mechanism at one budget, with the files and settings that its jobs need."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dpsize_lib.config import Config, number_label
from dpsize_lib.config.mechanisms import (
    BUNDLED_LISTS,
    BUNDLED_LISTS_PATH,
    BUNDLED_VECTORS_PATH,
    DPBartSettings,
    FilesSettings,
    LaplaceSettings,
    MechanismSettings,
)
from dpsize_lib.config.plugins import Plugin, stage_of
from dpsize_lib.disk.checksums import fingerprint, key_of
from dpsize_lib.plugins import source_file
from dpsize_lib.study.versions import STAGE_VERSIONS, job_settings

_SHAPES_ADAPTATION = {"model", "revision", "clip", "max_length", "chunks", "delta"}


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
        return self.settings.files(dataset, self.budget) if isinstance(self.settings, FilesSettings) else []


def word_list_file(config: Config, name: str) -> str:
    return f"{config.results.as_posix()}/word_lists/{name}.parquet" if name in config.word_lists else name


def adaptation_settings(variant: Variant) -> str | None:
    """All that shapes the adapted model, which the variant's own budget and corpus do not."""
    settings = variant.settings
    if not isinstance(settings, DPBartSettings) or not settings.adapt:
        return None
    return job_settings(
        "adapt",
        mechanism=settings.model_dump(mode="json", include=_SHAPES_ADAPTATION, exclude_none=True),
        adapt=settings.adapt.model_dump(mode="json", exclude_none=True),
        fingerprint=fingerprint(settings.adapt.file),
    )


def adapted_model(config: Config, variant: Variant) -> str | None:
    """Named after its settings, so that all studies with those settings share it."""
    settings = adaptation_settings(variant)
    return settings and f"{config.downloads.as_posix()}/models/bart-{key_of(settings)}"


def plugin_fingerprint(settings: Plugin) -> str | None:
    """Of the module or package that `type` names, so that an edit to it reruns what the class made."""
    path = source_file(settings.type, settings.group)
    if path and path.name == "__init__.py":
        return key_of(list(map(fingerprint, sorted(path.parent.rglob("*.py")))))
    return fingerprint(path) if path else None


def describe(config: Config, variant: Variant, adapted: bool = True) -> dict[str, Any]:
    """The variant as a job builds it. A guarantee is the same without the `adapted` weights."""
    mechanism = variant.settings.for_budget(variant.budget).model_dump(mode="json", exclude_none=True)
    described = {
        "stage_version": STAGE_VERSIONS[stage_of(variant.settings)],
        "variant": variant.name,
        "budget": variant.budget,
        "mechanism": mechanism,
    }
    if mechanism.pop("adapt", None) and adapted:
        mechanism.pop("revision", None)
        mechanism["model"] = adapted_model(config, variant)
    if isinstance(variant.settings, Plugin):
        described["fingerprint"] = plugin_fingerprint(variant.settings)
    elif isinstance(variant.settings, LaplaceSettings):
        described["fingerprint"] = fingerprint(variant.settings.vectors or BUNDLED_VECTORS_PATH)
    elif mechanism.get("lists") == BUNDLED_LISTS:
        described["fingerprint"] = fingerprint(BUNDLED_LISTS_PATH)
    elif "lists" in mechanism:
        if mechanism["lists"] not in config.word_lists:
            described["fingerprint"] = fingerprint(Path(mechanism["lists"]))
        mechanism["lists"] = word_list_file(config, mechanism["lists"])
    return described
