"""What the mechanisms that prompt a language model share: loading it, and putting a text into the prompt."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.mechanisms.models.truncation import Truncating, Truncation
from dpsize_lib.mechanisms.settings import GenerativeSettings

if TYPE_CHECKING:
    from dpsize_lib.mechanisms.models.generation.writer import Writer

PARAPHRASE = "Document : {text}\nParaphrase of the document :"


def check_prompt(prompt: str) -> None:
    if prompt.count("{text}") != 1:
        raise ValueError("'prompt' must hold {text} exactly once")


def load_writer(settings: GenerativeSettings, device: str) -> "Writer":
    from transformers import MODEL_FOR_MASKED_LM_MAPPING, AutoConfig

    from dpsize_lib.mechanisms.models.generation.causal import Causal
    from dpsize_lib.mechanisms.models.generation.seq2seq import Seq2Seq
    from dpsize_lib.neural.hub import loading

    with loading(settings.model):
        config = AutoConfig.from_pretrained(settings.model, revision=settings.revision)
    if config.is_encoder_decoder:
        return Seq2Seq(settings, device)
    if type(config) in MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False):
        raise DpsizeError(
            f"The model '{settings.model}' is an encoder and writes no text. A paraphraser must be a "
            "sequence-to-sequence, decoder-only or chat model."
        )
    return Causal(settings, device)


class Paraphraser(Truncating):
    def __init__(self, settings: GenerativeSettings, device: str, prompt: str, max_input_tokens: int) -> None:
        self._model_settings, self.device, self.cut = settings, device, Truncation()
        self._template, self._max_input_tokens = prompt, max_input_tokens
        self.shard_size = 4 * settings.batch_size

    @cached_property
    def _model(self) -> "Writer":
        return load_writer(self._model_settings, self.device)

    @property
    def vocabulary_size(self) -> int:
        return self._model.model.get_output_embeddings().out_features

    def room(self) -> int:
        return min(self._max_input_tokens, self.settings.max_new_tokens)

    def _prompt(self, text: str) -> str:
        """Cut the text, not the prompt, whose instruction may come last."""
        limit, tokenizer = self._max_input_tokens, self._model.tokenizer
        read = text[:READ_CHARACTERS]
        encoded = tokenizer(read, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        spans = encoded["offset_mapping"]
        self.cut.add(text, len(spans), limit)
        return self._template.replace("{text}", read[: spans[limit - 1][1]] if len(spans) > limit else read)

    def _prompt_ids(self, texts: Sequence[str]) -> list[list[int]]:
        return self._model.prompt_ids([self._prompt(text) for text in texts])

    def provenance(self) -> dict[str, Any]:
        return {"model_revision": self._model.revision, "decoding": "sampling", **self.cut.counts()}
