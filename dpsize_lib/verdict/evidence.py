"""All that is known about one file: a variant's texts for a dataset, with the columns kept beside them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist


def _as_angle(percent: float) -> float:
    """Return a share on the arcsine scale, where its error is the same at every level."""
    share = min(max(percent, 0), 100) / 100
    return math.asin(math.sqrt(share))


def _as_percent(angle: float) -> float:
    """Return the share that an angle on the arcsine scale stands for."""
    angle = min(max(angle, 0), math.pi / 2)
    return round(100 * math.sin(angle) ** 2, 9)


def _widening(candidates: int) -> float:
    """Return how much wider an interval must be to hold for so many variants at once (Bonferroni)."""
    return NormalDist().inv_cdf(0.025 / candidates) / NormalDist().inv_cdf(0.025)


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
        """Return the reading with an interval that holds for so many variants at once."""
        factor = _widening(candidates)
        return replace(self, low=self._move_end(self.low, factor), high=self._move_end(self.high, factor))

    def _move_end(self, end: float, factor: float) -> float:
        """Return an end of the interval, `factor` times as far from the value on the arcsine scale."""
        if math.isnan(end) or math.isnan(self.value) or not self.is_sampled:
            return end
        centre = _as_angle(self.value)
        return _as_percent(centre + factor * (_as_angle(end) - centre))


@dataclass(frozen=True)
class Loss:
    """What the guarantee comes to for the person who loses most."""

    epsilon: float
    delta: float
    """Epsilon and delta are summed over that person's rows, in this file and in earlier releases."""
    epsilon_per_text: float
    most_rows: int
    """The most rows that one person has in this file."""
    persons: int
    person_column: str | None = "person"
    """It is 'attribute' or 'text' if that stands for the person, because the dataset does not name one."""
    earlier_epsilon: float = 0.0
    """The most that one of these persons has lost in earlier releases."""
    earlier_files: Sequence[str] = ()
    is_claimed: bool = False
    """Whether the guarantee is its maker's statement, which dpsize has not derived."""
    is_tested: bool = False
    """Whether an audit that could have refuted the guarantee did not."""
    is_per_person: bool = False
    """Whether the file costs a person one `epsilon_per_text`, however many rows they have."""


@dataclass(frozen=True)
class KeptColumns:
    """What is known of the columns that a file keeps beside the rewrites."""

    names: Sequence[str] = ()
    has_label: bool = False
    with_originals: Sequence[str] = ()
    """The columns that hold original text."""
    rare_rows: int = 0
    """The rows whose combination of kept values is not common."""
    to_coarsen: str = ""
    """The column that the user is advised to coarsen if there are such rows."""
    to_coarsen_may_be_text: bool = False
    counted: str = "rows"
    """What a combination needs ten of: rows, or persons."""
    with_computed_label: Sequence[str] = ()
    """The columns that tell a label that dpsize computes from the original text."""


@dataclass(frozen=True)
class SyntheticFacts:
    """What is known of a synthetic file, in place of the attacks that need pairs."""

    rows: int
    persons: int
    """The persons of the training rows."""
    labels: int
    lost_labels: int
    """The labels that the file lacks."""
    lost_share: float
    """The rows that have such a label, in percent."""
    threshold: float | None
    """The persons that a label needs, if the synthesizer states that."""
    membership: Reading
    """The attacker's hits less its false alarms, in points."""
    membership_ceiling: float
    copies: float
    """The training rows of which the file has a run of words or an identifier, beyond chance."""
    fit: Reading
    on_subject: float
    """The synthetic texts that are on the corpus's subject, in percent."""
    copies_in_doubt: float = 0.0
    """Like `copies`, but beyond what chance gives 19 times in 20."""
    has_given_split: bool = False
    """Whether the corpus says which rows are held out, so that they may be of another kind."""
    entangling_keys: Sequence[str] = ()
    """The dataset's keys under which one person can change which rows of others are measured."""

    @property
    def is_empty(self) -> bool:
        return self.rows == 0

    def widened(self, candidates: int) -> "SyntheticFacts":
        """Widen the intervals. An advantage is no share, so its interval grows on its own scale."""
        membership = self.membership
        high = membership.value + _widening(candidates) * (membership.high - membership.value)
        return replace(self, membership=replace(membership, high=high), fit=self.fit.widened(candidates))


@dataclass(frozen=True)
class Evidence:
    """The measures and facts on which the verdict on one file rests.

    Each risk has a reading for every attacker and group of texts. The first is its headline.
    """

    variant: str
    rows: int
    studied_rows: int
    """The rows of the study's largest sample."""
    kept: KeptColumns
    loss: Loss | None
    """It is None until the study has tabulated the guarantee."""
    validation_rows: int = 0
    linked: Sequence[Reading] = ()
    words_recovered: Sequence[Reading] = ()
    attribute: Sequence[Reading] = ()
    """It is empty if the dataset has no attribute."""
    repeats: float = math.nan
    """The rewrites that repeat an original, beyond coincidence."""
    accuracy: Reading = Reading()
    macro_f1: Reading = Reading()
    closeness: Reading = Reading()
    cosine: float = math.nan
    flags: frozenset[str] = frozenset()
    """The variant's flags from `analysis.flags`, and also "refuted" and "text_pair"."""
    pending: Sequence[str] = ()
    """The study's attacks that have not finished."""
    dataset_has_label: bool = True
    advice_on_use: str = ""
    """What would make this mechanism's rewrites more useful."""
    can_be_released: bool = True
    """Whether dpsize can make the rewrites again, with fresh noise."""
    synthetic: SyntheticFacts | None = None
    """It is None for a file of rewrites."""
    noise_seeds: int = 1
    """The runs of the mechanism, each with its own noise, of which this is the least favourable evidence."""

    @property
    def use(self) -> Reading:
        """What the file is good for: a model's accuracy, or else its likeness to the corpus."""
        if self.kept.has_label:
            return self.accuracy
        return self.synthetic.fit if self.synthetic else self.closeness

    def widened(self, candidates: int) -> "Evidence":
        """Return the evidence with intervals that hold for so many variants at once.

        Otherwise one of many variants just past a limit would pass by luck.
        """
        return replace(
            self,
            linked=[reading.widened(candidates) for reading in self.linked],
            words_recovered=[reading.widened(candidates) for reading in self.words_recovered],
            attribute=[reading.widened(candidates) for reading in self.attribute],
            accuracy=self.accuracy.widened(candidates),
            macro_f1=self.macro_f1.widened(candidates),
            closeness=self.closeness.widened(candidates),
            synthetic=self.synthetic.widened(candidates) if self.synthetic else None,
        )
