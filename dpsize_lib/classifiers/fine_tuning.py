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
from transformers import (
    DataCollatorWithPadding,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)

from dpsize_lib.config.classifiers import TransformerSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.kernels import has_fast_bfloat16
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.store.checkpoints import Checkpoints

logger = logging.getLogger(__name__)
_FAST_FACTOR = 4
"""The recipe 'fast' multiplies the batch size and the learning rate by it."""
_WEIGHTS_FILE = "model.safetensors"
_BATCHES_SORTED_TOGETHER = 16


class _SimilarLengths(torch.utils.data.Sampler[int]):
    """A sampler that makes batches of texts of similar length, and gives the batches in random order.

    Trainer's own sampler draws from the global generator, and so takes another order after resuming.
    """

    def __init__(self, lengths: list[int], batch_size: int, seed: int) -> None:
        self.lengths = np.array(lengths)
        self.batch_size = batch_size
        self.seed = seed
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        """Shuffle the rows, sort them by length within groups of some batches, and shuffle the batches."""
        rng = np.random.default_rng([self.seed, self.epoch])
        shuffled_rows = rng.permutation(len(self))
        remainder = len(self) % self.batch_size
        last_batch = shuffled_rows[:remainder]
        rows = shuffled_rows[remainder:]
        groups = np.arange(len(rows)) // (_BATCHES_SORTED_TOGETHER * self.batch_size)
        sorted_rows = rows[np.lexsort((self.lengths[rows], groups))]
        batches = rng.permutation(sorted_rows.reshape(-1, self.batch_size))
        return iter(batches.ravel().tolist() + last_batch.tolist())


class _FiniteTrainer(Trainer):
    """A Trainer that stops at a loss that is not finite, and that groups by length in a repeatable way.

    Trainer hides NaN losses from its log and trains on. Such a model would pass for a weak attacker.
    """

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> torch.utils.data.Sampler[int] | None:
        if self.args.train_sampling_strategy != "group_by_length":
            return super()._get_train_sampler(*args, **kwargs)
        lengths = [len(row["input_ids"]) for row in self.train_dataset]
        batch_size = self.args.train_batch_size * self.args.gradient_accumulation_steps
        return _SimilarLengths(lengths, batch_size, self.args.seed)

    def training_step(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        loss = super().training_step(*args, **kwargs)
        if not torch.isfinite(loss):
            raise DpsizeError(
                f"The training loss became NaN or infinite at step {self.state.global_step + 1}. "
                "Lower the classifier's 'learning_rate'."
            )
        return loss


class _ShowProgress(TrainerCallback):
    """A callback that reports the training steps as the job's progress."""

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self.progress = Progress(state.max_steps - state.global_step, "steps")

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self.progress.advance()


class _KeepCheckpoint(TrainerCallback):
    """A callback that has Trainer save from time to time, and keeps the latest whole checkpoint.

    Trainer writes its checkpoints in place, so each is moved into the work folder only once it is whole.
    """

    def __init__(self, checkpoints: Checkpoints) -> None:
        self.checkpoints = checkpoints

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        control.should_save = state.global_step < state.max_steps and self.checkpoints.checkpoint_due()

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        folder = Path(args.output_dir, f"checkpoint-{state.global_step}")
        _save_weights_under_own_names(kwargs["model"], folder)
        self.checkpoints.store("checkpoint", lambda path: shutil.move(folder, path))


def _save_weights_under_own_names(model: PreTrainedModel, checkpoint: Path) -> None:
    """Replace the weights in a checkpoint by the same ones, named as the model names them.

    Trainer saves the names of the downloaded file, and on resuming skips those that the model lacks.
    """
    weights = {name: value.cpu().clone() for name, value in model.state_dict().items()}
    for weights_file in checkpoint.glob("model*.safetensors*"):
        weights_file.unlink()
    save_file(weights, checkpoint / _WEIGHTS_FILE, {"format": "pt"})


def _has_all_weights(checkpoint: Path, model: PreTrainedModel) -> bool:
    """Tell whether a checkpoint has a weight for each of the model's parameters."""
    saved_names = set[str]()
    for path in checkpoint.glob("*.safetensors"):
        with safe_open(path, "pt") as file:
            saved_names.update(file.keys())
    return all(name in saved_names for name, _ in model.named_parameters())


def _find_checkpoint(checkpoints: Checkpoints, model: PreTrainedModel) -> str | None:
    """Return the checkpoint to go on from, or None if training must start from the beginning."""
    checkpoint = checkpoints.find("checkpoint")
    if not checkpoint:
        return None
    if not _has_all_weights(checkpoint, model):
        logger.warning("The checkpoint lacks some of the model's weights, so training starts again.")
        return None
    logger.info("Resuming from a checkpoint.")
    return str(checkpoint)


def _split_batch_size(batch_size: int, splits: int) -> int:
    """Return the size of each of the equal parts in which a batch is run."""
    if batch_size % splits:
        raise DpsizeError(
            "The device ran out of memory, and the batch cannot be halved again. Lower the classifier's "
            "'max_length' or 'batch_size'."
        )
    return batch_size // splits


def _recipe_arguments(settings: TransformerSettings, device: torch.device, splits: int) -> dict[str, Any]:
    """Return the arguments of Trainer that depend on the recipe."""
    if settings.recipe == "trainer":
        return {
            "per_device_train_batch_size": _split_batch_size(settings.batch_size, splits),
            "learning_rate": settings.learning_rate,
        }
    return {
        "per_device_train_batch_size": _split_batch_size(_FAST_FACTOR * settings.batch_size, splits),
        "learning_rate": _FAST_FACTOR * settings.learning_rate,
        "warmup_steps": 0.06,
        "train_sampling_strategy": "group_by_length",
        "bf16": device.type == "cuda" and has_fast_bfloat16(device),
    }


def fine_tune(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    rows: list[dict[str, Any]],
    settings: TransformerSettings,
    seed: int,
    device: torch.device,
    work: Path | None = None,
    splits: int = 1,
) -> None:
    """Train the model in place on tokenized rows.

    With `work`, keep a checkpoint there and go on from it. Each batch is run in `splits` smaller ones.
    """
    callbacks: list[TrainerCallback] = [_ShowProgress()]
    checkpoint = None
    if work:
        checkpoints = Checkpoints(work)
        callbacks.append(_KeepCheckpoint(checkpoints))
        checkpoint = _find_checkpoint(checkpoints, model)
    recipe_arguments = _recipe_arguments(settings, device, splits)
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
            **recipe_arguments,
        )
        # With several GPUs in sight, Trainer would multiply the batch size by their number.
        arguments._n_gpu = min(arguments.n_gpu, 1)
        trainer = _FiniteTrainer(
            model=model,
            args=arguments,
            train_dataset=rows,
            data_collator=DataCollatorWithPadding(tokenizer),
            callbacks=callbacks,
        )
        trainer.train(resume_from_checkpoint=checkpoint)
