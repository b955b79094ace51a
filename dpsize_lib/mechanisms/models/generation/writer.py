"""A language model with a decoding loop of our own.

`generate` takes top-k, beams and n-gram bans from the checkpoint unless each is switched off. This loop
samples nothing itself, so the caller's choice of token is all there is.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.generation.chat import ChatFormat
from dpsize_lib.mechanisms.models.generation.decoders import Decoder
from dpsize_lib.mechanisms.settings import LanguageModelSettings
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.neural.hub import loading, resolved_revision
from dpsize_lib.neural.kernels import accelerate, likeliest
from dpsize_lib.neural.models import is_finite, load_tokenizer, not_finite_error, require_finite

STOP = -1
"""In place of a token, this ends a row."""
Chooser = Callable[[torch.Tensor, list[int]], torch.Tensor]
"""A chooser takes the unfinished rows' logits and their places in the batch, and returns a token for each."""
_TAG_TOKENS = 6
"""So many tokens are enough to spell a tag such as <think>."""


class Writer(ABC):
    """A loaded language model and its tokenizer, which write the tokens that a `Chooser` names."""

    end_tokens: Sequence[int]
    """These tokens end an answer. The usual one comes first."""

    def __init__(self, settings: LanguageModelSettings, device: str, model_class: Any) -> None:
        self.name = settings.model
        self.device = resolve_device(device)
        with loading(self.name):
            self.model = model_class.from_pretrained(
                self.name, revision=settings.revision, dtype=getattr(torch, settings.dtype)
            )
        self.model.to(self.device).eval()
        accelerate(self.model)
        self.tokenizer = load_tokenizer(self.name, settings.revision)
        self.revision = resolved_revision(self.name, settings.revision)
        self._is_chat_model = bool(self.tokenizer.chat_template)

    @abstractmethod
    def start(self, prompts: Sequence[Sequence[int]], steps: int) -> tuple[Decoder, torch.Tensor]:
        """Read the prompts, and return a decoder with room for `steps` tokens and the logits of the first."""

    @abstractmethod
    def forced_logits(
        self, prompts: Sequence[Sequence[int]], outputs: Sequence[list[int]]
    ) -> list[torch.Tensor]:
        """Return, for each prompt, the logits from which each token of its output would have been chosen."""

    def _end_markers(self, usual: int | list[int] | None) -> list[int]:
        """Return the usual end markers, and then any others at which the checkpoint says to stop."""
        markers = [
            *np.ravel(np.array(usual)).tolist(),
            *np.ravel(self.model.generation_config.eos_token_id).tolist(),
        ]
        return [token for token in dict.fromkeys(markers) if token is not None]

    def _first_words(self, prompt: list[int]) -> str:
        """Return the likeliest start of the answer to a prompt, with its markers."""
        decoder, logits = self.start([prompt], _TAG_TOKENS)
        [tokens] = self.write(decoder, logits, lambda logits, _: likeliest(logits), [_TAG_TOKENS])
        return self.tokenizer.decode(tokens)

    @cached_property
    def _chat(self) -> ChatFormat:
        return ChatFormat(self.tokenizer, self.name, self._first_words)

    def prompt_ids(self, prompts: Sequence[str]) -> list[list[int]]:
        """Return the tokens that the model reads for each prompt. A chat model gets it as a user's turn."""
        if self._is_chat_model:
            return self._chat.prompt_ids(prompts)
        return self.tokenizer(list(prompts))["input_ids"]

    def answer_ids(self, answers: Sequence[str]) -> list[list[int]]:
        """Return the tokenizer's tokens for each answer, and the end marker. Others could spell it too."""
        encoded = self.tokenizer(list(answers), add_special_tokens=False, verbose=False)
        return [[*ids, *self.end_tokens[:1]] for ids in encoded["input_ids"]]

    def to_texts(self, outputs: Sequence[list[int]]) -> list[str]:
        """Return the text that each list of tokens spells, without markers."""
        return [self.tokenizer.decode(ids, skip_special_tokens=True).strip() for ids in outputs]

    def require_finite(self, values: torch.Tensor) -> None:
        """Stop if the model produced a NaN or an infinite value."""
        require_finite(values, self.name)

    def _require_room(self, tokens: int, setting: str) -> None:
        """Stop, and name the setting to lower, if the model has fewer positions than `tokens`."""
        limit = getattr(self.model.config, "max_position_embeddings", tokens)
        if tokens > limit:
            raise DpsizeError(f"The model '{self.name}' takes at most {limit} tokens. Lower '{setting}'.")

    def _choose_from_finite(
        self, logits: torch.Tensor, rows: list[int], choose: Chooser
    ) -> tuple[torch.Tensor, list[int]]:
        """Return the chosen tokens, both on the device and as a list. Stop if a logit is not finite."""
        finite = is_finite(logits)
        if finite.is_cpu:
            # A CPU has no wait to save, and is spared the pass over the logits.
            if not finite:
                raise not_finite_error(self.name)
        else:
            logits = logits.nan_to_num(0.0, 0.0, 0.0)
        chosen = choose(logits, rows)
        # One transfer from the device brings both the tokens and the check.
        *tokens, was_finite = torch.cat([chosen, finite[None]]).tolist()
        if not was_finite:
            raise not_finite_error(self.name)
        return chosen, tokens

    @torch.inference_mode()
    def write(
        self, decoder: Decoder, logits: torch.Tensor, choose: Chooser, caps: Sequence[int]
    ) -> list[list[int]]:
        """Return each row's tokens up to an end marker or its cap. Finished rows leave the batch."""
        rows = list(range(len(logits)))
        outputs: list[list[int]] = [[] for _ in rows]
        while True:
            chosen, tokens = self._choose_from_finite(logits, rows, choose)
            goes_on = []
            for row, token in zip(rows, tokens, strict=True):
                if token != STOP:
                    outputs[row].append(token)
                has_ended = token == STOP or token in self.end_tokens
                goes_on.append(not has_ended and len(outputs[row]) < caps[row])
            if not any(goes_on):
                return outputs
            if not all(goes_on):
                places = _places_to_keep(goes_on)
                rows = [rows[place] for place in places]
                index = torch.tensor(places)
                decoder.keep(index)
                chosen = chosen[index.to(self.device, non_blocking=True)]
            logits = decoder.step(chosen)


def _places_to_keep(goes_on: Sequence[bool]) -> list[int]:
    """Return the places of the rows that go on, with the last ones moved into the gaps and no other moved."""
    count = sum(goes_on)
    movers = (place for place in range(count, len(goes_on)) if goes_on[place])
    places = []
    for place in range(count):
        if goes_on[place]:
            places.append(place)
        else:
            places.append(next(movers))
    return places
