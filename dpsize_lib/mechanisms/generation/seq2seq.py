"""An encoder-decoder model with a decoding loop of our own.

`generate` takes top-k, beams and n-gram bans from the checkpoint unless each is switched off. This loop
reads no generation config, so the caller's choice of token is all there is.
"""

from collections.abc import Callable, Sequence

import torch
from transformers import AutoModelForSeq2SeqLM

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.generation.decoders import decoder_for
from dpsize_lib.mechanisms.settings import GenerativeSettings
from dpsize_lib.neural.kernels import accelerate
from dpsize_lib.neural.models import (
    load_tokenizer,
    loading,
    require_finite,
    resolve_device,
    resolved_revision,
)

_CPU_ENCODER_ROWS = 16
Chooser = Callable[[torch.Tensor, list[int]], torch.Tensor]
"""Takes the logits of the unfinished rows and those rows' places in the batch; returns one token each."""


class Seq2Seq:
    def __init__(self, settings: GenerativeSettings, device: str) -> None:
        self.name = settings.model
        self.device = resolve_device(device)
        with loading(self.name):
            self.model = AutoModelForSeq2SeqLM.from_pretrained(
                self.name, revision=settings.revision, dtype=getattr(torch, settings.dtype)
            )
        self.model.to(self.device).eval()
        accelerate(self.model)
        self.tokenizer = load_tokenizer(self.name, settings.revision)
        self.revision = resolved_revision(self.name, settings.revision)

    def require_finite(self, values: torch.Tensor) -> None:
        require_finite(values, self.name)

    def _require_room(self, tokens: int, setting: str) -> None:
        if tokens > (limit := getattr(self.model.config, "max_position_embeddings", tokens)):
            raise DpsizeError(f"The model '{self.name}' takes at most {limit} tokens. Lower '{setting}'.")

    @torch.inference_mode()
    def encode(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        self._require_room(ids.shape[1], "max_input_tokens")
        encoder = self.model.get_encoder()
        states = encoder(input_ids=ids.to(self.device), attention_mask=mask.to(self.device)).last_hidden_state
        self.require_finite(states)
        return states

    def encode_prompts(self, prompts: Sequence[Sequence[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        """States and mask. A CPU pays for every padded position, so it encodes few rows at a time."""
        batch = self.tokenizer.pad({"input_ids": prompts}, padding_side="right", return_tensors="pt")
        ids, mask = batch["input_ids"], batch["attention_mask"]
        parts, group = [], _CPU_ENCODER_ROWS if self.device.type == "cpu" else len(ids)
        for some_ids, some_mask in zip(ids.split(group), mask.split(group), strict=True):
            used = int(some_mask.sum(dim=1).max())
            states = self.encode(some_ids[:, :used], some_mask[:, :used])
            parts.append(torch.nn.functional.pad(states, (0, 0, 0, ids.shape[1] - used)))
        return torch.cat(parts), mask

    @torch.inference_mode()
    def forced_logits(
        self, prompts: Sequence[Sequence[int]], outputs: Sequence[list[int]]
    ) -> list[torch.Tensor]:
        """For each prompt, the logits from which each token of its output would have been chosen."""
        states, mask = self.encode_prompts(prompts)
        start, longest = self.model.config.decoder_start_token_id, max(map(len, outputs))
        fed = torch.tensor([[start, *row, *[start] * (longest - len(row))][:-1] for row in outputs])
        logits = self.model(
            encoder_outputs=(states,),
            attention_mask=mask.to(self.device),
            decoder_input_ids=fed.to(self.device),
            use_cache=False,
        ).logits
        self.require_finite(logits)
        return [rows[: len(output)] for rows, output in zip(logits, outputs, strict=True)]

    @torch.inference_mode()
    def decode(
        self,
        states: torch.Tensor,
        mask: torch.Tensor | None,
        choose: Chooser,
        max_new_tokens: int | Sequence[int],
        forced: Sequence[int] = (),
    ) -> list[str]:
        """Generate after the `forced` tokens until the end marker or the cap, dropping finished rows."""
        config, rows = self.model.config, list(range(len(states)))
        caps = [max_new_tokens] * len(rows) if isinstance(max_new_tokens, int) else max_new_tokens
        self._require_room(len(forced) + max(caps), "max_new_tokens")
        mask = None if mask is None else mask.to(self.device)
        decoder = decoder_for(self.model, states.to(self.model.dtype), mask, len(forced) + max(caps))
        for token in [config.decoder_start_token_id, *forced]:
            logits = decoder.step(torch.full((len(rows),), token, device=self.device))
        written: list[list[int]] = [[] for _ in rows]
        while True:
            self.require_finite(logits)
            chosen = choose(logits, rows)
            going = []
            for row, token in zip(rows, chosen.tolist(), strict=True):
                written[row].append(token)
                going.append(token != config.eos_token_id and len(written[row]) < caps[row])
            if not any(going):
                break
            if not all(going):
                places = _compacted(going)
                rows, index = [rows[place] for place in places], torch.tensor(places, device=self.device)
                decoder.keep(index)
                chosen = chosen[index]
            logits = decoder.step(chosen)
        return [text.strip() for text in self.tokenizer.batch_decode(written, skip_special_tokens=True)]


def _compacted(going: Sequence[bool]) -> list[int]:
    """The places of the rows that go on, with the last ones moved into the gaps and the others unmoved."""
    count = sum(going)
    spare = (place for place in range(count, len(going)) if going[place])
    return [place if going[place] else next(spare) for place in range(count)]
