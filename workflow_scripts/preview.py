"""Show each variant's few rewrites beside their originals."""

from dpsize_lib.disk.atomic import write_text
from dpsize_lib.report.page import render_preview
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.preview import preview_table

with workflow_job() as job:
    tables = [preview_table(path) for path in job.inputs]
    forms = {".html": render_preview(tables), ".md": "\n".join(table.markdown() for table in tables)}
    for path in job.outputs:
        write_text(forms[path.suffix], path)
