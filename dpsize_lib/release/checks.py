"""What stops a release: the verdict, and the checks that the written file is the one that was judged."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom, ttest_1samp

from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.corpora.datasets import wanted_rows
from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.corpora.public_text import fingerprints, read_public_text, require_separate_source
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.inspection.repeats import count_repeats, pool_size
from dpsize_lib.mechanisms import Mechanism, mechanism_for_job
from dpsize_lib.mechanisms.randomness.noise import SecretSeed
from dpsize_lib.report.answer import criterion_lines
from dpsize_lib.report.evidence import FileEvidence
from dpsize_lib.stages.privatize import noise_source, privatize
from dpsize_lib.study.jobs import Study
from dpsize_lib.verdict.criterion import Answer
from dpsize_lib.verdict.decision import Verdict

_FALSE_ALARMS = 1e-6
_COMPARED_TEXTS = 1000
_MORE_WORDS = 0.01
"""The share of a text's words by which a release may keep more than the study."""
_CHANGED = "The mechanism, or something that it imports, may have changed since. Nothing was released."


def require_releasable(study: Study, dataset: str, name: str) -> None:
    """Stop unless the dataset has this variant, and dpsize can write it."""
    variants = {variant.name: variant for variant in study.variants_of([dataset])}
    if name not in variants:
        raise DpsizeError(f"Dataset '{dataset}' has no variant '{name}'. {suggest(name, variants)}")
    if not variants[name].settings.can_rewrite:
        raise DpsizeError(f"{name} was rewritten elsewhere, so dpsize cannot rewrite it with fresh noise.")


def check_source(study: Study, dataset: str, name: str) -> None:
    """Check the filters and the public text against the source. Planning does that only for small ones."""
    root, variant = study.config.root(dataset), study.variants[name]
    if not isinstance(root, FileDataset) or study.source_is_deleted(study.config.root_name(dataset)):
        return
    source = study.read_source(dataset)
    wanted_rows(source, root)
    for setting, public in variant.settings.public_texts().items():
        key = f"mechanisms.{variant.mechanism}.{setting}"
        require_separate_source(
            fingerprints(read_public_text(public)), source, root, f"dataset '{dataset}'", key
        )


def authorize_release(verdict: Verdict, despite_verdict: bool) -> None:
    """Stop unless the answer is Yes, or the user overrules it and may do so."""
    if verdict.answer == Answer.YES:
        return
    final = [one for one in verdict.criteria if one.is_final and one.answer == Answer.NO]
    if final:
        raise DpsizeError(
            f"{verdict.variant} is not released, and --despite-verdict does not change that. "
            f"{final[0].sentence} {final[0].next_step}"
        )
    if not despite_verdict:
        lines = [
            f"{verdict.variant} is not released. The answer is: {verdict.answer}.",
            *criterion_lines(verdict),
            "To release it all the same, give --despite-verdict, and the statement will say so.",
        ]
        raise DpsizeError("\n".join(lines))


def require_studied_guarantee(mechanism: Mechanism, studied: str) -> None:
    if str(mechanism.guarantee()) != studied:
        raise DpsizeError(f"The mechanism states another guarantee than it did in the study. {_CHANGED}")


def require_studied_class(files: FileEvidence, settings: dict[str, Any], studied: pd.Series) -> None:
    """Stop unless a user's class writes the study's first rewrites from its seed, and only from that."""
    config = files.study.config

    def repeats_the_study(source: np.random.SeedSequence) -> bool:
        mechanism = mechanism_for_job(settings, config.device)
        shards = math.ceil(_COMPARED_TEXTS / mechanism.shard_size)
        texts = files.frame["text"].tolist()[: shards * mechanism.shard_size]
        return privatize(mechanism, texts, source) == studied.head(len(texts)).tolist()

    if not repeats_the_study(noise_source(config.noise_seed, files.dataset, settings["variant"])):
        stored = files.study.texts_file(files.dataset, settings["variant"])
        raise DpsizeError(
            "With the study's seed, this class does not write the study's rewrites. Either it draws noise "
            f"from elsewhere than `rng`, or something that it imports has changed. Delete {stored} and its "
            "audit, and run the study again. Nothing was released."
        )
    if repeats_the_study(SecretSeed.fresh()):
        raise DpsizeError(
            "This mechanism wrote the study's own rewrites again, so its noise is not fresh. It must take "
            "all randomness from `rng`. Nothing was released."
        )


def _share_kept(original: str, rewrite: str) -> float:
    words = Counter(plain_words(original))
    return (words & Counter(plain_words(rewrite))).total() / max(1, words.total())


def _keeps_more_words(originals: pd.Series, studied: pd.Series, written: pd.Series) -> bool:
    more = np.array(list(map(_share_kept, originals, written))) - list(map(_share_kept, originals, studied))
    if more.mean() <= _MORE_WORDS:
        return False
    return more.std() < 1e-9 or ttest_1samp(more, 0, alternative="greater").pvalue < _FALSE_ALARMS


def check_written(files: FileEvidence, mechanism: Mechanism, studied: pd.Series, written: pd.Series) -> None:
    """Stop if the new rewrites are closer to the originals than the study's were.

    The whole file is refused. To drop or redraw the rows that look too close would void the guarantee.
    """
    originals = files.frame["text"]
    persons = person_numbers(files.frame, files.study.person_column(files.dataset))
    before, now = (
        count_repeats(originals, rewrites, persons, pool_size(mechanism)) for rewrites in (studied, written)
    )
    if now > before and (before == 0 or now > binom.isf(_FALSE_ALARMS, before + now, 0.5)):
        raise DpsizeError(
            f"{now:,} of the new rewrites repeat an original, and {before:,} did in the study. {_CHANGED}"
        )
    if _keeps_more_words(originals, studied, written):
        raise DpsizeError(
            f"The new rewrites keep more of the originals' words than the study's did. {_CHANGED}"
        )
