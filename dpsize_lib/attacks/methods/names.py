"""Finding the names and identifiers in a text."""

import re
from collections.abc import Sequence

from dpsize_lib.config.base import ModelSettings
from dpsize_lib.errors import DpsizeError

Span = tuple[int, int]
_IDENTIFIER = re.compile(
    r"""(?:https?://|www\.)\S+
      | [\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+
      | @\w+
      | \d{1,6}\ (?:[A-Z]\w*\ ){1,3}(?=(?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Boulevard|Square|Way)\b)
      | (?:[^\W\d]{1,8}-?)?\d(?:[ ()/-]{0,2}\d){4,}\w*""",
    re.VERBOSE,
)
_INNER_WORD = re.compile(r"(?<=[\w,;] )[^\W\d_]{2,}")
_KINDS = ("PER", "LOC", "ORG", "GPE", "FAC")
_WINDOW, _OVERLAP, _TEXTS_AT_ONCE = 256, 32, 8


def _capitalised(text: str) -> list[Span]:
    return [word.span() for word in _INNER_WORD.finditer(text) if word[0].istitle()]


def _tagged(texts: Sequence[str], tagger: ModelSettings, device: str) -> list[list[Span]]:
    """The words that the tagger puts in a name. A long text is read whole, in windows."""
    import torch
    from transformers import AutoModelForTokenClassification

    from dpsize_lib.neural.batches import Batcher
    from dpsize_lib.neural.kernels import accelerate
    from dpsize_lib.neural.models import load_tokenizer, loading, require_finite, resolve_device

    with loading(tagger.model):
        model = AutoModelForTokenClassification.from_pretrained(tagger.model, revision=tagger.revision)
    named = [
        number for number, label in model.config.id2label.items() if any(kind in label for kind in _KINDS)
    ]
    if not named:
        raise DpsizeError(f"The tagger '{tagger.model}' has no label for people, places or organisations.")
    place, tokenizer = resolve_device(device), load_tokenizer(tagger.model, tagger.revision)
    accelerate(model.to(place).eval())
    windows = tokenizer(
        list(texts), truncation=True, max_length=_WINDOW, stride=_OVERLAP, return_overflowing_tokens=True
    )

    @torch.inference_mode()
    def tag(rows: list[int]) -> list[list[int]]:
        ids = {"input_ids": [windows["input_ids"][row] for row in rows]}
        logits = model(**tokenizer.pad(ids, padding_side="right", return_tensors="pt").to(place)).logits
        require_finite(logits, tagger.model)
        return logits.argmax(dim=2).tolist()

    found: list[list[Span]] = [[] for _ in texts]
    for row, labels in enumerate(Batcher(_TEXTS_AT_ONCE).map(tag, list(map(len, windows["input_ids"])))):
        words = {word for word, label in zip(windows.word_ids(row), labels, strict=False) if label in named}
        spans = (windows.word_to_chars(row, word) for word in words - {None})
        found[windows["overflow_to_sample_mapping"][row]] += [(span.start, span.end) for span in spans]
    return found


def _joined(text: str, spans: list[Span]) -> list[str]:
    """Spans that overlap, or that only a space or a hyphen parts, are one name."""
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        if merged and text[merged[-1][1] : start] in ("", " ", "-"):
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return [text[start:end].strip() for start, end in merged]


def find_names(texts: Sequence[str], tagger: ModelSettings | None, device: str = "cpu") -> list[list[str]]:
    """Without a tagger, a capitalised word inside a sentence counts as a name."""
    named = _tagged(texts, tagger, device) if tagger else list(map(_capitalised, texts))
    return [
        _joined(text, [*spans, *(found.span() for found in _IDENTIFIER.finditer(text))])
        for text, spans in zip(texts, named, strict=True)
    ]
