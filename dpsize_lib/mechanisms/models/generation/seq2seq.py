"""An encoder-decoder model, such as T5 or BART."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSeq2SeqLM
from transformers.modeling_outputs import BaseModelOutput

from dpsize_lib.mechanisms.models.generation.decoders import Decoder, decoder_for
from dpsize_lib.mechanisms.models.generation.writer import Chooser, Writer
from dpsize_lib.mechanisms.settings import GenerativeSettings
from dpsize_lib.neural.models import decoder_start_token

_CPU_ENCODER_ROWS = 16


class Seq2Seq(Writer):
    """A writer whose encoder reads the prompt, and whose decoder writes from the encoder's states."""

    def __init__(self, settings: GenerativeSettings, device: str) -> None:
        super().__init__(settings, device, AutoModelForSeq2SeqLM)
        self.end_tokens = self._end_markers(getattr(self.model.config, "eos_token_id", None))
        self._start_token = decoder_start_token(self.model, self.name)

    @torch.inference_mode()
    def encode(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Return the encoder's last states for a padded batch."""
        self._require_room(ids.shape[1], "max_input_tokens")
        encoder = self.model.get_encoder()
        states = encoder(input_ids=ids.to(self.device), attention_mask=mask.to(self.device)).last_hidden_state
        self.require_finite(states)
        return states

    def encode_prompts(self, prompts: Sequence[Sequence[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the prompts' encoder states, padded to one length, and their mask.

        A CPU pays for every padded position, so it encodes a few rows of like length at a time.
        """
        batch = self.tokenizer.pad({"input_ids": prompts}, padding_side="right", return_tensors="pt")
        ids = batch["input_ids"]
        mask = batch["attention_mask"]
        lengths = mask.sum(dim=1)
        shortest_first = lengths.argsort(stable=True)
        group_size = _CPU_ENCODER_ROWS if self.device.type == "cpu" else len(ids)
        groups = []
        for rows in shortest_first.split(group_size):
            longest = int(lengths[rows].max())
            states = self.encode(ids[rows, :longest], mask[rows, :longest])
            missing_positions = ids.shape[1] - longest
            groups.append(torch.nn.functional.pad(states, (0, 0, 0, missing_positions)))
        original_order = shortest_first.argsort().to(self.device)
        return torch.cat(groups)[original_order], mask

    def _decoder_inputs(self, outputs: Sequence[list[int]]) -> torch.Tensor:
        """Return the outputs shifted right behind the start token, and padded with it to one length."""
        longest = max(len(output) for output in outputs)
        rows = []
        for output in outputs:
            padding = [self._start_token] * (longest - len(output))
            rows.append([self._start_token, *output, *padding][:-1])
        return torch.tensor(rows)

    @torch.inference_mode()
    def forced_logits(
        self, prompts: Sequence[Sequence[int]], outputs: Sequence[list[int]]
    ) -> list[torch.Tensor]:
        states, mask = self.encode_prompts(prompts)
        logits = self.model(
            encoder_outputs=BaseModelOutput(last_hidden_state=states),
            attention_mask=mask.to(self.device),
            decoder_input_ids=self._decoder_inputs(outputs).to(self.device),
            use_cache=False,
        ).logits
        self.require_finite(logits)
        return [row_logits[: len(output)] for row_logits, output in zip(logits, outputs, strict=True)]

    @torch.inference_mode()
    def _start_from_states(
        self, states: torch.Tensor, mask: torch.Tensor | None, steps: int, forced: Sequence[int] = ()
    ) -> tuple[Decoder, torch.Tensor]:
        """Return a decoder that has read the start token and the `forced` ones, and its next logits."""
        positions = len(forced) + steps
        self._require_room(positions, "max_new_tokens")
        if mask is not None:
            mask = mask.to(self.device)
        decoder = decoder_for(self.model, states.to(self.model.dtype), mask, positions)
        for token in [self._start_token, *forced]:
            logits = decoder.step(torch.full((len(states),), token, device=self.device))
        return decoder, logits

    def start(self, prompts: Sequence[Sequence[int]], steps: int) -> tuple[Decoder, torch.Tensor]:
        states, mask = self.encode_prompts(prompts)
        return self._start_from_states(states, mask, steps)

    def decode(
        self, states: torch.Tensor, choose: Chooser, max_new_tokens: int, forced: Sequence[int]
    ) -> list[str]:
        """Write a text for each row of encoder states, after the `forced` tokens. No state is masked."""
        decoder, logits = self._start_from_states(states, None, max_new_tokens, forced)
        caps = [max_new_tokens] * len(states)
        return self.to_texts(self.write(decoder, logits, choose, caps))
