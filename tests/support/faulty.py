"""Mechanisms with a fault behind an unchanged claim."""

import math
from fractions import Fraction

from dpsize_lib.mechanisms.models.generation.meter import Meter
from dpsize_lib.mechanisms.models.metered import Metered
from dpsize_lib.mechanisms.models.select import Select


class SeesTheText(Metered):
    def _public_prompts(self, texts):
        return self._prompt_ids(texts)


class _Lenient(Meter):
    def charge(self, limits, rows, tokens):
        before = list(self.left)
        super().charge(limits, rows, tokens)
        for row in rows:
            cost = math.floor(math.log(before[row] / self.left[row]))
            self.left[row] = max(1, before[row] / Fraction(math.exp(cost)))


class RoundsDown(Metered):
    def _meter(self, rows):
        return _Lenient(super()._meter(1).left[0], self.public_share, rows)


class PoolsTheText(Select):
    def rewrite(self, texts, rng):
        self.pool[0] = texts[0]
        self.__dict__.pop("_pool_vectors", None)
        self._known.clear()
        return super().rewrite(texts, rng)
