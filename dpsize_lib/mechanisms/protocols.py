"""What a rewriter and a synthesizer do, and the further abilities that one may have."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard, TypeVar, runtime_checkable

import numpy as np

from dpsize_lib.mechanisms.guarantee import Guarantee

if TYPE_CHECKING:
    import pandas as pd
    import torch

    from dpsize_lib.mechanisms.summary import Summary

T = TypeVar("T")


class Mechanism(Protocol):
    """Rewrites texts under a stated guarantee."""

    shard_size: int
    """`rewrite` should be given this many texts at once."""

    def guarantee(self) -> Guarantee:
        """Return what `rewrite` delivers. This needs no text and no model weights."""

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        """Return one rewrite per text, in order, with all randomness taken from `rng`."""

    def provenance(self) -> dict[str, Any]:
        """Return what to record beside the rewrites, such as the model's revision."""


class Synthesizer(Protocol):
    """Writes a new corpus, under a guarantee for each person. Only `measure` sees the real one."""

    def guarantee(self) -> Guarantee:
        """Return what `measure` delivers, with the unit "person". This needs no text and no model weights."""

    def measure(self, rows: "pd.DataFrame", rng: np.random.Generator) -> "Summary":
        """Return a noisy summary of rows that have a `text`, a `label` and a number as `person`."""

    def write(self, summary: "Summary", rows: int | None, rng: np.random.Generator) -> "pd.DataFrame":
        """Return so many rows with a `text` and a `label`, or for None as many as it sees fit.

        The summary has at least one label. A data sheet goes by the first rows of each label.
        """


@runtime_checkable
class AddsGaussianSums(Protocol):
    """Has a summary whose numbers are sums with Gaussian noise. The audit measures both exactly."""

    gaussian_sums: bool


@runtime_checkable
class ResumesWriting(Protocol):
    """Can go on writing after a kill, if `work` names a folder for what it has finished."""

    work: Path | None


@runtime_checkable
class Wrapper(Protocol):
    """Passes on the abilities of another object."""

    def unwrapped(self) -> object:
        """Return the object inside."""


def offers(mechanism: object, ability: type[T]) -> TypeGuard[T]:
    """Tell whether the mechanism has an ability. For a `Wrapper`, the object inside decides."""
    if isinstance(mechanism, Wrapper):
        return offers(mechanism.unwrapped(), ability)
    return isinstance(mechanism, ability)


@runtime_checkable
class HasDistance(Protocol):
    """Bounds the loss between two texts by how far apart they are."""

    def distance(self, first: str, second: str) -> float:
        """Return a distance such that the loss between the two texts is at most epsilon times it."""


@runtime_checkable
class NamesPairs(Protocol):
    """Knows on which texts the audit should try it."""

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Return texts for the audit to tell apart, on which the claim is at its tightest."""


@runtime_checkable
class ListsOutputs(Protocol):
    """Can state the whole distribution of a text's rewrites."""

    def log_probabilities(self, text: str) -> np.ndarray | None:
        """Return the log of every output's chance, in one order for all texts.

        The result is None for a text that has too many outputs.
        """


@runtime_checkable
class GivesLikelihood(Protocol):
    """Can state how likely it is to give a certain rewrite."""

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Return, for each pair, the log of the chance that the text gets this rewrite."""


@runtime_checkable
class ChangesWords(Protocol):
    """Rewrites each token by itself, in its place."""

    def log_channel(self, tokens: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the log of the chance that tokens[before] comes out as tokens[after].

        `before` and `after` have one shape, which is also that of the result.
        """

    def sources(self, tokens: np.ndarray) -> np.ndarray:
        """Return a row for each token, of the words that are likeliest to come out as it."""


class GivesTickets(Protocol):
    """What the audit sees of a token sampler."""

    def tickets(self, logits: "torch.Tensor") -> "torch.Tensor":
        """Return integer weights, exactly proportional to the probabilities with which tokens are drawn."""


@runtime_checkable
class SamplesTokens(Protocol):
    """Draws each token privately. The audit gives its sampler the most unlike logits there are."""

    @property
    def sampler(self) -> GivesTickets:
        """Return the sampler that draws its tokens."""

    @property
    def vocabulary_size(self) -> int:
        """Return the number of logits that the sampler gets for each token."""


class LimitsTickets(Protocol):
    """What a `Pick` sees of the limits that a budget puts on the next token of some texts."""

    @property
    def spent(self) -> "torch.Tensor":
        """Tell for each text whether its budget pays for no further token."""

    def tickets(self, logits: "torch.Tensor", temperature: float) -> "torch.Tensor":
        """Return integer weights that follow the softmax as far as the limits allow."""


Pick = Callable[["torch.Tensor", LimitsTickets, list[int]], "torch.Tensor"]
"""A pick takes the paraphraser's logits, the limits and some texts' numbers, and names a token for each."""


@runtime_checkable
class SpendsBudget(Protocol):
    """Pays for each token out of one budget.

    The audit makes it write the same tokens for two texts, under the most unlike logits there are.
    """

    temperature: float

    def write_metered(self, texts: Sequence[str], pick: Pick) -> list[list[int]]:
        """Return for each text the tokens that `pick` names, until the text's budget is spent."""


@runtime_checkable
class HasFixedOutputs(Protocol):
    """Answers with one of a list of texts that is fixed beforehand."""

    def public_outputs(self) -> Sequence[str]:
        """Return all that it can answer, whatever the text, in the order of `log_probabilities`."""


@runtime_checkable
class AddsGaussianNoise(Protocol):
    """Clips a model's states and adds Gaussian noise. The audit measures its sensitivity and its noise."""

    @property
    def shape(self) -> tuple[int, int]:
        """Return the number of positions and of dimensions that are released for one text."""

    def release(self, states: "torch.Tensor", rng: np.random.Generator) -> "torch.Tensor":
        """Return the states of a batch of texts after the clip and the noise."""


@runtime_checkable
class CopiesTokens(Protocol):
    """Leaves certain tokens unprotected."""

    def passed_through(self, texts: Sequence[str]) -> tuple[int, int]:
        """Return how many tokens reach the output with no noise, and how many there are."""


@runtime_checkable
class MasksWords(Protocol):
    """Loses the words that its vocabulary lacks."""

    def unknown(self, tokens: np.ndarray) -> np.ndarray:
        """Tell for each token whether the mechanism cannot keep it, since its vocabulary lacks it."""


@runtime_checkable
class ReadsPart(Protocol):
    """Reads only the start of a long text."""

    def room(self) -> int:
        """Return the most tokens of a text that can reach its rewrite."""

    def count_tokens(self, text: str) -> int:
        """Count the text's tokens as `room` counts them."""


@runtime_checkable
class SharesBudget(Protocol):
    """Can divide a document's budget among the document's pieces."""

    def shared_among(self, count: int) -> Mechanism:
        """Return a mechanism with the same model, of which so many runs together keep to this guarantee."""


WritePieces = Callable[[Mechanism, list[str]], list[str]]
"""Such a function takes a mechanism and some pieces of texts, and returns a rewrite of each."""


@runtime_checkable
class WritesPieces(Protocol):
    """Rewrites texts in pieces. The audit watches which mechanism gets which, and adds up their losses."""

    def rewrite_pieces(self, texts: Sequence[str], write: WritePieces) -> list[str]:
        """Cut the texts, have `write` rewrite the pieces, and return each text's pieces joined again."""


@runtime_checkable
class ChecksCorpus(Protocol):
    """Has a guarantee that holds only for some corpora, such as those apart from its public texts."""

    def check_corpus(self, texts: Iterable[str], name: str) -> None:
        """Raise a DpsizeError if the guarantee would not hold for these texts."""


def check_mechanism(mechanism: object, texts: Iterable[str], corpus: str) -> None:
    """Stop if the mechanism's guarantee would not hold for these texts, whose name is `corpus`."""
    if offers(mechanism, ChecksCorpus):
        mechanism.check_corpus(texts, corpus)
