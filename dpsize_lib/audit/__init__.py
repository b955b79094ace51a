"""Trying to refute a mechanism's own claim. Nothing here can prove one."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain, cycle, islice
from typing import cast

import numpy as np
import pandas as pd

from dpsize_lib.audit.checks import Check, Pair
from dpsize_lib.audit.exact import exact_checks
from dpsize_lib.audit.game import play_game
from dpsize_lib.audit.piecewise import piece_checks
from dpsize_lib.audit.synthesis import synthesizer_checks
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import Mechanism, create_mechanism
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.mechanisms.protocols import NamesPairs, Synthesizer, WritesPieces, check_mechanism, offers
from dpsize_lib.mechanisms.text_vectors import TextVectors

__all__ = ["audit", "audit_synthesizer", "audit_variant", "create_variant", "default_pairs"]

logger = logging.getLogger(__name__)
_PAIRS = [
    ("Yes", "The people of this great nation will work for peace in the world, this year and in every year."),
    ("I love the new school", "We must stop this war"),
    ("Call Zxqvbnor on 4711", "Call Wrtplkau on 9021"),
]
_WORD_PAIRS = [("yes", "no"), ("Zxqvbnor", "Wrtplkau"), *_PAIRS[1:]]
_TRIALS = (400, 1000, 2000, 5000, 10_000, 20_000)
"""The numbers of trials to choose from. They are few, so that one machine nearly always takes the same."""
_TIMED_TEXTS = 32
_SMALL_BUDGET = 1.0


def default_pairs(mechanism: Mechanism) -> Sequence[Pair]:
    """Return the pairs of texts that the audit tries to tell apart if the user names none.

    A metric guarantee says little about texts far apart, so such a mechanism names its own pairs.
    """
    if offers(mechanism, NamesPairs):
        return mechanism.audit_pairs()
    if mechanism.guarantee().unit == "word":
        return _WORD_PAIRS
    return _PAIRS


def _affordable_trials(mechanism: Mechanism, pairs: Sequence[Pair], seconds: float) -> int:
    """Return the most trials for each text that fit into the time, or the fewest if none do.

    The mechanism is timed on growing batches, since the first loads the model and a small one is slow for its
    size.
    """
    texts = list(chain.from_iterable(pairs))
    rng = np.random.default_rng(0)
    seconds_per_trial = 0.0
    for batch_size in (1, _TIMED_TEXTS, 10 * _TIMED_TEXTS):
        batch = list(islice(cycle(texts), min(batch_size, mechanism.shard_size)))
        start = time.perf_counter()
        mechanism.rewrite(batch, rng)
        seconds_per_text = (time.perf_counter() - start) / len(batch)
        seconds_per_trial = seconds_per_text * len(texts)
        if batch_size > 1 and seconds_per_trial * _TRIALS[0] > seconds:
            break
    affordable = [trials for trials in _TRIALS if seconds_per_trial * trials <= seconds]
    return max(affordable, default=_TRIALS[0])


def _run_checks(
    mechanism: Mechanism, pairs: Sequence[Pair], trials: int, settings: AuditSettings
) -> list[Check]:
    """Play a game on each pair, and then run the checks that look inside the mechanism."""
    # The risk is shared by the games and the two exact checks that measure noise.
    risk = (1 - settings.confidence) / (len(pairs) + 2)
    *game_seeds, exact_seed = np.random.SeedSequence(settings.seed).spawn(len(pairs) + 1)
    checks = []
    for number, (pair, seed) in enumerate(zip(pairs, game_seeds, strict=True), start=1):
        checks.append(play_game(mechanism, pair, f"pair {number}", trials, risk, seed))
    rng = np.random.default_rng(exact_seed)
    if offers(mechanism, WritesPieces):
        checks.extend(piece_checks(mechanism, pairs, risk, rng))
    else:
        checks.extend(exact_checks(mechanism, pairs, risk, rng))
    return checks


def _as_table(checks: Sequence[Check]) -> pd.DataFrame:
    return pd.DataFrame([asdict(check) | {"verdict": check.verdict} for check in checks])


def audit_synthesizer(
    synthesizer: Synthesizer, settings: AuditSettings | None = None, vectors: TextVectors | None = None
) -> pd.DataFrame:
    """Try to refute a synthesizer's claim on invented people, and return a row for each check."""
    return _as_table(synthesizer_checks(synthesizer, settings or AuditSettings(), vectors or TextVectors()))


def audit(mechanism: Mechanism, settings: AuditSettings | None = None) -> pd.DataFrame:
    """Try to refute the mechanism's claim, and return a row for each check.

    A sound mechanism is flagged with a chance of at most 1 - `settings.confidence`.
    """
    settings = settings or AuditSettings()
    pairs = settings.pairs or default_pairs(mechanism)
    users_texts = list(chain.from_iterable(settings.pairs or ()))
    check_mechanism(mechanism, users_texts, "the audit's pairs")
    trials = settings.trials or _affordable_trials(mechanism, pairs, settings.seconds)
    checks = _run_checks(mechanism, pairs, trials, settings)
    rows = _as_table(checks)
    if mechanism.guarantee().claimed and (rows["verdict"] == "no claim").all():
        logger.warning(
            "The claim bounds no pair of texts. Give the class distance(), or epsilon_per_document."
        )
        rows["verdict"] = "not tested"
    return rows


def create_variant(
    declared: MechanismSettings, budget: float | None, device: str, vectors: TextVectors
) -> Mechanism | Synthesizer:
    """Create the rewriter or the synthesizer that the settings declare."""
    if declared.synthesizes:
        return declared.create_synthesizer(budget, device, vectors)
    return create_mechanism(declared, budget, device)


def audit_variant(
    declared: MechanismSettings,
    budget: float | None,
    device: str,
    settings: AuditSettings,
    vectors: TextVectors,
    created: Mechanism | Synthesizer | None = None,
) -> pd.DataFrame:
    """Audit a mechanism at its budget, and at a small budget too if its guarantee is only claimed.

    A game has no power against a large claim. A class that spends a multiple of its budget shows at a small
    one. The two audits share the risk of a false alarm. Only a synthesizer needs `vectors`. A caller that
    already has the result of `create_variant` gives it as `created`.
    """

    def audit_one(variant: Mechanism | Synthesizer, settings: AuditSettings) -> pd.DataFrame:
        if declared.synthesizes:
            return audit_synthesizer(cast(Synthesizer, variant), settings, vectors)
        return audit(cast(Mechanism, variant), settings)

    if created is None:
        created = create_variant(declared, budget, device, vectors)
    if not created.guarantee().claimed or budget is None or budget <= _SMALL_BUDGET:
        return audit_one(created, settings)
    try:
        with_small_budget = create_variant(declared, _SMALL_BUDGET, device, vectors)
    except DpsizeError:
        logger.warning(
            f"The class does not take the budget {_SMALL_BUDGET:g}, so it is audited at its own alone."
        )
        return audit_one(created, settings)
    halved = settings.model_copy(
        update={"confidence": (1 + settings.confidence) / 2, "seconds": settings.seconds / 2}
    )
    at_budget = audit_one(created, halved)
    at_small_budget = audit_one(with_small_budget, halved)
    at_small_budget["subject"] += f", at budget {_SMALL_BUDGET:g}"
    return pd.concat([at_budget, at_small_budget], ignore_index=True)
