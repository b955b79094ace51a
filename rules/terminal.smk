# What a run tells the terminal when it starts and ends.

from dpsize_lib.commands.terminal import quiet_terminal

STARTED = time.time()
TERMINAL = quiet_terminal(workflow, logger, study.config.results)


def announce_start():
    if TERMINAL:
        at_once = (
            workflow.resource_settings.cores if workflow.local_exec else workflow.resource_settings.nodes
        )
        TERMINAL.begin(workflow.dag.needrun_jobs(), at_once or 1)


def announce_success():
    findings = Path(RESULTS, "findings.txt")
    if TERMINAL:
        TERMINAL.end()
    elif findings.exists() and findings.stat().st_mtime >= STARTED:
        print(f"\n{findings.read_text()}\nThe report is {RESULTS}/report.html", file=sys.stderr)


def announce_failure():
    # Repeated last, since Snakemake's own account of a failure pushes it off the screen.
    for line in [] if TERMINAL else logged_errors(Path(LOGS), STARTED):
        print(line, file=sys.stderr)
