"""The jobs that prepare or run a mechanism."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dpsize_lib.config.plugins import runs_model, stage_of
from dpsize_lib.disk.checksums import fingerprint, key_of
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.outside import outside_sources
from dpsize_lib.jobs.sizing import Sizing
from dpsize_lib.jobs.versions import STAGE_VERSIONS, job_settings
from dpsize_lib.store.specification import Specification
from dpsize_lib.study.layout import Study
from dpsize_lib.study.variants import Variant


@dataclass(frozen=True)
class MechanismNeeds:
    """What any job needs in order to run one variant's mechanism."""

    settings: dict[str, Any]
    """What `mechanism_for_job` builds the mechanism from. The seed of the noise is not among it."""
    inputs: list[str]
    """The word lists and the adapted model, if the study makes any for it."""
    sources: dict[str, str]


def mechanism_needs(study: Study, variant: Variant, adapted: bool = True) -> MechanismNeeds:
    """Return what running the variant takes. Its guarantee is the same without the `adapted` weights."""
    declared = study.models.pinned(variant.settings.for_budget(variant.budget))
    inputs = []
    word_lists = None
    if declared.word_lists:
        word_lists = study.word_list_file(declared.word_lists)
        if declared.word_lists in study.config.word_lists:
            inputs.append(word_lists)
    model = adapted_model(study, variant) if adapted else None
    if model:
        inputs.append(model)
    settings = {
        "stage_version": STAGE_VERSIONS[stage_of(declared)],
        "variant": variant.name,
        "budget": variant.budget,
        "mechanism": declared.with_built_inputs(word_lists, model).as_json(),
    }
    sources = outside_sources(declared)
    if declared.synthesizes:
        neighbors = study.config.neighbors
        settings["encoder"] = study.models.pinned(neighbors.encoder).as_json()
        settings["long_texts"] = neighbors.long_texts
        sources |= outside_sources(neighbors.encoder)
    return MechanismNeeds(settings, inputs, sources)


def public_embeddings_files(study: Study, variant: Variant) -> list[str]:
    """Return the vectors of a synthesizer's public texts, or none if it has no such texts."""
    source = variant.settings.embedded_source()
    return [study.file("public_embeddings", texts=key_of(source))] if source else []


def build_word_lists(study: Study, lists: str) -> Specification:
    settings = study.config.word_lists[lists]
    return Specification(
        job_settings("word_lists", lists=settings.model_dump(mode="json")),
        sources={"vectors": key_of(list(map(fingerprint, settings.vectors)))},
    )


def adaptation_settings(study: Study, variant: Variant) -> dict[str, Any] | None:
    """Return all that shapes the variant's adapted model, or None if it has none.

    The model's folder is named after this, so it includes the fingerprints of the text and a local model.
    """
    declared = study.models.pinned(variant.settings)
    settings = declared.adaptation()
    if not settings:
        return None
    base_model = Path(settings["mechanism"]["model"])
    if base_model.is_dir():
        settings["model_fingerprint"] = fingerprint(base_model)
    return job_settings("adapt", **settings)


def adapted_model(study: Study, variant: Variant) -> str | None:
    """Return the folder of the variant's adapted model, which all studies with its settings share."""
    settings = adaptation_settings(study, variant)
    if not settings:
        return None
    return f"{study.config.downloads.as_posix()}/models/bart-{key_of(settings)}"


def variants_adapted_as(study: Study, folder_name: str) -> list[Variant]:
    """Return the variants that rewrite with this adapted model."""
    variants = []
    for variant in study.variants.values():
        public_text = variant.settings.public_texts().get("adapt")
        if not public_text or not public_text.file.is_file():
            continue
        if Path(adapted_model(study, variant) or "").name == folder_name:
            variants.append(variant)
    if not variants:
        raise DpsizeError(f"No mechanism of this study has the adapted model {folder_name}.")
    return variants


def adapt_bart(study: Study, adapted: str) -> Specification:
    variant = variants_adapted_as(study, adapted)[0]
    return Specification(adaptation_settings(study, variant) or {})


def _rewriting(study: Study, dataset: str, variant: Variant, stage: str, **settings: Any) -> Specification:
    """Specify a job that puts a dataset through a variant, or reads its rewrites from the user's files."""
    needs = mechanism_needs(study, variant)
    specification = Specification(
        job_settings(stage, dataset=dataset, **needs.settings, **settings),
        [study.dataset_file(dataset), *needs.inputs],
        needs.sources,
    )
    finished_files = variant.rewritten_files(dataset)
    if not finished_files:
        return specification
    if rewrites_are_deleted(study, dataset, variant):
        return replace(specification, deleted_source=finished_files[0])
    finished = key_of(list(map(fingerprint, finished_files)))
    return replace(specification, sources=needs.sources | {"rewrites": finished})


def rewrites_are_deleted(study: Study, dataset: str, variant: Variant) -> bool:
    """Tell whether the files of a variant that was made elsewhere are gone, and the study has its copy."""
    files = variant.rewritten_files(dataset)
    if not files or any(file.exists() for file in files):
        return False
    kind = "synthetic" if variant.settings.synthesizes else "rewrite"
    return Path(study.file(kind, dataset=dataset, variant=variant.name, size=1)).is_file()


def _whole_rewrite(study: Study, dataset: str, repeat: str) -> Specification:
    variant = study.variant(repeat)
    seed = study.repeats[repeat] if variant.settings.can_run else 0  # Finished rewrites draw no noise.
    specification = _rewriting(study, dataset, variant, stage_of(variant.settings), seed=seed)
    return replace(specification, settings=specification.settings | {"variant": repeat})


def privatize_dataset(study: Study, dataset: str, variant: str) -> Specification:
    specification = _whole_rewrite(study, dataset, variant)
    if not runs_model(study.variant(variant).settings):
        return specification
    parts = Sizing(study.config).parts(dataset, study.texts_file(dataset, variant))
    return replace(specification, parts=parts)


def privatize_part(study: Study, dataset: str, variant: str, part: str, parts: str) -> Specification:
    whole = _whole_rewrite(study, dataset, variant)
    return replace(whole, settings=whole.settings | {"part": [int(part) - 1, int(parts)]})


def replay_dataset(study: Study, dataset: str, variant: str) -> Specification:
    return _rewriting(
        study,
        dataset,
        study.variants[variant],
        stage_of(study.variants[variant].settings),
        replays=study.replays(variant),
        replay_version=STAGE_VERSIONS["replays"],
    )


def preview_variant(study: Study, dataset: str, variant: str) -> Specification:
    config = study.config
    specification = _rewriting(
        study,
        dataset,
        study.variants[variant],
        "preview",
        preview_version=STAGE_VERSIONS["preview"],
        texts=config.preview_texts,
        seed=study.main_seed,
        sample_seed=config.sample_seed,
        encoder=study.models.pinned(config.neighbors.encoder).as_json(),
    )
    return replace(specification, sources=specification.sources | outside_sources(config.neighbors.encoder))


def audit_variant(study: Study, variant: str) -> Specification:
    needs = mechanism_needs(study, study.variants[variant])
    settings = job_settings(
        stage_of(study.variants[variant].settings),
        **needs.settings,
        audit=study.config.audit.as_json(),
        audit_version=STAGE_VERSIONS["audit"],
    )
    inputs = needs.inputs + public_embeddings_files(study, study.variants[variant])
    return Specification(settings, inputs, needs.sources)
