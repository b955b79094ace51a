"""Finding the names and identifiers in a text."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from dpsize_lib.config.base import ModelSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.text.identifiers import Span, find_identifiers
from dpsize_lib.neural.batches import Batcher

if TYPE_CHECKING:
    from transformers import BatchEncoding

WORD = re.compile(r"[^\W\d_]{2,}")
_INNER_WORD = re.compile(r"(?<=[\w,;] )[^\W\d_]{2,}")
"""A word that does not start a sentence."""
_CATEGORY_OF_TAG = {
    "PER": "person",
    "PERSON": "person",
    "LOCATION": "place",
    "ORGANIZATION": "organisation",
    "LOC": "place",
    "ORG": "organisation",
    "GPE": "place",
    "FAC": "place",
}
_FAR_EARLIER = 2
"""Headings make "World" a little commoner than "world", and only a name is far commoner with a capital."""
_WINDOW_TOKENS = 256
_OVERLAP_TOKENS = 32
_WINDOWS_AT_ONCE = 8


class TaggerSettings(ModelSettings):
    """A model that tags the names of people, places and organisations."""

    model: str = "dslim/bert-base-NER"


class Tagger:
    """Finds names with a model for token classification."""

    def __init__(self, settings: ModelSettings, device: str) -> None:
        from transformers import AutoModelForTokenClassification

        from dpsize_lib.neural.devices import resolve_device
        from dpsize_lib.neural.hub import loading, resolved_revision
        from dpsize_lib.neural.kernels import accelerate
        from dpsize_lib.neural.models import load_tokenizer

        self.name = settings.model
        self.device = resolve_device(device)
        with loading(self.name):
            self.model = AutoModelForTokenClassification.from_pretrained(
                self.name, revision=settings.revision
            )
        self.categories = _categories_of_labels(self.model.config.id2label)
        if not self.categories:
            raise DpsizeError(f"The tagger '{self.name}' has no label for people, places or organisations.")
        self.tokenizer = load_tokenizer(self.name, settings.revision)
        self.revision = resolved_revision(self.name, settings.revision)
        accelerate(self.model.to(self.device).eval())
        self._usual_spellings: dict[str, str] = {}

    def __call__(self, texts: Sequence[str]) -> list[list[Span]]:
        """Return for each text the words that the model puts in a name. A long text is read whole."""
        windows = self._cut_into_windows(texts)
        labels_by_window = self._predict_labels(windows["input_ids"])
        spans_by_text: list[list[Span]] = [[] for _ in texts]
        for window, labels in enumerate(labels_by_window):
            spans = spans_by_text[windows["overflow_to_sample_mapping"][window]]
            # The labels may go on into the padding of their batch.
            for word, label in zip(windows.word_ids(window), labels, strict=False):
                if word is not None and label in self.categories:
                    start, end = windows.word_to_chars(window, word)
                    spans.append(Span(start, end, self.categories[label]))
        return spans_by_text

    def _usual_spelling(self, word: str) -> str:
        """Return a word in lower case or with a capital, whichever the tokenizer has met more often.

        That shows in fewer tokens, or in a far earlier one. A word that is rare either way gets the capital.
        """
        spellings = [word.lower(), word.capitalize()]
        if any(len(spelling) != len(word) for spelling in spellings):  # Every character must keep its place.
            return word
        lower, capital = self.tokenizer([f" {form}" for form in spellings], add_special_tokens=False)[
            "input_ids"
        ]
        is_lower_commoner = len(lower) < len(capital)
        if len(lower) == len(capital) == 1:
            is_lower_commoner = lower[0] <= _FAR_EARLIER * capital[0]
        return spellings[0] if is_lower_commoner else spellings[1]

    def recased(self, text: str) -> str:
        """Return the text with the usual spelling of each word that is all in one case."""

        def respell(match: re.Match[str]) -> str:
            word = match[0]
            if not word.islower() and not word.isupper():
                return word
            if word not in self._usual_spellings:
                self._usual_spellings[word] = self._usual_spelling(word)
            return self._usual_spellings[word]

        return WORD.sub(respell, text)

    def in_other_case(self, texts: Sequence[str], respell: Callable[[str], str]) -> list[list[Span]]:
        """Return the names in each text once it is respelt, or none if that leaves it as it is."""
        respelt = {row: respell(text) for row, text in enumerate(texts)}
        changed = {row: text for row, text in respelt.items() if text != texts[row]}
        spans_of = dict(zip(changed, self(list(changed.values())), strict=True)) if changed else {}
        return [spans_of.get(row, []) for row in range(len(texts))]

    def _cut_into_windows(self, texts: Sequence[str]) -> "BatchEncoding":
        """Return the texts' tokens, in overlapping windows that fit the model."""
        from dpsize_lib.neural.models import token_limit

        window_tokens = min(_WINDOW_TOKENS, token_limit(self.model, self.tokenizer))
        return self.tokenizer(
            list(texts),
            truncation=True,
            max_length=window_tokens,
            stride=min(_OVERLAP_TOKENS, window_tokens // 2),
            return_overflowing_tokens=True,
        )

    def _predict_labels(self, windows: list[list[int]]) -> list[list[int]]:
        """Return the number of the likeliest label for each token of each window."""
        import torch

        from dpsize_lib.neural.models import require_finite

        @torch.inference_mode()
        def predict_batch(rows: list[int]) -> list[list[int]]:
            unpadded = {"input_ids": [windows[row] for row in rows]}
            batch = self.tokenizer.pad(unpadded, padding_side="right", return_tensors="pt").to(self.device)
            logits = self.model(**batch).logits
            require_finite(logits, self.name)
            return logits.argmax(dim=2).tolist()

        lengths = [len(window) for window in windows]
        return Batcher(_WINDOWS_AT_ONCE).map(predict_batch, lengths)


def _categories_of_labels(labels: dict[int, str]) -> dict[int, str]:
    """Return the category of each label that marks a name, such as "B-PER", by the label's number."""
    categories = {}
    for number, label in labels.items():
        tag = label.upper().split("-")[-1]
        if tag in _CATEGORY_OF_TAG:
            categories[number] = _CATEGORY_OF_TAG[tag]
    return categories


def _find_capitalised_words(text: str) -> list[Span]:
    """Return the capitalised words that do not start a sentence."""
    words = _INNER_WORD.finditer(text)
    return [Span(word.start(), word.end(), "name") for word in words if word[0].istitle()]


def merge_spans(text: str, spans: list[Span]) -> list[Span]:
    """Join spans that overlap, or that only a space or a hyphen parts. The first one gives the category."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and text[merged[-1].end : span.start] in ("", " ", "-"):
            previous = merged.pop()
            merged.append(Span(previous.start, max(previous.end, span.end), previous.category))
        else:
            merged.append(span)
    return [_drop_trailing_space(text, span) for span in merged]


def _drop_trailing_space(text: str, span: Span) -> Span:
    name = text[span.start : span.end].rstrip()
    return Span(span.start, span.start + len(name), span.category)


def find_name_spans(texts: Sequence[str], tagger: Tagger | None) -> list[list[Span]]:
    """Return for each text where its names and identifiers stand, in order and without overlaps.

    A tagger goes by capitals, so it also reads the text in its usual case. Without a tagger, a capitalised
    word inside a sentence counts as a name.
    """
    distinct_texts = list(dict.fromkeys(texts))
    if tagger is not None and distinct_texts:
        readings = zip(
            tagger(distinct_texts), tagger.in_other_case(distinct_texts, tagger.recased), strict=True
        )
        names_by_text = [recased + as_typed for as_typed, recased in readings]
    else:
        names_by_text = [_find_capitalised_words(text) for text in distinct_texts]
    spans_of = {}
    for text, names in zip(distinct_texts, names_by_text, strict=True):
        spans_of[text] = merge_spans(text, names + find_identifiers(text))
    return [list(spans_of[text]) for text in texts]
