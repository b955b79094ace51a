"""The inspection stage: one variant of a dataset, measured as the file that would be handed over."""

import pandas as pd

from dpsize_lib.attacks.linkage import Linkage
from dpsize_lib.config.classifiers import LinearSettings
from dpsize_lib.corpora.computed_labels import LabelRule
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.inspection.attribute import measure_attribute_leak
from dpsize_lib.inspection.columns import combinations, usual_columns
from dpsize_lib.inspection.linkage import measure_file_linkage
from dpsize_lib.inspection.repeats import count_repeats, pool_size
from dpsize_lib.inspection.stored import Inspection
from dpsize_lib.inspection.use import closeness, computed_label_use
from dpsize_lib.metrics.bootstrap import Bootstrap
from dpsize_lib.runtime.job import Job
from dpsize_lib.stages.attack import attack_case


def inspect_file(job: Job, copied: pd.DataFrame | None = None) -> Inspection:
    """Measure the job's variant beside the `copied` columns, which are in the order of the dataset's rows."""
    settings = job.settings
    frame = read_frame(job.input("dataset"))
    case = attack_case(job, Linkage.needs)
    rows = case.rows
    if copied is None:
        copied = usual_columns(frame, "label_rule" in settings)
    groups = rows["id"].map(combinations(copied).set_axis(frame["id"]))
    bootstrap = Bootstrap(frame["id"], first_copies(frame["text"]))

    readings = {"closeness": [closeness(case, bootstrap)]}
    if "linkage" in settings:
        readings["linked"] = list(
            measure_file_linkage(case, Linkage(**settings["linkage"]), groups, bootstrap)
        )
    attackers = list(map(read_frame, [*job.inputs_of("predictions"), *job.inputs_of("outcomes")]))
    attackers = [predictions for predictions in attackers if case.scored["id"].isin(predictions["id"]).all()]
    if attackers:
        readings["attribute"] = list(measure_attribute_leak(rows, groups, attackers, bootstrap))
    if "label_rule" in settings:
        rule = LabelRule(**settings["label_rule"])
        classifier = LinearSettings(**settings["linear"])
        accuracy, macro_f1 = computed_label_use(rows, rule, classifier, bootstrap)
        readings |= {"accuracy": [accuracy], "macro_f1": [macro_f1]}
    return Inspection(
        readings,
        repeats=count_repeats(
            rows["original"],
            rows["rewrite"],
            person_numbers(rows.rename(columns={"original": "text"}), settings["person"]),
            pool_size(case.mechanism),
        ),
        validation_rows=len(case.scored),
        label_classes=case.scored["label"].nunique() if "label" in rows else 0,
    )
