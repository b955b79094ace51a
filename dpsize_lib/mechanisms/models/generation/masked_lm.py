"""A masked language model that fills in one token per row, with the original text before it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForMaskedLM

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.settings import GenerativeSettings
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.neural.hub import loading, resolved_revision
from dpsize_lib.neural.kernels import accelerate
from dpsize_lib.neural.models import load_tokenizer, require_finite, token_limit


class _PairFormat(NamedTuple):
    """The markers that a tokenizer puts around a pair of texts, and whether it gives the second a type."""

    before: list[int]
    between: list[int]
    after: list[int]
    has_token_types: bool


def _find_pair_format(tokenizer: Any, model_name: str) -> _PairFormat:
    """Learn from an example how the tokenizer marks a pair of texts, and stop if it does not."""
    example = tokenizer("a", "a", return_special_tokens_mask=True)
    ids = example["input_ids"]
    is_special = example["special_tokens_mask"]
    markers = []
    for special, places in groupby(range(len(ids)), key=lambda place: is_special[place]):
        if special:
            markers.append([ids[place] for place in places])
    if len(markers) != 3:
        raise DpsizeError(f"The tokenizer of '{model_name}' does not mark a pair of texts, as DP-MLM needs.")
    before, between, after = markers
    has_token_types = any(example.get("token_type_ids", ()))
    return _PairFormat(before, between, after, has_token_types)


class MaskedLM:
    """A loaded masked language model, which reads an original text and a draft of its rewrite as a pair."""

    def __init__(self, settings: GenerativeSettings, max_tokens: int, device: str) -> None:
        """`max_tokens` is the length of the longest text that the model will be given."""
        self.name = settings.model
        self.device = resolve_device(device)
        with loading(self.name):
            self.model, loading_info = AutoModelForMaskedLM.from_pretrained(
                self.name,
                revision=settings.revision,
                dtype=getattr(torch, settings.dtype),
                output_loading_info=True,
            )
        self.tokenizer = load_tokenizer(self.name, settings.revision)
        if self.tokenizer.mask_token_id is None or loading_info["missing_keys"]:
            raise DpsizeError(f"DP-MLM needs a masked language model, and '{self.name}' is none.")
        self.revision = resolved_revision(self.name, settings.revision)
        self.model.to(self.device).eval()
        accelerate(self.model)
        self.model.base_model.register_forward_hook(self._keep_masked_states)
        self._masked_columns = torch.empty(0)
        """For each row of the present batch, this is where its mask stands."""
        self._pair = _find_pair_format(self.tokenizer, self.name)
        self._require_room(max_tokens)
        all_tokens = set(range(min(len(self.tokenizer), self.model.config.vocab_size)))
        self.writable_tokens = torch.tensor(sorted(all_tokens - set(self.tokenizer.all_special_ids)))
        """These tokens can be written. They are the same for every text."""

    def _require_room(self, max_tokens: int) -> None:
        """Stop unless the model takes two texts of so many tokens, with their markers."""
        marker_count = len(self._pair.before) + len(self._pair.between) + len(self._pair.after)
        room = (token_limit(self.model, self.tokenizer) - marker_count) // 2
        if max_tokens > room:
            raise DpsizeError(f"max_tokens is {max_tokens}, but '{self.name}' takes {room} twice over.")

    def _keep_masked_states(self, module: Any, arguments: Any, output: Any) -> Any:
        """Pass on only the masks' states, or the head would score the whole vocabulary at every position."""
        states = output["last_hidden_state"]
        masked_states = states[torch.arange(len(states)), self._masked_columns]
        output["last_hidden_state"] = masked_states[:, None]
        return output

    def _model_inputs(
        self, pairs: Sequence[list[int]], draft_starts: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        """Return the padded batch for these pairs' tokens, on the model's device."""
        rows = [torch.tensor(pair) for pair in pairs]
        ids = pad_sequence(rows, batch_first=True, padding_value=self.tokenizer.pad_token_id)
        columns = torch.arange(ids.shape[1])
        lengths = torch.tensor([len(pair) for pair in pairs])
        inputs = {"input_ids": ids, "attention_mask": columns < lengths[:, None]}
        if self._pair.has_token_types:
            inputs["token_type_ids"] = columns >= draft_starts[:, None]
        return {name: values.long().to(self.device) for name, values in inputs.items()}

    @torch.inference_mode()
    def logits(self, originals: Sequence[list[int]], drafts: Sequence[list[int]], place: int) -> torch.Tensor:
        """Mask this place in each draft, and return the logits of `writable_tokens` for it."""
        pairs = []
        prefix_lengths = []
        for original, draft in zip(originals, drafts, strict=True):
            prefix = [*self._pair.before, *original, *self._pair.between]
            masked_draft = [*draft[:place], self.tokenizer.mask_token_id, *draft[place + 1 :]]
            pairs.append([*prefix, *masked_draft, *self._pair.after])
            prefix_lengths.append(len(prefix))
        draft_starts = torch.tensor(prefix_lengths)
        self._masked_columns = (draft_starts + place).to(self.device)
        logits = self.model(**self._model_inputs(pairs, draft_starts)).logits[:, 0]
        require_finite(logits, self.name)
        return logits[:, self.writable_tokens.to(self.device)]
