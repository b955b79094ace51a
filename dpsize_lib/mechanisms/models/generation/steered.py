"""Whole sentences from a causal model, under a bias on its logits."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.generation.causal import Causal
from dpsize_lib.mechanisms.models.generation.writer import STOP
from dpsize_lib.mechanisms.settings import LanguageModelSettings

_PLAIN_TOKEN = re.compile(r" ?(?:[^\W\d_]+|\d{1,4})|[,.!?'-]|'[a-z]{1,2}")
"""Quotes, brackets, line breaks and parts of characters are left out, since they start junk."""
_FULL_STOPS = (".", "!", "?")
_ABBREVIATION = re.compile(r"\b(?:[A-Z][a-z]{0,3}|Corp|Calif|[a-z]|vs)\.$")
_CANDIDATES = 40
_TEMPERATURE = 0.8
_REPETITION_PENALTY = 4.0
_COMMA_PENALTY = 1.5
_RESTING_STRENGTH = 0.2
"""After a content word or a comma, only so much of a bias pushes. Otherwise texts become lists of nouns."""
_FIRST_END = 0.5
"""No text ends before this share of its most tokens."""
_LAST_PUSH = 8.0
"""The bias on a full stop grows from nothing at the first possible end to this at the last token."""


def token_spellings(tokenizer: Any) -> list[str]:
    """Return what each token adds to a text. Decoded alone, some tokens would lose their leading space."""
    anchor = tokenizer("a", add_special_tokens=False)["input_ids"]
    start = len(tokenizer.decode(anchor))
    pairs = [[*anchor, token] for token in range(len(tokenizer))]
    spelt = tokenizer.batch_decode(pairs, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return [text[start:] for text in spelt]


class SentenceWriter:
    """Samples texts that begin with a capital and end with a full stop."""

    def __init__(self, settings: LanguageModelSettings, device: str, max_new_tokens: int) -> None:
        self._writer = Causal(settings, device)
        self._max_new_tokens = max_new_tokens
        # A model may have more logits than its tokenizer has tokens, or fewer.
        logit_count = self._writer.model.get_output_embeddings().out_features
        self.spellings = (token_spellings(self._writer.tokenizer) + [""] * logit_count)[:logit_count]
        """What each logit's token adds to a text."""
        self._plain = self._allowing([bool(_PLAIN_TOKEN.fullmatch(token)) for token in self.spellings])
        self._capitals = self._allowing([token.lstrip()[:1].isupper() for token in self.spellings])
        self._full_stops = [number for number, token in enumerate(self.spellings) if token in _FULL_STOPS]
        self._commas = [number for number, token in enumerate(self.spellings) if token == ","]
        if not self._full_stops or not torch.isfinite(self._plain + self._capitals).any():
            raise DpsizeError(f"The model '{settings.model}' has no tokens to begin and end a sentence with.")

    def _allowing(self, is_allowed: list[bool]) -> torch.Tensor:
        """Return a bias that rules out all other tokens."""
        return torch.where(torch.tensor(is_allowed), 0.0, -torch.inf).to(self._writer.device)

    def _spell(self, tokens: list[int]) -> str:
        return "".join(self.spellings[token] for token in tokens).strip()

    def _is_whole(self, tokens: list[int]) -> bool:
        """Tell whether the tokens are enough, and end with the end of a sentence."""
        if len(tokens) < _FIRST_END * self._max_new_tokens or tokens[-1] not in self._full_stops:
            return False
        return not _ABBREVIATION.search(self._spell(tokens))

    @torch.inference_mode()
    def write(
        self, prompts: Sequence[str], biases: np.ndarray, is_content: np.ndarray, rng: np.random.Generator
    ) -> list[str | None]:
        """Return a text for each prompt, or None where the model did not end its sentence in time.

        `biases` has a row for each prompt and a column for each token. `is_content` marks the tokens that are
        content words, which become less likely once a text has them.
        """
        device = self._writer.device
        push = torch.from_numpy(biases.clip(min=0)).to(device)
        restraint = torch.from_numpy(biases.clip(max=0)).to(device) + self._plain
        penalties = torch.from_numpy(is_content).to(device) * _REPETITION_PENALTY
        penalties[self._commas] = _COMMA_PENALTY
        is_resting = torch.zeros(len(prompts), dtype=torch.bool, device=device)
        written: list[list[int]] = [[] for _ in prompts]

        def choose(logits: torch.Tensor, rows: list[int]) -> torch.Tensor:
            """Draw a token for each unfinished row, and stop the rows that it makes whole."""
            step = len(written[rows[0]])
            places = torch.tensor(rows, device=device)
            strength = torch.where(is_resting[places], _RESTING_STRENGTH, 1.0)
            unfinished = places if len(rows) < len(prompts) else slice(None)  # A slice copies nothing.
            scores = logits.float().add_(restraint[unfinished]).addcmul_(push[unfinished], strength[:, None])
            if step == 0:
                scores += self._capitals
            lateness = (step / self._max_new_tokens - _FIRST_END) / (1 - _FIRST_END)
            scores[:, self._full_stops] += _LAST_PUSH * max(0.0, lateness)

            top_scores, candidates = scores.topk(min(_CANDIDATES, scores.shape[1]), sorted=False)
            noise = torch.from_numpy(rng.gumbel(size=top_scores.shape)).to(top_scores)
            winners = (top_scores / _TEMPERATURE + noise).argmax(dim=1, keepdim=True)
            chosen = candidates.gather(1, winners)[:, 0]
            restraint[places, chosen] -= penalties[chosen]
            is_resting[places] = penalties[chosen] > 0

            has_ended = []
            for row, token in zip(rows, chosen.tolist(), strict=True):
                written[row].append(token)
                has_ended.append(self._is_whole(written[row]))
            return chosen.masked_fill(torch.tensor(has_ended, device=device), STOP)

        decoder, logits = self._writer.start(self._writer.prompt_ids(prompts), self._max_new_tokens)
        self._writer.write(decoder, logits, choose, [self._max_new_tokens] * len(prompts))
        return [self._spell(tokens) if self._is_whole(tokens) else None for tokens in written]
