"""All that is inferred from a study's measures."""

from dataclasses import dataclass

import pandas as pd

from dpsize_lib.analysis.curves import Curve, CurveKey, learning_curves, sizes_needed
from dpsize_lib.analysis.size_effects import size_effects
from dpsize_lib.config.study import AnalysisSettings


@dataclass(frozen=True)
class Conclusions:
    """A study's measures, with what they say about size."""

    measures: pd.DataFrame
    settings: AnalysisSettings
    effects: pd.DataFrame
    """The slopes on log size."""
    curves: dict[CurveKey, Curve]
    needed: pd.DataFrame
    """The rows at which each curve meets its target."""

    @classmethod
    def of(cls, measures: pd.DataFrame, settings: AnalysisSettings) -> "Conclusions":
        """Fit the slopes and the learning curves."""
        curves = learning_curves(measures, settings)
        effects = size_effects(measures, settings)
        return cls(measures, settings, effects, curves, sizes_needed(curves, settings))
