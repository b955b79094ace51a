"""Finding the names and identifiers in a text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dpsize_lib.config.base import ModelSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.batches import Batcher

_IDENTIFIER = re.compile(
    r"""(?P<link>(?i:https?://|www\.)\S+)
      | (?P<email>[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+)
      | (?P<handle>@\w+)
      | (?P<address>\d{1,6}\ (?:[A-Z]\w*\ ){1,3}
          (?=(?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Boulevard|Square|Way)\b))
      | (?P<number>\d{3}\.\d{3}\.\d{4}\b|(?:[^\W\d]{1,8}-?)?\d(?:[ ()/-]{0,2}\d){4,}\w*)""",
    re.VERBOSE,
)
_INNER_WORD = re.compile(r"(?<=[\w,;] )[^\W\d_]{2,}")
_KINDS = {
    "PER": "person",
    "PERSON": "person",
    "LOCATION": "place",
    "ORGANIZATION": "organisation",
    "LOC": "place",
    "ORG": "organisation",
    "GPE": "place",
    "FAC": "place",
}
_WINDOW, _OVERLAP, _TEXTS_AT_ONCE = 256, 32, 8


class Span(NamedTuple):
    start: int
    end: int
    kind: str


class TaggerSettings(ModelSettings):
    model: str = "dslim/bert-base-NER"


class Tagger:
    def __init__(self, settings: ModelSettings, device: str) -> None:
        from transformers import AutoModelForTokenClassification

        from dpsize_lib.neural.kernels import accelerate
        from dpsize_lib.neural.models import load_tokenizer, loading, resolve_device, resolved_revision

        self.name, self.device = settings.model, resolve_device(device)
        with loading(self.name):
            self.model = AutoModelForTokenClassification.from_pretrained(
                self.name, revision=settings.revision
            )
        labels = self.model.config.id2label.items()
        self.kinds = {
            number: kind
            for number, label in labels
            for tag, kind in _KINDS.items()
            if label.upper().rpartition("-")[2] == tag
        }
        if not self.kinds:
            raise DpsizeError(f"The tagger '{self.name}' has no label for people, places or organisations.")
        self.tokenizer = load_tokenizer(self.name, settings.revision)
        self.revision = resolved_revision(self.name, settings.revision)
        accelerate(self.model.to(self.device).eval())

    def __call__(self, texts: Sequence[str]) -> list[list[Span]]:
        """The words that it puts in a name. A long text is read whole, in windows."""
        import torch

        from dpsize_lib.neural.models import require_finite, token_limit

        window = min(_WINDOW, token_limit(self.model, self.tokenizer))
        windows = self.tokenizer(
            list(texts),
            truncation=True,
            max_length=window,
            stride=min(_OVERLAP, window // 2),
            return_overflowing_tokens=True,
        )

        @torch.inference_mode()
        def tag(rows: list[int]) -> list[list[int]]:
            ids = {"input_ids": [windows["input_ids"][row] for row in rows]}
            batch = self.tokenizer.pad(ids, padding_side="right", return_tensors="pt").to(self.device)
            require_finite(logits := self.model(**batch).logits, self.name)
            return logits.argmax(dim=2).tolist()

        found: list[list[Span]] = [[] for _ in texts]
        for row, labels in enumerate(Batcher(_TEXTS_AT_ONCE).map(tag, list(map(len, windows["input_ids"])))):
            found[windows["overflow_to_sample_mapping"][row]] += [
                Span._make([*windows.word_to_chars(row, word), self.kinds[label]])
                for word, label in zip(windows.word_ids(row), labels, strict=False)
                if word is not None and label in self.kinds
            ]
        return found


def _capitalised(text: str) -> list[Span]:
    return [Span(*word.span(), "name") for word in _INNER_WORD.finditer(text) if word[0].istitle()]


def _joined(text: str, spans: list[Span]) -> list[Span]:
    """Spans that overlap, or that only a space or a hyphen parts, are one name, of the first one's kind."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and text[merged[-1].end : span.start] in ("", " ", "-"):
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return [span._replace(end=span.start + len(text[span.start : span.end].rstrip())) for span in merged]


def name_spans(texts: Sequence[str], tagger: Tagger | None) -> list[list[Span]]:
    """Without a tagger, a capitalised word inside a sentence counts as a name."""
    distinct = list(dict.fromkeys(texts))
    named = tagger(distinct) if tagger and distinct else list(map(_capitalised, distinct))
    found = {
        text: _joined(
            text, [*spans, *(Span(*one.span(), str(one.lastgroup)) for one in _IDENTIFIER.finditer(text))]
        )
        for text, spans in zip(distinct, named, strict=True)
    }
    return [found[text] for text in texts]


def find_names(texts: Sequence[str], tagger: ModelSettings | None, device: str = "cpu") -> list[list[str]]:
    spans = name_spans(texts, Tagger(tagger, device) if tagger else None)
    return [[text[start:end] for start, end, _ in some] for text, some in zip(texts, spans, strict=True)]
