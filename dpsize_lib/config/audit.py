"""Settings of the audit."""

from typing import Annotated

from pydantic import Field

from dpsize_lib.config.base import Count, Positive, Seed, Settings


class AuditSettings(Settings):
    trials: Annotated[Count, Field(ge=8)] | None = None
    """Rewrites of each text of each pair. Unset, from 400 to 20,000, as many as fit into `seconds`."""
    seconds: Positive = 60.0
    """For all the rewrites of one variant."""
    pairs: Annotated[list[tuple[str, str]], Field(min_length=1)] | None = None
    """Texts to tell apart, in place of the built-in ones."""
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.99
    """That all of one variant's bounds hold together."""
    seed: Seed = 0
