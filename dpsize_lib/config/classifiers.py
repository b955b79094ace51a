"""Settings of the classifiers that measure utility and play the attacker."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, Tag

from dpsize_lib.config.base import Count, ModelSettings, Positive, Settings
from dpsize_lib.config.plugins import PLUGIN, Plugin, by_type
from dpsize_lib.plugins import CLASSIFIERS


class LinearSettings(Settings):
    deterministic: ClassVar[bool] = True

    type: Literal["linear"] = "linear"
    c: Positive = 1.0
    """Inverse regularisation strength of the SVM."""
    max_features: Count = 200_000
    """The most frequent word n-grams to keep, and as many character n-grams."""
    solver: Literal["exact", "quick"] = "exact"
    """'quick' stops after about a third of the passes."""


class TransformerSettings(ModelSettings):
    """Training settings default to those of the Hugging Face Trainer, as in the paper."""

    deterministic: ClassVar[bool] = False

    type: Literal["transformer"] = "transformer"
    model: str = "microsoft/deberta-v3-base"
    recipe: Literal["trainer", "fast"] = "trainer"
    """'fast' takes four times the batch size and learning rate, and batches texts of similar length."""
    epochs: Positive = 3.0
    batch_size: Count = 8
    learning_rate: Positive = 5e-5
    max_length: Annotated[int, Field(ge=8)] = 512
    """Tokens per text or pair; the model's own limit applies if it is lower."""
    long_texts: Literal["cut", "split"] = "split"
    """'split' trains on every piece of a longer text, and scores it by the mean over its pieces."""


class PluginClassifierSettings(Plugin):
    group = CLASSIFIERS
    built_in = ("linear", "transformer")

    deterministic: bool = False
    """Whether it ignores its seed, so that one fit stands for all."""


ClassifierSettings = Annotated[
    Annotated[LinearSettings, Tag("linear")]
    | Annotated[TransformerSettings, Tag("transformer")]
    | Annotated[PluginClassifierSettings, Tag(PLUGIN)],
    by_type(PluginClassifierSettings),
]
