rule tabulate_dataset:
    """Lay out one dataset's scores like the paper's Table 2."""
    input:
        rules.score_dataset.output,
    output:
        table_files("{dataset}"),
    log:
        f"{LOGS}/tables/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("report"),
    shell:
        job_command("tabulate_dataset")


rule plot_gamma:
    """Plot mean gamma per size."""
    input:
        study.score_files(),
    output:
        figure_files("gamma"),
    log:
        f"{LOGS}/figures/gamma.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.analysis_settings(),
    shell:
        job_command("plot_gamma")


rule write_report:
    """Gather findings, cautions, the plot and the tables on one page."""
    input:
        f"{RESULTS}/figures/gamma.svg",
        f"{RESULTS}/tables/guarantees.csv",
        rules.list_exposure.output[0],
        rules.tabulate_fidelity.output[0],
        study.score_files(),
    output:
        f"{RESULTS}/report.html",
        f"{RESULTS}/findings.txt",
    log:
        f"{LOGS}/report.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.report_settings(),
    shell:
        job_command("write_report")


rule write_manifest:
    """Record versions, model revisions, input hashes, seeds, hardware and time per stage."""
    input:
        rules.write_report.output,
    output:
        f"{RESULTS}/manifest.json",
    log:
        f"{LOGS}/manifest.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("dataset"),
    params:
        settings=lambda w: study.manifest_settings(),
    shell:
        job_command("write_manifest")
