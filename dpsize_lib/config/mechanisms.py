"""Settings of the rewriting mechanisms."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, Tag, model_validator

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
    number_label,
)
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.config.plugins import PLUGIN, Plugin, by_type
from dpsize_lib.disk.globs import expanded
from dpsize_lib.plugins import MECHANISMS

BUNDLED_LISTS = "bundled"
BUNDLED_LISTS_PATH = Path(__file__).parents[1] / "data" / "word_lists.parquet"
BUNDLED_VECTORS_PATH = Path(__file__).parents[1] / "data" / "word_vectors.parquet"
BUNDLED_PUBLIC_TEXT = Path(__file__).parents[1] / "data" / "public_text.csv.gz"
StopWords = Literal["perturb", "keep", "mask", "random"]
UnknownWords = Literal["keep", "mask", "random"]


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


def options_for(budget: float | None, options: dict[str, Any]) -> dict[str, Any]:
    """The settings of a built-in class that is created as a user's own is. No budget turns the noise off."""
    return options | ({"noise": False} if budget is None else {"budgets": [budget]})


class MaybeBudgeted(Settings):
    control: ClassVar[bool] = False

    budgets: Distinct[Positive] | None = None
    """Each makes a variant. Without them there is one, under the mechanism's own name."""

    @property
    def variant_budgets(self) -> list[float | None]:
        return [*sorted(self.budgets)] if self.budgets else [None]

    def for_budget(self, budget: float | None) -> Self:
        return self.model_copy(update={"budgets": budget and [budget]})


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
    stop_words: StopWords = "perturb"
    """What happens to function words; 'perturb' treats them like any other word."""
    unknown_words: UnknownWords = "mask"
    """What happens to tokens outside the lists: rare names, numbers, addresses, symbols."""


class LaplaceSettings(Budgeted):
    type: Literal["laplace"] = "laplace"
    budgets: Distinct[Positive] = Field(default=[5.0, 10.0, 20.0])
    """Epsilon per word and unit of Euclidean distance. Other vectors need other budgets."""
    vectors: UserPath | None = None
    """A GloVe or word2vec file. Unset, the bundled GloVe vectors of 50 dimensions are used."""
    words: Annotated[Count, Field(gt=1)] = 34_000
    """How many of its first words to keep."""
    stop_words: StopWords = "perturb"
    unknown_words: UnknownWords = "mask"


WordSettings = DiffractorSettings | LaplaceSettings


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
    """A file of public text. Unset, the bundled speeches are used."""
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


class DPMLMSettings(GenerativeSettings):
    type: Literal["dp_mlm"] = "dp_mlm"
    model: str = "FacebookAI/roberta-base"
    budgets: Distinct[Positive] = Field(default=[20.0, 22.0, 25.0])
    """Epsilon per token."""
    batch_size: Count = 16
    width: Positive | None = None
    """Logits are clipped to this far below the largest (10 if unset)."""
    clip: Range | None = None
    """A fixed range of logits, in place of `width`."""
    max_tokens: Count = 128
    """The rest of a longer text is left out."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.width and self.clip:
            raise ValueError("give 'width' or 'clip', not both")
        return self


class Claim(Settings):
    notion: Literal["pure", "approximate", "metric"] = "pure"
    unit: str
    """What one epsilon is spent on, such as word or document."""
    epsilon: Positive | None = None
    """The variant's budget if unset."""
    delta: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.notion == "pure" and self.delta:
            raise ValueError("a 'delta' needs 'notion: approximate'")
        return self


class FilesSettings(MaybeBudgeted, TextFormat):
    """Rewrites that were made elsewhere."""

    type: Literal["files"]
    path: UserPath
    """A file or a glob, in which {budget} and {dataset} are filled in."""
    id: str = "id"
    text: str = "text"
    unknown_ids: Literal["error", "ignore"] = "error"
    """What to do about rows whose id the dataset lacks."""
    guarantee: Claim | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        several, per_budget = len(self.budgets or ()) > 1, "{budget}" in str(self.path)
        if several and not per_budget:
            raise ValueError("with several 'budgets', 'path' must hold {budget}")
        if per_budget and not self.budgets:
            raise ValueError("a 'path' with {budget} needs 'budgets'")
        if self.guarantee and not (self.guarantee.epsilon or self.budgets):
            raise ValueError("'guarantee' needs an 'epsilon', or the mechanism 'budgets'")
        if self.guarantee and self.guarantee.epsilon and several:
            raise ValueError("one 'guarantee.epsilon' cannot hold for several 'budgets'")
        return self

    def file(self, dataset: str, budget: float | None) -> Path:
        return Path(
            str(self.path).replace("{dataset}", dataset).replace("{budget}", number_label(budget or 0))
        )

    def files(self, dataset: str, budget: float | None) -> list[Path]:
        return expanded(self.file(dataset, budget))


class PluginMechanismSettings(MaybeBudgeted, Plugin):
    group = MECHANISMS
    built_in = ("diffractor", "laplace", "dp_prompt", "dp_bart", "dp_mlm", "files", "redact", "shuffle")


MechanismSettings = Annotated[
    Annotated[DiffractorSettings, Tag("diffractor")]
    | Annotated[LaplaceSettings, Tag("laplace")]
    | Annotated[DPPromptSettings, Tag("dp_prompt")]
    | Annotated[DPBartSettings, Tag("dp_bart")]
    | Annotated[DPMLMSettings, Tag("dp_mlm")]
    | Annotated[FilesSettings, Tag("files")]
    | Annotated[ControlSettings, Tag("redact")]
    | Annotated[ControlSettings, Tag("shuffle")]
    | Annotated[PluginMechanismSettings, Tag(PLUGIN)],
    by_type(PluginMechanismSettings),
]
