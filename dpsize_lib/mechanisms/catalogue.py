"""Every mechanism by the name of its type. Planning imports this, so no mechanism's module imports torch."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, get_args

from pydantic import Tag

from dpsize_lib.config.base import parse
from dpsize_lib.config.plugins import PLUGIN, by_type
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.external.plugin import PluginMechanismSettings
from dpsize_lib.mechanisms.protocols import Mechanism
from dpsize_lib.mechanisms.settings import Budgeted, Declaration, Splittable
from dpsize_lib.mechanisms.text.blocked import Blocklist, Masking
from dpsize_lib.mechanisms.text.pieces import in_pieces
from dpsize_lib.plugins import declared_in

FAMILIES = ("words", "models", "baselines", "external")
"""The packages whose modules are searched for mechanisms."""
BUILT_IN: dict[str, type[Declaration]] = {
    name: kind
    for family in FAMILIES
    for kind in declared_in(f"dpsize_lib.mechanisms.{family}", Declaration)
    if "type" in kind.model_fields
    for name in get_args(kind.model_fields["type"].annotation)
}
PluginMechanismSettings.built_in = tuple(BUILT_IN)
BY_STAGE = BUILT_IN | {"plugin": PluginMechanismSettings}
"""All users' classes share one stage."""
READY = [
    name
    for name, kind in BUILT_IN.items()
    if not any(field.is_required() for key, field in kind.model_fields.items() if key != "type")
]
"""These have a default for every setting, so a dataset can name one without giving it an entry."""

if TYPE_CHECKING:
    MechanismSettings = Declaration
else:
    _TAGGED = (
        Annotated[kind, Tag(tag)] for tag, kind in (BUILT_IN | {PLUGIN: PluginMechanismSettings}).items()
    )
    MechanismSettings = Annotated[reduce(or_, _TAGGED), by_type(PluginMechanismSettings)]


def declaration_of(name: str) -> type[Declaration]:
    return BUILT_IN.get(name, PluginMechanismSettings)


def create_mechanism(settings: MechanismSettings, budget: float | None, device: str = "auto") -> Mechanism:
    """`budget` is None for a control, and for a user's mechanism that has no budgets."""
    if budget is None and isinstance(settings, Budgeted) and not settings.control:
        raise DpsizeError(f"The mechanism {settings.type} needs a budget.")
    mechanism = settings.create(budget, device)
    if isinstance(settings, Splittable) and settings.splits:
        mechanism = in_pieces(mechanism, settings.piece_tokens)
    if settings.never_write and settings.can_rewrite:
        mechanism = Masking(mechanism, Blocklist(settings.never_write))
    return mechanism


def mechanism_for_job(variant: dict[str, Any], device: str) -> Mechanism:
    """The mechanism that a job's settings describe."""
    settings = parse(MechanismSettings, variant["mechanism"])
    return create_mechanism(settings, variant["budget"], device)
