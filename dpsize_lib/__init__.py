"""Evaluate differentially private text across dataset sizes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dpsize_lib.evaluation.result import load
    from dpsize_lib.evaluation.scoring import evaluate
    from dpsize_lib.mechanisms.guarantee import Guarantee
    from dpsize_lib.mechanisms.summary import Summary
    from dpsize_lib.rewrite import Rewriter

__all__ = ["Guarantee", "Rewriter", "Summary", "__version__", "evaluate", "load"]
__version__ = "0.1.0"
_MODULES = {
    "Guarantee": "mechanisms.guarantee",
    "Rewriter": "rewrite",
    "Summary": "mechanisms.summary",
    "evaluate": "evaluation.scoring",
    "load": "evaluation.result",
}


def __getattr__(name: str) -> Any:
    """Import a public name on first use, since every job imports this package and most need none."""
    if name not in _MODULES:
        raise AttributeError(f"module 'dpsize_lib' has no attribute '{name}'")
    from dpsize_lib.runtime.system import refuse_windows

    refuse_windows()
    return getattr(import_module(f"dpsize_lib.{_MODULES[name]}"), name)
