rule score_dataset:
    """Derive a dataset's scores and gamma from its stored predictions and ranks."""
    input:
        inputs_of("score_dataset"),
    output:
        outputs_of("score_dataset"),
    log:
        f"{LOGS}/scores/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("score"),
    params:
        order=order_of,
    shell:
        job_command("score_dataset")


rule collect_scores:
    """Write the tidy scores of all selected datasets."""
    input:
        inputs_of("collect_scores"),
    output:
        outputs_of("collect_scores"),
    log:
        f"{LOGS}/tables/scores.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("collect_scores")


rule list_repeats:
    """Write the measures of each repeat, of which the other tables have the mean."""
    input:
        inputs_of("list_repeats"),
    output:
        outputs_of("list_repeats"),
    log:
        f"{LOGS}/tables/repeats.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("list_repeats")


rule regress_gamma:
    """Test whether size changes gamma: OLS, Kruskal-Wallis and Dunn."""
    input:
        inputs_of("regress_gamma"),
    output:
        outputs_of("regress_gamma"),
    log:
        f"{LOGS}/tables/regression.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("regress_gamma")


rule draw_conclusions:
    """Tabulate and plot the strongest attacker, the effect of size, and the learning curves."""
    input:
        inputs_of("draw_conclusions"),
    output:
        outputs_of("draw_conclusions"),
    log:
        f"{LOGS}/conclusions.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("draw_conclusions")
