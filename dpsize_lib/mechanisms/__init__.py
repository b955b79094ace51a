"""The mechanisms, by family. Each has one module, which holds its settings and its code."""

from dpsize_lib.mechanisms.catalogue import create_mechanism, mechanism_for_job
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.protocols import Mechanism

__all__ = ["Guarantee", "Mechanism", "create_mechanism", "mechanism_for_job"]
