"""Rewriting texts, or one column of a file, outside any study."""

import logging
import math
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from dpsize_lib.config import parse
from dpsize_lib.config.base import Settings
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.readers import checked_tables, find_column, open_rows, text_column
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.writers import check_fits, output_format, write_rows
from dpsize_lib.mechanisms import Guarantee, Mechanism, create_mechanism
from dpsize_lib.mechanisms.catalogue import BUILT_IN, MechanismSettings
from dpsize_lib.mechanisms.plugin import PluginMechanism, PluginMechanismSettings
from dpsize_lib.mechanisms.protocols import check_mechanism
from dpsize_lib.mechanisms.settings import Budgeted, Declaration
from dpsize_lib.progress import Progress
from dpsize_lib.stages.privatize import rewrite_shard

logger = logging.getLogger(__name__)


def _nested(options: dict[str, Any], kind: type[Declaration]) -> dict[str, Any]:
    """`pool_path` stands for `path` within `pool`, since a command line has no nesting."""
    nested = dict(options)
    for key in options:
        outer, _, inner = key.partition("_")
        if key not in kind.model_fields and isinstance(
            getattr(kind.model_fields.get(outer), "default", 0), Settings
        ):
            nested[outer] = dict(nested.get(outer, ())) | {inner: nested.pop(key)}
    return nested


def named_settings(name: str, epsilon: float | None, options: dict[str, Any]) -> MechanismSettings:
    """A built-in type, module:Class or an entry point. A user's class may go without an epsilon."""
    if epsilon is not None and not 0 < epsilon < math.inf:
        raise DpsizeError(f"epsilon must be a positive number, not {epsilon:g}.")
    if not (kind := BUILT_IN.get(name)):
        # Set after validation: these options never pass through JSON, so they may be of any type.
        return parse(PluginMechanismSettings, {"type": name}).model_copy(update={"options": options})
    if kind.only_in_studies:
        raise DpsizeError(f"{name} is {'a control ' * kind.can_rewrite}for studies, and takes no epsilon.")
    if issubclass(kind, Budgeted) == (epsilon is None):
        wanted = "needs an epsilon" if epsilon is None else "has no guarantee, and takes no epsilon"
        raise DpsizeError(f"The mechanism {name} {wanted}.")
    budgets = {"budgets": [epsilon]} if epsilon else {}
    return parse(MechanismSettings, {**_nested(options, kind), "type": name, **budgets})


def named_mechanism(name: str, epsilon: float | None, options: dict[str, Any], device: str) -> Mechanism:
    return create_mechanism(named_settings(name, epsilon, options), epsilon, device)


def _stream(mechanism: Mechanism, texts: Iterator[str], source: np.random.SeedSequence) -> Iterator[str]:
    """The noise is that of `privatize`, however the texts arrive."""
    while shard := list(islice(texts, mechanism.shard_size)):
        yield from rewrite_shard(mechanism, shard, source.spawn(1)[0])


def _with_progress(rewrites: Iterator[str], total: int) -> Iterator[str]:
    if sys.stderr.isatty():
        return iter(tqdm(rewrites, total=total, unit=" texts", smoothing=0))
    return Progress(total, "texts").track(rewrites)


def _rewrite_file(
    source: Path,
    target: Path,
    mechanism: Mechanism,
    column: str,
    noise: np.random.SeedSequence,
    form: TextFormat,
) -> int:
    if source.exists() and target.exists() and source.samefile(target):
        raise DpsizeError(f"{target} is the input file, which is never overwritten.")
    output_format(target)
    rows, total = open_rows(source, [column], form, all_columns=True), 0

    def inspected() -> Iterator[str]:
        nonlocal total
        for _, table in checked_tables(rows, [column], source):
            total += len(table)
            yield from text_column(table, column, source)

    # A first pass, so that a fault in the last line costs no hours of rewriting.
    first_pass = inspected()
    check_mechanism(mechanism, first_pass, str(source))
    deque(first_pass, maxlen=0)
    check_fits(target, rows.names, total)
    if rows.skipped:
        logger.info(f"{rows.skipped:,} blank, title or repeated header rows are left out.")

    rows, waiting = open_rows(source, [column], form, all_columns=True), deque[list[Any]]()
    place = find_column(rows.names, column, source)

    def texts() -> Iterator[str]:
        for batch, table in checked_tables(rows, [column], source):
            waiting.append(batch.columns)
            yield from text_column(table, column, source)

    def with_rewrites(columns: list[Any], rewrites: list[str]) -> list[Any]:
        return [*columns[:place], pa.array(rewrites, pa.large_string()), *columns[place + 1 :]]

    def batches() -> Iterator[list[Any]]:
        done = list[str]()
        if not total and rows.empty:
            yield with_rewrites(rows.empty, [])
        for rewrite in _with_progress(_stream(mechanism, texts(), noise), total):
            done.append(rewrite)
            if len(done) == len(waiting[0][place]):
                yield with_rewrites(waiting.popleft(), done)
                done = []

    write_rows(target, rows.names, batches(), rows.delimiter)
    return total


def rewrite_file(
    source: Path,
    target: Path,
    mechanism: Mechanism,
    column: str = "text",
    seed: int | None = None,
    form: TextFormat | None = None,
) -> int:
    """Copy `source` to `target` with one column rewritten, and return the number of rows.

    Without a seed the noise comes from 128 bits of the operating system's entropy.
    """
    return _rewrite_file(
        source, target, mechanism, column, np.random.SeedSequence(seed), form or TextFormat()
    )


class Rewriter:
    """A mechanism at one budget. Each call draws new noise. No guarantee holds against one who knows `seed`.

    `mechanism` is a name as in a configuration's `type`, or an object with `guarantee` and `rewrite`.
    """

    def __init__(
        self,
        mechanism: Any,
        epsilon: float | None = None,
        *,
        seed: int | None = None,
        device: str = "auto",
        **options: Any,
    ) -> None:
        self.mechanism: Mechanism
        if isinstance(mechanism, str):
            self.mechanism = named_mechanism(mechanism, epsilon, options, device)
        elif epsilon is not None or options:
            raise DpsizeError("An object has its epsilon and its options already. Give them to its class.")
        else:
            self.mechanism = PluginMechanism(mechanism, type(mechanism).__name__)
        self._seeded = None if seed is None else np.random.SeedSequence(seed)

    @property
    def guarantee(self) -> Guarantee:
        return self.mechanism.guarantee()

    def _noise(self) -> np.random.SeedSequence:
        # Fresh for each call, or copies of this object in worker processes would all draw the same.
        return self._seeded or np.random.SeedSequence()

    def __call__(self, texts: Iterable[str]) -> list[str]:
        if isinstance(texts, str):
            raise DpsizeError("Give a list of texts, not a single string.")
        listed = list(texts)
        for number, text in enumerate(listed):
            if not isinstance(text, str):
                raise DpsizeError(f"The text at index {number} is {type(text).__name__}, not str.")
        check_mechanism(self.mechanism, listed, "the input")
        return list(_with_progress(_stream(self.mechanism, iter(listed), self._noise()), len(listed)))

    def file(self, source: Path | str, target: Path | str, column: str = "text", **form: Any) -> int:
        """`form` takes the settings of `TextFormat`, such as encoding. Returns the number of rows."""
        paths = Path(source), Path(target)
        return _rewrite_file(*paths, self.mechanism, column, self._noise(), parse(TextFormat, form))
