"""Scoring rewrites: a study of one dataset, one variant and one size is written out and run."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from filelock import FileLock, Timeout
from tqdm.auto import tqdm

from dpsize_lib.config import parse
from dpsize_lib.config.datasets import EACH_ROW, TextFormat
from dpsize_lib.config.files import EVALUATION_HEADER
from dpsize_lib.disk.access import closed_bits
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.evaluation.objects import handed_over
from dpsize_lib.evaluation.result import Result, load
from dpsize_lib.formats.saved import as_table
from dpsize_lib.formats.values import as_text, mended
from dpsize_lib.rewrite import Rewriter
from dpsize_lib.runtime.launch import reported_errors, snakemake_command
from dpsize_lib.store.paths import RECEIPTS, withdraw_verdict
from dpsize_lib.study.config import Config, merged

VARIANT = "rewritten"
DATASET = "corpus"
_ROW_CHOICES = ("incomplete_rows", "drop_labels", "label_map", "top_attributes", "person", "rows_per_author")


def _as_array(column: pd.Series) -> pa.Array:
    """Return a frame's column as numbers if it holds nothing else, and otherwise as text."""
    if column.dtype.kind in "biuf":
        return pa.array(column)
    cells = column.astype(object).where(column.notna(), None)
    if nested_types := {list, dict} & set(map(type, cells)):
        raise DpsizeError(f"The column '{column.name}' holds a {nested_types.pop().__name__}, and not text.")
    return pa.array([mended(as_text(cell)) for cell in cells], pa.large_string())


def _columns(data: Any, names: Sequence[str]) -> pa.Table:
    """Return only these columns, so that the rest of a frame is never written anywhere."""
    if type(data).__module__.startswith("datasets"):
        table = as_table(data)
        present: list[Any] = table.schema.names
    elif isinstance(data, pd.DataFrame):
        present = list(data.columns)
    else:
        raise DpsizeError(f"Give a DataFrame, a Dataset or the path of a file, not {type(data).__name__}.")
    for name in names:
        if present.count(name) != 1:
            hint = suggest(str(name), map(str, present))
            raise DpsizeError(f"The data has {present.count(name)} columns named '{name}', not one. {hint}")
    if not isinstance(data, pd.DataFrame):
        return table.select(names)
    return pa.table({str(name): _as_array(data[name]) for name in names})


def _finished_jobs(folder: Path, since: float) -> int:
    """Return how many jobs have left their receipt since this time."""
    count = 0
    for receipt in folder.glob(f"{RECEIPTS}/**/[!.]*.json"):
        with suppress(FileNotFoundError):  # Its job has just begun again.
            if receipt.stat().st_mtime >= since:
                count += 1
    return count


def _run(folder: Path) -> None:
    """Run the study in this folder, and count its finished jobs on the screen."""
    command = [*snakemake_command(), "--cores=all", "--configfile", "study.yaml", "--quiet", "rules", "host"]
    started = time.time()
    with (
        tempfile.TemporaryFile("w+") as output,
        tqdm(desc="Evaluating", unit=" jobs", leave=False, disable=None, smoothing=0) as progress,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT) as run,
    ):
        try:
            while run.poll() is None:
                time.sleep(0.25)
                progress.update(_finished_jobs(folder, started) - progress.n)
        except KeyboardInterrupt:
            run.send_signal(signal.SIGINT)
            raise
        if run.returncode:
            output.seek(0)
            raise DpsizeError(reported_errors(output.read().splitlines()))


def _prepare(folder: Path, closed: int) -> None:
    """Make the folder of an evaluation, or stop if it holds anything else."""
    study = folder / "study.yaml"
    is_evaluation = study.is_file() and study.read_text("utf-8").startswith(EVALUATION_HEADER)
    if folder.exists() and not is_evaluation and (not folder.is_dir() or any(folder.iterdir())):
        raise DpsizeError(f"{folder} holds something other than an evaluation. Choose another folder.")
    folder.mkdir(0o777 & ~closed, parents=True, exist_ok=True)
    if not is_evaluation:
        study.write_text(EVALUATION_HEADER, "utf-8")


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """Keep other evaluations out, or one would read the other's verdict."""
    try:
        held = FileLock(folder / ".evaluation.lock").acquire(blocking=False)
    except Timeout:
        raise DpsizeError(f"Another evaluation is writing to {folder}. Choose another folder.") from None
    with held:
        yield


def _check_rewrites(original: str, rewritten: str | None, mechanism: Any, guarantee: object) -> None:
    """Stop unless the arguments name exactly one way to get the rewrites."""
    if (rewritten is None) == (mechanism is None):
        raise DpsizeError("Give either the column 'rewritten' or a 'mechanism'.")
    if guarantee and mechanism is not None:
        raise DpsizeError("A mechanism states its own guarantee.")
    if rewritten == original:
        raise DpsizeError(f"'{original}' is named as both the original and the rewritten column.")


def _write_study(
    folder: Path, dataset: dict[str, Any], variant: dict[str, Any], settings: dict[str, Any]
) -> None:
    config = {
        "results": str(folder),
        "datasets": {DATASET: dataset | {"mechanisms": [VARIANT]}},
        "mechanisms": {VARIANT: variant},
        "sizes": [1],
        "validation": {"share": 0.2},
    }
    config = merged(config, settings)
    parse(Config, config)
    (folder / "study.yaml").write_text(EVALUATION_HEADER + yaml.safe_dump(config, sort_keys=False), "utf-8")


def _store_columns(data: Any, roles: Sequence[Any], person: Any, path: Path) -> None:
    """Store the columns of a frame that play a role, for the jobs to read. A computed label names none."""
    if person != EACH_ROW:
        roles = [*roles, person]
    names = list(dict.fromkeys(role for role in roles if isinstance(role, str)))
    table = _columns(data, names)
    path.touch(0o600)
    pq.write_table(table, path)


def _finished_rewrites(
    source: Path, column: str | None, text_format: dict[str, Any], guarantee: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Return the entry under `mechanisms` for rewrites that stand in a column beside their originals."""
    entry = {"type": "files", "path": str(source), "text": column, "id": False, **text_format}
    entry["unknown_ids"] = "ignore"
    if guarantee:
        entry["guarantee"] = dict(guarantee)
    return entry


def evaluate(
    data: Any,
    original: str = "text",
    rewritten: str | None = None,
    label: Any = None,
    attribute: str | None = None,
    *,
    mechanism: Any = None,
    guarantee: Mapping[str, Any] | None = None,
    out: Path | str | None = None,
    **settings: Any,
) -> Result:
    """Attack the rewrites in a column, or those that a `mechanism` object makes, and write the report.

    `data` is a DataFrame, a Dataset or a path. `guarantee` is what a column's maker claims, as in
    {"epsilon": 5, "unit": "document"}. `settings` are keys of a study, such as attacks, or of reading a file,
    such as encoding. Without `out`, the files lie in a temporary folder that goes when the result does.
    """
    folder = Path(out or tempfile.mkdtemp(prefix="dpsize-")).expanduser().absolute()
    is_file = isinstance(data, str | os.PathLike)
    source = Path(data).expanduser().absolute() if is_file else folder / ".input.parquet"
    pickled = folder / ".mechanism.pickle"
    _prepare(folder, closed_bits([source], folder) if is_file else 0o077)
    with _held(folder):
        try:
            withdraw_verdict(folder)
            _check_rewrites(original, rewritten, mechanism, guarantee)
            text_format = {key: settings.pop(key) for key in TextFormat.model_fields if key in settings}
            choices = {key: settings.pop(key) for key in _ROW_CHOICES if key in settings}
            if not is_file:
                _store_columns(data, [original, rewritten, label, attribute], choices.get("person"), source)
            if mechanism is None:
                variant = _finished_rewrites(source, rewritten, text_format, guarantee)
            else:
                if isinstance(mechanism, Rewriter):
                    mechanism = mechanism.mechanism
                pickled.touch(0o600)
                variant = handed_over(mechanism, pickled)
            dataset = {"path": str(source), "text": original, "label": label, "attribute": attribute}
            _write_study(folder, dataset | text_format | choices, variant, settings)
            _run(folder)
        except BaseException:
            if not out:
                shutil.rmtree(folder)
            raise
        finally:
            pickled.unlink(missing_ok=True)
            if not is_file:
                source.unlink(missing_ok=True)
        result = load(out or folder)
    if not out:
        weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result
