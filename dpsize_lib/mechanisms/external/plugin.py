"""A user's own class behind the Mechanism protocol, with its answers checked."""

import json
from collections.abc import Iterable, Sequence
from inspect import ismethod
from typing import Any

import numpy as np

from dpsize_lib.config.base import Allowance
from dpsize_lib.config.plugins import Plugin
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.external.answers import claimed_guarantee, plain_strings
from dpsize_lib.mechanisms.external.plugin_synthesizer import PluginSynthesizer
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.settings import MaybeBudgeted
from dpsize_lib.mechanisms.text.blocked import Blocklist
from dpsize_lib.mechanisms.text_vectors import TextVectors
from dpsize_lib.plugins import MECHANISMS, calling, instantiate, require_methods

_DEFAULT_SHARD_SIZE = 1000


class PluginMechanismSettings(MaybeBudgeted, Plugin):
    """A user's own class, named as module:Class or by an entry point."""

    synthesizer: bool | None = None
    """True if the class has measure() and write(), and makes a new corpus."""

    group = MECHANISMS
    allowance = Allowance(
        megabytes=8000, megabytes_per_thousand_rows=6, minutes=20, minutes_per_thousand_rows=4
    )

    def _instantiate(self, budget: float | None, device: str) -> Any:
        arguments = [] if budget is None else [budget]
        return instantiate(self.type, MECHANISMS, arguments, self.options, device)

    def create(self, budget: float | None, device: str) -> "PluginMechanism":
        return PluginMechanism(self._instantiate(budget, device), self.type)

    @property
    def synthesizes(self) -> bool:
        return bool(self.synthesizer)

    def create_synthesizer(
        self, budget: float | None, device: str, vectors: TextVectors
    ) -> PluginSynthesizer:
        blocklist = Blocklist(self.never_write) if self.never_write else None
        return PluginSynthesizer(self._instantiate(budget, device), self.type, blocklist)

    @property
    def timed_texts(self) -> int:
        return 64


class PluginMechanism:
    """Calls a user's object, and turns its failures and wrong answers into errors that quote no text."""

    def __init__(self, instance: Any, name: str) -> None:
        if hasattr(instance, "measure") and not hasattr(instance, "rewrite"):
            raise DpsizeError(
                f"'{name}' has measure() and no rewrite(). Set 'synthesizer: true', or give --synthesizer."
            )
        require_methods(instance, name, "guarantee", "rewrite")
        self.instance = instance
        self.name = name
        self.shard_size = getattr(instance, "shard_size", _DEFAULT_SHARD_SIZE)
        if not isinstance(self.shard_size, int) or self.shard_size < 1:
            raise DpsizeError(f"The shard_size of '{name}' must be a whole number above 0.")
        self.guarantee()  # a faulty one is better found before the rewriting than after

    def unwrapped(self) -> object:
        """Return the user's object."""
        return self.instance

    def __getattr__(self, name: str) -> Any:
        """Pass on the object's optional abilities, with a failure in a method named like one in `rewrite`."""
        # `self.instance` would call this method again, without end, while a copy is being unpickled.
        instance = object.__getattribute__(self, "instance")
        attribute = getattr(instance, name)
        if not ismethod(attribute):
            return attribute
        name_failures = calling(f"{name}() of '{self.name}'", sees_texts=True)
        return name_failures(attribute)

    def guarantee(self) -> Guarantee:
        """Return the object's guarantee, marked as claimed since dpsize has not derived it."""
        return claimed_guarantee(self.instance, self.name)

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        """Return the object's rewrites, once they are known to be one string for each text."""
        with calling(f"rewrite() of '{self.name}'", sees_texts=True):
            answer = self.instance.rewrite(list(texts), rng)
            if not _is_like_a_list(answer):
                raise DpsizeError(f"rewrite() of '{self.name}' returned {type(answer).__name__}, not a list.")
            rewrites = list(answer)  # a generator runs the user's code only now
        if len(rewrites) != len(texts):
            raise DpsizeError(f"'{self.name}' returned {len(rewrites):,} rewrites for {len(texts):,} texts.")
        return plain_strings(rewrites, self.name, "a rewrite")

    def provenance(self) -> dict[str, Any]:
        """Return what the object wants recorded, as values that JSON can hold."""
        with calling(f"provenance() of '{self.name}'", sees_texts=True):
            if not hasattr(self.instance, "provenance"):
                return {}
            answer = self.instance.provenance()
        try:
            as_json = json.dumps(answer, default=lambda numpy_value: numpy_value.tolist())
            return dict(json.loads(as_json))
        except (AttributeError, TypeError, ValueError):
            raise DpsizeError(f"provenance() of '{self.name}' must return a dict of plain values.") from None


def _is_like_a_list(answer: object) -> bool:
    """Return whether iterating over the answer gives its items in order, as for a list or a flat array."""
    if not isinstance(answer, Iterable) or isinstance(answer, str | bytes | dict | set):
        return False
    return getattr(answer, "ndim", 1) == 1
