rule embed_public_texts:
    """Embed a pool or a vocabulary, once for all datasets, budgets and sizes."""
    input:
        inputs_of("embed_public_texts"),
    output:
        outputs_of("embed_public_texts"),
    log:
        f"{LOGS}/public_embeddings/{{texts}}.log",
    wildcard_constraints:
        texts="[0-9a-f]+",
    conda:
        ENVIRONMENT
    threads: threads_of("embed_public_texts")
    resources:
        **gpu_resources(gpus_of("embed_public_texts"), allowance("embed", lambda wildcards: 100_000)),
    params:
        order=order_of,
    shell:
        job_command("embed_public_texts")


rule synthesize:
    """Measure a noisy summary of one size's training rows, and write a new corpus from it."""
    input:
        inputs_of("synthesize"),
    output:
        outputs_of("synthesize"),
    log:
        f"{LOGS}/synthetic/{{dataset}}/{{variant}}/{{size}}.log",
    wildcard_constraints:
        variant=SYNTHETIC_VARIANT,
    priority: 1
    conda:
        ENVIRONMENT
    threads: threads_of("synthesize")
    resources:
        **gpu_resources(gpus_of("synthesize"), allowance()),
    params:
        order=order_of,
    shell:
        job_command("synthesize")


rule attack_synthetic:
    """Look for the training rows in a synthetic file, and measure how well it fits the corpus."""
    input:
        inputs_of("attack_synthetic"),
    output:
        outputs_of("attack_synthetic"),
    log:
        f"{LOGS}/synthetic_attacks/{{dataset}}/{{variant}}/{{size}}.log",
    wildcard_constraints:
        variant=SYNTHETIC_VARIANT,
    conda:
        ENVIRONMENT
    threads: threads_of("attack_synthetic")
    resources:
        **gpu_resources(gpus_of("attack_synthetic"), allowance("neighbors")),
    params:
        order=order_of,
    shell:
        job_command("attack_synthetic")


rule score_synthetic:
    """Derive the measures of a dataset's synthesizers from their stored outcomes."""
    input:
        inputs_of("score_synthetic"),
    output:
        outputs_of("score_synthetic"),
    log:
        f"{LOGS}/synthetic_measures/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("score"),
    params:
        order=order_of,
    shell:
        job_command("score_synthetic")


rule compare_families:
    """Tabulate the synthesizers, and plot utility against size for them and for the rewriters."""
    input:
        inputs_of("compare_families"),
    output:
        outputs_of("compare_families"),
    log:
        f"{LOGS}/figures/utility_by_size.log",
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("compare_families")
