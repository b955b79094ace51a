"""What the settings of every mechanism declare, so that no other module has to know any one mechanism."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from dpsize_lib.config.base import (
    Allowance,
    Count,
    Distinct,
    ModelSettings,
    Positive,
    Settings,
    UserPath,
)
from dpsize_lib.config.datasets import PublicText
from dpsize_lib.disk.checksums import fingerprint, key_of
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.protocols import Mechanism

AROUND = {"never_write", "long_texts", "piece_tokens"}
"""The settings that `create_mechanism` carries out around a mechanism's own class."""


class Declaration(Settings):
    # A subclass with a literal `type`, in a module of this package, is in the catalogue under that name.
    version: ClassVar[int] = 1
    """Raise it when the mechanism's rewrites change, and studies make them again."""
    allowance: ClassVar[Allowance] = Allowance()
    can_rewrite: ClassVar[bool] = True
    """False if it only holds rewrites that were made elsewhere."""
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

    if TYPE_CHECKING:  # as fields, these would change the order of the keys in finished jobs' settings

        @property
        def type(self) -> str: ...

        @property
        def control(self) -> bool: ...

        @property
        def variant_budgets(self) -> list[float | None]: ...

    def for_budget(self, budget: float | None) -> Self:
        """The settings of one variant, which must not change when another budget is added."""
        return self

    def create(self, budget: float | None, device: str) -> Mechanism:
        raise NotImplementedError

    def downloads(self) -> list[ModelSettings]:
        """The models that the target `fetch` gets."""
        return [self] if isinstance(self, ModelSettings) else []

    def reads(self) -> dict[str, Path]:
        """The files that shape its rewrites, by the key that names each."""
        return {}

    def all_reads(self) -> dict[str, Path]:
        """With the lists of terms."""
        lists = {key: getattr(self, key, None) for key in ("extra_words", "never_write")}
        return self.reads() | {key: path for key, path in lists.items() if path}

    @property
    def splits(self) -> bool:
        """Whether texts are rewritten in pieces."""
        return False

    def fingerprints(self) -> dict[str, str | None]:
        """Part of its jobs' settings, so that a change to those files reruns them."""
        found = list(map(fingerprint, self.all_reads().values()))
        return {"fingerprint": found[0] if len(found) == 1 else key_of(found)} if found else {}

    def public_texts(self) -> dict[str, PublicText]:
        """Text that the guarantee needs to be separate from the corpus, by the key that names it."""
        return {}

    def finished_rewrites(self, dataset: str, budget: float | None) -> list[Path]:
        return []

    @property
    def word_lists(self) -> str | None:
        """The lists that it needs: a name from the study's `word_lists`, or a file."""
        return None

    @property
    def own_vocabulary(self) -> bool:
        """Whether the words or texts that it writes are the user's, and so need not be English."""
        return False

    def adaptation(self) -> dict[str, Any] | None:
        """The settings of the job that trains its model first, if one does."""
        return None

    def given(self, word_lists: str | None, model: str | None) -> Self:
        """With the paths of those lists and that model filled in. None asks for a stand-in of like speed."""
        return self

    @property
    def timed_texts(self) -> int:
        """How many texts `dpsize plan` rewrites to learn its cost."""
        return 4000

    def substitute(self) -> str | None:
        """What a rewrite is, if it is no new wording of its original."""
        return None

    def advice_on_use(self) -> str:
        """Say what would make its rewrites more useful, if it knows better than the general advice."""
        return ""

    def caution(self) -> str | None:
        """What `dpsize rewrite` and a release's statement say about these settings."""
        return " ".join(filter(None, [self.substitute(), self.advice_on_use()])) or None

    @classmethod
    def known_as_noise(cls, model: str | None, budget: float | None) -> bool:
        """Whether its rewrites are known to be unreadable, for a study that does not measure that."""
        return False


class Budgeted(Declaration):
    only_in_studies = False

    budgets: Distinct[Positive]
    noise: bool = True
    """False makes the mechanism a control with no budget and no guarantee."""

    @property
    def control(self) -> bool:
        return not self.noise

    @property
    def variant_budgets(self) -> list[float | None]:
        return [*sorted(self.budgets)] if self.noise else [None]

    def for_budget(self, budget: float | None) -> Self:
        return self.model_copy(update={"budgets": [budget or 1.0]})


def options_for(budget: float | None, options: dict[str, Any]) -> dict[str, Any]:
    """The settings of a built-in class that is created as a user's own is. No budget turns the noise off."""
    if given := sorted(AROUND & options.keys()):
        raise DpsizeError(f"'{given[0]}' needs the mechanism to be named by its type, and not by its class.")
    return options | ({"noise": False} if budget is None else {"budgets": [budget]})


class MaybeBudgeted(Declaration):
    control: ClassVar[bool] = False

    budgets: Distinct[Positive] | None = None
    """Each makes a variant. Without them there is one, under the mechanism's own name."""

    @property
    def variant_budgets(self) -> list[float | None]:
        return [*sorted(self.budgets)] if self.budgets else [None]

    def for_budget(self, budget: float | None) -> Self:
        return self.model_copy(update={"budgets": budget and [budget]})


class Splittable(Budgeted):
    """Of a mechanism whose model takes only so many tokens."""

    long_texts: Literal["whole", "cut", "split"] = "whole"
    """'whole' stops at a text that cannot be read whole. 'cut' leaves out the rest. 'split' takes pieces."""
    piece_tokens: Count = 48
    """With 'split', the most tokens of one piece. The model's own limit applies if it is lower."""

    @property
    def splits(self) -> bool:
        return self.long_texts == "split"


class GenerativeSettings(Splittable, ModelSettings):
    replays = 1

    batch_size: Count = 64
    dtype: Literal["float32", "bfloat16"] = "float32"
    """Precision of the model. float16 is refused because T5 overflows in it."""

    @property
    def timed_texts(self) -> int:
        return self.batch_size
