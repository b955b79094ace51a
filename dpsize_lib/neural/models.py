"""Loading Hugging Face models onto a device, with no fallback to any other model."""

from typing import Any

import torch

from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.neural.hub import loading, resolved_revision

__all__ = ["load_tokenizer", "loading", "resolve_device", "resolved_revision"]


def is_finite(values: torch.Tensor) -> torch.Tensor:
    """Still on the device, so that it can be fetched along with something else."""
    return torch.isfinite(values.sum(dtype=torch.float32))


def not_finite(model: str) -> DpsizeError:
    return DpsizeError(f"The model '{model}' produced NaN or infinite values; nothing was kept.")


def require_finite(values: torch.Tensor, model: str) -> None:
    if not is_finite(values):
        raise not_finite(model)


def load_tokenizer(model: str, revision: str | None) -> Any:
    from transformers import AutoTokenizer

    with loading(model):
        tokenizer = AutoTokenizer.from_pretrained(model, revision=revision)
    # Without its files, transformers builds a blank tokenizer that reads every word as unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 2:
        raise DpsizeError(f"The model '{model}' comes without tokenizer files.")
    return tokenizer


def token_limit(model: Any, tokenizer: Any) -> int:
    """The most tokens that a model takes. RoBERTa and its kin number positions from the padding id on."""
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1
    return min(tokenizer.model_max_length, positions if positions > 0 else 10**9)


def allow_padding(model: Any, tokenizer: Any) -> None:
    """GPT-2 and its kin have no padding token. Their end token serves, since the mask hides it."""
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
    if getattr(model.config, "pad_token_id", None) is None:
        model.config.pad_token_id = tokenizer.pad_token_id
