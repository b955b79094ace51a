# Input functions run only for the jobs that the requested targets need, so checks made here do too.


DELETED = f"{RESULTS}/deleted-source"
"""Never exists. Snakemake takes a result as it is if its job lacks an input."""


def stands_in(rule_name, wildcards):
    """Whether a job's stored result stands in for files that the user has deleted."""
    if rule_name == "privatize_dataset":
        return study.rewrites_are_deleted(wildcards.dataset, study.variants[wildcards.variant])
    return rule_name == "build_dataset" and study.source_is_deleted(wildcards.dataset)


def declarable(paths):
    """Snakemake would read braces as wildcards. Such a file is watched by its fingerprint alone."""
    return [path for path in map(str, paths) if not re.search("[{}]", path)]


@plain_errors()
def dataset_sources(wildcards):
    if stands_in("build_dataset", wildcards):
        return DELETED
    preflight.check_dataset(wildcards.dataset)
    sources = study.dataset_sources(wildcards.dataset)
    if not sources and getattr(study.config.datasets[wildcards.dataset], "corpus", None) == "yelp":
        # A dry run goes on without the file; `onstart` stops a real one.
        instructions = yelp_instructions(study.yelp_folder(wildcards.dataset))
        if instructions not in OBSTACLES:
            OBSTACLES.append(instructions)
            print(f"dpsize: note: {instructions}", file=sys.stderr)
    return declarable(sources)


@plain_errors()
def paper_scores(table):
    return study.paper_scores(table)


@plain_errors()
def noted_releases():
    return release_names(study.config)


@plain_errors()
def vector_files(wildcards):
    preflight.check_word_lists(wildcards.lists)
    return declarable(study.config.word_lists[wildcards.lists].vectors)


@plain_errors()
def mechanism_files(variants):
    for variant in variants:
        check_mechanism_files(variant.settings, f"mechanisms.{variant.mechanism}")
    return declarable(study.word_list_files(variants))


def is_kept(model):
    """Whether an adapted model is whole, and the command line does not ask for it."""
    asked = workflow.dag_settings
    named = map(str, [*asked.forcerun, *asked.targets])
    if asked.forceall or any(name == "adapt_bart" or Path(model).name in name for name in named):
        return False
    return Path(model, "dpsize.json").is_file()


def model_files(variant):
    if not (model := adapted_model(study.config, variant)):
        return []
    # Ancient, since the folder's name says what it holds, and a touched folder would pass for a changed one.
    # It must then be no job's output, which `before_update` sees to. If that job ran again, as after a kill,
    # Snakemake would plan nothing behind it and report success (snakemake/snakemake#4166).
    return [before_update(ancient(model)) if is_kept(model) else model]


@plain_errors()
def rewriting_files(wildcards):
    """What a variant needs in order to rewrite: its word lists, its adapted model, or finished rewrites."""
    variant, dataset = study.variants[wildcards.variant], wildcards.get("dataset")
    preflight.check_adaptation(variant, [dataset] if dataset and workflow.is_main_process else [])
    finished = variant.rewritten_files(dataset) if dataset else []
    if finished and stands_in("privatize_dataset", wildcards):
        return DELETED
    for path in finished:
        require_file(path, f"mechanisms.{variant.mechanism}.path")
    return mechanism_files([variant]) + model_files(variant) + declarable(finished)


def adapted_variants(wildcards):
    adapted = [v for v in study.variants.values() if "adapt" in v.settings.public_texts()]
    known = [v for v in adapted if v.settings.adapt.file.is_file()]
    found = [v for v in known if Path(adapted_model(study.config, v)).name == wildcards.adapted]
    if not found:
        raise DpsizeError(f"No mechanism of this study has the adapted model {wildcards.adapted}.")
    return found


@plain_errors()
def public_text(wildcards):
    variants = adapted_variants(wildcards)
    datasets = [name for name in study.selected if any(v in variants for v in study.variants_of([name]))]
    preflight.check_adaptation(variants[0], datasets)
    path = variants[0].settings.adapt.path
    return declarable([path] if path else [])


@plain_errors()
def sample_sources(wildcards):
    preflight.check_size(wildcards.dataset, float(wildcards.size))
    return [study.texts_file(wildcards.dataset, v) for v in dict.fromkeys([ORIGINAL, wildcards.variant])]


@plain_errors()
def training_sample(wildcards):
    check_model(study.config.classifiers[wildcards.classifier], f"classifiers.{wildcards.classifier}")
    variant = wildcards.get("variant", ORIGINAL)
    return study.file("sample", dataset=wildcards.dataset, variant=variant, size=wildcards.size)


@plain_errors()
def texts_to_embed(wildcards):
    check_model(study.config.neighbors.encoder, "neighbors.encoder")
    return study.texts_file(wildcards.dataset, wildcards.variant)


def needs_of(attack):
    return lambda wildcards: study.attack_inputs(attack, dict(wildcards.items()))


@plain_errors()
def attacked_files(wildcards):
    attack = study.chosen_attacks()[wildcards.attack]
    for model in attack.downloads():
        check_model(model, f"attack_options.{attack.name}")
    runs_mechanism = "mechanism" in attack.needs and wildcards.variant != ORIGINAL
    runs_mechanism = runs_mechanism and study.variants[wildcards.variant].settings.can_rewrite
    own = rewriting_files(wildcards) if runs_mechanism else []
    return [*sample_sources(wildcards), *needs_of(attack.name)(wildcards), *own]


@plain_errors()
def inspected_files(wildcards):
    can_rewrite = study.variants[wildcards.variant].settings.can_rewrite
    own = rewriting_files(wildcards) if can_rewrite else []
    return [*study.inspection_inputs(wildcards.dataset, wildcards.variant), *own]
