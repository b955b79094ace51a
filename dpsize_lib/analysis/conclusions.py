"""All that is inferred from a study's measures."""

from dataclasses import dataclass

import pandas as pd

from dpsize_lib.analysis.curves import Curve, learning_curves, sizes_needed
from dpsize_lib.analysis.size_effects import size_effects
from dpsize_lib.config.study import AnalysisSettings


@dataclass(frozen=True)
class Conclusions:
    measures: pd.DataFrame
    settings: AnalysisSettings
    effects: pd.DataFrame
    curves: dict[tuple[str, str, str], Curve]
    needed: pd.DataFrame

    @classmethod
    def of(cls, measures: pd.DataFrame, settings: AnalysisSettings) -> "Conclusions":
        curves = learning_curves(measures, settings)
        return cls(
            measures, settings, size_effects(measures, settings), curves, sizes_needed(curves, settings)
        )
