"""The jobs that run, attack and score a synthesizer."""

from pathlib import Path

from dpsize_lib.config import parse
from dpsize_lib.config.datasets import BUNDLED_POOL
from dpsize_lib.config.plugins import stage_of
from dpsize_lib.disk.checksums import fingerprint, key_of
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.outside import outside_sources
from dpsize_lib.jobs.rewriting import mechanism_needs, public_embeddings_files
from dpsize_lib.jobs.versions import job_settings
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.store.specification import Specification
from dpsize_lib.study.layout import Study


def embed_public_texts(study: Study, texts: str) -> Specification:
    """Specify the vectors of a pool or a vocabulary. `texts` is the hash of what decides them."""
    sources = [variant.settings.embedded_source() for variant in study.variants.values()]
    source = next((source for source in sources if key_of(source) == texts), None)
    if source is None:
        raise DpsizeError(f"No mechanism of this study has the public texts {texts}.")
    declared = study.models.pinned(parse(MechanismSettings, source))
    neighbors = study.config.neighbors
    settings = job_settings(
        "embed",
        mechanism=declared.as_json(),
        encoder=study.models.pinned(neighbors.encoder).as_json(),
        long_texts=neighbors.long_texts,
    )
    return Specification(settings, [], outside_sources(declared) | outside_sources(neighbors.encoder))


def _original_embeddings(study: Study, dataset: str) -> str:
    return study.file("embeddings", dataset=dataset, variant=ORIGINAL)


def synthesize(study: Study, dataset: str, variant: str, size: str) -> Specification:
    """Specify the file that a synthesizer makes of one size's training rows."""
    declared = study.variant(variant)
    needs = mechanism_needs(study, declared)
    settings = job_settings(
        stage_of(declared.settings),
        **(needs.settings | {"variant": variant}),
        dataset=dataset,
        size=float(size),
        person=study.person_column(dataset),
        seed=study.repeats[variant],
    )
    inputs = [study.dataset_file(dataset), study.split_file(dataset, size)]
    if public_embeddings := public_embeddings_files(study, declared):
        inputs += [*public_embeddings, _original_embeddings(study, dataset)]
    finished_files = declared.rewritten_files(dataset)
    if not finished_files:
        return Specification(settings, inputs, needs.sources)
    if not finished_files[0].exists():
        return Specification(settings, inputs, needs.sources, deleted_source=finished_files[0])
    finished = key_of(list(map(fingerprint, finished_files)))
    return Specification(settings, inputs, needs.sources | {"synthetic": finished})


def attack_synthetic(study: Study, dataset: str, variant: str, size: str) -> Specification:
    """Specify the attacks on a synthetic file, and its fit. A pool's texts have their vectors already."""
    declared = study.variant(variant)
    needs = mechanism_needs(study, declared)
    picks_from_pool = "pool" in declared.settings.public_texts()
    settings = job_settings(
        "synthetic_attack" if picks_from_pool else "model_synthetic_attack",
        dataset=dataset,
        variant=variant,
        size=float(size),
        person=study.person_column(dataset),
        has_given_split=study.has_own_split(dataset),
        encoder=needs.settings["encoder"],
        long_texts=needs.settings["long_texts"],
    )
    inputs = [
        study.dataset_file(dataset),
        study.split_file(dataset, size),
        study.file("synthetic", dataset=dataset, variant=variant, size=size),
        _original_embeddings(study, dataset),
    ]
    if picks_from_pool:
        inputs += public_embeddings_files(study, declared)
    sources = outside_sources(study.config.neighbors.encoder) | {"public text": fingerprint(BUNDLED_POOL)}
    return Specification(settings, inputs, sources)


def score_synthetic(study: Study, dataset: str) -> Specification:
    """Specify the measures of all synthesizers of a dataset."""
    variants = {}
    inputs = [study.dataset_file(dataset)]
    for variant in study.synthesizers_of([dataset]):
        variants[variant.name] = {
            "mechanism": variant.mechanism,
            "epsilon": variant.budget,
            "control": variant.settings.control,
        }
        for size in study.synthetic_sizes(variant):
            for repeat in study.repeats_of(variant.name):
                inputs += study.synthetic_outcome_files(dataset, repeat, size)
    settings = job_settings(
        "synthetic_score",
        dataset=dataset,
        variants=variants,
        classifiers=study.config.classifier,
        corpus=study.config.root_name(dataset),
    )
    if study.is_repeated:
        settings["repeats"] = study.repeated(study.synthesizers_of([dataset]))
    return Specification(settings, inputs)


def summary_file(study: Study, dataset: str, variant: str) -> Path:
    """Return where a release keeps its summary. It is named after all that shapes the measuring."""
    needs = mechanism_needs(study, study.variants[variant])
    mechanism = {key: value for key, value in needs.settings["mechanism"].items() if key != "rows"}
    identity = [
        needs.settings | {"mechanism": mechanism},
        needs.sources,
        fingerprint(Path(study.dataset_file(dataset))),
        study.person_column(dataset),
    ]
    return study.config.results / "releases" / f"summary-{key_of(identity)}.parquet"
