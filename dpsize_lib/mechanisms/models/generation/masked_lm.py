"""A masked language model that fills in one token per row, with the original text before it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from transformers import AutoModelForMaskedLM

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.dp_mlm import DPMLMSettings
from dpsize_lib.neural.kernels import accelerate
from dpsize_lib.neural.models import (
    load_tokenizer,
    loading,
    require_finite,
    resolve_device,
    resolved_revision,
    token_limit,
)


class MaskedLM:
    def __init__(self, settings: DPMLMSettings, device: str) -> None:
        self.name, self.device = settings.model, resolve_device(device)
        with loading(self.name):
            self.model, found = AutoModelForMaskedLM.from_pretrained(
                self.name,
                revision=settings.revision,
                dtype=getattr(torch, settings.dtype),
                output_loading_info=True,
            )
        self.tokenizer = load_tokenizer(self.name, settings.revision)
        if self.tokenizer.mask_token_id is None or found["missing_keys"]:
            raise DpsizeError(f"DP-MLM needs a masked language model, and '{self.name}' is none.")
        self.revision = resolved_revision(self.name, settings.revision)
        self.model.to(self.device).eval()
        accelerate(self.model)
        self.model.base_model.register_forward_hook(self._keep_masked)
        self._masked = torch.empty(0)

        # The markers before, between and after a pair of texts.
        pair = self.tokenizer("a", "a", return_special_tokens_mask=True)
        runs = groupby(zip(pair["input_ids"], pair["special_tokens_mask"], strict=True), lambda one: one[1])
        markers = [[token for token, _ in run] for special, run in runs if special]
        if len(markers) != 3:
            raise DpsizeError(
                f"The tokenizer of '{self.name}' does not mark a pair of texts, as DP-MLM needs."
            )
        self._before, self._between, self._after = markers
        self._typed = "token_type_ids" in pair and any(pair["token_type_ids"])
        room = token_limit(self.model, self.tokenizer)
        if settings.max_tokens > (most := (room - sum(map(len, markers))) // 2):
            raise DpsizeError(
                f"max_tokens is {settings.max_tokens}, but '{self.name}' takes {most} twice over."
            )
        ordinary = set(range(min(len(self.tokenizer), self.model.config.vocab_size)))
        self.outputs = torch.tensor(sorted(ordinary - set(self.tokenizer.all_special_ids)))
        """The tokens that can be written, which are the same for every text."""

    def _keep_masked(self, module: Any, arguments: Any, output: Any) -> Any:
        """The head would otherwise score the whole vocabulary at every position."""
        states = output["last_hidden_state"]
        output["last_hidden_state"] = states[torch.arange(len(states)), self._masked][:, None]
        return output

    @torch.inference_mode()
    def logits(self, originals: Sequence[list[int]], drafts: Sequence[list[int]], place: int) -> torch.Tensor:
        """Of `outputs`, for this place in each draft."""
        firsts = [[*self._before, *original, *self._between] for original in originals]
        rows = [
            torch.tensor(
                [*first, *draft[:place], self.tokenizer.mask_token_id, *draft[place + 1 :], *self._after]
            )
            for first, draft in zip(firsts, drafts, strict=True)
        ]
        ids = torch.nn.utils.rnn.pad_sequence(
            rows, batch_first=True, padding_value=self.tokenizer.pad_token_id
        )
        columns, starts = torch.arange(ids.shape[1]), torch.tensor(list(map(len, firsts)))
        inputs = {"input_ids": ids, "attention_mask": columns < torch.tensor(list(map(len, rows)))[:, None]}
        if self._typed:
            inputs["token_type_ids"] = columns >= starts[:, None]
        self._masked = (starts + place).to(self.device)
        placed = {key: value.long().to(self.device) for key, value in inputs.items()}
        logits = self.model(**placed).logits[:, 0]
        require_finite(logits, self.name)
        return logits[:, self.outputs.to(self.device)]
