"""All that is known about one file: a variant's rewrites of a dataset, with the columns kept beside them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist


@dataclass(frozen=True)
class Reading:
    """One measured share, in percent, with its 95% interval. What was not measured is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    chance: float = math.nan
    """What a guess gets."""
    original: float = math.nan
    """What the original texts get."""
    about: str = ""
    """The texts or the attacker that it holds for, as a phrase such as "among texts of over 200 words"."""
    is_sampled: bool = True
    """Whether the interval would narrow with more rows."""

    def widened(self, candidates: int) -> "Reading":
        """Apply Bonferroni's correction, on the scale where a share's error is even."""
        factor = NormalDist().inv_cdf(0.025 / candidates) / NormalDist().inv_cdf(0.025)

        def angle(percent: float) -> float:
            return math.asin(math.sqrt(min(max(percent, 0), 100) / 100))

        def moved(end: float) -> float:
            if math.isnan(end) or math.isnan(self.value) or not self.is_sampled:
                return end
            wider = angle(self.value) + factor * (angle(end) - angle(self.value))
            return round(100 * math.sin(min(max(wider, 0), math.pi / 2)) ** 2, 9)

        return replace(self, low=moved(self.low), high=moved(self.high))


@dataclass(frozen=True)
class Loss:
    """What the guarantee comes to for the person who loses most."""

    epsilon: float
    delta: float
    """Both are summed over that person's rows, in this file and in earlier releases."""
    epsilon_per_text: float
    most_rows: int
    persons: int
    person_column: str | None = "person"
    """'attribute' or 'text' if that stands for the person, because the dataset does not name one."""
    earlier_epsilon: float = 0.0
    earlier_files: Sequence[str] = ()
    is_claimed: bool = False
    is_tested: bool = False
    """Whether an audit that could have refuted the guarantee did not."""


@dataclass(frozen=True)
class KeptColumns:
    """What stands beside the rewrites."""

    names: Sequence[str] = ()
    has_label: bool = False
    with_originals: Sequence[str] = ()
    """The columns that hold original text."""
    rare_rows: int = 0
    """The rows whose combination of kept values is not common."""
    to_coarsen: str = ""
    to_coarsen_may_be_text: bool = False
    counted: str = "rows"
    """What a combination needs ten of: rows, or persons."""
    with_computed_label: Sequence[str] = ()
    """The columns that tell a label that dpsize computes from the original text."""


@dataclass(frozen=True)
class Evidence:
    """Each risk has a reading for every attacker and group of texts. The first is its headline."""

    variant: str
    rows: int
    studied_rows: int
    validation_rows: int
    kept: KeptColumns
    loss: Loss | None
    linked: Sequence[Reading]
    words_recovered: Sequence[Reading]
    attribute: Sequence[Reading]
    """Empty if the dataset has none."""
    repeats: float
    """The rewrites that repeat an original, beyond coincidence."""
    accuracy: Reading = Reading()
    macro_f1: Reading = Reading()
    closeness: Reading = Reading()
    cosine: float = math.nan
    flags: frozenset[str] = frozenset()
    """Those of `analysis.flags`, and "refuted" and "text_pair"."""
    pending: Sequence[str] = ()
    """The study's attacks that have not finished."""
    dataset_has_label: bool = True
    advice_on_use: str = ""
    """What would make this mechanism's rewrites more useful."""
    can_be_released: bool = True
    """False if dpsize cannot make the rewrites again."""

    def widened(self, candidates: int) -> "Evidence":
        """Return it with intervals that hold for so many variants at once, so that none passes by luck."""
        return replace(
            self,
            linked=[reading.widened(candidates) for reading in self.linked],
            words_recovered=[reading.widened(candidates) for reading in self.words_recovered],
            attribute=[reading.widened(candidates) for reading in self.attribute],
            accuracy=self.accuracy.widened(candidates),
            macro_f1=self.macro_f1.widened(candidates),
            closeness=self.closeness.widened(candidates),
        )
