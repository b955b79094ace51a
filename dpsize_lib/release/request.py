"""What a user asks of a release."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dpsize_lib.formats.streams import is_compressed
from dpsize_lib.verdict.limits import Limits


@dataclass(frozen=True)
class Request:
    """What the user wants to release, where to, and within which limits."""

    dataset: str
    variant: str
    target: Path
    keep: Sequence[str] = ()
    """The columns that the file holds beside the rewrites."""
    limits: Limits = field(default_factory=Limits)
    attacker: str = "strongest"
    despite_verdict: bool = False
    rows: int | None = None
    """How many rows a synthesizer writes, in place of the number in its settings."""

    def _document_path(self, document_name: str) -> Path:
        """Return the path of a document beside the target: r.csv.gz has r.statement.md, for instance."""
        uncompressed_name = self.target.stem if is_compressed(self.target) else self.target.name
        return self.target.with_name(f"{Path(uncompressed_name).stem}.{document_name}.md")

    @property
    def statement(self) -> Path:
        return self._document_path("statement")

    @property
    def datasheet(self) -> Path:
        return self._document_path("datasheet")
