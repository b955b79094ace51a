"""A decoder-only model. One with a chat template gets the prompt as a user's turn; any other continues it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from dpsize_lib.mechanisms.models.generation.decoders import Decoder
from dpsize_lib.mechanisms.models.generation.writer import Writer
from dpsize_lib.mechanisms.settings import LanguageModelSettings

_PADDING = -1
_LENGTH_SETTINGS = "max_input_tokens' or 'max_new_tokens"
"""The prompt and the answer share the model's positions. The message supplies the outer quotes."""


class _CausalDecoder:
    """A causal model's `Decoder`. Rows are padded on the left, so all go on from the last column."""

    def __init__(self, model: Any, rows: int) -> None:
        self.model = model
        self.cache: Any = None
        self.mask = torch.zeros((rows, 0), dtype=torch.long, device=model.device)

    def feed(self, rows: Sequence[Sequence[int]], kept_columns: int) -> torch.Tensor:
        """Read these rows of tokens, and return the logits after each of the last `kept_columns` columns."""
        width = max(len(row) for row in rows)
        padded = [[_PADDING] * (width - len(row)) + list(row) for row in rows]
        return self._feed_padded(torch.tensor(padded, device=self.mask.device), kept_columns)

    def _feed_padded(self, ids: torch.Tensor, kept_columns: int) -> torch.Tensor:
        self.mask = torch.cat([self.mask, ids > _PADDING], dim=1)
        positions = (self.mask.cumsum(dim=1) - 1).clamp(min=0)
        output = self.model(
            input_ids=ids.clamp(min=0),
            attention_mask=self.mask,
            position_ids=positions[:, -ids.shape[1] :],
            cache=self.cache,
            use_cache=True,
            logits_to_keep=kept_columns,
        )
        self.cache = output.cache
        return output.logits[:, -kept_columns:]

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        return self._feed_padded(tokens[:, None], 1)[:, 0]

    def keep(self, rows: torch.Tensor) -> None:
        self.mask = self.mask[rows]
        self.cache.batch_select_indices(rows)


class Causal(Writer):
    """A writer that goes on from its prompt, or answers it if the tokenizer has a chat template."""

    def __init__(self, settings: LanguageModelSettings, device: str) -> None:
        super().__init__(settings, device, AutoModelForCausalLM)
        self._is_chat_model = bool(self.tokenizer.chat_template)
        self.end_tokens = self._find_end_tokens()

    def _line_break_tokens(self) -> list[int]:
        """Return the tokens for one line break and for two, as far as the tokenizer has them."""
        tokens = []
        for ids in self.tokenizer(["\n", "\n\n"], add_special_tokens=False)["input_ids"]:
            if ids and self.tokenizer.decode(ids[-1:]).startswith("\n"):
                tokens.append(ids[-1])
        return tokens

    def _find_end_tokens(self) -> list[int]:
        """Return the distinct tokens that end an answer, the usual one first."""
        tokens = []
        if not self._is_chat_model:
            # Left to continue a text, a model goes on to further documents, so its answer is one line.
            tokens.extend(self._line_break_tokens())
        tokens.append(self.tokenizer.eos_token_id)
        tokens.extend(np.ravel(self.model.generation_config.eos_token_id).tolist())
        return [token for token in dict.fromkeys(tokens) if token is not None]

    def prompt_ids(self, prompts: Sequence[str]) -> list[list[int]]:
        if self._is_chat_model:
            chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
            encoded = self.tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=True)
            return encoded["input_ids"]
        # The model needs a token to go on from, so an end marker stands in for an empty prompt.
        return [ids or list(self.end_tokens[-1:]) for ids in super().prompt_ids(prompts)]

    def answer_ids(self, answers: Sequence[str]) -> list[list[int]]:
        if not self._is_chat_model:  # a continuation starts with a space
            answers = [f" {answer}" if answer else answer for answer in answers]
        return super().answer_ids(answers)

    @torch.inference_mode()
    def start(self, prompts: Sequence[Sequence[int]], steps: int) -> tuple[Decoder, torch.Tensor]:
        longest_prompt = max(len(prompt) for prompt in prompts)
        self._require_room(longest_prompt + steps, _LENGTH_SETTINGS)
        decoder = _CausalDecoder(self.model, len(prompts))
        logits = decoder.feed(prompts, 1)[:, 0]
        return decoder, logits

    @torch.inference_mode()
    def forced_logits(
        self, prompts: Sequence[Sequence[int]], outputs: Sequence[list[int]]
    ) -> list[torch.Tensor]:
        inputs = [[*prompt, *output[:-1]] for prompt, output in zip(prompts, outputs, strict=True)]
        self._require_room(max(len(ids) for ids in inputs), _LENGTH_SETTINGS)
        longest_output = max(len(output) for output in outputs)
        logits = _CausalDecoder(self.model, len(inputs)).feed(inputs, longest_output)
        self.require_finite(logits)
        return [row_logits[-len(output) :] for row_logits, output in zip(logits, outputs, strict=True)]
