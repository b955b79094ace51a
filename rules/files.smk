# Each rule takes its inputs and outputs from the job graph, which also says whether a job has to run.

from dpsize_lib.runtime.orders import order_path, read_order

NEVER_THERE = f"{RESULTS}/deleted-source"
"""Snakemake leaves a result as it is, even under --forceall, if its job has an input that cannot be made."""
CAPTIONS = {
    "report.html": ("report", "Report"),
    "gamma.svg": ("gamma", "Figures"),
    "gamma_strongest.svg": ("conclusions", "Figures"),
    "frontier.svg": ("conclusions", "Figures"),
    "learning_curves.svg": ("conclusions", "Figures"),
}
"""The caption and the category of each file in Snakemake's own report."""


def outputs_of(rule_name):
    """Return the rule's outputs, with the flags that Snakemake needs on them."""
    outputs = []
    for pattern in graph.rules[rule_name].outputs:
        name = Path(pattern).name
        if name in CAPTIONS:
            caption, category = CAPTIONS[name]
            outputs.append(report(pattern, caption=f"captions/{caption}.rst", category=category))
        elif "." not in name:
            outputs.append(directory(pattern))
        else:
            outputs.append(pattern)
    return outputs


def order_of(wildcards, output):
    """Return the file through which a job gets its specification."""
    return str(order_path(output[0], study.config.results))


@plain_errors()
def planned_job(rule_name, wildcards):
    """Return a rule's job. On a cluster's node, that is the job as the run planned it."""
    wildcards = dict(wildcards.items())
    if not workflow.is_main_process:
        order = order_path(graph.outputs(rule_name, wildcards)[0], study.config.results)
        if order.is_file():
            return read_order(order).job
    return graph.job(rule_name, wildcards)


def is_forced(*names):
    """Tell whether the command line forces all jobs, or names a rule or file that contains one of these."""
    settings = workflow.dag_settings
    named = [str(target) for target in [*settings.forcerun, *settings.targets]]
    return settings.forceall or any(name in target for name in names for target in named)


def modified(path):
    """Return the time by which Snakemake dates a file or a folder."""
    stamp = Path(path, ".snakemake_timestamp")
    return os.path.getmtime(stamp if stamp.is_file() else path)


def only_looks_newer(path, job):
    """Tell whether Snakemake would run a current job again for the date of this input, as after a copy."""
    if workflow.dag_settings.forceall or workflow.dag_settings.forcerun or not os.path.exists(path):
        return False
    return any(not os.path.exists(output) or modified(path) > modified(output) for output in job.outputs)


def flagged_input(path, job, is_current):
    """Return an input with the flags that keep Snakemake from a needless run."""
    is_adapted_model = Path(path, "dpsize.json").is_file() and graph.maker_of(path).rule == "adapt_bart"
    if is_adapted_model and not is_forced("adapt_bart", Path(path).name):
        # It must be no job's output, which `before_update` sees to. If that job ran again, as after a kill,
        # Snakemake would plan nothing behind it and report success (snakemake/snakemake#4166).
        return before_update(ancient(path))
    if is_current and only_looks_newer(path, job):
        return ancient(path)
    return path


def refuse_touch():
    """Stop a run with --touch, in which Snakemake would report every job as finished without running it."""
    if workflow.touch:
        raise DpsizeError(
            "--touch cannot make a result current, since dpsize goes by contents and settings, not by dates. "
            "Run without it, and only what has changed is made again."
        )


def inputs_of(rule_name):
    """Return the rule's input function, which Snakemake calls only for the jobs that the targets need."""

    @plain_errors()
    def inputs(wildcards):
        refuse_touch()  # Snakemake chooses its executor only after it has read the rules.
        known_obstacles = len(graph.preflight.obstacles)
        job = planned_job(rule_name, wildcards)
        if not workflow.is_main_process:
            return job.needed_files
        is_current = graph.is_current(job)
        for obstacle in graph.preflight.obstacles[known_obstacles:]:
            print_note(obstacle)
        if job.specification.deleted_source:
            return NEVER_THERE
        if not is_current:
            workflow.dag.forcefiles.add(job.outputs[0])  # docs/development.md says why this call is private.
        return [flagged_input(path, job, is_current) for path in job.needed_files]

    return inputs
