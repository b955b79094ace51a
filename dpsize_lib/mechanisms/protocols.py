"""What every mechanism does, and the further abilities that one may have."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard, TypeVar, runtime_checkable

import numpy as np

from dpsize_lib.mechanisms.guarantee import Guarantee

if TYPE_CHECKING:
    import torch

    from dpsize_lib.mechanisms.models.generation.meter import Limits
    from dpsize_lib.mechanisms.models.generation.token_sampler import TicketSampler

T = TypeVar("T")
Pick = Callable[["torch.Tensor", "Limits", list[int]], "torch.Tensor"]
"""From the paraphraser's logits, the limits and the numbers of some texts to a token for each."""
WritePieces = Callable[["Mechanism", list[str]], list[str]]
"""From a mechanism and some pieces of texts to a rewrite of each."""


class Mechanism(Protocol):
    shard_size: int
    """How many texts `rewrite` should be given at once."""

    def guarantee(self) -> Guarantee:
        """What `rewrite` delivers. Needs no text and no model weights."""

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        """One rewrite per text, in order, with all randomness taken from `rng`."""

    def provenance(self) -> dict[str, Any]:
        """What to record beside the rewrites, such as the model's revision."""


@runtime_checkable
class Wrapper(Protocol):
    """Passes on the abilities of another object."""

    def unwrapped(self) -> object: ...


def offers(mechanism: object, ability: type[T]) -> TypeGuard[T]:
    return (
        offers(mechanism.unwrapped(), ability)
        if isinstance(mechanism, Wrapper)
        else isinstance(mechanism, ability)
    )


@runtime_checkable
class HasDistance(Protocol):
    def distance(self, first: str, second: str) -> float:
        """The loss between two texts is at most epsilon times this."""


@runtime_checkable
class NamesPairs(Protocol):
    def audit_pairs(self) -> list[tuple[str, str]]:
        """Texts for the audit to tell apart, on which the claim is at its tightest."""


@runtime_checkable
class ListsOutputs(Protocol):
    def log_probabilities(self, text: str) -> np.ndarray | None:
        """Of every output, in one order for all texts. None for a text that has too many."""


@runtime_checkable
class GivesLikelihood(Protocol):
    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """For each pair, the log of the chance that the text gets this rewrite."""


@runtime_checkable
class ChangesWords(Protocol):
    """Each token is rewritten by itself, in its place."""

    def log_channel(self, tokens: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The log of the chance that tokens[before] comes out as tokens[after], for arrays of one shape."""

    def sources(self, tokens: np.ndarray) -> np.ndarray:
        """A row for each token, of the words that are likeliest to come out as it."""


@runtime_checkable
class SamplesTokens(Protocol):
    """The audit gives its sampler the most unlike logits there are."""

    @property
    def sampler(self) -> "TicketSampler": ...

    @property
    def vocabulary_size(self) -> int: ...


@runtime_checkable
class SpendsBudget(Protocol):
    """The audit makes it write the same tokens for two texts, under the most unlike logits there are."""

    temperature: float

    def write_metered(self, texts: Sequence[str], pick: Pick) -> list[list[int]]: ...


@runtime_checkable
class HasFixedOutputs(Protocol):
    def public_outputs(self) -> Sequence[str]:
        """All that it can answer, whatever the text. The order is that of `log_probabilities`."""


@runtime_checkable
class AddsGaussianNoise(Protocol):
    """The audit measures its sensitivity and its noise."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def release(self, states: "torch.Tensor", rng: np.random.Generator) -> "torch.Tensor": ...


@runtime_checkable
class CopiesTokens(Protocol):
    def passed_through(self, texts: Sequence[str]) -> tuple[int, int]:
        """How many tokens reach the output with no noise, and how many there are."""


@runtime_checkable
class MasksWords(Protocol):
    def unknown(self, tokens: np.ndarray) -> np.ndarray:
        """Which of these it cannot keep, since its vocabulary lacks them."""


@runtime_checkable
class ReadsPart(Protocol):
    def room(self) -> int:
        """The most tokens of a text that can reach its rewrite."""

    def count_tokens(self, text: str) -> int: ...


@runtime_checkable
class SharesBudget(Protocol):
    def shared_among(self, count: int) -> "Mechanism":
        """A mechanism with the same model, of which so many runs together keep to this one's guarantee."""


@runtime_checkable
class WritesPieces(Protocol):
    """The audit watches which mechanism gets which pieces, and adds up their losses."""

    def rewrite_pieces(self, texts: Sequence[str], write: WritePieces) -> list[str]: ...


@runtime_checkable
class ChecksCorpus(Protocol):
    def check_corpus(self, texts: Iterable[str], name: str) -> None:
        """Raise a DpsizeError if the guarantee would not hold for these texts."""


def check_mechanism(mechanism: object, texts: Iterable[str], corpus: str) -> None:
    if offers(mechanism, ChecksCorpus):
        mechanism.check_corpus(texts, corpus)
