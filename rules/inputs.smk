# Input functions run only for the jobs that the requested targets need, so checks made here do too.


@plain_errors()
def dataset_sources(wildcards):
    preflight.check_dataset(wildcards.dataset)
    sources = study.dataset_sources(wildcards.dataset)
    if not sources and getattr(study.config.datasets[wildcards.dataset], "corpus", None) == "yelp":
        # A dry run goes on without the file; `onstart` stops a real one.
        instructions = yelp_instructions(study.yelp_folder(wildcards.dataset))
        if instructions not in OBSTACLES:
            OBSTACLES.append(instructions)
            print(f"dpsize: note: {instructions}", file=sys.stderr)
    return sources


@plain_errors()
def paper_scores(table):
    return study.paper_scores(table)


@plain_errors()
def vector_files(wildcards):
    paths = study.config.word_lists[wildcards.lists].vectors
    for path in paths:
        require_file(path, f"word_lists.{wildcards.lists}.vectors")
    return list(map(str, paths))


@plain_errors()
def mechanism_files(variants):
    for variant in variants:
        check_mechanism_files(variant.settings, f"mechanisms.{variant.mechanism}")
    return study.word_list_files(variants)


@plain_errors()
def rewriting_files(wildcards):
    """What a variant needs in order to rewrite: its word lists, its adapted model, or finished rewrites."""
    variant = study.variants[wildcards.variant]
    if adapt := getattr(variant.settings, "adapt", None):
        require_file(adapt.file, f"mechanisms.{variant.mechanism}.adapt.path")
    # The folder's name says what it holds, and Snakemake would take a touched folder for a changed one.
    # Only once it exists: behind an ancient input that is still to be made, changed settings go unnoticed.
    adapted = adapted_model(study.config, variant)
    models = [ancient(adapted) if Path(adapted).is_dir() else adapted] if adapted else []
    finished = variant.rewritten_files(wildcards.dataset) if "dataset" in wildcards.keys() else []
    for path in finished:
        require_file(path, f"mechanisms.{variant.mechanism}.path")
    return mechanism_files([variant]) + models + list(map(str, finished))


def adapted_variants(wildcards):
    adapted = [v for v in study.variants.values() if getattr(v.settings, "adapt", None)]
    known = [v for v in adapted if v.settings.adapt.file.is_file()]
    found = [v for v in known if Path(adapted_model(study.config, v)).name == wildcards.adapted]
    if not found:
        raise DpsizeError(f"No mechanism of this study has the adapted model {wildcards.adapted}.")
    return found


@plain_errors()
def public_text(wildcards):
    variants = adapted_variants(wildcards)
    datasets = [name for name in study.selected if any(v in variants for v in study.variants_of([name]))]
    adapt = variants[0].settings.adapt
    preflight.check_public_text(adapt, f"mechanisms.{variants[0].mechanism}.adapt", datasets)
    return [str(adapt.path)] if adapt.path else []


@plain_errors()
def sample_sources(wildcards):
    preflight.check_size(wildcards.dataset, float(wildcards.size))
    return [study.texts_file(wildcards.dataset, v) for v in dict.fromkeys([ORIGINAL, wildcards.variant])]


@plain_errors()
def training_sample(wildcards):
    check_model(study.config.classifiers[wildcards.classifier], f"classifiers.{wildcards.classifier}")
    variant = wildcards.get("variant", ORIGINAL)
    return f"{RESULTS}/samples/{wildcards.dataset}/{variant}/{wildcards.size}.parquet"


@plain_errors()
def texts_to_embed(wildcards):
    check_model(study.config.neighbors.encoder, "neighbors.encoder")
    return study.texts_file(wildcards.dataset, wildcards.variant)
