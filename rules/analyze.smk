CONCLUSION_TABLES = [
    "summary",
    "size_effects",
    "rows_needed",
    "attacks",
    "by_length",
    "attackers",
    "neighbors",
    "groups",
]
CONCLUSION_FIGURES = ["gamma_strongest", "frontier", "learning_curves"]


rule score_dataset:
    """Derive a dataset's scores and gamma from its stored predictions and ranks."""
    input:
        lambda w: study.score_inputs(w.dataset),
    output:
        study.score_files(["{dataset}"]),
        study.measure_files(["{dataset}"]),
    log:
        f"{LOGS}/scores/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("score"),
    params:
        settings=lambda w: study.score_settings(w.dataset),
    shell:
        job_command("score_dataset")


rule collect_scores:
    """Write the tidy scores of all selected datasets."""
    input:
        study.score_files(),
    output:
        f"{RESULTS}/tables/scores.csv",
        f"{RESULTS}/tables/scores_by_classifier.csv",
    log:
        f"{LOGS}/tables/scores.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("report", datasets=study.selected),
    shell:
        job_command("collect_scores")


rule regress_gamma:
    """Test whether size changes gamma: OLS, Kruskal-Wallis and Dunn."""
    input:
        study.score_files(),
    output:
        table_files("regression"),
        table_files("dunn"),
        table_files(study.table_name("dunn_holm")),
        f"{RESULTS}/tables/statistics.csv",
    log:
        f"{LOGS}/tables/regression.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.analysis_settings(),
    shell:
        job_command("regress_gamma")


rule draw_conclusions:
    """Tabulate and plot the strongest attacker, the effect of size, and the learning curves."""
    input:
        study.measure_files(),
        study.report_audits(),
    output:
        f"{RESULTS}/tables/{study.table_name('measures')}.csv",
        [table_files(study.table_name(name)) for name in CONCLUSION_TABLES],
        [f"{RESULTS}/figures/{name}.{kind}" for name in CONCLUSION_FIGURES for kind in ("png", "pdf")],
        [
            report(f"{RESULTS}/figures/{name}.svg", caption="captions/conclusions.rst", category="Figures")
            for name in CONCLUSION_FIGURES
        ],
    log:
        f"{LOGS}/conclusions.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.analysis_settings(),
    shell:
        job_command("draw_conclusions")
