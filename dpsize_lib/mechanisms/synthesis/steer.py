"""Steering: a language model writes, pushed towards the words of each label. It needs no pool."""

import re
import time
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field

from dpsize_lib.config.base import Allowance, Count
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import OWN_DESIGN
from dpsize_lib.mechanisms.settings import LanguageModelSettings
from dpsize_lib.mechanisms.summary import Summary, written_rows
from dpsize_lib.mechanisms.synthesis.closeness import EMBEDDINGS, label_cosines, merits
from dpsize_lib.mechanisms.synthesis.measuring import SumSynthesizer, SynthesizerSettings
from dpsize_lib.mechanisms.synthesis.sums import Statistic
from dpsize_lib.mechanisms.synthesis.word_guide import WORDS, Vocabulary, WordGuide
from dpsize_lib.mechanisms.text.blocked import Blocklist
from dpsize_lib.mechanisms.text_vectors import TextVectors
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.store.checkpoints import Checkpoints, Shard, load_or_make_shard

if TYPE_CHECKING:
    from dpsize_lib.mechanisms.models.generation.steered import SentenceWriter

_DEFAULT_ROWS = 2000
_WORDS_SHARE = 0.7
_DRAFTS_PER_ROW = 1.25
_MOST_TRIES_PER_DRAFT = 20
_STUTTER = re.compile(r"\b(\w+)\W+\1\b|[,.!?'-]{2}(?<!\.,)", re.IGNORECASE)
"""A word that is said twice, or two marks in a row other than those of "Inc.,"."""


class SteerSettings(SynthesizerSettings, LanguageModelSettings):
    type: Literal["steer"] = "steer"
    model: str = "distilbert/distilgpt2"
    """Any causal language model."""
    batch_size: Count = 128
    max_new_tokens: Annotated[Count, Field(ge=8)] = 40
    """The most tokens of a row. Each has at least half as many."""
    prompt: Annotated[str, Field(pattern=r"\{words\}")] = "Keywords: {words}\nSummary:"
    """What the model is asked, with {words} for a few of a label's words. It must be public."""

    allowance = Allowance(8000, 6, 60, 0.05)

    def create_synthesizer(self, budget: float | None, device: str, vectors: TextVectors) -> "Steer":
        return Steer(self, budget, device, vectors)

    def embedded_source(self) -> dict[str, Any]:
        return {"type": self.type, "model": self.model, "revision": self.revision}

    def embedded_texts(self) -> list[str]:
        return Vocabulary.of_model(self).words

    def seconds_to_write(self, device: str) -> float:
        """Time one batch, and scale it up. About a tenth of the drafts are not usable."""
        from dpsize_lib.mechanisms.models.generation.steered import SentenceWriter

        writer = SentenceWriter(self, device, self.max_new_tokens)
        no_bias = np.zeros((self.batch_size, len(writer.spellings)), np.float32)
        started = time.perf_counter()
        writer.write([self.prompt] * self.batch_size, no_bias, no_bias[0] > 0, np.random.default_rng(0))
        batches = 1.1 * _DRAFTS_PER_ROW * (self.rows or _DEFAULT_ROWS) / self.batch_size
        return batches * (time.perf_counter() - started)

    def substitute(self) -> str:
        return (
            f"The language model {self.model} wrote each text, steered by a noisy summary of the corpus. "
            "It makes things up, also about real people and firms."
        )

    def advice_on_use(self) -> str:
        return "Add people, study a larger budget, or give steer more 'rows' or a larger 'model'."


class Steer(SumSynthesizer):
    """Measures each label's words and mean embedding, has drafts written, and keeps those that suit best."""

    caveats = (OWN_DESIGN,)
    work: Path | None = None

    def __init__(
        self, settings: SteerSettings, budget: float | None, device: str, vectors: TextVectors
    ) -> None:
        super().__init__(settings, budget, vectors)
        self.settings: SteerSettings = settings
        self._device = device
        self._blocklist = Blocklist(settings.never_write) if settings.never_write else None

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary.of_model(self.settings)

    @cached_property
    def _writer(self) -> "SentenceWriter":
        from dpsize_lib.mechanisms.models.generation.steered import SentenceWriter

        return SentenceWriter(self.settings, self._device, self.settings.max_new_tokens)

    @cached_property
    def _word_of_token(self) -> np.ndarray:
        return self._vocabulary.positions(self._writer.spellings)

    def statistics(self, label_count: int) -> list[Statistic]:
        return [
            Statistic(WORDS, _WORDS_SHARE, self._vocabulary.weights),
            Statistic(EMBEDDINGS, 1 - _WORDS_SHARE, self.vectors),
        ]

    def _is_usable(self, text: str | None) -> bool:
        """Tell whether a draft is whole, does not stutter, and has no blocked word."""
        if text is None or _STUTTER.search(text):
            return False
        return self._blocklist is None or self._blocklist.masked(text) == text

    def _write_batch(self, guide: WordGuide, labels: np.ndarray, seed: int) -> Shard:
        """Return the usable ones of a draft for each of these numbers of labels."""
        rng = np.random.default_rng(seed)
        prompts = []
        for label in labels:
            prompts.append(self.settings.prompt.replace("{words}", ", ".join(guide.keywords(label, rng))))
        word_of_token = self._word_of_token
        is_word = word_of_token >= 0
        biases = np.where(is_word, guide.biases()[:, word_of_token], 0).astype(np.float32)
        is_content = is_word & self._vocabulary.is_content[word_of_token]
        texts = self._writer.write(prompts, biases[labels], is_content, rng)
        is_usable = np.array([self._is_usable(text) for text in texts])
        drafts = pa.table({"text": pa.array(texts, pa.string()), "label": labels})
        return drafts.filter(is_usable), {}

    def _drafts(self, summary: Summary, wanted: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        """Return at least so many distinct drafts of each label. Each batch corrects the bias of the next."""
        word_noise = self.sigma_of_sums(_WORDS_SHARE)
        guide = WordGuide(summary, self._vocabulary, self.vectors(self._vocabulary.words), word_noise)
        checkpoints = Checkpoints(self.work) if self.work else None
        progress = Progress(int(wanted.sum()), "drafts")
        drafts: dict[str, int] = {}
        missing = wanted
        for number in range(_MOST_TRIES_PER_DRAFT * (1 + wanted.sum() // self.settings.batch_size)):
            open_places = np.repeat(np.arange(len(wanted)), 2 * missing)
            labels = rng.permutation(open_places)[: self.settings.batch_size]
            write_batch = partial(self._write_batch, guide, labels, int(rng.integers(2**63)))
            batch = load_or_make_shard(checkpoints, number, write_batch)[0].to_pydict()
            guide.observe(batch["text"], batch["label"])
            drafts = dict(zip(batch["text"], batch["label"], strict=True)) | drafts
            missing = (wanted - np.bincount(list(drafts.values()), minlength=len(wanted))).clip(0)
            progress.advance(int(wanted.sum() - missing.sum()) - progress.done)
            if not missing.any():
                return pd.DataFrame({"text": list(drafts), "label": list(drafts.values())})
        raise DpsizeError(
            f"The model '{self.settings.model}' writes too few whole and distinct sentences. Raise "
            "'max_new_tokens', or choose another 'model'."
        )

    def write(self, summary: Summary, rows: int | None, rng: np.random.Generator) -> pd.DataFrame:
        """Return each label's best drafts, the most typical first."""
        wanted = summary.rows_per_label(rows or _DEFAULT_ROWS)
        drafts = self._drafts(summary, np.ceil(_DRAFTS_PER_ROW * wanted).astype(int), rng)
        draft_merits = merits(label_cosines(self.vectors(drafts["text"].tolist()), summary))
        best_first = drafts.iloc[np.argsort(-draft_merits[drafts.index, drafts["label"]], kind="stable")]
        texts = {}
        for number, label in enumerate(summary.labels):
            texts[label] = best_first.loc[best_first["label"] == number, "text"].head(wanted[number]).tolist()
        return written_rows(texts)
