"""Every attack by its name. Planning imports this, so no attack's module imports torch or scikit-learn."""

from typing import Any

from pydantic import create_model

from dpsize_lib.attacks.attack import Attack
from dpsize_lib.config.base import Settings
from dpsize_lib.plugins import declared_in
from dpsize_lib.store.paths import ORIGINAL

_FOUND = [kind for kind in declared_in("dpsize_lib.attacks", Attack) if "name" in vars(kind)]
_FOUND.sort(key=lambda kind: (kind.stored_as == "outcomes", not kind.infers, kind.learns_from_rewrites))
ATTACKS = {kind.name: kind for kind in _FOUND}
"""The paper's come first, in the order of its tables."""
OPTIONAL = {name: kind for name, kind in ATTACKS.items() if kind.stored_as == "outcomes"}
"""Those that a study chooses under `attacks`."""
INFERRING = {name: kind for name, kind in ATTACKS.items() if kind.infers}
FITTED = {name: kind for name, kind in ATTACKS.items() if kind.stored_as == "predictions"}
"""These are fitted with each classifier and seed, and each has a gamma by the paper's method."""
[BASELINE] = (name for name, kind in FITTED.items() if kind.on_original)
"""On original text it stands for all of them."""

_FIELDS: dict[str, Any] = {name: (kind, kind()) for name, kind in OPTIONAL.items()}
AttackOptions: Any = create_model("AttackOptions", __base__=Settings, **_FIELDS)


def needed_file(need: str, variant: str) -> tuple[str, dict[str, str]]:
    """The kind of file that one of an attack's `needs` stands for, and the known fields of its path."""
    name = need.removeprefix(f"{ORIGINAL} ")
    fields = {"variant": variant if name == need else ORIGINAL}
    return (ATTACKS[name].stored_as, fields | {"attack": name}) if name in ATTACKS else (name, fields)
