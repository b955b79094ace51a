rule tabulate_paper:
    """Write one of the paper's numbered tables from this study's scores."""
    input:
        lambda w: paper_scores(w.table),
    output:
        table_files("{table}"),
    log:
        f"{LOGS}/tables/{{table}}.log",
    wildcard_constraints:
        table=any_of(PAPER_TABLES),
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.analysis_settings(PAPER_TABLES[w.table]),
    shell:
        job_command("tabulate_paper")


rule plot_paper_figure:
    """Plot the paper's Figure 1 from this study's scores."""
    input:
        lambda w: paper_scores("table4"),
    output:
        figure_files("figure1"),
    log:
        f"{LOGS}/figures/figure1.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: study.analysis_settings(PAPER_TABLES["table4"]),
    shell:
        job_command("plot_gamma")


rule compare_with_paper:
    """Set this study's scores beside the published ones, cell by cell."""
    input:
        study.score_files(),
    output:
        table_files("comparison"),
    log:
        f"{LOGS}/tables/comparison.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("report", datasets=study.selected),
    shell:
        job_command("compare_with_paper")


rule published:
    """Check the paper's printed scores. Needs no corpus, model or GPU."""
    output:
        [
            table_files(name, PUBLISHED_RESULTS)
            for name in [*PAPER_TABLES, "regression", "regression_baselines"]
        ],
        [
            table_files(name, PUBLISHED_RESULTS)
            for name in ("dunn_comparison", "gamma", "inconsistent_cells", "ranks")
        ],
        f"{PUBLISHED_RESULTS}/tables/scores.csv",
        f"{PUBLISHED_RESULTS}/tables/statistics.csv",
        figure_files("figure1", PUBLISHED_RESULTS),
    log:
        f"{PUBLISHED_RESULTS}/logs/published.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("report"),
    shell:
        job_command("published")
