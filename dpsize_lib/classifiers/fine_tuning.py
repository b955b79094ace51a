"""Fine-tuning through the Hugging Face Trainer, with its defaults for all that shapes the model."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from transformers import DataCollatorWithPadding, Trainer, TrainerCallback, TrainingArguments

from dpsize_lib.config.classifiers import TransformerSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.kernels import has_fast_bfloat16
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.store.checkpoints import Checkpoints

logger = logging.getLogger(__name__)
_FAST_FACTOR, _WEIGHTS = 4, "model.safetensors"
_BATCHES_SORTED_TOGETHER = 16


class _SimilarLengths(torch.utils.data.Sampler[int]):
    """Batches of similar length in random order.

    Trainer's own sampler draws from the global generator, and so takes another order after resuming.
    """

    def __init__(self, lengths: list[int], batch_size: int, seed: int) -> None:
        self.lengths, self.batch_size, self.seed, self.epoch = np.array(lengths), batch_size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        rng = np.random.default_rng([self.seed, self.epoch])
        order, odd = rng.permutation(len(self)), len(self) % self.batch_size
        whole = order[odd:]
        group = np.arange(len(whole)) // (_BATCHES_SORTED_TOGETHER * self.batch_size)
        batches = whole[np.lexsort((self.lengths[whole], group))].reshape(-1, self.batch_size)
        return iter([*rng.permutation(batches).ravel().tolist(), *order[:odd].tolist()])


class _FiniteTrainer(Trainer):
    """Trainer hides NaN losses from its log and trains on; such a model would pass for a weak attacker."""

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> Any:
        if self.args.train_sampling_strategy != "group_by_length":
            return super()._get_train_sampler(*args, **kwargs)
        lengths = [len(row["input_ids"]) for row in self.train_dataset]
        size = self.args.train_batch_size * self.args.gradient_accumulation_steps
        return _SimilarLengths(lengths, size, self.args.seed)

    def training_step(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        loss = super().training_step(*args, **kwargs)
        if not torch.isfinite(loss):
            raise DpsizeError(
                f"The training loss became NaN or infinite at step {self.state.global_step + 1}. "
                "Lower the classifier's 'learning_rate'."
            )
        return loss


class _ShowProgress(TrainerCallback):
    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.progress = Progress(state.max_steps - state.global_step, "steps")

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.progress.advance()


class _KeepCheckpoint(TrainerCallback):
    """Trainer writes its checkpoints in place, so each is moved among the pieces once it is whole."""

    def __init__(self, pieces: Checkpoints) -> None:
        self.pieces = pieces

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        control.should_save = state.global_step < state.max_steps and self.pieces.checkpoint_due()

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        written = Path(args.output_dir, f"checkpoint-{state.global_step}")
        # Trainer saves the names of the downloaded file, and on resuming skips those that the model lacks.
        weights = {name: value.cpu().clone() for name, value in kwargs["model"].state_dict().items()}
        for saved in written.glob("model*.safetensors*"):
            saved.unlink()
        save_file(weights, written / _WEIGHTS, {"format": "pt"})
        self.pieces.store("checkpoint", lambda path: shutil.move(written, path))


def _fits(checkpoint: Path, model: Any) -> bool:
    names = set[str]()
    for path in checkpoint.glob("*.safetensors"):
        with safe_open(path, "pt") as file:
            names.update(file.keys())
    return {name for name, _ in model.named_parameters()} <= names


def _recipe(settings: TransformerSettings, device: torch.device) -> dict[str, Any]:
    if settings.recipe == "trainer":
        return {"per_device_train_batch_size": settings.batch_size, "learning_rate": settings.learning_rate}
    return {
        "per_device_train_batch_size": _FAST_FACTOR * settings.batch_size,
        "learning_rate": _FAST_FACTOR * settings.learning_rate,
        "warmup_steps": 0.06,
        "train_sampling_strategy": "group_by_length",
        "bf16": device.type == "cuda" and has_fast_bfloat16(device),
    }


def fine_tune(
    model: Any,
    tokenizer: Any,
    rows: list[dict[str, Any]],
    settings: TransformerSettings,
    seed: int,
    device: torch.device,
    work: Path | None = None,
    splits: int = 1,
) -> None:
    """With `work`, keep a checkpoint there and go on from it. A batch is run in `splits` smaller ones."""
    pieces = Checkpoints(work) if work else None
    checkpoint = pieces.find("checkpoint") if pieces else None
    if checkpoint and not _fits(checkpoint, model):
        logger.warning("The checkpoint lacks some of the model's weights, so training starts again.")
        checkpoint = None
    if checkpoint:
        logger.info("Resuming from a checkpoint.")
    recipe = _recipe(settings, device)
    if recipe["per_device_train_batch_size"] % splits:
        raise DpsizeError(
            "The device ran out of memory, and the batch cannot be halved again. Lower the classifier's "
            "'max_length' or 'batch_size'."
        )
    recipe["per_device_train_batch_size"] //= splits
    with tempfile.TemporaryDirectory(prefix=".", dir=work) as scratch:
        arguments = TrainingArguments(
            output_dir=scratch,
            num_train_epochs=settings.epochs,
            gradient_accumulation_steps=splits,
            seed=seed,
            use_cpu=device.type == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            **recipe,
        )
        # With several GPUs in sight, Trainer would multiply the batch size by their number.
        arguments._n_gpu = min(arguments.n_gpu, 1)
        _FiniteTrainer(
            model=model,
            args=arguments,
            train_dataset=rows,
            data_collator=DataCollatorWithPadding(tokenizer),
            callbacks=[_ShowProgress(), *([_KeepCheckpoint(pieces)] if pieces else [])],
        ).train(resume_from_checkpoint=checkpoint and str(checkpoint))
