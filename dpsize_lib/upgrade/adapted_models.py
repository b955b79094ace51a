"""Adapted models of format 1, whose folders were named after fewer settings than they are now."""

import os
import shutil
from pathlib import Path
from typing import Any

from dpsize_lib.disk.atomic import atomic_path, write_text
from dpsize_lib.jobs.rewriting import adaptation_settings, adapted_model
from dpsize_lib.study.layout import Study
from dpsize_lib.study.variants import Variant
from dpsize_lib.upgrade.format_1 import adapted_records
from dpsize_lib.upgrade.old_fingerprints import file_fingerprint


def _base_note(folder: Path) -> Path:
    """Return the file with the fingerprint that a local base model had when the folder was upgraded."""
    return folder.with_name(f".{folder.name}.base")


def _was_adapted_as(study: Study, variant: Variant, folder: Path, record: dict[str, Any]) -> bool:
    """Tell whether the model with this record is the one that the variant would now have trained."""
    present = adaptation_settings(study, variant) or {}
    stored = record["settings"]
    mechanism = {"chunks": 1} | stored["mechanism"]
    if record["model_revision"] != "local":
        mechanism["revision"] = record["model_revision"]
    elif _base_note(folder).exists() and _base_note(folder).read_text() != present.get("model_fingerprint"):
        return False
    return (
        mechanism == present["mechanism"]
        and stored["adapt"] == present["adapt"]
        and stored["stage_version"] == present["stage_version"]
        and stored["fingerprint"] == file_fingerprint(variant.settings.public_texts()["adapt"].file)
    )


def old_folders(study: Study, variant: Variant) -> list[Path]:
    """Return the folders of format 1 that hold the variant's adapted model."""
    public_text = variant.settings.public_texts().get("adapt")
    if not public_text or not public_text.file.is_file():
        return []
    records = adapted_records(study.config.downloads)
    return [folder for folder, record in records.items() if _was_adapted_as(study, variant, folder, record)]


def link_adapted_models(study: Study) -> None:
    """Give each adapted model its present name too. The old folder stays, since users may have named it."""
    for variant in study.variants_of(study.selected):
        folders = old_folders(study, variant)
        if not folders:
            continue
        target = Path(adapted_model(study, variant) or "")
        if not target.exists():
            if base_fingerprint := (adaptation_settings(study, variant) or {}).get("model_fingerprint"):
                for folder in [*folders, target]:
                    write_text(base_fingerprint, _base_note(folder))
            with atomic_path(target) as scratch:
                shutil.copytree(folders[0], scratch, copy_function=_link_or_copy)


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
