"""Trying to refute a mechanism's own claim. Nothing here can prove one."""

import logging
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dpsize_lib.audit.checks import Check, Pair
from dpsize_lib.audit.exact import exact_checks
from dpsize_lib.audit.game import play
from dpsize_lib.audit.piecewise import piece_checks
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import Mechanism, create_mechanism
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.mechanisms.protocols import NamesPairs, WritesPieces, check_mechanism, offers

__all__ = ["audit", "audit_variant", "default_pairs"]

logger = logging.getLogger(__name__)
_PAIRS = [
    ("Yes", "The people of this great nation will work for peace in the world, this year and in every year."),
    ("I love the new school", "We must stop this war"),
    ("Call Zxqvbnor on 4711", "Call Wrtplkau on 9021"),
]
_WORD_PAIRS = [("yes", "no"), ("Zxqvbnor", "Wrtplkau"), *_PAIRS[1:]]
_TRIALS = (400, 1000, 2000, 5000, 10_000, 20_000)
"""In few steps, so that one machine nearly always takes the same number."""
_TIMED_TEXTS = 32
_SMALL_BUDGET = 1.0


def default_pairs(mechanism: Mechanism) -> Sequence[Pair]:
    """A metric guarantee says little about texts far apart, so such a mechanism names its own."""
    if offers(mechanism, NamesPairs):
        return mechanism.audit_pairs()
    return _WORD_PAIRS if mechanism.guarantee().unit == "word" else _PAIRS


def _affordable(mechanism: Mechanism, pairs: Sequence[Pair], seconds: float) -> int:
    """Timed on growing batches, since the first loads the model and a small one is slow for its size."""
    texts, rng, each = [text for pair in pairs for text in pair], np.random.default_rng(0), 0.0
    for count in (1, _TIMED_TEXTS, 10 * _TIMED_TEXTS):
        batch, start = (texts * count)[: min(count, mechanism.shard_size)], time.perf_counter()
        mechanism.rewrite(batch, rng)
        each = (time.perf_counter() - start) / len(batch)
        if count > 1 and each * len(texts) * _TRIALS[0] > seconds:
            break
    return max((trials for trials in _TRIALS if each * len(texts) * trials <= seconds), default=_TRIALS[0])


def audit(mechanism: Mechanism, settings: AuditSettings | None = None) -> pd.DataFrame:
    """One row per check. A sound mechanism is flagged with a chance of at most 1 - `settings.confidence`."""
    settings = settings or AuditSettings()
    pairs = settings.pairs or default_pairs(mechanism)
    check_mechanism(mechanism, [text for pair in settings.pairs or () for text in pair], "the audit's pairs")
    trials = settings.trials or _affordable(mechanism, pairs, settings.seconds)
    # The risk is shared by the games and the two exact checks that measure noise.
    risk = (1 - settings.confidence) / (len(pairs) + 2)
    *games, exact = np.random.SeedSequence(settings.seed).spawn(len(pairs) + 1)
    checks: list[Check] = [
        play(mechanism, pair, f"pair {number}", trials, risk, seed)
        for number, (pair, seed) in enumerate(zip(pairs, games, strict=True), start=1)
    ]
    inside = piece_checks if offers(mechanism, WritesPieces) else exact_checks
    checks += inside(mechanism, pairs, risk, np.random.default_rng(exact))
    rows = pd.DataFrame([vars(check) | {"verdict": check.verdict} for check in checks])
    if mechanism.guarantee().claimed and (rows["verdict"] == "no claim").all():
        logger.warning(
            "The claim bounds no pair of texts. Give the class distance(), or epsilon_per_document."
        )
        rows["verdict"] = "not tested"
    return rows


def audit_variant(
    mechanism: Mechanism,
    declared: MechanismSettings,
    budget: float | None,
    device: str,
    settings: AuditSettings,
) -> pd.DataFrame:
    """Audit a mechanism at its budget, and a user's class at a small budget too.

    A game has no power against a large claim. A class that spends a multiple of its budget shows at a small
    one. The two audits share the risk of a false alarm.
    """
    if not (mechanism.guarantee().claimed and budget and budget > _SMALL_BUDGET):
        return audit(mechanism, settings)
    try:
        cautious = create_mechanism(declared, _SMALL_BUDGET, device)
    except DpsizeError:
        logger.warning(
            f"The class does not take the budget {_SMALL_BUDGET:g}, so it is audited at its own alone."
        )
        return audit(mechanism, settings)
    shared = settings.model_copy(
        update={"confidence": (1 + settings.confidence) / 2, "seconds": settings.seconds / 2}
    )
    own, small = audit(mechanism, shared), audit(cautious, shared)
    small["subject"] += f", at budget {_SMALL_BUDGET:g}"
    return pd.concat([own, small], ignore_index=True)
