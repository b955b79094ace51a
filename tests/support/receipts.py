"""Standing in for a study's jobs, to test what is current without running anything."""

from pathlib import Path

from dpsize_lib.disk.checksums import key_of
from dpsize_lib.opening import open_study
from dpsize_lib.runtime.job import leaving_receipt


def graph_of(config):
    return open_study(config, [Path("study.yaml")])


def pretend_to_run(job, content=None):
    """Write each output of a job, and its receipt."""
    with leaving_receipt(job):
        for output in map(Path, job.outputs):
            file = output if output.suffix else output / "weights"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content or key_of([job.settings, job.specification.sources]))


def pretend_to_finish(config):
    """Pretend to run every job of a study, each after those that it reads."""
    graph, finished = graph_of(config), set()

    def finish(job):
        if job.outputs[0] not in finished:
            finished.add(job.outputs[0])
            for path in job.needed_files:
                finish(graph.maker_of(path))
            pretend_to_run(job)

    for job in graph.all_jobs():
        finish(job)


def pending_rules(config):
    graph = graph_of(config)
    return {job.rule for job in graph.pending_jobs(graph.all_jobs())}
