"""What stops a release: the verdict, and the checks that the written file is the one that was judged."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom, ttest_1samp

from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.corpora.datasets import mark_wanted_rows
from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.corpora.public_text import fingerprints, read_public_text, require_separate_source
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.inspection.repeats import count_repeats, pool_size
from dpsize_lib.mechanisms import Guarantee, Mechanism, mechanism_for_job
from dpsize_lib.mechanisms.randomness.noise import SecretSeed
from dpsize_lib.report.answer import criterion_lines
from dpsize_lib.report.evidence import FileEvidence
from dpsize_lib.report.results import Results
from dpsize_lib.stages.privatize import noise_source, privatize
from dpsize_lib.study.layout import Study
from dpsize_lib.verdict.criterion import Answer
from dpsize_lib.verdict.decision import Verdict

_FALSE_ALARMS = 1e-6
"""The chance that a test refuses rewrites that differ from the study's by their noise alone."""
_COMPARED_TEXTS = 1000
"""About so many of the study's rewrites must be written again by a user's class."""
_MORE_WORDS = 0.01
"""The share of a text's words by which a release may keep more than the study."""
_MAY_HAVE_CHANGED = (
    "The mechanism, or something that it imports, may have changed since. Nothing was released."
)


def require_releasable(study: Study, dataset: str, variant_name: str) -> None:
    """Stop unless the dataset has this variant, and dpsize can write it."""
    variants = {variant.name: variant for variant in study.variants_of([dataset])}
    if variant_name not in variants:
        suggestion = suggest(variant_name, variants)
        raise DpsizeError(f"Dataset '{dataset}' has no variant '{variant_name}'. {suggestion}")
    if not variants[variant_name].settings.can_run:
        made = "synthesized" if study.is_synthetic(variant_name) else "rewritten"
        raise DpsizeError(f"{variant_name} was {made} elsewhere, so dpsize cannot give it fresh noise.")


def require_scored_repeats(results: Results, dataset: str, variant: str) -> None:
    """Stop while the verdict cannot see all of the variant's repeats, since one of them may refute it."""
    study = results.study
    if len(study.repeats_of(variant)) > 1 and not results.has(study.repeat_measures_file(dataset, variant)):
        raise DpsizeError(
            f"{variant} is not released, and --despite-verdict does not change that. Its repeats with other "
            "noise are not scored yet, and one of them may refute its guarantee. Finish the study first."
        )


def check_source(study: Study, dataset: str, variant_name: str) -> None:
    """Check the filters and the public text against the source. Planning does that only for small ones."""
    root = study.config.root(dataset)
    variant = study.variants[variant_name]
    if not isinstance(root, FileDataset) or study.sources.is_deleted(study.config.root_name(dataset)):
        return
    source = study.sources.read(dataset)
    mark_wanted_rows(source, root)  # It raises an error for a filter that cannot be meant.
    for setting, public_text in variant.settings.public_texts().items():
        key = f"mechanisms.{variant.mechanism}.{setting}"
        public_fingerprints = fingerprints(read_public_text(public_text))
        require_separate_source(public_fingerprints, source, root, f"dataset '{dataset}'", key)


def authorize_release(verdict: Verdict, despite_verdict: bool) -> None:
    """Stop unless the answer is Yes, or the user overrules it and may do so."""
    if verdict.answer == Answer.YES:
        return
    for criterion in verdict.criteria:
        if criterion.is_final and criterion.answer == Answer.NO:
            raise DpsizeError(
                f"{verdict.variant} is not released, and --despite-verdict does not change that. "
                f"{criterion.sentence} {criterion.next_step}"
            )
    if not despite_verdict:
        lines = [
            f"{verdict.variant} is not released. The answer is: {verdict.answer}.",
            *criterion_lines(verdict),
            "To release it all the same, give --despite-verdict, and the statement will say so.",
        ]
        raise DpsizeError("\n".join(lines))


def require_studied_guarantee(guarantee: Guarantee, studied_guarantee: str) -> None:
    """Stop unless the mechanism states its guarantee in the words that the study recorded."""
    if str(guarantee) != studied_guarantee:
        raise DpsizeError(
            f"The mechanism states another guarantee than it did in the study. {_MAY_HAVE_CHANGED}"
        )


def _writes_studied_rewrites(
    files: FileEvidence, settings: dict[str, Any], studied: pd.Series, seed: np.random.SeedSequence
) -> bool:
    """Tell whether a new instance of the mechanism writes the study's first shards from this seed."""
    mechanism = mechanism_for_job(settings, files.study.config.device)
    shards = math.ceil(_COMPARED_TEXTS / mechanism.shard_size)
    texts = files.frame["text"].tolist()[: shards * mechanism.shard_size]
    return privatize(mechanism, texts, seed) == studied.head(len(texts)).tolist()


def require_studied_class(files: FileEvidence, settings: dict[str, Any], studied: pd.Series) -> None:
    """Stop unless a user's class writes the study's first rewrites from its seed, and only from that."""
    study_seed = noise_source(files.study.main_seed, files.dataset, settings["variant"])
    if not _writes_studied_rewrites(files, settings, studied, study_seed):
        studied_file = files.study.texts_file(files.dataset, settings["variant"])
        raise DpsizeError(
            "With the study's seed, this class does not write the study's rewrites. Either it draws noise "
            f"from elsewhere than `rng`, or something that it imports has changed. Delete {studied_file} and "
            "its audit, and run the study again. Nothing was released."
        )
    if _writes_studied_rewrites(files, settings, studied, SecretSeed.fresh()):
        raise DpsizeError(
            "This mechanism wrote the study's own rewrites again, so its noise is not fresh. It must take "
            "all randomness from `rng`. Nothing was released."
        )


def _shares_of_words_kept(originals: pd.Series, rewrites: pd.Series) -> np.ndarray:
    """Return, for each original, the share of its words that its rewrite holds too."""
    shares = []
    for original, rewrite in zip(originals, rewrites, strict=True):
        original_words = Counter(plain_words(original))
        kept_words = original_words & Counter(plain_words(rewrite))
        shares.append(kept_words.total() / max(1, original_words.total()))
    return np.array(shares)


def _keeps_more_words(originals: pd.Series, studied: pd.Series, fresh: pd.Series) -> bool:
    """Tell whether the fresh rewrites keep clearly more of the originals' words than the studied ones."""
    excess = _shares_of_words_kept(originals, fresh) - _shares_of_words_kept(originals, studied)
    if excess.mean() <= _MORE_WORDS:
        return False
    if excess.std() < 1e-9:  # Every text has the same excess, and a t-test would divide by zero.
        return True
    return ttest_1samp(excess, 0, alternative="greater").pvalue < _FALSE_ALARMS


def _repeats_more(studied_repeats: int, fresh_repeats: int) -> bool:
    """Tell whether the fresh rewrites repeat more originals than noise explains.

    If nothing has changed, each repeat is as likely to be the study's as the release's. If the study had
    none, the verdict rests on that, and a single one is too many.
    """
    if fresh_repeats <= studied_repeats:
        return False
    if studied_repeats == 0:
        return True
    return fresh_repeats > binom.isf(_FALSE_ALARMS, studied_repeats + fresh_repeats, 0.5)


def require_no_closer_than_studied(
    files: FileEvidence, mechanism: Mechanism, studied: pd.Series, fresh: pd.Series
) -> None:
    """Stop if the fresh rewrites are closer to the originals than the study's were.

    The whole file is refused. To drop or redraw the rows that look too close would void the guarantee.
    """
    originals = files.frame["text"]
    persons = person_numbers(files.frame, files.study.person_column(files.dataset))
    studied_repeats = count_repeats(originals, studied, persons, pool_size(mechanism))
    fresh_repeats = count_repeats(originals, fresh, persons, pool_size(mechanism))
    if _repeats_more(studied_repeats, fresh_repeats):
        raise DpsizeError(
            f"{fresh_repeats:,} of the new rewrites repeat an original, and {studied_repeats:,} did in the "
            f"study. {_MAY_HAVE_CHANGED}"
        )
    if _keeps_more_words(originals, studied, fresh):
        raise DpsizeError(
            f"The new rewrites keep more of the originals' words than the study's did. {_MAY_HAVE_CHANGED}"
        )
