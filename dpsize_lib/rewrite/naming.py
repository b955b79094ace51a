"""From a mechanism's name, an epsilon and flat options to the mechanism."""

import math
from typing import Any

from dpsize_lib.config import parse
from dpsize_lib.config.base import Settings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import Mechanism, create_mechanism
from dpsize_lib.mechanisms.catalogue import BUILT_IN, MechanismSettings
from dpsize_lib.mechanisms.external.plugin import PluginMechanismSettings
from dpsize_lib.mechanisms.settings import Budgeted, Declaration


def create_named_mechanism(
    name: str, epsilon: float | None, options: dict[str, Any], device: str
) -> Mechanism:
    """Create the mechanism whose settings `named_settings` gives."""
    return create_mechanism(named_settings(name, epsilon, options), epsilon, device)


def named_settings(name: str, epsilon: float | None, options: dict[str, Any]) -> MechanismSettings:
    """Return the settings of a built-in type, or of a user's class named as module:Class or by entry point.

    A user's class may go without an epsilon.
    """
    if epsilon is not None and not 0 < epsilon < math.inf:
        raise DpsizeError(f"epsilon must be a positive number, not {epsilon:g}.")
    if name in BUILT_IN:
        return _built_in_settings(name, epsilon, options)
    return _plugin_settings(name, options)


def _built_in_settings(name: str, epsilon: float | None, options: dict[str, Any]) -> MechanismSettings:
    """Return the settings of a built-in type, which must have an epsilon exactly if it has budgets."""
    declaration = BUILT_IN[name]
    if declaration.only_in_studies:
        purpose = "a control for studies" if declaration.can_run else "for studies"
        raise DpsizeError(f"{name} is {purpose}, and takes no epsilon.")
    has_budgets = issubclass(declaration, Budgeted)
    if has_budgets and epsilon is None:
        raise DpsizeError(f"The mechanism {name} needs an epsilon.")
    if not has_budgets and epsilon is not None:
        raise DpsizeError(f"The mechanism {name} has no guarantee, and takes no epsilon.")

    entry = _nest_options(options, declaration)
    entry["type"] = name
    if epsilon is not None:
        entry["budgets"] = [epsilon]
    return parse(MechanismSettings, entry)


def _plugin_settings(name: str, options: dict[str, Any]) -> PluginMechanismSettings:
    """Return the settings of a user's class, which is given every option except `never_write`."""
    class_options = dict(options)
    never_write = class_options.pop("never_write", None)
    settings = parse(PluginMechanismSettings, {"type": name, "never_write": never_write})
    # They are set after validation: these options never pass through JSON, so they may be of any type.
    return settings.model_copy(update={"options": class_options})


def _nest_options(options: dict[str, Any], declaration: type[Declaration]) -> dict[str, Any]:
    """Return the options with `pool_path` as `path` within `pool`, and so on. A command line cannot nest."""
    fields = declaration.model_fields
    nested = dict(options)
    for key in options:
        if key in fields:
            continue
        group, _, key_in_group = key.partition("_")
        if group in fields and isinstance(fields[group].default, Settings):
            group_options = dict(nested.get(group, {}))
            group_options[key_in_group] = nested.pop(key)
            nested[group] = group_options
    return nested
