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
    """Raise a ValueError unless the prompt has exactly one place for the text."""
    if prompt.count("{text}") != 1:
        raise ValueError("'prompt' must hold {text} exactly once")


def load_writer(settings: GenerativeSettings, device: str) -> "Writer":
    """Load the model as the writer that fits its architecture, and refuse one that cannot write."""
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
    """The base of a mechanism that puts each text into a prompt, and has a language model answer it.

    Its settings must have `prompt`, `max_input_tokens` and `max_new_tokens`.
    """

    def __init__(self, settings: GenerativeSettings, device: str) -> None:
        self.settings = settings
        self.device = device
        self.truncation = Truncation()
        self.shard_size = 4 * settings.batch_size

    @cached_property
    def _model(self) -> "Writer":
        return load_writer(self.settings, self.device)

    @property
    def vocabulary_size(self) -> int:
        """Return the number of logits that the model gives for each token."""
        return self._model.model.get_output_embeddings().out_features

    def room(self) -> int:
        """Return the most tokens of a text that can both enter the prompt and be written again."""
        return min(self.settings.max_input_tokens, self.settings.max_new_tokens)

    def _prompt(self, text: str) -> str:
        """Return the prompt with the text in it. The text is cut, since the instruction may come last."""
        limit = self.settings.max_input_tokens
        kept_text = text[:READ_CHARACTERS]
        encoded = self._model.tokenizer(
            kept_text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        token_spans = encoded["offset_mapping"]
        self.truncation.add(text, len(token_spans), limit)
        if len(token_spans) > limit:
            _, end = token_spans[limit - 1]
            kept_text = kept_text[:end]
        return self.settings.prompt.replace("{text}", kept_text)

    def _prompt_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Return the tokens of each text's prompt."""
        return self._model.prompt_ids([self._prompt(text) for text in texts])

    def provenance(self) -> dict[str, Any]:
        return {"model_revision": self._model.revision, "decoding": "sampling", **self.truncation.counts()}
