"""Training BART to write a text again from its clipped and noised encoding."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSeq2SeqLM

from dpsize_lib.corpora.public_text import FINGERPRINTS, fingerprints
from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.disk.storage import stamp
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.dp_bart import AdaptationSettings, DPBart, DPBartSettings, framed
from dpsize_lib.neural.kernels import has_fast_bfloat16
from dpsize_lib.neural.models import load_tokenizer, loading, resolve_device, resolved_revision
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.store.checkpoints import Checkpoints

logger = logging.getLogger(__name__)
_OVERSHOOT = 3.0
"""The encoder's values start with this many times the clip's half-width as their standard deviation."""
_READING = 0.15
"""At the start, the decoder reads a value at the clip's bound as this many standard deviations."""
_NOISE_RAMP_STEPS = 300


class Adaptation:
    def __init__(self, settings: DPBartSettings, recipe: AdaptationSettings, device: str) -> None:
        self.settings, self.recipe, self.device = settings, recipe, resolve_device(device)
        self.sigmas = [DPBart(settings, budget).sigma for budget in recipe.budgets]
        low, high = settings.clip
        self.middle, self.radius = (low + high) / 2, (high - low) / 2
        with loading(settings.model):
            self.model = AutoModelForSeq2SeqLM.from_pretrained(
                settings.model, revision=settings.revision, dtype=torch.float32, attn_implementation="eager"
            )
        self.model.to(self.device).eval()  # no dropout: the noise is more than enough
        self.tokenizer = load_tokenizer(settings.model, settings.revision)
        self.encoder, self.decoder = self.model.get_encoder(), self.model.get_decoder()
        # Embeddings and lower layers stay, so that words which the public text lacks keep their place.
        upper_layers = self.encoder.layers[len(self.encoder.layers) // 2 :]
        self.model.requires_grad_(False)
        for part in (upper_layers, self.decoder.layers, self.decoder.embed_positions):
            part.requires_grad_(True)
        self.trained = {name: value for name, value in self.model.named_parameters() if value.requires_grad}
        self.optimizer = torch.optim.AdamW(self.trained.values(), betas=(0.9, 0.98), fused=True)
        self.dtype = torch.bfloat16 if has_fast_bfloat16(self.device) else torch.float32
        self.vocabulary = self.model.get_output_embeddings().weight.detach().to(self.dtype)

    def _batch(
        self, texts: list[str], rows: int, rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Beginnings and middles of texts, some cut short, and a few tokens swapped for any other."""
        room, pieces = self.settings.max_length - 2, []
        ordinary = np.setdiff1d(np.arange(len(self.tokenizer)), self.tokenizer.all_special_ids, True)
        for row in rng.integers(len(texts), size=rows):
            words = texts[row].split()
            start = rng.integers(max(1, len(words) - room // 2)) if rng.random() < 0.5 else 0
            length = (
                rng.integers(0 if self.settings.chunks > 1 else 1, room + 1) if rng.random() < 0.2 else room
            )
            ids = self.tokenizer(" ".join(words[start : start + length]), add_special_tokens=False)[
                "input_ids"
            ]
            piece = np.array(ids[:length], dtype=np.int64)
            # BART numbers its tokens by frequency, and squaring favours the low numbers.
            swapped = rng.random(len(piece)) < 0.04
            piece[swapped] = ordinary[(rng.random(swapped.sum()) ** 2 * len(ordinary)).astype(int)]
            pieces.append(piece.tolist())
        ids, mask = framed(pieces, self.settings.max_length, self.model.config)
        return ids.to(self.device), mask.to(self.device)

    @torch.no_grad()
    def _fill_the_clip(self, texts: list[str]) -> None:
        """Centre and stretch the encoder's last layer, and let the decoder undo that.

        A value carries most through the noise when it lies at either bound equally often. Stock BART's lie
        well inside the range, or always on one side of it.
        """
        ids, mask = self._batch(texts, 128, np.random.default_rng(self.recipe.seed))
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state.flatten(0, 1)
        mean, deviation = states.mean(dim=0), states.std(dim=0).clamp(min=1e-6)
        norm, gain = self.encoder.layers[-1].final_layer_norm, _OVERSHOOT * self.radius / deviation
        norm.weight.mul_(gain)
        norm.bias.sub_(mean).mul_(gain).add_(self.middle)
        scale = _READING * deviation / self.radius
        for layer in self.decoder.layers:
            for projection in (layer.encoder_attn.k_proj, layer.encoder_attn.v_proj):
                projection.bias.add_(projection.weight @ (mean - scale * self.middle))
                projection.weight.mul_(scale)

    def _loss(self, texts: list[str], step: int) -> torch.Tensor:
        # Each step has its own generator, so a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([self.recipe.seed, step])
        ids, mask = self._batch(texts, self.recipe.batch_size, rng)
        ramp = min(1.0, 0.2 + 0.8 * step / min(_NOISE_RAMP_STEPS, self.recipe.steps / 2))
        # Some rows get less noise than any budget's, which keeps the model able to copy.
        eased = np.where(rng.random(len(ids)) < 0.25, rng.random(len(ids)), 1.0)
        sigmas = ramp * eased * rng.choice(self.sigmas, len(ids))
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state.float()
            # Forward, the real clip. Backward, a smooth one, as the real one has no slope at its bounds.
            smooth = (
                _OVERSHOOT * self.radius * torch.tanh((states - self.middle) / (_OVERSHOOT * self.radius))
            )
            clipped = states.detach().clamp(*self.settings.clip) + (smooth - smooth.detach())
            noise = rng.standard_normal(states.shape, np.float32) * sigmas[:, None, None].astype(np.float32)
            start = torch.full_like(ids[:, :1], self.model.config.decoder_start_token_id)
            hidden = self.decoder(
                input_ids=torch.cat([start, ids[:, :-1]], dim=1),
                encoder_hidden_states=clipped + torch.from_numpy(noise).to(self.device),
                use_cache=False,
            ).last_hidden_state
            scored = mask.bool()
            scored[:, 0] = False  # the start marker is forced when decoding
            logits = hidden[scored] @ self.vocabulary.T
        return cross_entropy(logits.float() + self.model.final_logits_bias, ids[scored])

    def step(self, texts: list[str], step: int) -> float:
        steps = self.recipe.steps
        share = min((step + 1) / 20, 1.0, (steps - step) / (0.5 * steps))
        self.optimizer.param_groups[0]["lr"] = share * self.recipe.learning_rate
        loss = self._loss(texts, step)
        if not torch.isfinite(loss):
            raise DpsizeError(
                f"The loss became NaN or infinite at step {step + 1}. Lower 'adapt.learning_rate'."
            )
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.trained.values(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    def train(self, texts: list[str], pieces: Checkpoints) -> list[float]:
        """Go on from the checkpoint in `pieces` if there is one. Returns each step's loss."""
        losses: list[float] = []
        if checkpoint := pieces.find("checkpoint"):
            state = torch.load(checkpoint, map_location="cpu")
            self.model.load_state_dict(state["weights"], strict=False)
            self.optimizer.load_state_dict(state["optimizer"])
            losses = state["losses"]
            logger.info(f"Resuming after step {len(losses):,}.")
        else:
            self._fill_the_clip(texts)

        def save(path: Path) -> None:
            weights = {name: value.detach() for name, value in self.trained.items()}
            with path.open("wb") as file:
                torch.save(
                    {"weights": weights, "optimizer": self.optimizer.state_dict(), "losses": losses}, file
                )

        progress = Progress(self.recipe.steps - len(losses), "steps")
        for step in progress.track(range(len(losses), self.recipe.steps)):
            losses.append(self.step(texts, step))
            if pieces.checkpoint_due():
                pieces.store("checkpoint", save)
        return losses

    def write(self, folder: Path, texts: list[str], losses: list[float], settings: dict[str, Any]) -> None:
        """An ordinary BART checkpoint, with a record of what it was trained on."""
        record = {
            "settings": settings,
            "model_revision": resolved_revision(self.settings.model, self.settings.revision),
            "public_texts": len(texts),
            "losses": [round(loss, 3) for loss in losses],
        }
        with atomic_path(folder) as scratch:
            self.model.save_pretrained(scratch)
            self.tokenizer.save_pretrained(scratch)
            np.save(scratch / FINGERPRINTS, fingerprints(texts))
            (scratch / "dpsize.json").write_text(json.dumps(stamp(record)))
