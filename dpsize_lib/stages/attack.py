"""The attack stage: one of the attacks that a study chooses, against one variant at one size."""

from collections.abc import Sequence

from dpsize_lib.attacks.attack import Case
from dpsize_lib.attacks.catalogue import OPTIONAL, needed_file
from dpsize_lib.config.study import ValidationSettings
from dpsize_lib.corpora.subsample import subsample, with_texts
from dpsize_lib.disk.storage import read_frame, write_frame
from dpsize_lib.neural.hub import resolved_revision
from dpsize_lib.runtime.job import Job
from dpsize_lib.store.paths import ORIGINAL


def attack_case(job: Job, needs: Sequence[str]) -> Case:
    """The sample is drawn again. If its file were an input, one deleted to make room would rerun its fits."""
    made, frame = job.settings, read_frame(job.input("dataset"))
    validation = ValidationSettings(**made["validation"])
    rows = subsample(frame, made["size"], validation, made["sample_seed"], made["dataset"])
    rows = rows.rename(columns={"text": "original"})
    if made["variant"] != ORIGINAL:
        frame = with_texts(frame, read_frame(job.input("rewrite")), job.input("rewrite"))
    rows = rows.assign(rewrite=frame["text"]).reset_index(drop=True)
    files = {}
    for need in (need for need in needs if need != "mechanism"):
        kind, fields = needed_file(need, made["variant"])
        for path in job.inputs_of(kind, **fields):
            files[need] = path
    return Case(rows, made if "mechanism" in made else None, files, job.device, made["variant"] != ORIGINAL)


def run_attack(job: Job) -> None:
    attack = OPTIONAL[job.settings["attack"]](**job.settings["options"])
    case = attack_case(job, attack.needs)
    outcomes = attack.run(case)
    written = [name for name in outcomes.rows if name == "id" or name.startswith(tuple(attack.writes))]
    record = {"settings": job.settings, "sample_rows": len(case.rows), "notes": dict(outcomes.notes)}
    if job.settings["stage"] == "model_attack":
        record["model_revisions"] = {
            one.model: resolved_revision(one.model, one.revision) for one in attack.downloads()
        }
    write_frame(outcomes.rows[written], job.output, record)
