"""Write one dataset's verdict at the default limits."""

from dpsize_lib.disk.atomic import write_text
from dpsize_lib.judging import results_of_job
from dpsize_lib.report.answer import DatasetAnswer
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.verdict.limits import Limits

with workflow_job() as job:
    answer = DatasetAnswer.of(results_of_job(job), job.settings["judged"], Limits())
    write_text("\n".join(answer.lines(job.settings["config_files"])) + "\n", job.output)
