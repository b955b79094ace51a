"""The settings of a job of format 1, written as the present format would have them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.config import parse
from dpsize_lib.config.classifiers import ClassifierSettings, LinearSettings
from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.config.study import DatasetSettings, EncoderSettings
from dpsize_lib.disk.checksums import key_of
from dpsize_lib.jobs.rewriting import adapted_model
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.mechanisms.words.word_lists import WordListSettings
from dpsize_lib.store.specification import PlannedJob
from dpsize_lib.study.layout import Study
from dpsize_lib.study.models import ModelCommits
from dpsize_lib.upgrade.adapted_models import old_folders
from dpsize_lib.upgrade.format_1 import cuts_unless_told
from dpsize_lib.upgrade.old_fingerprints import FINGERPRINT_KEYS

_SEED_OF_SPLIT = {"subsample_variant": "seed", "run_attack": "sample_seed", "inspect_file": "sample_seed"}
"""These jobs drew the split themselves, with the seed under this key."""


def has_present_split(study: Study, job: PlannedJob, stored: Mapping[str, Any]) -> bool:
    """Tell whether a job that drew its own split drew the one that the study would now store."""
    if job.rule not in _SEED_OF_SPLIT:
        return True
    validation = {"duplicates": "apart"} | stored.get("validation", {})
    return (
        validation == study.validation(job.wildcards["dataset"]).model_dump()
        and stored.get(_SEED_OF_SPLIT[job.rule]) == study.config.sample_seed
    )


def _completed(study: Study, model: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return stored options with the defaults that format 1 left out, and with their models' commits."""
    if cuts_unless_told(options):
        options = {**options, "long_texts": "cut"}
    stored_commits = ModelCommits({}, study.pins, ask_hub=False)  # The configuration may name others.
    return stored_commits.pinned(parse(model, options)).as_json()


def _dataset_source(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return a dataset's source. The first release stored the values of its filters, and no hash of them."""
    source = parse(DatasetSettings, stored["source"])
    if "filters" not in stored and isinstance(source, FileDataset) and source.personal_filters:
        return {"source": source.withheld().content(), "filters": key_of(source.personal_filters)}
    return {"source": source.content()}


def _mechanism(study: Study, job: PlannedJob, options: Mapping[str, Any]) -> dict[str, Any]:
    variant = study.variants[job.settings["variant"]]
    mechanism = _completed(study, MechanismSettings, options)
    if Path(mechanism.get("model", "")) in old_folders(study, variant):
        mechanism["model"] = adapted_model(study, variant)
    return mechanism


def _long_texts_of_embeddings(job: PlannedJob, record: Mapping[str, Any]) -> str:
    """Return how long texts were embedded. If there were none, either way gives these vectors."""
    if record.get("in_pieces"):
        return "split"
    if record.get("truncated") and "in_pieces" not in record:
        return "cut"
    return job.settings["long_texts"]


def present_settings(study: Study, job: PlannedJob, record: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that the stored result of this job was made with. They need not be the job's."""
    settings = {key: value for key, value in record["settings"].items() if key not in FINGERPRINT_KEYS}
    if job.rule in _SEED_OF_SPLIT:
        del settings["validation"], settings[_SEED_OF_SPLIT[job.rule]]
    if "source" in settings:
        settings |= _dataset_source(settings)
    if "lists" in settings:
        settings["lists"] = parse(WordListSettings, settings["lists"]).model_dump(mode="json")
    if "mechanism" in settings:
        settings["mechanism"] = _mechanism(study, job, settings["mechanism"])
    if "classifier" in settings:
        settings["options"] = _completed(study, ClassifierSettings, settings["options"])
    if "attack" in settings:
        settings["options"] = _completed(study, OPTIONAL[settings["attack"]], settings["options"])
    models = {"encoder": EncoderSettings, "linear": LinearSettings, "linkage": OPTIONAL["linkage"]}
    for key, model in models.items():
        if key in settings:
            settings[key] = _completed(study, model, settings[key])
    if "audit" in settings:
        settings["audit"] = {"seconds": 60.0} | settings["audit"]
    if job.rule == "embed_texts":
        settings["long_texts"] = _long_texts_of_embeddings(job, record)
    return settings
