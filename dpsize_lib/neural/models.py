"""Loading Hugging Face models onto a device, with no fallback to any other model."""

from typing import Any

import torch

from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.hub import loading

_NO_LIMIT = 10**9


def is_finite(values: torch.Tensor) -> torch.Tensor:
    """Tell whether all values are finite.

    The answer stays on the device, so that it can be fetched along with something else.
    """
    return torch.isfinite(values.sum(dtype=torch.float32))


def not_finite_error(model: str) -> DpsizeError:
    """Return the error that says that this model produced NaN or infinite values."""
    return DpsizeError(f"The model '{model}' produced NaN or infinite values; nothing was kept.")


def require_finite(values: torch.Tensor, model: str) -> None:
    """Stop if any of these values, which the named model produced, is NaN or infinite."""
    if not is_finite(values):
        raise not_finite_error(model)


def load_tokenizer(model: str, revision: str | None) -> Any:
    """Return the model's tokenizer, and stop if the model comes without one."""
    from transformers import AutoTokenizer

    with loading(model):
        tokenizer = AutoTokenizer.from_pretrained(model, revision=revision)
    # Without its files, transformers builds a blank tokenizer that reads every word as unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 2:
        raise DpsizeError(f"The model '{model}' comes without tokenizer files.")
    return tokenizer


def token_limit(model: Any, tokenizer: Any) -> int:
    """Return the most tokens that both the model and its tokenizer take."""
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    embeddings = getattr(model.base_model, "embeddings", None)
    position_table = getattr(embeddings, "position_embeddings", None)
    padding_id = getattr(position_table, "padding_idx", None)
    if padding_id is not None:  # RoBERTa and its kin number positions from the padding id on
        positions -= padding_id + 1
    if positions <= 0:
        positions = _NO_LIMIT
    return min(tokenizer.model_max_length, positions)


def decoder_start_token(model: Any, name: str) -> int:
    """Return the token from which a sequence-to-sequence model starts to write.

    A model that names none, such as T5Gemma, starts from the token that begins any text.
    """
    candidates = [
        getattr(model.config, "decoder_start_token_id", None),
        model.generation_config.decoder_start_token_id,
        model.generation_config.bos_token_id,
    ]
    for token in candidates:
        if token is not None:
            return token
    raise DpsizeError(f"The model '{name}' names no token from which its decoder starts.")


def allow_padding(model: Any, tokenizer: Any) -> None:
    """Give the model and its tokenizer a padding token if they lack one, as GPT-2 and its kin do.

    Their end token serves, since the mask hides it.
    """
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
    if getattr(model.config, "pad_token_id", None) is None:
        model.config.pad_token_id = tokenizer.pad_token_id
