"""A decoder-only model. One with a chat template gets the prompt as a user's turn; any other continues it."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from dpsize_lib.errors import DpsizeError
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
        # A model with no attention, such as Mamba, would stretch a new token over the whole mask.
        lacks_attention = self.cache is not None and all(self.cache.is_linear)
        output = self.model(
            input_ids=ids.clamp(min=0),
            attention_mask=None if lacks_attention else self.mask,
            position_ids=positions[:, -ids.shape[1] :],
            cache=self.cache,
            use_cache=True,
            logits_to_keep=kept_columns,
        )
        if "cache" not in output:
            raise DpsizeError(
                f"The model '{self.model.name_or_path}' keeps its state in a form of its own, in which "
                "dpsize cannot write. Choose another 'model'."
            )
        self.cache = output.cache
        return output.logits[:, -kept_columns:]

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        return self._feed_padded(tokens[:, None], 1)[:, 0]

    def keep(self, rows: torch.Tensor) -> None:
        self.mask = self.mask[rows]
        self.cache.reorder_cache(rows)  # Convolutions and linear attention have no other way to drop rows.


class Causal(Writer):
    """A writer that goes on from its prompt, or answers it if the tokenizer has a chat template."""

    def __init__(self, settings: LanguageModelSettings, device: str) -> None:
        super().__init__(settings, device, AutoModelForCausalLM)
        # Left to continue a text, a model goes on to further documents, so its answer is one line.
        self._line_ends = [] if self._is_chat_model else self._find_line_ends()
        self.end_tokens = [*self._line_ends, *self._end_markers(self.tokenizer.eos_token_id)]

    def _find_line_ends(self) -> list[int]:
        """Return every token that holds a line break, be it behind a full stop, with the shortest first."""
        spellings = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
        tokens = [token for token, spelling in enumerate(spellings) if "\n" in spelling]
        return sorted(tokens, key=lambda token: len(spellings[token]))

    def prompt_ids(self, prompts: Sequence[str]) -> list[list[int]]:
        # The model needs a token to go on from, so an end marker stands in for an empty prompt.
        return [ids or list(self.end_tokens[-1:]) for ids in super().prompt_ids(prompts)]

    def _continuation_ids(self, answer: str) -> list[int]:
        """Return the tokens of an answer that follows a space and ends its line, perhaps within a token."""
        if not answer:
            return list(self.end_tokens[:1])
        line = f" {answer}\n" if self._line_ends else f" {answer}"
        ids = self.tokenizer(line, add_special_tokens=False, verbose=False)["input_ids"]
        if ids and ids[-1] in self._line_ends:
            return ids
        return [*ids, *self.end_tokens[:1]]

    def answer_ids(self, answers: Sequence[str]) -> list[list[int]]:
        if self._is_chat_model:
            return super().answer_ids(answers)
        return [self._continuation_ids(answer) for answer in answers]

    def to_texts(self, outputs: Sequence[list[int]]) -> list[str]:
        if self._is_chat_model:
            return super().to_texts(outputs)
        # The last token may hold both the end of the line and the start of the next.
        texts = [self.tokenizer.decode(ids, skip_special_tokens=True) for ids in outputs]
        return [text.partition("\n")[0].strip() for text in texts]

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
