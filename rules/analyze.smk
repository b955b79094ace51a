rule score_dataset:
    """Derive a dataset's scores and gamma from its stored predictions and ranks."""
    input:
        lambda w: study.score_inputs(w.dataset),
    output:
        study.score_files(["{dataset}"]),
    log:
        f"{LOGS}/scores/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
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
