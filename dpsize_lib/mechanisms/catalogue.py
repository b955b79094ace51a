"""Every mechanism by the name of its type, and how one is created from its settings.

Planning imports this module, and this module imports every mechanism. A mechanism's module therefore imports
torch only inside its functions.
"""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, get_args

from pydantic import Tag

from dpsize_lib.config.base import parse
from dpsize_lib.config.plugins import PLUGIN, by_type
from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.external.plugin import PluginMechanismSettings
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.protocols import Mechanism, Synthesizer
from dpsize_lib.mechanisms.settings import Budgeted, Declaration, Splittable
from dpsize_lib.mechanisms.text.blocked import Blocklist
from dpsize_lib.mechanisms.text.masking import Masking
from dpsize_lib.mechanisms.text.pieces import in_pieces
from dpsize_lib.mechanisms.text_vectors import TextVectors
from dpsize_lib.plugins import declared_in

FAMILIES = ("words", "models", "synthesis", "baselines", "external")
"""The packages whose modules are searched for mechanisms."""


def _find_built_in() -> dict[str, type[Declaration]]:
    """Return each settings class of the families, under every name that its literal `type` allows."""
    declarations = {}
    for family in FAMILIES:
        for declaration in declared_in(f"dpsize_lib.mechanisms.{family}", Declaration):
            if "type" not in declaration.model_fields:
                continue
            for name in get_args(declaration.model_fields["type"].annotation):
                declarations[name] = declaration
    return declarations


def _has_all_defaults(declaration: type[Declaration]) -> bool:
    """Return whether every setting other than `type` has a default."""
    required = {key for key, field in declaration.model_fields.items() if field.is_required()}
    return required <= {"type"}


def _union_by_type() -> Any:
    """Return the union of all settings classes, from which pydantic picks one by an entry's `type`."""
    declarations = BUILT_IN | {PLUGIN: PluginMechanismSettings}
    tagged = [Annotated[declaration, Tag(name)] for name, declaration in declarations.items()]
    return Annotated[reduce(or_, tagged), by_type(PluginMechanismSettings)]


BUILT_IN = _find_built_in()
"""The settings class of each built-in mechanism, by the name of its type."""
PluginMechanismSettings.built_in = tuple(BUILT_IN)
DECLARATION_BY_STAGE = BUILT_IN | {"plugin": PluginMechanismSettings}
"""The settings class behind each stage that rewrites. All users' classes share one stage."""
READY = [name for name, declaration in BUILT_IN.items() if _has_all_defaults(declaration)]
"""These have a default for every setting, so a dataset can name one without giving it an entry."""

# The union is only known once the families have been searched, so a type checker is given its base class.
if TYPE_CHECKING:
    MechanismSettings = Declaration
else:
    MechanismSettings = _union_by_type()


def declaration_of(name: str) -> type[Declaration]:
    """Return the settings class of a type. Any name that is not built in stands for a user's class."""
    return BUILT_IN.get(name, PluginMechanismSettings)


def create_mechanism(settings: MechanismSettings, budget: float | None, device: str = "auto") -> Mechanism:
    """Create a mechanism, and wrap it if the settings ask it to split long texts or to mask words.

    `budget` is None for a control, and for a user's mechanism that has no budgets.
    """
    if settings.synthesizes:
        raise DpsizeError(
            f"{settings.type} writes a new corpus, and rewrites no single text. Name it in a study, and "
            "write its file with 'dpsize release'."
        )
    if budget is None and isinstance(settings, Budgeted) and not settings.control:
        raise DpsizeError(f"The mechanism {settings.type} needs a budget.")
    mechanism = settings.create(budget, device)
    if isinstance(settings, Splittable) and settings.splits:
        mechanism = in_pieces(mechanism, settings.piece_tokens)
    if settings.never_write and settings.can_run:
        mechanism = Masking(mechanism, Blocklist(settings.never_write))
    return mechanism


def mechanism_for_job(variant: dict[str, Any], device: str) -> Mechanism:
    """Create the mechanism that a job's settings describe under `mechanism` and `budget`."""
    settings = parse(MechanismSettings, variant["mechanism"])
    return create_mechanism(settings, variant["budget"], device)


def vectors_for_job(variant: dict[str, Any], device: str) -> TextVectors:
    """Return the encoder that the settings of a synthesizer's job describe."""
    return TextVectors(EncoderSettings(**variant["encoder"]), device, whole=variant["long_texts"] == "split")


def synthesizer_for_job(variant: dict[str, Any], device: str, vectors: TextVectors) -> Synthesizer:
    """Create the synthesizer that a job's settings describe under `mechanism` and `budget`."""
    settings = parse(MechanismSettings, variant["mechanism"])
    return settings.create_synthesizer(variant["budget"], device, vectors)


def guarantee_for_job(variant: dict[str, Any]) -> Guarantee:
    """Return the guarantee of the rewriter or the synthesizer that a job's settings describe."""
    if parse(MechanismSettings, variant["mechanism"]).synthesizes:
        return synthesizer_for_job(variant, "cpu", vectors_for_job(variant, "cpu")).guarantee()
    return mechanism_for_job(variant, "cpu").guarantee()
