"""A decoder-only model. One with a chat template gets the prompt as a user's turn; any other continues it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from dpsize_lib.mechanisms.models.generation.decoders import Decoder
from dpsize_lib.mechanisms.models.generation.writer import Writer
from dpsize_lib.mechanisms.settings import GenerativeSettings


class _Continuing:
    """Rows are padded on the left, so all go on from the last column."""

    def __init__(self, model: Any, rows: int) -> None:
        self.model, self.cache = model, None
        self.mask = torch.zeros((rows, 0), dtype=torch.long, device=model.device)

    def feed(self, rows: Sequence[Sequence[int]], kept: int) -> torch.Tensor:
        """The logits after each of the last `kept` columns."""
        width = max(map(len, rows))
        ids = torch.tensor([[-1] * (width - len(row)) + list(row) for row in rows], device=self.mask.device)
        return self._feed(ids, kept)

    def _feed(self, ids: torch.Tensor, kept: int) -> torch.Tensor:
        self.mask = torch.cat([self.mask, ids >= 0], dim=1)
        output = self.model(
            input_ids=ids.clamp(min=0),
            attention_mask=self.mask,
            position_ids=(self.mask.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :],
            cache=self.cache,
            use_cache=True,
            logits_to_keep=kept,
        )
        self.cache = output.cache
        return output.logits[:, -kept:]

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        return self._feed(tokens[:, None], 1)[:, 0]

    def keep(self, rows: torch.Tensor) -> None:
        self.mask = self.mask[rows]
        self.cache.batch_select_indices(rows)  # type: ignore[attr-defined]


class Causal(Writer):
    def __init__(self, settings: GenerativeSettings, device: str) -> None:
        super().__init__(settings, device, AutoModelForCausalLM)
        self._chats = bool(self.tokenizer.chat_template)
        marked = [self.tokenizer.eos_token_id, *np.ravel(self.model.generation_config.eos_token_id).tolist()]
        # Left to continue a text, a model goes on to further documents, so its answer is one line.
        lines = [] if self._chats else self.tokenizer(["\n", "\n\n"], add_special_tokens=False)["input_ids"]
        breaks = [ids[-1] for ids in lines if ids and self.tokenizer.decode(ids[-1:]).startswith("\n")]
        self.ends = [token for token in dict.fromkeys([*breaks, *marked]) if token is not None]

    def prompt_ids(self, prompts: Sequence[str]) -> list[list[int]]:
        if not self._chats:
            return [ids or list(self.ends[-1:]) for ids in super().prompt_ids(prompts)]
        turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
        return self.tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=True)[
            "input_ids"
        ]

    def answer_ids(self, answers: Sequence[str]) -> list[list[int]]:
        return super().answer_ids([f" {one}" if one and not self._chats else one for one in answers])

    @torch.inference_mode()
    def start(self, prompts: Sequence[Sequence[int]], steps: int) -> tuple[Decoder, torch.Tensor]:
        self._require_room(max(map(len, prompts)) + steps, "max_input_tokens' or 'max_new_tokens")
        decoder = _Continuing(self.model, len(prompts))
        return decoder, decoder.feed(prompts, 1)[:, 0]

    @torch.inference_mode()
    def forced_logits(
        self, prompts: Sequence[Sequence[int]], outputs: Sequence[list[int]]
    ) -> list[torch.Tensor]:
        fed = [[*prompt, *output[:-1]] for prompt, output in zip(prompts, outputs, strict=True)]
        self._require_room(max(map(len, fed)), "max_input_tokens' or 'max_new_tokens")
        logits = _Continuing(self.model, len(fed)).feed(fed, max(map(len, outputs)))
        self.require_finite(logits)
        return [rows[-len(output) :] for rows, output in zip(logits, outputs, strict=True)]
