"""The settings of the model that `inversion` fine-tunes. They stand apart so as to import no torch."""

from dpsize_lib.config.base import Count, ModelSettings, Positive


class InverterSettings(ModelSettings):
    model: str = "google/flan-t5-base"
    steps: Count = 2000
    batch_size: Count = 16
    learning_rate: Positive = 3e-4
    max_tokens: Count = 128
    """Of each text and each rewrite."""
