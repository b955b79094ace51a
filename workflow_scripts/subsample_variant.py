"""Draw one size of one variant."""

from dpsize_lib.config.study import ValidationSettings
from dpsize_lib.corpora.subsample import row_counts, subsample, with_texts
from dpsize_lib.disk.storage import read_frame, write_frame
from dpsize_lib.limits import check_classes
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    settings, frame = job.settings, read_frame(job.input("dataset"))
    validation = ValidationSettings(**settings["validation"])
    for column in frame.filter(["label", "attribute"]):
        check_classes(frame[column].nunique(), column, settings["dataset"])
    sample = subsample(frame, settings["size"], validation, settings["seed"], settings["dataset"])
    if settings["variant"] != "original":
        sample["text"] = with_texts(frame, read_frame(job.input("rewrite")), job.input("rewrite"))["text"]
    drawn = row_counts(sample, validation) | {"duplicates": validation.duplicates or "apart"}
    write_frame(sample, job.output, {"settings": settings, "sample": drawn})
