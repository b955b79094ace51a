"""Settings that hold for a whole study."""

from typing import Annotated, Any, Literal, get_args

from pydantic import (
    Discriminator,
    Field,
    Tag,
    field_validator,
)

from dpsize_lib.config.base import (
    Count,
    Distinct,
    ModelSettings,
    Positive,
    Settings,
)
from dpsize_lib.config.corpora import CorpusSettings
from dpsize_lib.config.datasets import Dataset, FileDataset, SubsetDataset
from dpsize_lib.errors import suggest


def _dataset_kind(value: Any) -> str:
    """Return the tag of the kind of dataset that an entry describes."""
    keys = dict(value) if isinstance(value, dict | Dataset) else {}
    if "subset_of" in keys:
        return "<subset>"
    if "corpus" in keys:
        return "<corpus>"
    return "<file>"


DatasetSettings = Annotated[
    Annotated[FileDataset, Tag("<file>")]
    | Annotated[CorpusSettings, Tag("<corpus>")]
    | Annotated[SubsetDataset, Tag("<subset>")],
    Discriminator(_dataset_kind),
]


class ValidationSettings(Settings):
    mode: Literal["fixed", "per_size"] = "fixed"
    """One validation set for all sizes, or a share of each subsample as in the paper."""
    share: Annotated[float, Field(gt=0, lt=1)] = 0.1
    duplicates: Literal["together", "near", "apart"] | None = None
    """'together' keeps equal texts on one side, and 'near', the default, near-copies too."""


class EncoderSettings(ModelSettings):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    batch_size: Count = 64
    fast: bool = False
    """Whether a BERT encoder computes in 8 bits on an x86 processor."""


class NeighborSettings(Settings):
    encoder: EncoderSettings = EncoderSettings()
    query: Literal["original", "private"] = "original"
    """The direction that is reported as `nn`; both are measured."""
    cap: Count = 10_000
    """Larger ranks count as this one."""
    queries: Annotated[Count, Field(gt=1)] | None = None
    """Rank this many randomly drawn texts in the whole pool, and give an interval. All of them if unset."""
    long_texts: Literal["split", "cut"] = "split"
    """Whether a text beyond the encoder's limit is embedded whole, in pieces, or by its start alone."""


class AnalysisSettings(Settings):
    one_class_attackers: Literal["drop", "keep"] = "drop"
    """Whether gamma enters the plot and the tests where an attacker predicted one class only."""
    pool_texts: Annotated[Count, Field(gt=1)] = 5
    """How many texts by one author the pooling attacker sees at once."""
    pool_rows: Annotated[Count, Field(gt=1)] = 1000
    """The size of the fixed pool for neighbour ranks."""
    target_utility: Annotated[Positive, Field(le=100)] | None = None
    """In percent. The learning curves estimate the rows at which it is met."""
    target_attack: Annotated[Positive, Field(le=100)] | None = None
    """Likewise for the strongest attacker."""
    backtest_error: Positive = 2.0
    """A curve that misses the largest size by more points than this is not extrapolated."""


FigureName = Literal[
    "by_epsilon", "figure1", "frontier", "gamma", "gamma_strongest", "learning_curves", "utility_by_size"
]
Inches = Annotated[float, Field(ge=2, le=40)]


class FigureSettings(Settings):
    variants: Distinct[str] | None = None
    """The variants to show, 'original' among them. A mechanism stands for all its budgets."""
    datasets: Distinct[str] | None = None
    """The datasets to show."""
    width: Inches | None = None
    """Of the whole figure, in inches."""
    height: Inches | None = None
    """Likewise, with the legend and the notes."""
    title: str | None = None
    """The title of each chart in the figure. An empty one removes it."""
    x_title: str | None = None
    """Likewise for the horizontal axis."""
    y_title: str | None = None
    """Likewise for the vertical axis."""


class ReportSettings(Settings):
    examples: Annotated[int, Field(ge=0, le=100)] = 0
    """Original texts per dataset that the page shows with their rewrites. Above 0 it names groups too."""
    audit: Literal["quick", "all", "none"] = "quick"
    """Which variants are audited for the page: 'quick' takes those that run no model."""
    labels: dict[str, str] | None = None
    """What the figure files call a dataset, a mechanism, a variant or 'original', by its name."""
    figures: dict[FigureName, FigureSettings] | None = None
    """What a figure file shows and how large it is, by its name."""

    @field_validator("figures", mode="before")
    @classmethod
    def _known_figures(cls, figures: Any) -> Any:
        if isinstance(figures, dict):
            for name in figures:
                if name not in get_args(FigureName):
                    raise ValueError(f"unknown figure '{name}'. {suggest(str(name), get_args(FigureName))}")
        return figures
