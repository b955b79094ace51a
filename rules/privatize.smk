UNREPEATED_REWRITER = any_of(name for name in study.variants if not study.is_synthetic(name))
"""The constraint on the variant of a job that is not repeated for each seed of the noise."""


rule build_word_lists:
    """Flatten word vectors into lists for 1-Diffractor."""
    input:
        inputs_of("build_word_lists"),
    output:
        outputs_of("build_word_lists"),
    log:
        f"{LOGS}/word_lists/{{lists}}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("build_word_lists")
    resources:
        **allowance("word_lists"),
    params:
        order=order_of,
    shell:
        job_command("build_word_lists")


rule adapt_bart:
    """Train BART to reconstruct public text through the clipping and noise."""
    input:
        inputs_of("adapt_bart"),
    output:
        outputs_of("adapt_bart"),
    log:
        f"{LOGS}/models/{{adapted}}.log",
    wildcard_constraints:
        adapted="bart-[0-9a-f]+",
    priority: 2
    conda:
        ENVIRONMENT
    threads: threads_of("adapt_bart")
    resources:
        **gpu_resources(gpus_of("adapt_bart"), allowance("adapt", training_steps)),
    params:
        order=order_of,
    shell:
        job_command("adapt_bart")


rule privatize_part:
    """Rewrite every n-th shard of a dataset with one variant."""
    input:
        inputs_of("privatize_part"),
    output:
        outputs_of("privatize_part"),
    log:
        f"{LOGS}/private/{{dataset}}/{{variant}}.parts/{{part}}-of-{{parts}}.log",
    wildcard_constraints:
        variant=REWRITTEN_VARIANT,
        part=r"\d+",
        parts=r"\d+",
    priority: 1
    conda:
        ENVIRONMENT
    threads: threads_of("privatize_part")
    resources:
        **gpu_resources(gpus_of("privatize_part"), allowance()),
    params:
        order=order_of,
    shell:
        job_command("privatize_dataset")


rule privatize_dataset:
    """Rewrite a whole dataset with one variant, or join the parts that other jobs rewrote."""
    input:
        inputs_of("privatize_dataset"),
    output:
        outputs_of("privatize_dataset"),
    log:
        f"{LOGS}/private/{{dataset}}/{{variant}}.log",
        f"{LOGS}/private/{{dataset}}/{{variant}}.time.tsv",
    wildcard_constraints:
        variant=REWRITTEN_VARIANT,
    priority: 1
    conda:
        ENVIRONMENT
    threads: threads_of("privatize_dataset")
    resources:
        **gpu_resources(gpus_of("privatize_dataset"), allowance(rows=rows_of_rewrite)),
    params:
        order=order_of,
    shell:
        job_command("privatize_dataset")
