# What happens when a run starts and ends. A dry run does none of it.

from dpsize_lib.disk.access import check_writable, close
from dpsize_lib.jobs.sizing import lone_job_threads, model_imports, model_threads
from dpsize_lib.runtime.launch import start_local_run
from dpsize_lib.runtime.orders import Order, remove_orders, write_order
from dpsize_lib.store.locks import is_only_run
from dpsize_lib.store.paths import PRIVATE_FOLDERS, withdraw_verdict
from dpsize_lib.store.shared_vectors import remove_shared_vectors
from dpsize_lib.store.work import clear_finished
from dpsize_lib.study.pins import read_pins, write_pins


def prepare_results():
    """Make the results folder, lock it, and keep the commits that the study's models were found at."""
    results = study.config.results
    if graph.preflight.obstacles:
        raise DpsizeError("\n".join(graph.preflight.obstacles))
    check_writable(results)
    results.mkdir(parents=True, exist_ok=True)
    hold_results(results)
    close([results / folder for folder in PRIVATE_FOLDERS], CLOSED_BITS)
    if is_only_run(results):  # A local model may have changed since a killed run left them.
        remove_shared_vectors(results)
    if study.pins != read_pins(results):
        write_pins(study.pins, results)


def hand_out_orders():
    """Write the order of each job that is to run, and withdraw a verdict that this run will replace."""
    for scheduled in workflow.dag.needrun_jobs():
        if not scheduled.output:
            continue
        job = planned_job(scheduled.rule.name, scheduled.wildcards)
        write_order(Order(job, study.config.results, study.config.device, model_imports(job)))
        if scheduled.rule.name == "write_report":
            withdraw_verdict(study.config.results)
        elif scheduled.rule.name == "judge_dataset":
            Path(job.outputs[0]).unlink(missing_ok=True)


def clear_away():
    """Remove this run's orders and shared vectors, and the work folders of the jobs that have finished."""
    dag = workflow.dag
    jobs = [job for job in dag.jobs if job.output]
    results = study.config.results
    is_last_run = is_only_run(results)
    remove_orders([job.output[0] for job in jobs], results, is_last_run)
    if is_last_run:
        remove_shared_vectors(results)
    settled = [Path(job.output[0]) for job in jobs if dag.finished(job) or not dag.needrun(job)]
    clear_finished([*settled, *study.config.downloads.glob("models/bart-*")])


onstart:
    try:
        prepare_results()
        hand_out_orders()
    except (DpsizeError, OSError) as error:
        raise WorkflowError(
            "\n".join(f"{ERROR_PREFIX}{line}" for line in str(error).splitlines())
        ) from None
    if workflow.local_exec:
        cores = workflow.resource_settings.cores
        thread_counts = [1, model_threads(cores), lone_job_threads(cores)]
        os.environ.update(start_local_run(thread_counts, bool(model_gpus()), warm=not USE_CONDA))
    announce_start()


onsuccess:
    clear_away()
    announce_success()


onerror:
    clear_away()
    announce_failure()
