"""Training BART to write a text again from its clipped and noised encoding."""

import json
import logging
from functools import partial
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
from dpsize_lib.mechanisms.models.adaptation.examples import ExampleSource
from dpsize_lib.mechanisms.models.dp_bart import AdaptationSettings, DPBart, DPBartSettings, frame_chunks
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.neural.hub import loading, resolved_revision
from dpsize_lib.neural.kernels import has_fast_bfloat16
from dpsize_lib.neural.models import load_tokenizer
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.store.checkpoints import Checkpoints

logger = logging.getLogger(__name__)
_OVERSHOOT = 3.0
"""The encoder's values start with this many times the clip's half-width as their standard deviation."""
_READING = 0.15
"""At the start, the decoder reads a value at the clip's bound as this many standard deviations."""
_CALIBRATION_ROWS = 128
"""The mean and the deviation of the encoder's values are measured on so many examples."""
_NOISE_RAMP_STEPS = 300
_WARM_UP_STEPS = 20
_EASED_SHARE = 0.25
"""This share of the rows gets less noise than any budget's, which keeps the model able to copy."""


class Adaptation:
    """A BART model in training, with its optimizer. Call `train`, and then `write`."""

    def __init__(self, settings: DPBartSettings, recipe: AdaptationSettings, device: str) -> None:
        self.settings = settings
        self.recipe = recipe
        self.device = resolve_device(device)
        self.sigmas = [DPBart(settings, budget).sigma for budget in recipe.budgets]
        low, high = settings.clip
        self.clip_middle = (low + high) / 2
        self.clip_radius = (high - low) / 2
        with loading(settings.model):
            self.model = AutoModelForSeq2SeqLM.from_pretrained(
                settings.model, revision=settings.revision, dtype=torch.float32, attn_implementation="eager"
            )
        self.model.to(self.device).eval()  # no dropout: the noise is more than enough
        self.tokenizer = load_tokenizer(settings.model, settings.revision)
        # With several chunks, a short text leaves the later ones empty.
        self.examples = ExampleSource(
            self.tokenizer, settings.max_length - 2, allow_empty=settings.chunks > 1
        )
        self.encoder = self.model.get_encoder()
        self.decoder = self.model.get_decoder()
        self.trained = self._choose_trained_parameters()
        self.optimizer = torch.optim.AdamW(self.trained.values(), betas=(0.9, 0.98), fused=True)
        self.dtype = torch.bfloat16 if has_fast_bfloat16(self.device) else torch.float32
        self.vocabulary = self.model.get_output_embeddings().weight.detach().to(self.dtype)

    def _choose_trained_parameters(self) -> dict[str, torch.nn.Parameter]:
        """Freeze all but the decoder and the encoder's upper half, and return what is left, by name.

        Embeddings and lower layers stay, so that words which the public text lacks keep their place.
        """
        upper_layers = self.encoder.layers[len(self.encoder.layers) // 2 :]
        self.model.requires_grad_(False)
        for part in (upper_layers, self.decoder.layers, self.decoder.embed_positions):
            part.requires_grad_(True)
        return {name: value for name, value in self.model.named_parameters() if value.requires_grad}

    def _draw_batch(
        self, texts: list[str], rows: int, rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the ids and the mask of so many examples, on the device."""
        examples = self.examples.draw(texts, rows, rng)
        ids, mask = frame_chunks(examples, self.settings.max_length, self.model.config)
        return ids.to(self.device), mask.to(self.device)

    @torch.no_grad()
    def _fill_the_clip(self, texts: list[str]) -> None:
        """Centre and stretch the encoder's last layer, and let the decoder undo that.

        A value carries most through the noise when it lies at either bound equally often. Stock BART's lie
        well inside the range, or always on one side of it.
        """
        ids, mask = self._draw_batch(texts, _CALIBRATION_ROWS, np.random.default_rng(self.recipe.seed))
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state.flatten(0, 1)
        mean = states.mean(dim=0)
        deviation = states.std(dim=0).clamp(min=1e-6)

        last_norm = self.encoder.layers[-1].final_layer_norm
        gain = _OVERSHOOT * self.clip_radius / deviation
        last_norm.weight.mul_(gain)
        last_norm.bias.sub_(mean).mul_(gain).add_(self.clip_middle)

        scale = _READING * deviation / self.clip_radius
        for layer in self.decoder.layers:
            for projection in (layer.encoder_attn.k_proj, layer.encoder_attn.v_proj):
                projection.bias.add_(projection.weight @ (mean - scale * self.clip_middle))
                projection.weight.mul_(scale)

    def _draw_sigmas(self, rows: int, step: int, rng: np.random.Generator) -> np.ndarray:
        """Return each row's noise: that of a random budget, and less in the first steps and for some rows."""
        ramp_steps = min(_NOISE_RAMP_STEPS, self.recipe.steps / 2)
        ramp = min(1.0, 0.2 + 0.8 * step / ramp_steps)
        is_eased = rng.random(rows) < _EASED_SHARE
        easing = np.where(is_eased, rng.random(rows), 1.0)
        return ramp * easing * rng.choice(self.sigmas, rows)

    def _clip_and_add_noise(
        self, states: torch.Tensor, sigmas: np.ndarray, rng: np.random.Generator
    ) -> torch.Tensor:
        """Return the states as the mechanism would release them, in a way that lets gradients through."""
        # The values are those of the real clip. The gradients are those of a smooth one, since the real one
        # has no slope at its bounds.
        smooth_radius = _OVERSHOOT * self.clip_radius
        smooth = smooth_radius * torch.tanh((states - self.clip_middle) / smooth_radius)
        clipped = states.detach().clamp(*self.settings.clip) + (smooth - smooth.detach())
        noise = rng.standard_normal(states.shape, np.float32) * sigmas[:, None, None].astype(np.float32)
        return clipped + torch.from_numpy(noise).to(self.device)

    def _loss(self, texts: list[str], step: int) -> torch.Tensor:
        """Return the cross-entropy of writing this step's examples again from their noised encodings."""
        # Each step has its own generator, so a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([self.recipe.seed, step])
        ids, mask = self._draw_batch(texts, self.recipe.batch_size, rng)
        sigmas = self._draw_sigmas(len(ids), step, rng)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state.float()
            released = self._clip_and_add_noise(states, sigmas, rng)
            start_tokens = torch.full_like(ids[:, :1], self.model.config.decoder_start_token_id)
            hidden = self.decoder(
                input_ids=torch.cat([start_tokens, ids[:, :-1]], dim=1),
                encoder_hidden_states=released,
                use_cache=False,
            ).last_hidden_state
            is_scored = mask.bool()
            is_scored[:, 0] = False  # the start marker is forced when decoding
            logits = hidden[is_scored] @ self.vocabulary.T
        return cross_entropy(logits.float() + self.model.final_logits_bias, ids[is_scored])

    def _learning_rate(self, step: int) -> float:
        """Return a rate that warms up, holds, and falls to zero over the second half of the steps."""
        warm_up = (step + 1) / _WARM_UP_STEPS
        decay = (self.recipe.steps - step) / (0.5 * self.recipe.steps)
        return min(warm_up, 1.0, decay) * self.recipe.learning_rate

    def step(self, texts: list[str], step: int) -> float:
        """Take the training step of this number, counted from zero, and return its loss."""
        self.optimizer.param_groups[0]["lr"] = self._learning_rate(step)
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

    def _save_checkpoint(self, path: Path, losses: list[float]) -> None:
        weights = {name: value.detach() for name, value in self.trained.items()}
        state = {"weights": weights, "optimizer": self.optimizer.state_dict(), "losses": losses}
        with path.open("wb") as file:
            torch.save(state, file)

    def _load_checkpoint(self, path: Path) -> list[float]:
        """Restore the trained weights and the optimizer, and return the losses of the steps so far."""
        state = torch.load(path, map_location="cpu")
        self.model.load_state_dict(state["weights"], strict=False)
        self.optimizer.load_state_dict(state["optimizer"])
        return state["losses"]

    def train(self, texts: list[str], checkpoints: Checkpoints) -> list[float]:
        """Train to the last step, from the checkpoint if there is one, and return every step's loss."""
        checkpoint = checkpoints.find("checkpoint")
        if checkpoint:
            losses = self._load_checkpoint(checkpoint)
            logger.info(f"Resuming after step {len(losses):,}.")
        else:
            losses = []
            self._fill_the_clip(texts)
        remaining_steps = range(len(losses), self.recipe.steps)
        for step in Progress(len(remaining_steps), "steps").track(remaining_steps):
            losses.append(self.step(texts, step))
            if checkpoints.checkpoint_due():
                checkpoints.store("checkpoint", partial(self._save_checkpoint, losses=losses))
        return losses

    def write(self, folder: Path, texts: list[str], losses: list[float], settings: dict[str, Any]) -> None:
        """Write an ordinary BART checkpoint to the folder, with a record of what it was trained on."""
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
