"""The parts of a configuration, with their defaults. Unknown keys are errors. `study.config` joins them."""

from dpsize_lib.config.base import number_label, parse

__all__ = ["number_label", "parse"]
