"""The rewriting mechanisms: a module for each, with its settings and all else that is particular to it."""

from dpsize_lib.mechanisms.catalogue import create_mechanism, mechanism_for_job
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.protocols import Mechanism

__all__ = ["Guarantee", "Mechanism", "create_mechanism", "mechanism_for_job"]
