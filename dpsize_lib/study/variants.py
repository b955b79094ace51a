"""A variant, which is one mechanism at one budget."""

from dataclasses import dataclass
from pathlib import Path

from dpsize_lib.config import number_label
from dpsize_lib.mechanisms.catalogue import MechanismSettings


@dataclass(frozen=True)
class Variant:
    """One way in which a study rewrites its datasets, or synthesizes new ones."""

    mechanism: str
    budget: float | None
    """It is None for a control, and for a user's mechanism that has no budgets."""
    settings: MechanismSettings

    @property
    def name(self) -> str:
        """Return the name in files and tables, such as diffractor-0.5."""
        if self.budget is None:
            return self.mechanism
        return f"{self.mechanism}-{number_label(self.budget)}"

    @property
    def level(self) -> int:
        """Return 1 for the mechanism's smallest budget, 2 for the next, and so on."""
        return self.settings.variant_budgets.index(self.budget) + 1

    def rewritten_files(self, dataset: str) -> list[Path]:
        """Return the files that hold this variant of a dataset, if it was made elsewhere."""
        return self.settings.finished_rewrites(dataset, self.budget)
