"""Record how the study was made."""

import json

from dpsize_lib.config import parse
from dpsize_lib.disk.atomic import write_text
from dpsize_lib.report.manifest import manifest
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study

with workflow_job() as job:
    shown = job.settings["config"]
    write_text(json.dumps(manifest(Study(parse(Config, shown)), shown), indent=2) + "\n", job.output)
