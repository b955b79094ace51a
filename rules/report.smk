rule tabulate_dataset:
    """Lay out one dataset's scores like the paper's Table 2."""
    input:
        study.score_files(["{dataset}"]),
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
        multiext(f"{RESULTS}/figures/gamma", ".png", ".pdf", ".csv"),
        report(f"{RESULTS}/figures/gamma.svg", caption="captions/gamma.rst", category="Figures"),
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


rule compare_mechanisms:
    """Set utility, cosine and linkage against each variant's true epsilon per document."""
    input:
        f"{RESULTS}/tables/guarantees.csv",
        rules.tabulate_fidelity.output[0],
        study.report_audits(),
        study.score_files(),
        study.measure_files(),
    output:
        table_files(study.table_name("by_epsilon")),
        multiext(f"{RESULTS}/figures/by_epsilon", ".png", ".pdf", ".svg"),
    log:
        f"{LOGS}/figures/by_epsilon.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.report_settings(),
    shell:
        job_command("compare_mechanisms")


rule write_report:
    """Gather findings, charts, tables, guarantees, warnings and provenance on one page."""
    input:
        f"{RESULTS}/figures/gamma.svg",
        f"{RESULTS}/tables/guarantees.csv",
        rules.list_exposure.output[0],
        rules.tabulate_fidelity.output[0],
        rules.list_truncation.output[0],
        rules.draw_conclusions.output[0],
        study.inspection_files(),
        study.report_audits(),
        study.score_files(),
        study.measure_files(),
    output:
        report(f"{RESULTS}/report.html", caption="captions/report.rst", category="Report"),
        f"{RESULTS}/findings.txt",
    log:
        f"{LOGS}/report.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.report_settings(releases=noted_releases()),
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
