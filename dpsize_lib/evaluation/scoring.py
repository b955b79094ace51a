"""Scoring rewrites: a study of one dataset, one variant and one size is written out and run."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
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
from dpsize_lib.store.paths import withdraw_verdict
from dpsize_lib.study.config import Config, merged

VARIANT, DATASET = "rewritten", "corpus"
_ROW_CHOICES = ("incomplete_rows", "drop_labels", "label_map", "top_attributes", "person", "rows_per_author")


def _columns(data: Any, names: Sequence[str]) -> pa.Table:
    """Only these, so that the rest of a frame is never written anywhere."""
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

    def stored(column: pd.Series) -> pa.Array:
        if column.dtype.kind in "biuf":
            return pa.array(column)
        cells = column.astype(object).where(column.notna(), None)
        if nested := {list, dict} & set(map(type, cells)):
            raise DpsizeError(f"The column '{column.name}' holds a {nested.pop().__name__}, and not text.")
        return pa.array([mended(as_text(cell)) for cell in cells], pa.large_string())

    return pa.table({str(name): stored(data[name]) for name in names})


def _run(folder: Path) -> None:
    command = [*snakemake_command(), "--cores=all", "--configfile", "study.yaml", "--quiet", "rules", "host"]
    lines = list[str]()
    with (
        tqdm(desc="Evaluating", unit=" steps", leave=False, disable=None, smoothing=0) as progress,
        subprocess.Popen(
            command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as run,
    ):
        try:
            for line in run.stdout or ():
                lines.append(line.rstrip())
                if steps := re.match(r"(\d+) of (\d+) steps", line):
                    progress.total = int(steps[2])
                    progress.update(int(steps[1]) - progress.n)
        except KeyboardInterrupt:
            run.send_signal(signal.SIGINT)
            raise
    if run.returncode:
        raise DpsizeError(reported_errors(lines))


def _prepare(folder: Path, closed: int) -> None:
    study = folder / "study.yaml"
    ours = study.is_file() and study.read_text("utf-8").startswith(EVALUATION_HEADER)
    if folder.exists() and not ours and (not folder.is_dir() or any(folder.iterdir())):
        raise DpsizeError(f"{folder} holds something other than an evaluation. Choose another folder.")
    folder.mkdir(0o777 & ~closed, parents=True, exist_ok=True)
    if not ours:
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
    stored = folder / ".mechanism.pickle"
    _prepare(folder, closed_bits([source], folder) if is_file else 0o077)
    with _held(folder):
        try:
            withdraw_verdict(folder)
            _check_rewrites(original, rewritten, mechanism, guarantee)
            form = {key: settings.pop(key) for key in TextFormat.model_fields if key in settings}
            choices = {key: settings.pop(key) for key in _ROW_CHOICES if key in settings}
            if not is_file:
                person = None if choices.get("person") == EACH_ROW else choices.get("person")
                named = (original, rewritten, label, attribute, person)
                table = _columns(data, list(dict.fromkeys(one for one in named if isinstance(one, str))))
                source.touch(0o600)
                pq.write_table(table, source)
            if mechanism is None:
                variant = {"type": "files", "path": str(source), "text": rewritten, "id": False, **form}
                variant |= {"unknown_ids": "ignore", **({"guarantee": dict(guarantee)} if guarantee else {})}
            else:
                stored.touch(0o600)
                variant = handed_over(
                    mechanism.mechanism if isinstance(mechanism, Rewriter) else mechanism, stored
                )
            dataset = {"path": str(source), "text": original, "label": label, "attribute": attribute, **form}
            _write_study(folder, dataset | choices, variant, settings)
            _run(folder)
        except BaseException:
            if not out:
                shutil.rmtree(folder)
            raise
        finally:
            stored.unlink(missing_ok=True)
            if not is_file:
                source.unlink(missing_ok=True)
        result = load(out or folder)
    if not out:
        weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result
