"""What the settings of every mechanism declare, so that no other module has to know any one mechanism."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from dpsize_lib.config.base import Allowance, Count, Distinct, ModelSettings, Positive, Settings, UserPath
from dpsize_lib.config.datasets import PublicText
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.protocols import Mechanism, Synthesizer
from dpsize_lib.mechanisms.text_vectors import TextVectors

WRAPPER_SETTINGS = {"never_write", "long_texts", "piece_tokens"}
"""`create_mechanism` carries out these settings around a mechanism's own class."""


class Declaration(Settings):
    """The base of every mechanism's settings, with a default answer to all that the library asks of them.

    A subclass with a literal `type`, in a module of one of the families, is in the catalogue under that name.
    """

    version: ClassVar[int] = 1
    """Raise it when the mechanism's rewrites change, and studies make them again."""
    allowance: ClassVar[Allowance] = Allowance()
    """What its jobs ask a cluster for."""
    can_run: ClassVar[bool] = True
    """False if it only holds texts that were made elsewhere."""
    only_in_studies: ClassVar[bool] = True
    """Whether `dpsize rewrite` and `Rewriter` refuse it."""
    replays: ClassVar[int] = 8
    """How many fresh rewrites of each text the attacks get, unless the study says otherwise."""
    quick_likelihood: ClassVar[bool] = False
    """Whether its model runs once for each text, however many rewrites of it are drawn or scored."""
    noise_advice: ClassVar[str] = ""
    """What the report adds when the rewrites turn out to be unreadable."""

    never_write: UserPath | None = None
    """A file of words or phrases, one a line, that no rewrite may hold."""

    if TYPE_CHECKING:  # as fields, these would change the order of the keys in a job's settings

        @property
        def type(self) -> str:
            """Return the mechanism's name in the catalogue."""

        @property
        def control(self) -> bool:
            """Tell whether it is only there for comparison, with no budget and no guarantee."""

        @property
        def variant_budgets(self) -> list[float | None]:
            """Return the budget of each variant, the smallest first. None stands for one with no budget."""

    def for_budget(self, budget: float | None) -> Self:
        """Return the settings of one variant, which must not change when another budget is added."""
        return self

    def create(self, budget: float | None, device: str) -> Mechanism:
        """Return the mechanism at this budget, without the settings in `WRAPPER_SETTINGS` carried out."""
        raise NotImplementedError

    @property
    def synthesizes(self) -> bool:
        """Tell whether it writes a new corpus. Otherwise it rewrites each text."""
        return False

    @property
    def is_random(self) -> bool:
        """Tell whether another seed may give other texts. Even a control may draw its rows or some words."""
        if not self.can_run:
            return False
        draws_words = any(getattr(self, key, None) == "random" for key in ("stop_words", "unknown_words"))
        return not self.control or self.synthesizes or draws_words

    def create_synthesizer(self, budget: float | None, device: str, vectors: TextVectors) -> Synthesizer:
        """Return the synthesizer at this budget, if it `synthesizes`."""
        raise NotImplementedError

    def embedded_source(self) -> dict[str, Any] | None:
        """Return the settings of a mechanism with the same `embedded_texts`, or None if it has none.

        They hold only the keys that decide those texts, so that mechanisms can share the vectors.
        """
        return None

    def embedded_texts(self) -> list[str]:
        """Return the public texts whose vectors a synthesizer needs. A study embeds them once."""
        return []

    def downloads(self) -> list[ModelSettings]:
        """Return the models that the target `fetch` gets."""
        if isinstance(self, ModelSettings):
            return [self]
        return []

    def reads(self) -> dict[str, Path]:
        """Return the files that shape its rewrites, by the key that names each."""
        return {}

    def all_reads(self) -> dict[str, Path]:
        """Return the files of `reads`, and the lists of terms under `extra_words` and `never_write`."""
        files = dict(self.reads())
        for key in ("extra_words", "never_write"):
            path = getattr(self, key, None)
            if path:
                files[key] = path
        return files

    @property
    def splits(self) -> bool:
        """Tell whether texts are rewritten in pieces."""
        return False

    def public_texts(self) -> dict[str, PublicText]:
        """Return the texts that the guarantee needs to be separate from the corpus, each by its key."""
        return {}

    def finished_rewrites(self, dataset: str, budget: float | None) -> list[Path]:
        """Return the files that hold this variant's rewrites of the dataset, if they were made elsewhere."""
        return []

    @property
    def word_lists(self) -> str | None:
        """Return the word lists that it needs: a name from the study's `word_lists`, or a file."""
        return None

    @property
    def own_vocabulary(self) -> bool:
        """Tell whether the words or texts that it writes are the user's, and so need not be English."""
        return False

    def adaptation(self) -> dict[str, Any] | None:
        """Return the settings of the job that trains its model first, or None if there is no such job."""
        return None

    def with_built_inputs(self, word_lists: str | None, model: str | None) -> Self:
        """Return these settings with the paths of its built word lists and its adapted model filled in.

        None asks for a stand-in of like speed.
        """
        return self

    @property
    def timed_texts(self) -> int:
        """Return how many texts `dpsize plan` rewrites to learn its cost."""
        return 4000

    def seconds_to_write(self, device: str) -> float:
        """Return how long a synthesizer takes to write one file, for `dpsize plan`."""
        return 2.0

    def substitute(self) -> str | None:
        """Say what one of its texts is, if that is no new wording of an original."""
        return None

    def advice_on_use(self) -> str:
        """Say what would make its rewrites more useful, if it knows better than the general advice."""
        return ""

    def caution(self) -> str | None:
        """Return what `dpsize rewrite` and a release's statement say about these settings, if anything."""
        sentences = [sentence for sentence in (self.substitute(), self.advice_on_use()) if sentence]
        if not sentences:
            return None
        return " ".join(sentences)

    @classmethod
    def known_as_noise(cls, model: str | None, budget: float | None) -> bool:
        """Tell whether its rewrites are known to be unreadable, for a study that does not measure that."""
        return False


class Budgeted(Declaration):
    """The settings of a mechanism that has a variant for each budget, or one control if its noise is off."""

    only_in_studies = False

    budgets: Distinct[Positive]
    noise: bool = True
    """False makes the mechanism a control with no budget and no guarantee."""

    @property
    def control(self) -> bool:
        return not self.noise

    @property
    def variant_budgets(self) -> list[float | None]:
        if not self.noise:
            return [None]
        return [*sorted(self.budgets)]

    def for_budget(self, budget: float | None) -> Self:
        # A control has no budget, and `budgets` must not be empty, so 1 stands in.
        return self.model_copy(update={"budgets": [budget or 1.0]})


def options_with_budget(budget: float | None, options: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of a built-in class that is created as a user's own is, from a budget and options.

    A budget of None turns the noise off.
    """
    refused_keys = sorted(WRAPPER_SETTINGS & options.keys())
    if refused_keys:
        raise DpsizeError(
            f"'{refused_keys[0]}' needs the mechanism to be named by its type, and not by its class."
        )
    if budget is None:
        return options | {"noise": False}
    return options | {"budgets": [budget]}


class MaybeBudgeted(Declaration):
    """The settings of a mechanism from outside dpsize, which may or may not take a budget."""

    control: ClassVar[bool] = False

    budgets: Distinct[Positive] | None = None
    """Each makes a variant. Without them there is one, under the mechanism's own name."""

    @property
    def variant_budgets(self) -> list[float | None]:
        if not self.budgets:
            return [None]
        return [*sorted(self.budgets)]

    def for_budget(self, budget: float | None) -> Self:
        budgets = None if budget is None else [budget]
        return self.model_copy(update={"budgets": budgets})


class Splittable(Budgeted):
    """The settings of a mechanism whose model takes only so many tokens."""

    long_texts: Literal["whole", "cut", "split"] = "whole"
    """'whole' stops at a text that cannot be read whole. 'cut' leaves out the rest. 'split' takes pieces."""
    piece_tokens: Count = 48
    """With 'split', the most tokens of one piece. The model's own limit applies if it is lower."""

    @property
    def splits(self) -> bool:
        return self.long_texts == "split"


class LanguageModelSettings(ModelSettings):
    """The settings of a model that writes text."""

    batch_size: Count = 64
    dtype: Literal["float32", "bfloat16"] = "float32"
    """Precision of the model. float16 is refused because T5 overflows in it."""


class GenerativeSettings(Splittable, LanguageModelSettings):
    """The settings of a mechanism that writes its rewrites with a language model."""

    replays = 1

    @property
    def timed_texts(self) -> int:
        return self.batch_size
