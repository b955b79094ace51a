"""A user's own class behind the Mechanism protocol, with its answers checked."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from inspect import ismethod
from typing import Any

import numpy as np

from dpsize_lib.config.base import (
    Allowance,
)
from dpsize_lib.config.plugins import Plugin, plugin_fingerprint
from dpsize_lib.disk.checksums import fingerprint
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.settings import MaybeBudgeted
from dpsize_lib.plugins import MECHANISMS, calling, instantiate, require_methods

_SHARD_SIZE = 1000


class PluginMechanismSettings(MaybeBudgeted, Plugin):
    group = MECHANISMS
    allowance = Allowance(8000, 6, 20, 4)

    def create(self, budget: float | None, device: str) -> "PluginMechanism":
        return PluginMechanism.load(self, budget, device)

    def fingerprints(self) -> dict[str, str | None]:
        lists = {f"{key}_fingerprint": fingerprint(path) for key, path in self.all_reads().items()}
        return {"fingerprint": plugin_fingerprint(self), **lists}

    @property
    def timed_texts(self) -> int:
        return 64


class PluginMechanism:
    def __init__(self, instance: Any, name: str) -> None:
        require_methods(instance, name, "guarantee", "rewrite")
        self.instance, self.name = instance, name
        self.shard_size = getattr(instance, "shard_size", _SHARD_SIZE)
        if not isinstance(self.shard_size, int) or self.shard_size < 1:
            raise DpsizeError(f"The shard_size of '{name}' must be a whole number above 0.")
        self.guarantee()  # a faulty one is better found before the rewriting than after

    @classmethod
    def load(cls, settings: PluginMechanismSettings, budget: float | None, device: str) -> "PluginMechanism":
        arguments = [] if budget is None else [budget]
        return cls(instantiate(settings.type, MECHANISMS, arguments, settings.options, device), settings.type)

    def unwrapped(self) -> object:
        return self.instance

    def __getattr__(self, name: str) -> Any:
        """The optional abilities."""
        hook = getattr(object.__getattribute__(self, "instance"), name)
        return calling(f"{name}() of '{self.name}'", sees_texts=True)(hook) if ismethod(hook) else hook

    def guarantee(self) -> Guarantee:
        with calling(f"guarantee() of '{self.name}'", sees_texts=False):
            stated = self.instance.guarantee()
        if not isinstance(stated, Guarantee):
            raise DpsizeError(
                f"guarantee() of '{self.name}' returned {type(stated).__name__}, not a dpsize_lib.Guarantee."
            )
        return replace(stated, claimed=stated.notion != "none")

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        with calling(f"rewrite() of '{self.name}'", sees_texts=True):
            result = self.instance.rewrite(list(texts), rng)
            listed = isinstance(result, Iterable) and not isinstance(result, str | bytes | dict | set)
            listed = listed and getattr(result, "ndim", 1) == 1
            rewrites = list(result) if listed else []
        if not listed:
            raise DpsizeError(f"rewrite() of '{self.name}' returned {type(result).__name__}, not a list.")
        if len(rewrites) != len(texts):
            raise DpsizeError(f"'{self.name}' returned {len(rewrites):,} rewrites for {len(texts):,} texts.")
        for rewrite in rewrites:
            if not isinstance(rewrite, str):
                raise DpsizeError(
                    f"'{self.name}' returned a rewrite that is {type(rewrite).__name__}, not str."
                )
            if not rewrite.isascii() and rewrite.encode(errors="ignore").decode() != rewrite:
                raise DpsizeError(f"'{self.name}' returned a rewrite with half of a surrogate pair.")
        return list(map(str, rewrites))

    def provenance(self) -> dict[str, Any]:
        with calling(f"provenance() of '{self.name}'", sees_texts=True):
            stated: Any = getattr(self.instance, "provenance", dict)()
        try:
            return dict(json.loads(json.dumps(stated, default=lambda number: number.tolist())))
        except (AttributeError, TypeError, ValueError):
            raise DpsizeError(f"provenance() of '{self.name}' must return a dict of plain values.") from None
