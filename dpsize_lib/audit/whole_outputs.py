"""The exact loss of whole outputs, for a mechanism that spends its budget token by token.

The mechanism is made to write the same tokens for two texts, with the logits of the one all for each token
and those of the other all against it.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from dpsize_lib.audit.checks import Check, Pair, claimed_epsilon
from dpsize_lib.mechanisms.protocols import Pick, SpendsBudget

if TYPE_CHECKING:
    import torch

_OUTPUTS = 16
_EXTREME_LOGIT = 1e4

Outputs = list[list[int]]
"""The tokens of each of several outputs."""


def _pick_at_random(rng: np.random.Generator) -> Pick:
    """Return a pick by which early outputs mostly follow the paraphraser, and late ones draw dear tokens."""
    import torch

    def pick(logits: "torch.Tensor", limits: Any, rows: list[int]) -> "torch.Tensor":
        random_tokens = torch.tensor(rng.integers(logits.shape[1], size=len(rows)), device=logits.device)
        is_random = torch.tensor(rng.random(len(rows)) < np.array(rows) / _OUTPUTS, device=logits.device)
        return torch.where(is_random, random_tokens, logits.argmax(dim=1))

    return pick


def _pick_again(outputs: Outputs) -> Pick:
    """Return a pick that repeats these outputs, and goes on with the token 0 after their ends."""
    import torch

    remaining_tokens = [iter(output) for output in outputs]

    def pick(logits: "torch.Tensor", limits: Any, rows: list[int]) -> "torch.Tensor":
        return torch.tensor([next(remaining_tokens[row], 0) for row in rows], device=logits.device)

    return pick


def _write(mechanism: SpendsBudget, text: str, pick: Pick, logit: float) -> tuple[Outputs, np.ndarray]:
    """Return the outputs that `pick` leads to, and the log of the chance of each.

    That is their chance if the text gave each picked token this logit, and all other tokens 0.
    """
    import torch

    log_chances = np.zeros(_OUTPUTS)

    def pick_and_record(logits: "torch.Tensor", limits: Any, rows: list[int]) -> "torch.Tensor":
        tokens = pick(logits, limits, rows)
        extreme_logits = torch.zeros_like(logits).scatter_(1, tokens[:, None], logit)
        tickets = limits.tickets(extreme_logits, mechanism.temperature).double()
        chances = tickets.gather(1, tokens[:, None])[:, 0] / tickets.sum(dim=1)
        log_chances[rows] += chances.masked_fill(limits.spent, 1.0).log().cpu().numpy()
        return tokens

    outputs = mechanism.write_metered([text] * _OUTPUTS, pick_and_record)
    return outputs, log_chances


def _largest_loss(mechanism: SpendsBudget, favoured: str, opposed: str, rng: np.random.Generator) -> float:
    """Return the most by which the log-chance of an output is higher under one text than under the other."""
    outputs, high = _write(mechanism, favoured, _pick_at_random(rng), _EXTREME_LOGIT)
    repeated, low = _write(mechanism, opposed, _pick_again(outputs), -_EXTREME_LOGIT)
    if repeated != outputs:  # the mechanism stopped elsewhere, so the other text cannot give this output
        return math.inf
    return float((high - low).max())


def check_whole_outputs(mechanism: Any, pair: Pair, subject: str, rng: np.random.Generator) -> Check:
    """Return the largest loss that whole outputs show between the texts of the pair, in either direction."""
    first, second = pair
    losses = [_largest_loss(mechanism, first, second, rng), _largest_loss(mechanism, second, first, rng)]
    return Check(
        "log-ratio",
        subject,
        claimed=claimed_epsilon(mechanism, pair),
        lower_bound=max(losses),
        evidence=f"{2 * _OUTPUTS} whole outputs under opposite logits",
    )
