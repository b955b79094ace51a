"""The jobs that gather results into tables, figures, the report and the manifest."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.config.plugins import runs_model
from dpsize_lib.config.study import FigureName
from dpsize_lib.disk.checksums import key_of
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.jobs.datasets import texts_files, used_models
from dpsize_lib.jobs.rewriting import mechanism_needs
from dpsize_lib.jobs.versions import job_settings
from dpsize_lib.ledger.place import release_names
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.store.specification import Specification
from dpsize_lib.study.layout import Study
from dpsize_lib.study.pins import model_key
from dpsize_lib.study.variants import Variant

_WITH_ATTACKER = ("trustpilot", "yelp", "twitter_1kx1k", "twitter_100x1k")
PAPER_TABLES = {
    "table1": ("ag_news", "mnli"),
    "table2": _WITH_ATTACKER[:2],
    "table3": _WITH_ATTACKER[2:],
    "table4": _WITH_ATTACKER,
    "table5": _WITH_ATTACKER,
}
"""The datasets behind each of the paper's tables. Its figure shows those of Table 4."""
_WITHOUT_EFFECT = {"device", "rows_per_job", "max_runtime", "gpu_resources"}


def _summary(inputs: list[str], **settings: Any) -> Specification:
    return Specification(job_settings("report", **settings), inputs)


def _file_per_variant(study: Study, kind: str) -> list[str]:
    """Return a file of this kind for each rewriter of each selected dataset."""
    files = []
    for dataset in study.selected:
        for variant in study.rewriters_of([dataset]):
            files.append(study.file(kind, dataset=dataset, variant=variant.name))
    return files


def _guarantee_summary(study: Study, inputs: list[str], **settings: Any) -> Specification:
    """Specify a table that asks every mechanism for its guarantee."""
    sources = {}
    for variant in study.variants_of(study.selected):
        needs = mechanism_needs(study, variant, adapted=False)
        inputs = inputs + needs.inputs
        sources[variant.name] = key_of(needs.sources)
    return Specification(job_settings("report", **settings), list(dict.fromkeys(inputs)), sources)


def _unadapted(study: Study, variants: Iterable[Variant]) -> list[dict[str, Any]]:
    return [mechanism_needs(study, variant, adapted=False).settings for variant in variants]


def list_guarantees(study: Study) -> Specification:
    return _guarantee_summary(study, [], variants=_unadapted(study, study.variants_of(study.selected)))


def list_exposure(study: Study) -> Specification:
    return _guarantee_summary(
        study,
        [study.dataset_file(dataset) for dataset in study.selected],
        datasets={dataset: _unadapted(study, study.rewriters_of([dataset])) for dataset in study.selected},
        persons={dataset: study.person_column(dataset) for dataset in study.selected},
    )


def audit(study: Study) -> Specification:
    return _summary([study.audit_file(variant) for variant in study.auditable()])


def _report_asks_for_audit(study: Study, variant: Variant) -> bool:
    if variant.settings.control or study.config.report.audit == "none":
        return False
    return study.config.report.audit == "all" or not runs_model(variant.settings)


def _report_audits(study: Study) -> list[str]:
    """Return the audits that the report asks for, and any that the target `audit` has made."""
    files = []
    for variant in study.auditable():
        if _report_asks_for_audit(study, variant) or Path(study.audit_file(variant)).exists():
            files.append(study.audit_file(variant))
    return files


def preview(study: Study) -> Specification:
    if not study.rewriters_of(study.selected):
        raise DpsizeError("The preview shows rewrites, and this study has only synthesizers.")
    return _summary(_file_per_variant(study, "preview"))


def tabulate_fidelity(study: Study) -> Specification:
    files = []
    for dataset in study.selected:
        for variant in study.rewriters_of([dataset]):
            repeats = study.repeats_of(variant.name)
            files += [study.file("fidelity", dataset=dataset, variant=repeat) for repeat in repeats]
    return _summary(files)


def _role_that_reads(study: Study, dataset: str, variant: str) -> str | None:
    """Return one role in which a classifier is trained on the variant, or None if none is."""
    if study.has_label(dataset):
        return "utility"
    if not study.runs("static", dataset, variant):
        return None
    return "static" if variant == ORIGINAL else "adaptive"


def _truncation_inputs(study: Study, dataset: str) -> list[str]:
    """Return the results of each stage that may have cut the dataset's texts."""
    names = study.text_names(dataset)
    files = texts_files(study, dataset, names)
    if study.synthesizers_of([dataset]):
        files.append(study.file("embeddings", dataset=dataset, variant=ORIGINAL))
    for classifier in study.config.classifier:
        first_seed = study.seeds(classifier)[0]
        for name in names:
            if role := _role_that_reads(study, dataset, name):
                for size in study.sizes:
                    files.append(study.predictions_file(dataset, classifier, role, name, size, first_seed))
    return list(dict.fromkeys(files + study.embeddings_files(dataset, names)))


def list_truncation(study: Study) -> Specification:
    inputs = []
    for dataset in study.selected:
        inputs += _truncation_inputs(study, dataset)
    return _summary(inputs)


def collect_scores(study: Study) -> Specification:
    """Specify a table of the scores of all selected datasets."""
    return _summary(study.score_files(), datasets=study.selected)


def tabulate_dataset(study: Study, dataset: str) -> Specification:
    return _summary(study.score_files([dataset]) + study.measure_files([dataset]))


def mechanism_budgets(study: Study) -> dict[str, list[float]]:
    """Return the budgets of the mechanisms of all datasets, so that no look depends on which of them run."""
    budgets: dict[str, list[float]] = {}
    for variant in study.variants_of(study.config.datasets):
        budgets.setdefault(variant.mechanism, [])
        if variant.budget is not None:
            budgets[variant.mechanism].append(variant.budget)
    return budgets


def _require_names(names: Iterable[str] | None, known: Sequence[str], key: str) -> None:
    """Refuse a name under this key of `report` that is not among the known ones."""
    for name in names or ():
        if name not in known:
            raise DpsizeError(
                f"Invalid configuration at report.{key}: the study has no '{name}'. {suggest(name, known)}"
            )


def _check_figure_names(study: Study) -> None:
    """Refuse a label or a figure's choice that names something which the study does not have."""
    report = study.config.report
    datasets = list(study.config.datasets)
    variants = [variant.name for variant in study.variants_of(datasets)]
    choices = list(dict.fromkeys([ORIGINAL, *mechanism_budgets(study), *variants]))
    _require_names(report.labels, choices + datasets, "labels")
    for name, figure in (report.figures or {}).items():
        _require_names(figure.variants, choices, f"figures.{name}.variants")
        _require_names(figure.datasets, datasets, f"figures.{name}.datasets")


def _style(study: Study, *figures: FigureName) -> dict[str, Any]:
    """Return all that shapes the look of these figures, and nothing of any other figure."""
    _check_figure_names(study)
    chosen = study.config.report.figures or {}
    return {
        "budgets": mechanism_budgets(study),
        "labels": study.config.report.labels or {},
        "figures": {name: chosen[name].as_json() for name in figures if name in chosen},
    }


def inspection_files(study: Study) -> list[str]:
    """Return the attacks on the whole file of each rewriter. A control is never released, and has none."""
    files = []
    for dataset in study.selected:
        for variant in study.rewriters_of([dataset]):
            if not variant.settings.control:
                files.append(study.inspection_file(dataset, variant.name))
    return files


def _analysis(study: Study, inputs: list[str], datasets: Sequence[str], **settings: Any) -> Specification:
    return _summary(inputs, analysis=study.config.analysis.model_dump(), datasets=list(datasets), **settings)


def analyze_gamma(study: Study) -> Specification:
    """Specify the regression of gamma, or its plot."""
    return _analysis(study, study.score_files(), study.selected, style=_style(study, "gamma"))


def draw_conclusions(study: Study) -> Specification:
    measures = study.measure_files() + study.synthetic_measure_files()
    inputs = measures + _report_audits(study) + inspection_files(study)
    style = _style(study, "gamma_strongest", "frontier", "learning_curves")
    return _analysis(study, inputs, study.selected, style=style)


def compare_families(study: Study) -> Specification:
    """Specify the table of the synthesizers, and the figure that sets them beside the rewriters."""
    inputs = study.measure_files() + study.synthetic_measure_files()
    return _summary(inputs, style=_style(study, "utility_by_size"))


def _paper_datasets(study: Study, table: str) -> Sequence[str]:
    """Return the datasets of one of the paper's tables, which the study must have."""
    datasets = PAPER_TABLES[table]
    if missing := [name for name in datasets if name not in study.config.datasets]:
        raise DpsizeError(
            f"The paper's {table} needs datasets named {', '.join(missing)}, as in config/paper.yaml."
        )
    return datasets


def tabulate_paper(study: Study, table: str) -> Specification:
    datasets = _paper_datasets(study, table)
    return _analysis(study, study.score_files(datasets) + study.measure_files(datasets), datasets)


def plot_paper_figure(study: Study) -> Specification:
    datasets = _paper_datasets(study, "table4")
    return _analysis(study, study.score_files(datasets), datasets, style=_style(study, "figure1"))


def published(study: Study) -> Specification:
    return _summary([])


def _shown_config(study: Study, hidden_keys: set[str]) -> dict[str, Any]:
    """Return the configuration without people's names or the audit's pairs, which may be real texts."""
    datasets = dict(study.config.datasets)
    for name, dataset in datasets.items():
        if isinstance(dataset, FileDataset):
            datasets[name] = dataset.withheld()
    shown = study.config.model_copy(update={"datasets": datasets})
    return shown.model_dump(mode="json", exclude={"audit", *hidden_keys, *_WITHOUT_EFFECT}, exclude_none=True)


def report_config(study: Study) -> dict[str, Any]:
    """Return the configuration as the report shows it. The noise seed would let a reader replay the noise."""
    return _shown_config(study, {"noise_seed", "noise_seeds"})


def compare_mechanisms(study: Study) -> Specification:
    tables = [f"{study.results}/tables/guarantees.csv", study.table_file("fidelity")]
    inputs = tables + _report_audits(study) + study.score_files() + study.measure_files()
    config = report_config(study)
    config["report"].pop("figures", None)  # Another figure's settings must not have this one drawn again.
    return _summary(inputs + inspection_files(study), config=config, style=_style(study, "by_epsilon"))


def _judged_files(study: Study, dataset: str) -> list[str]:
    """Return the dataset's own files that both its verdict and the report read."""
    files = texts_files(study, dataset, study.text_names(dataset))
    files += [study.split_file(dataset, size) for size in study.sizes]
    for variant in study.rewriters_of([dataset]):
        files += study.attack_files(dataset, variant.name, study.sizes[0], ["reconstruction"])
    for variant in study.synthesizers_of([dataset]):
        for size in study.synthetic_sizes(variant):
            files.append(study.file("synthetic", dataset=dataset, variant=variant.name, size=size))
            files += study.synthetic_outcome_files(dataset, variant.name, size)
    for variant in study.variants_of([dataset]):
        files += study.judged_repeat_files(dataset, variant)
    return files


def _evidence_files(study: Study) -> list[str]:
    """Return the guarantees, audits, scores and inspections of the selected datasets."""
    files = _report_audits(study) + study.score_files() + study.measure_files()
    files += study.synthetic_measure_files() + study.repeat_measure_files() + inspection_files(study)
    return [f"{study.results}/tables/guarantees.csv", *files]


def _judging(study: Study, inputs: list[str], **settings: Any) -> Specification:
    """Specify a job that gives a verdict. That counts the ledger's releases, so a new one makes it stale."""
    settings = job_settings(
        "report",
        config=report_config(study),
        config_files=study.config_files,
        duplicates={dataset: study.validation(dataset).duplicates for dataset in study.selected},
        **settings,
    )
    ledger = {"ledger": key_of(release_names(study.config))}
    seeds = {}
    if study.is_repeated:  # They name the files of the repeats, and the page does not show them.
        seeds = {"noise_seed": study.main_seed, "noise_seeds": study.noise_seeds}
    return Specification(settings, list(dict.fromkeys(inputs)), ledger, unrecorded=seeds)


def judge_dataset(study: Study, dataset: str) -> Specification:
    """Specify one dataset's verdict, which waits for no table or figure.

    It does wait for the datasets that share a mechanism with it, since their attacks may refute a guarantee.
    """
    if dataset not in study.selected:
        raise DpsizeError(f"The dataset '{dataset}' has no verdict, since 'run' leaves it out.")
    datasets = study.config.datasets
    mechanisms = set(datasets[dataset].mechanisms)
    related = [name for name in study.selected if not mechanisms.isdisjoint(datasets[name].mechanisms)]
    part = study.narrowed_to(related or [dataset])
    inputs = _judged_files(study, dataset) + _evidence_files(part) + _file_per_variant(part, "fidelity")
    inputs += map(study.dataset_file, study.selected)  # The ledger may have to look a release up in any.
    return _judging(study, inputs, judged=dataset)


def write_report(study: Study) -> Specification:
    files = [study.table_file("truncation"), study.table_file("measures")]
    if study.rewriters_of(study.selected):
        files += [
            f"{study.results}/figures/gamma.svg",
            study.table_file("exposure"),
            study.table_file("fidelity"),
        ]
    for dataset in study.selected:
        files += _judged_files(study, dataset)
    return _judging(study, files + _evidence_files(study))


def write_manifest(study: Study) -> Specification:
    """Specify the manifest, whose configuration spells out the pins, since a rerun elsewhere has none."""
    config = _shown_config(study, set())
    drawn_datasets = [name for name in study.selected if not study.has_own_split(name)]
    used_ways = {study.validation(name).duplicates for name in drawn_datasets}
    config["validation"]["duplicates"] = next(
        (way for way in ("apart", "together") if way in used_ways), "near"
    )
    is_embedding = any(
        study.config.datasets[name].neighbors or study.synthesizers_of([name]) for name in study.selected
    )
    for model in used_models(study, with_encoder=is_embedding):
        if commit := study.models.commit_of(model):
            config["model_commits"][model_key(model.model, model.revision)] = commit
    return _summary([f"{study.results}/report.html", f"{study.results}/findings.txt"], config=config)
