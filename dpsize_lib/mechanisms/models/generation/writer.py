"""A language model with a decoding loop of our own.

`generate` takes top-k, beams and n-gram bans from the checkpoint unless each is switched off. This loop
samples nothing itself, so the caller's choice of token is all there is.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.generation.decoders import Decoder
from dpsize_lib.mechanisms.settings import GenerativeSettings
from dpsize_lib.neural.kernels import accelerate
from dpsize_lib.neural.models import (
    is_finite,
    load_tokenizer,
    loading,
    not_finite,
    require_finite,
    resolve_device,
    resolved_revision,
)

STOP = -1
"""In place of a token, this ends a row."""
Chooser = Callable[[torch.Tensor, list[int]], torch.Tensor]
"""Takes the logits of the unfinished rows and those rows' places in the batch; returns one token each."""


class Writer(ABC):
    ends: Sequence[int]
    """The tokens that end an answer, the usual one first."""

    def __init__(self, settings: GenerativeSettings, device: str, loader: Any) -> None:
        self.name = settings.model
        self.device = resolve_device(device)
        with loading(self.name):
            self.model = loader.from_pretrained(
                self.name, revision=settings.revision, dtype=getattr(torch, settings.dtype)
            )
        self.model.to(self.device).eval()
        accelerate(self.model)
        self.tokenizer = load_tokenizer(self.name, settings.revision)
        self.revision = resolved_revision(self.name, settings.revision)

    @abstractmethod
    def start(self, prompts: Sequence[Sequence[int]], steps: int) -> tuple[Decoder, torch.Tensor]:
        """A decoder with room for that many tokens, and the logits of the first."""

    @abstractmethod
    def forced_logits(
        self, prompts: Sequence[Sequence[int]], outputs: Sequence[list[int]]
    ) -> list[torch.Tensor]:
        """For each prompt, the logits from which each token of its output would have been chosen."""

    def prompt_ids(self, prompts: Sequence[str]) -> list[list[int]]:
        return self.tokenizer(list(prompts))["input_ids"]

    def answer_ids(self, answers: Sequence[str]) -> list[list[int]]:
        """The tokens that the tokenizer makes of each, and the end marker. Others could spell it too."""
        spelt = self.tokenizer(list(answers), add_special_tokens=False, verbose=False)["input_ids"]
        return [[*ids, *self.ends[:1]] for ids in spelt]

    def texts(self, written: Sequence[list[int]]) -> list[str]:
        return [self.tokenizer.decode(row, skip_special_tokens=True).strip() for row in written]

    def require_finite(self, values: torch.Tensor) -> None:
        require_finite(values, self.name)

    def _require_room(self, tokens: int, setting: str) -> None:
        if tokens > (limit := getattr(self.model.config, "max_position_embeddings", tokens)):
            raise DpsizeError(f"The model '{self.name}' takes at most {limit} tokens. Lower '{setting}'.")

    @torch.inference_mode()
    def write(
        self, decoder: Decoder, logits: torch.Tensor, choose: Chooser, caps: Sequence[int]
    ) -> list[list[int]]:
        """Each row's tokens up to an end marker or its cap. Finished rows leave the batch."""
        rows = list(range(len(logits)))
        written: list[list[int]] = [[] for _ in rows]
        while True:
            # One transfer brings both. A CPU has no wait to save, and is spared the pass over the logits.
            if not (finite := is_finite(logits)).is_cpu:
                logits = logits.nan_to_num(0.0, 0.0, 0.0)
            elif not finite:
                raise not_finite(self.name)
            chosen = choose(logits, rows)
            *tokens, sound = torch.cat([chosen, finite[None]]).tolist()
            if not sound:
                raise not_finite(self.name)
            going = []
            for row, token in zip(rows, tokens, strict=True):
                written[row] += [token] * (token != STOP)
                going.append(token not in (STOP, *self.ends) and len(written[row]) < caps[row])
            if not any(going):
                return written
            if not all(going):
                places = _compacted(going)
                rows, index = [rows[place] for place in places], torch.tensor(places)
                decoder.keep(index)
                chosen = chosen[index.to(self.device, non_blocking=True)]
            logits = decoder.step(chosen)


def _compacted(going: Sequence[bool]) -> list[int]:
    """The places of the rows that go on, with the last ones moved into the gaps and the others unmoved."""
    count = sum(going)
    spare = (place for place in range(count, len(going)) if going[place])
    return [place if going[place] else next(spare) for place in range(count)]
