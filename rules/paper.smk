rule tabulate_paper:
    """Write one of the paper's numbered tables from this study's scores."""
    input:
        inputs_of("tabulate_paper"),
    output:
        outputs_of("tabulate_paper"),
    log:
        f"{LOGS}/tables/{{table}}.log",
    wildcard_constraints:
        table=any_of(PAPER_TABLES),
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("tabulate_paper")


rule plot_paper_figure:
    """Plot the paper's Figure 1 from this study's scores."""
    input:
        inputs_of("plot_paper_figure"),
    output:
        outputs_of("plot_paper_figure"),
    log:
        f"{LOGS}/figures/figure1.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("plot_gamma")


rule compare_with_paper:
    """Set this study's scores beside the published ones, cell by cell."""
    input:
        inputs_of("compare_with_paper"),
    output:
        outputs_of("compare_with_paper"),
    log:
        f"{LOGS}/tables/comparison.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("compare_with_paper")


rule published:
    """Check the paper's printed scores. Needs no corpus, model or GPU."""
    input:
        inputs_of("published"),
    output:
        outputs_of("published"),
    log:
        f"{PUBLISHED_RESULTS}/logs/published.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("published")
