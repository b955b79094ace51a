"""The jobs that measure a variant: fits, embeddings, ranks, attacks, fidelity and scores."""

from typing import Any

from dpsize_lib.attacks.catalogue import ATTACKS, FITTED, INFERRING, needed_file
from dpsize_lib.config.plugins import runs_model, stage_of
from dpsize_lib.corpora.computed_labels import label_rule
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.datasets import sample_inputs, texts_files
from dpsize_lib.jobs.outside import outside_sources
from dpsize_lib.jobs.rewriting import mechanism_needs
from dpsize_lib.jobs.versions import job_settings
from dpsize_lib.store.paths import ORIGINAL, variant_name
from dpsize_lib.store.specification import Specification
from dpsize_lib.study.layout import Study


def _fit(
    study: Study, inputs: list[str], classifier: str, size: str, seed: str, **cell: str
) -> Specification:
    """Specify a job that trains or applies a classifier. The `cell` is its dataset, variant and role."""
    options = study.config.classifiers[classifier]
    settings = job_settings(
        stage_of(options),
        **cell,
        classifier=classifier,
        size=float(size),
        seed=int(seed),
        options=study.models.pinned(options).as_json(),
    )
    return Specification(settings, inputs, outside_sources(options))


def train_model(study: Study, dataset: str, role: str, variant: str, size: str, **fit: str) -> Specification:
    inputs = [study.file("sample", dataset=dataset, variant=variant, size=size)]
    if role == "utility" and variant != ORIGINAL and not study.is_synthetic(variant):
        inputs.append(study.dataset_file(dataset))  # It is also tested on the original texts.
    return _fit(study, inputs, dataset=dataset, role=role, variant=variant, size=size, **fit)


def train_attacker(study: Study, **wildcards: str) -> Specification:
    return train_model(study, role="static", variant=ORIGINAL, **wildcards)


def apply_attacker(study: Study, **wildcards: str) -> Specification:
    return _fit(study, _needed_files(study, "static", wildcards), role="static", **wildcards)


def _needed_files(study: Study, attack: str, cell: dict[str, str]) -> list[str]:
    """Return those of the files in an attack's `needs` that this study has."""
    files = []
    for need in ATTACKS[attack].needs:
        if need == "mechanism":
            continue
        kind, fields = needed_file(need, cell["variant"])
        is_own_output = fields.get("attack") == attack and fields["variant"] == cell["variant"]
        if not is_own_output and _study_has(study, kind, cell["dataset"], fields):
            files.append(study.file(kind, **(cell | fields)))
    return files


def _study_has(study: Study, kind: str, dataset: str, fields: dict[str, str]) -> bool:
    """Tell whether the study makes a file of this kind for the dataset."""
    if "attack" in fields:
        return study.runs(fields["attack"], dataset, fields["variant"])
    if kind == "replay":
        return study.replays(fields["variant"]) > 0
    if kind == "embeddings":
        return study.config.datasets[dataset].neighbors
    return True


def embed_texts(study: Study, dataset: str, variant: str) -> Specification:
    neighbors = study.config.neighbors
    settings = job_settings(
        "embed", encoder=study.models.pinned(neighbors.encoder).as_json(), long_texts=neighbors.long_texts
    )
    return Specification(settings, [study.texts_file(dataset, variant)], outside_sources(neighbors.encoder))


def rank_neighbors(study: Study, dataset: str, variant: str, size: str) -> Specification:
    options = study.config.neighbors.model_dump(include={"cap", "queries"}, exclude_none=True)
    settings = job_settings("neighbors", dataset=dataset, variant=variant, size=float(size), **options)
    inputs = _needed_files(study, "neighbors", {"dataset": dataset, "variant": variant, "size": size})
    return Specification(settings, inputs)


def _with_mechanism(study: Study, variant: str, specification: Specification) -> Specification:
    """Return the specification with all that running the variant's mechanism takes.

    That does not include the seed of the noise, which no attacker knows.
    """
    needs = mechanism_needs(study, study.variant(variant))
    return Specification(
        needs.settings | {"variant": variant} | specification.settings,
        specification.inputs + needs.inputs,
        specification.sources | needs.sources,
    )


def run_attack(study: Study, dataset: str, attack: str, variant: str, size: str) -> Specification:
    """Specify one of the chosen attacks.

    It puts its sample together itself. If it read the sample's file, then deleting that to make room and
    adding an attack would repeat the fits on it.
    """
    options = study.chosen_attacks()[attack]
    mechanism = None if variant == ORIGINAL else study.variant(variant).settings
    settings = job_settings(
        "model_attack" if options.runs_model(mechanism) else "attack",
        dataset=dataset,
        attack=attack,
        variant=variant,
        size=float(size),
        attack_version=options.version,
        options=study.models.pinned(options).as_json(),
    )
    inputs = sample_inputs(study, dataset, variant, size)
    inputs += _needed_files(study, attack, {"dataset": dataset, "variant": variant, "size": size})
    specification = Specification(settings, inputs, outside_sources(options))
    if mechanism and "mechanism" in options.needs:
        return _with_mechanism(study, variant, specification)
    return specification


def _fidelity_inputs(study: Study, dataset: str, variant: str) -> list[str]:
    return [*texts_files(study, dataset, [variant]), *study.embeddings_files(dataset, [ORIGINAL, variant])]


def measure_fidelity(study: Study, dataset: str, variant: str) -> Specification:
    settings = job_settings("fidelity", dataset=dataset, variant=variant)
    return Specification(settings, _fidelity_inputs(study, dataset, variant))


def _attribute_guesses(study: Study, dataset: str, variant: str) -> list[str]:
    """Return what each attacker of the attribute predicted at the largest size, with its first seed."""
    files = []
    for size in study.largest_sizes():
        files += study.attack_files(dataset, variant, size, INFERRING)
        for classifier in study.config.classifier:
            first_seed = study.seeds(classifier)[0]
            for role in FITTED:
                if study.runs(role, dataset, variant):
                    files.append(study.predictions_file(dataset, classifier, role, variant, size, first_seed))
    return files


def inspect_file(study: Study, dataset: str, variant: str) -> Specification:
    """Specify the attacks on all rows, whatever the study's sizes, since a release holds them all."""
    stage = "model_inspection" if runs_model(study.variant(variant).settings) else "inspection"
    settings = job_settings(stage, dataset=dataset, size=1.0, person=study.person_column(dataset))
    inputs = [*_fidelity_inputs(study, dataset, variant), study.split_file(dataset, 1)]
    if linkage := study.chosen_attacks().get("linkage"):
        settings["linkage"] = linkage.as_json()
        if study.replays(variant):
            inputs.append(study.file("replay", dataset=dataset, variant=variant_name(variant)))
    if rule := label_rule(study.config.root(dataset)):
        settings["label_rule"] = rule.as_json()
        settings["linear"] = study.config.classifiers["linear"].as_json()
    inputs += _attribute_guesses(study, dataset, variant)
    return _with_mechanism(study, variant, Specification(settings, inputs))


def _score_inputs(study: Study, dataset: str) -> list[str]:
    repeats = []
    for variant in study.rewriters_of([dataset]):
        repeats += study.repeats_of(variant.name)
    files = texts_files(study, dataset, repeats)
    for size in study.sizes:
        files += study.baseline_files(dataset, size)
    for repeat in repeats:
        for size in study.sizes:
            files += study.fit_files(dataset, repeat, size)
    for name in [ORIGINAL, *repeats]:
        for size in study.sizes:
            files += study.attack_files(dataset, name, size)
    return list(dict.fromkeys(files))


def score_dataset(study: Study, dataset: str) -> Specification:
    config = study.config
    variants: list[dict[str, Any]] = [
        {
            "variant": variant.name,
            "mechanism": variant.mechanism,
            "epsilon": variant.budget,
            "mechanism_type": variant.settings.type,
            "budget_level": variant.level,
            "control": variant.settings.control,
        }
        for variant in study.rewriters_of([dataset])
    ]
    settings = job_settings(
        "score",
        dataset=dataset,
        variants=variants,
        classifiers=config.classifier,
        majority_guess=config.datasets[dataset].majority_guess or config.majority_guess,
        query=config.neighbors.query,
        corpus=config.root_name(dataset),
        pool_texts=config.analysis.pool_texts,
        pool_rows=config.analysis.pool_rows,
    )
    if study.is_repeated:
        settings["repeats"] = study.repeated(study.rewriters_of([dataset]))
    return Specification(settings, _score_inputs(study, dataset))


def list_repeats(study: Study) -> Specification:
    """Specify the table of each repeat's own measures."""
    files = study.repeat_measure_files()
    if not files:
        raise DpsizeError("Nothing is repeated. That takes a random mechanism and two or more 'noise_seeds'.")
    return Specification(job_settings("report"), files)
