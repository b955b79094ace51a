"""Every attack by its name. Planning imports this, so no attack's module imports torch or scikit-learn."""

from typing import Any

from pydantic import create_model

from dpsize_lib.attacks.attack import Attack
from dpsize_lib.config.base import Settings
from dpsize_lib.plugins import declared_in
from dpsize_lib.store.paths import ORIGINAL, variant_name


def _table_order(attack: type[Attack]) -> tuple[bool, bool, bool]:
    """Return a key that puts the paper's attacks first, in the order of its tables."""
    is_optional = attack.stored_as == "outcomes"
    return is_optional, not attack.infers, attack.learns_from_rewrites


def _find_attacks() -> dict[str, type[Attack]]:
    """Return the subclasses of `Attack` in this package that have a name of their own, by that name."""
    named = [attack for attack in declared_in("dpsize_lib.attacks", Attack) if "name" in vars(attack)]
    return {attack.name: attack for attack in sorted(named, key=_table_order)}


ATTACKS = _find_attacks()
OPTIONAL = {name: attack for name, attack in ATTACKS.items() if attack.stored_as == "outcomes"}
"""The attacks that a study chooses under `attacks`."""
INFERRING = {name: attack for name, attack in ATTACKS.items() if attack.infers}
"""The attacks that predict the attribute."""
FITTED = {name: attack for name, attack in ATTACKS.items() if attack.stored_as == "predictions"}
"""The attacks that are fitted with each classifier and seed. Each has a gamma by the paper's method."""
[BASELINE] = [name for name, attack in FITTED.items() if attack.on_original]
"""The name of the one fitted attack that runs on original text, where it stands for all of them."""

_OPTION_FIELDS: dict[str, Any] = {name: (attack, attack()) for name, attack in OPTIONAL.items()}
AttackOptions: Any = create_model("AttackOptions", __base__=Settings, **_OPTION_FIELDS)
"""The settings under `attack_options`, with a field for each optional attack."""


def needed_file(need: str, variant: str) -> tuple[str, dict[str, str]]:
    """Return the kind of file that an attack's need stands for, and the known fields of its path."""
    name = need.removeprefix(f"{ORIGINAL} ")
    if name != need:
        variant = ORIGINAL
    if name == "replay":  # The attacker's own rewrites serve all repeats of a variant.
        variant = variant_name(variant)
    if name in ATTACKS:
        return ATTACKS[name].stored_as, {"variant": variant, "attack": name}
    return name, {"variant": variant}
