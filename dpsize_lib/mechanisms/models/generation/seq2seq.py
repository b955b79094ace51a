"""An encoder-decoder model, such as T5 or BART."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSeq2SeqLM

from dpsize_lib.mechanisms.models.generation.decoders import Decoder, decoder_for
from dpsize_lib.mechanisms.models.generation.writer import Chooser, Writer
from dpsize_lib.mechanisms.settings import GenerativeSettings

_CPU_ENCODER_ROWS = 16


class Seq2Seq(Writer):
    def __init__(self, settings: GenerativeSettings, device: str) -> None:
        super().__init__(settings, device, AutoModelForSeq2SeqLM)
        self.ends = [self.model.config.eos_token_id]

    @torch.inference_mode()
    def encode(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        self._require_room(ids.shape[1], "max_input_tokens")
        encoder = self.model.get_encoder()
        states = encoder(input_ids=ids.to(self.device), attention_mask=mask.to(self.device)).last_hidden_state
        self.require_finite(states)
        return states

    def encode_prompts(self, prompts: Sequence[Sequence[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        """States and mask. A CPU pays for every padded position, so it encodes few rows of like length."""
        batch = self.tokenizer.pad({"input_ids": prompts}, padding_side="right", return_tensors="pt")
        ids, mask = batch["input_ids"], batch["attention_mask"]
        parts, group = [], _CPU_ENCODER_ROWS if self.device.type == "cpu" else len(ids)
        lengths, order = mask.sum(dim=1).sort(stable=True)
        for rows, used in zip(order.split(group), map(max, lengths.split(group)), strict=True):
            states = self.encode(ids[rows, :used], mask[rows, :used])
            parts.append(torch.nn.functional.pad(states, (0, 0, 0, ids.shape[1] - used)))
        return torch.cat(parts)[order.argsort().to(self.device)], mask

    @torch.inference_mode()
    def forced_logits(
        self, prompts: Sequence[Sequence[int]], outputs: Sequence[list[int]]
    ) -> list[torch.Tensor]:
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
    def _started(
        self, states: torch.Tensor, mask: torch.Tensor | None, steps: int, forced: Sequence[int] = ()
    ) -> tuple[Decoder, torch.Tensor]:
        self._require_room(len(forced) + steps, "max_new_tokens")
        mask = None if mask is None else mask.to(self.device)
        decoder = decoder_for(self.model, states.to(self.model.dtype), mask, len(forced) + steps)
        for token in [self.model.config.decoder_start_token_id, *forced]:
            logits = decoder.step(torch.full((len(states),), token, device=self.device))
        return decoder, logits

    def start(self, prompts: Sequence[Sequence[int]], steps: int) -> tuple[Decoder, torch.Tensor]:
        return self._started(*self.encode_prompts(prompts), steps)

    def decode(
        self,
        states: torch.Tensor,
        mask: torch.Tensor | None,
        choose: Chooser,
        max_new_tokens: int | Sequence[int],
        forced: Sequence[int] = (),
    ) -> list[str]:
        """Generate from encoder states, after the `forced` tokens."""
        caps = [max_new_tokens] * len(states) if isinstance(max_new_tokens, int) else max_new_tokens
        return self.texts(self.write(*self._started(states, mask, max(caps), forced), choose, caps))
