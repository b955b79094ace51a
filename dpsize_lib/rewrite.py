"""Rewriting texts, or columns of a file, outside any study."""

import heapq
import logging
import math
import random
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from dpsize_lib.config import parse
from dpsize_lib.config.base import Settings
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.checks.copies import KeptColumn
from dpsize_lib.corpora.checks.doubts import LANGUAGE_TEXTS, language_finding, mended_rows
from dpsize_lib.corpora.readers import checked_tables, find_column, open_rows, text_column
from dpsize_lib.disk.access import closed_bits
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.writers import check_fits, output_format, write_rows
from dpsize_lib.limits import too_deep
from dpsize_lib.mechanisms import Guarantee, Mechanism, create_mechanism
from dpsize_lib.mechanisms.catalogue import BUILT_IN, MechanismSettings
from dpsize_lib.mechanisms.external.plugin import PluginMechanism, PluginMechanismSettings
from dpsize_lib.mechanisms.models.truncation import Truncation, must_read_whole
from dpsize_lib.mechanisms.protocols import check_mechanism
from dpsize_lib.mechanisms.randomness.noise import SecretSeed
from dpsize_lib.mechanisms.settings import Budgeted, Declaration
from dpsize_lib.mechanisms.text.foresight import masked_words
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.stages.privatize import rewrite_in_runs

logger = logging.getLogger(__name__)
_LANGUAGE_CHARACTERS, _FEWEST_FOR_LANGUAGE = 1000, 20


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
        own = dict(options)
        given = {"type": name, "never_write": own.pop("never_write", None)}
        return parse(PluginMechanismSettings, given).model_copy(update={"options": own})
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
    for first in texts:
        shard = chain([first], islice(texts, mechanism.shard_size - 1))
        yield from rewrite_in_runs(mechanism, shard, source.spawn(1)[0])


def _with_progress(rewrites: Iterator[str], total: int) -> Iterator[str]:
    if sys.stderr.isatty():
        return iter(tqdm(rewrites, total=total, unit=" texts", smoothing=0))
    return Progress(total, "texts").track(rewrites)


def _warn_of_language(mechanism: Mechanism, texts: Sequence[str]) -> None:
    """Unless the words are the user's own, which may be of any language."""
    settings = getattr(mechanism, "settings", None)
    if texts and not (isinstance(settings, Declaration) and settings.own_vocabulary):
        foreign, sentence = language_finding(texts)
        if foreign:
            logger.warning(f"Warning: {sentence}")


def _check_losses(mechanism: Mechanism, cut: Truncation, texts: int, sample: Sequence[str]) -> None:
    if must_read_whole(mechanism):
        cut.refuse(texts)
    if warning := cut.warning(texts):
        logger.warning(f"Warning: {warning}")
    if masked := masked_words(mechanism, sample):
        logger.warning(
            f"Warning: the vocabulary lacks {len(masked):,} common words of these texts, and erases them. "
            "'dpsize check' names them, and the setting 'extra_words' adds public terms."
        )


def _row_texts(table: pa.Table, columns: Sequence[str], source: Path) -> Iterator[tuple[str, ...]]:
    return zip(*(text_column(table, name, source) for name in columns), strict=True)


def _row_by_row(table: pa.Table, columns: Sequence[str], source: Path) -> list[str]:
    return list(chain.from_iterable(_row_texts(table, columns, source)))


def _all_texts(source: Path, columns: Sequence[str], form: TextFormat) -> Iterator[str]:
    for _, table in checked_tables(open_rows(source, columns, form), columns, source):
        yield from _row_by_row(table, columns, source)


def _refuse_copies(
    kept: dict[str, KeptColumn], source: Path, columns: Sequence[str], form: TextFormat
) -> None:
    counts = {
        name: column.count_originals(_all_texts(source, columns, form)) for name, column in kept.items()
    }
    if any(counts.values()):
        listed = ", ".join(f"'{name}' (texts: {count:,})" for name, count in counts.items() if count)
        raise DpsizeError(
            f"Original text stands, whole or in part, in {listed} of {source}. Do not keep that column, or "
            "rewrite it too with --column."
        )


def _inspect(
    source: Path, mechanism: Mechanism, columns: Sequence[str], form: TextFormat, keep: Sequence[str]
) -> tuple[list[str], list[int], int]:
    """Read the file once, so that a fault in the last line costs no hours of rewriting.

    Returns the columns' names, the places of those to write, and the number of rows.
    """
    rows, total = open_rows(source, columns, form, all_columns=True), 0
    places = [find_column(rows.names, name, source) for name in columns]
    kept = {find_column(rows.names, name, source): KeptColumn() for name in keep}
    for number, place in enumerate(places):
        if place in kept:
            raise DpsizeError(f"The column '{columns[number]}' cannot be both rewritten and kept.")
        if place in places[:number]:
            raise DpsizeError(f"The column '{columns[number]}' is named twice.")

    sample, cut = list[tuple[float, str]](), Truncation()
    chance = random.Random(0).random

    def inspected() -> Iterator[str]:
        nonlocal total, sample
        for batch, table in checked_tables(rows, columns, source):
            total += len(table)
            texts = _row_by_row(table, columns, source)
            cut.forecast(mechanism, texts)
            drawn = ((chance(), text[:_LANGUAGE_CHARACTERS]) for text in texts if text)
            sample = heapq.nsmallest(LANGUAGE_TEXTS, chain(sample, drawn))
            for place, column in kept.items():
                cells = batch.columns[place]
                cells = cells.to_pylist() if isinstance(cells, pa.Array) else cells
                column.add(cells, _row_texts(table, columns, source))
            yield from texts

    first_pass = inspected()
    check_mechanism(mechanism, first_pass, str(source))
    deque(first_pass, maxlen=0)
    _refuse_copies({rows.names[place]: column for place, column in kept.items()}, source, columns, form)
    if rows.skipped:
        logger.info(f"{rows.skipped:,} blank, title or repeated header rows are left out.")
    if rows.mended:
        logger.warning(mended_rows(rows.mended))
    _warn_of_language(mechanism, [text for _, text in sample])
    _check_losses(mechanism, cut, total * len(columns), [text for _, text in sample])
    return rows.names, sorted([*places, *kept]), total


def _refuse_overwrite(source: Path, target: Path, force: bool) -> None:
    # Resolved, since `new/../in.csv` names the input as soon as the folder is made.
    resolved = target.resolve()
    if not resolved.exists():
        return
    if source.exists() and source.samefile(resolved):
        raise DpsizeError(f"{target} is the input file, which is never overwritten.")
    if not force:
        raise DpsizeError(f"{target} exists already. Choose another name, or replace it with --force.")


def _as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _rewrite_file(
    source: Path,
    target: Path,
    mechanism: Mechanism,
    column: str | Sequence[str],
    noise: np.random.SeedSequence,
    form: TextFormat,
    keep: str | Sequence[str],
    force: bool,
) -> int:
    _refuse_overwrite(source, target, force)
    output_format(target)
    if not (chosen := _as_list(column)):
        raise DpsizeError("Name a column to rewrite.")
    names, kept, total = _inspect(source, mechanism, chosen, form, _as_list(keep))
    written, places = [names[at] for at in kept], [find_column(names, name, source) for name in chosen]
    check_fits(target, written, total)

    rows, waiting = open_rows(source, chosen, form, all_columns=True), deque[list[Any]]()
    changed = DpsizeError(f"{source} changed while it was being rewritten, so nothing was written.")
    if rows.names != names:
        raise changed

    def texts() -> Iterator[str]:
        count = 0
        for batch, table in checked_tables(rows, chosen, source):
            waiting.append(batch.columns)
            count += len(table)
            yield from _row_by_row(table, chosen, source)
        if count != total:
            raise changed

    def with_rewrites(columns: list[Any], rewrites: list[str]) -> list[Any]:
        new = {at: rewrites[number :: len(places)] for number, at in enumerate(places)}
        return [pa.array(new[at], pa.large_string()) if at in new else columns[at] for at in kept]

    def batches() -> Iterator[list[Any]]:
        done = list[str]()
        if not total and rows.empty:
            yield with_rewrites(rows.empty, [])
        for rewrite in _with_progress(_stream(mechanism, texts(), noise), total * len(places)):
            done.append(rewrite)
            if len(done) == len(waiting[0][0]) * len(places):
                yield with_rewrites(waiting.popleft(), done)
                done = []

    try:
        write_rows(target, written, batches(), rows.delimiter, 0o666 & ~closed_bits([source], target))
    except RecursionError:
        raise DpsizeError(too_deep(source)) from None
    return total


def rewrite_file(
    source: Path,
    target: Path,
    mechanism: Mechanism,
    column: str | Sequence[str] = "text",
    seed: int | None = None,
    form: TextFormat | None = None,
    keep: Sequence[str] = (),
    force: bool = False,
) -> int:
    """Write the rewrites of a column or several, and the columns in `keep`. Return the number of rows.

    Without a seed the noise is secret. A kept column that holds original text is an error.
    """
    noise = SecretSeed.fresh() if seed is None else np.random.SeedSequence(seed)
    return _rewrite_file(source, target, mechanism, column, noise, form or TextFormat(), keep, force)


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
        self._language_checked = False

    @property
    def guarantee(self) -> Guarantee:
        return self.mechanism.guarantee()

    def _noise(self) -> np.random.SeedSequence:
        # Fresh for each call, or copies of this object in worker processes would all draw the same.
        return self._seeded or SecretSeed.fresh()

    def __call__(self, texts: Iterable[str]) -> list[str]:
        if isinstance(texts, str):
            raise DpsizeError("Give a list of texts, not a single string.")
        listed = list(texts)
        for number, text in enumerate(listed):
            if not isinstance(text, str):
                raise DpsizeError(f"The text at index {number} is {type(text).__name__}, not str.")
        check_mechanism(self.mechanism, listed, "the input")
        if len(listed) >= _FEWEST_FOR_LANGUAGE and not self._language_checked:
            self._language_checked = True
            _warn_of_language(self.mechanism, listed[:: 1 + len(listed) // LANGUAGE_TEXTS])
        (cut := Truncation()).forecast(self.mechanism, listed)
        _check_losses(self.mechanism, cut, len(listed), [])
        return list(_with_progress(_stream(self.mechanism, iter(listed), self._noise()), len(listed)))

    def file(
        self,
        source: Path | str,
        target: Path | str,
        column: str | Sequence[str] = "text",
        *,
        keep: str | Sequence[str] = (),
        force: bool = False,
        **form: Any,
    ) -> int:
        """`form` takes the settings of `TextFormat`, such as encoding. Returns the number of rows."""
        paths = Path(source), Path(target)
        return _rewrite_file(
            *paths, self.mechanism, column, self._noise(), parse(TextFormat, form), keep, force
        )
