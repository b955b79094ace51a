"""Settings of the rewriting mechanisms."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from dpsize_lib.config.base import (
    Count,
    Distinct,
    ModelSettings,
    Positive,
    Range,
    Seed,
    Settings,
    UserPath,
    added,
)
from dpsize_lib.config.datasets import TextFormat

BUNDLED_LISTS = "bundled"
BUNDLED_LISTS_PATH = Path(__file__).parents[1] / "data" / "word_lists.parquet"
BUNDLED_PUBLIC_TEXT = Path(__file__).parents[1] / "data" / "public_text.csv.gz"


class WordListSettings(Settings):
    vectors: Distinct[UserPath]
    """GloVe or word2vec files (text or .bin, plain or gzipped); each gives one list."""
    words: Annotated[Count, Field(gt=1)] = 34_000
    """How many of the words that all files share to keep, in the first file's order."""


class Budgeted(Settings):
    budgets: Distinct[Positive]
    noise: bool = added(True)
    """False makes the mechanism a control with no budget and no guarantee."""

    @property
    def control(self) -> bool:
        return not self.noise

    @property
    def variant_budgets(self) -> list[float | None]:
        return [*sorted(self.budgets)] if self.noise else [None]

    def for_budget(self, budget: float | None) -> Self:
        """The settings of one variant, which must not change when another budget is added."""
        return self.model_copy(update={"budgets": [budget or 1.0]})


class ControlSettings(Settings):
    control: ClassVar[bool] = True
    variant_budgets: ClassVar[list[float | None]] = [None]

    type: Literal["redact", "shuffle"]

    def for_budget(self, budget: float | None) -> Self:
        return self


class DiffractorSettings(Budgeted):
    type: Literal["diffractor"] = "diffractor"
    budgets: Distinct[Positive] = Field(default=[0.5, 1.0, 3.0])
    """Epsilon per word and list step."""
    lists: str = BUNDLED_LISTS
    """'bundled', a name from `word_lists`, or the path of a .parquet file that dpsize built."""
    stop_words: Literal["perturb", "keep", "mask", "random"] = "perturb"
    """What happens to function words; 'perturb' treats them like any other word."""
    unknown_words: Literal["keep", "mask", "random"] = "mask"
    """What happens to tokens outside the lists: rare names, numbers, addresses, symbols."""


class GenerativeSettings(Budgeted, ModelSettings):
    batch_size: Count = 64
    dtype: Literal["float32", "bfloat16"] = "float32"
    """Precision of the model. float16 is refused because T5 overflows in it."""


class DPPromptSettings(GenerativeSettings):
    type: Literal["dp_prompt"] = "dp_prompt"
    model: str = "google/flan-t5-base"
    budgets: Distinct[Positive] = Field(default=[23.0, 26.0, 30.0])
    """Epsilon per generated token; only labels if `temperatures` is given."""
    temperatures: list[Positive] | None = None
    """One temperature per budget. By default each is derived from its budget."""
    sampling: Literal["recentered", "clipped", "normalized"] = "recentered"
    width: Positive | None = None
    """For 'recentered': logits are clipped to this far below the largest (7 if unset)."""
    clip: Range | None = None
    """For 'clipped' and 'normalized': the logit range ([-95, 8] if unset)."""
    top_k: Count | None = None
    """Sample among the k likeliest tokens only. This voids the guarantee."""
    max_new_tokens: Count = 150
    cap_from_input: bool = added(False)
    """Write no more tokens than the text has. This voids the guarantee."""
    max_input_tokens: Count = 480
    """Longer texts are cut before they enter the prompt."""
    prompt: str = "Document : {text}\nParaphrase of the document :"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        unused, used = ("clip", "width") if self.sampling == "recentered" else ("width", "clip")
        if getattr(self, unused) is not None:
            raise ValueError(f"'{unused}' does not apply to {self.sampling} sampling, which uses '{used}'")
        if self.temperatures is not None and len(self.temperatures) != len(self.budgets):
            raise ValueError("'temperatures' needs one value for each of 'budgets'")
        if self.prompt.count("{text}") != 1:
            raise ValueError("'prompt' must hold {text} exactly once")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        if self.sampling == "recentered":
            return -(self.width or 7.0), 0.0
        return self.clip or (-95.0, 8.0)

    def for_budget(self, budget: float | None) -> Self:
        temperatures = None
        if budget and self.temperatures:
            temperatures = [self.temperatures[self.budgets.index(budget)]]
        return super().for_budget(budget).model_copy(update={"temperatures": temperatures})


class AdaptationSettings(TextFormat):
    """Training BART to reconstruct public text through the clipping and the noise."""

    path: UserPath | None = None
    """A CSV, TSV or Parquet file of public text. Unset, the bundled speeches are used."""
    text: str = "text"
    """Its column."""
    budgets: Distinct[Positive] = Field(default=[500.0, 1000.0, 1500.0])
    """The budgets whose noise the model trains on. One model serves all of the mechanism's own."""
    steps: Count = 20_000
    batch_size: Count = 16
    learning_rate: Positive = 3e-4
    seed: Seed = 0

    @property
    def file(self) -> Path:
        return self.path or BUNDLED_PUBLIC_TEXT


class DPBartSettings(GenerativeSettings):
    type: Literal["dp_bart"] = "dp_bart"
    model: str = "facebook/bart-base"
    budgets: Distinct[Positive] = Field(default=[500.0, 1000.0, 1500.0])
    """Epsilon per document."""
    delta: Annotated[float, Field(gt=0, lt=1)] = 1e-5
    clip: Range = (-0.1, 0.1)
    """The range of each encoder value."""
    max_length: Annotated[int, Field(ge=3)] = 20
    """Every text is padded or cut to this many tokens, the start and end markers included."""
    chunks: Count = added(1)
    """Rewrite this many pieces of `max_length` tokens, which share the budget, whatever the text's length."""
    adapt: AdaptationSettings | None = None
    """If set, a study first adapts `model` and rewrites with the result."""


MechanismSettings = Annotated[
    DiffractorSettings | DPPromptSettings | DPBartSettings | ControlSettings, Field(discriminator="type")
]
