"""The attack stage: one of the attacks that a study chooses, against one variant at one size."""

from collections.abc import Sequence

from dpsize_lib.attacks.attack import Case
from dpsize_lib.attacks.catalogue import OPTIONAL, needed_file
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.neural.hub import resolved_revision
from dpsize_lib.runtime.job import Job
from dpsize_lib.stages.sample import variant_sample
from dpsize_lib.store.paths import ORIGINAL


def attack_case(job: Job, needs: Sequence[str]) -> Case:
    """Return what an attack with these needs is given: the sample, the mechanism and further files."""
    variant = job.settings["variant"]
    rows = variant_sample(job, ORIGINAL).rename(columns={"text": "original"})
    rows["rewrite"] = variant_sample(job, variant)["text"]
    files = {}
    for need in needs:
        if need == "mechanism":
            continue
        kind, fields = needed_file(need, variant)
        for path in job.inputs_of(kind, **fields):
            files[need] = path
    mechanism = job.settings if "mechanism" in job.settings else None
    return Case(rows, mechanism, files, job.device, variant != ORIGINAL)


def run_attack(job: Job) -> None:
    """Run the job's attack, and store the outcome for each row without any text."""
    attack = OPTIONAL[job.settings["attack"]](**job.settings["options"])
    case = attack_case(job, attack.needs)
    outcomes = attack.run(case)
    columns = [name for name in outcomes.rows if name == "id" or name.startswith(tuple(attack.writes))]
    record = {"settings": job.settings, "sample_rows": len(case.rows), "notes": dict(outcomes.notes)}
    if job.settings["stage"] == "model_attack":
        record["model_revisions"] = {
            model.model: resolved_revision(model.model, model.revision) for model in attack.downloads()
        }
    write_frame(outcomes.rows[columns], job.output, record)
