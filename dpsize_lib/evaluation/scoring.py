"""Scoring finished texts: a study of one dataset, one variant and one size is written out and run."""

import shutil
import signal
import subprocess
import tempfile
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from tqdm.auto import tqdm

from dpsize_lib.config import parse
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.config.files import EVALUATION_HEADER
from dpsize_lib.disk.access import closed_bits
from dpsize_lib.errors import DpsizeError
from dpsize_lib.evaluation.inputs import (
    HELD_OUT,
    PART,
    column_names,
    frame_columns,
    is_path,
    store_privately,
    with_held_out,
)
from dpsize_lib.evaluation.objects import handed_over
from dpsize_lib.evaluation.result import Result, load
from dpsize_lib.rewrite import Rewriter
from dpsize_lib.runtime.launch import reported_errors, snakemake_command
from dpsize_lib.store.paths import RECEIPTS, withdraw_verdict
from dpsize_lib.study.config import Config, merged

VARIANT = "rewritten"
SYNTHETIC_VARIANT = "synthetic"
DATASET = "corpus"
_ROW_CHOICES = (
    "incomplete_rows",
    "as_typed",
    "drop_labels",
    "label_map",
    "top_attributes",
    "person",
    "rows_per_author",
)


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


def _check_texts(
    original: str, rewritten: str | None, mechanism: Any, synthetic: Any, held_out: Any, guarantee: object
) -> None:
    """Stop unless the arguments name exactly one way to get the texts that are to be scored."""
    if sum(way is not None for way in (rewritten, mechanism, synthetic)) != 1:
        raise DpsizeError("Give either the column 'rewritten' or a 'mechanism', or else a 'synthetic' file.")
    if (synthetic is None) != (held_out is None):
        raise DpsizeError(
            "A synthetic file is scored on real rows that it was not made from. Give both 'synthetic' and "
            "'held_out' (--synthetic and --held-out), or neither."
        )
    if guarantee and mechanism is not None:
        raise DpsizeError("A mechanism states its own guarantee.")
    if rewritten == original:
        raise DpsizeError(f"'{original}' is named as both the original and the rewritten column.")


def _write_study(
    folder: Path, dataset: dict[str, Any], variant: dict[str, Any], settings: dict[str, Any]
) -> None:
    name = SYNTHETIC_VARIANT if variant["type"] == "synthetic_file" else VARIANT
    config = {
        "results": str(folder),
        "datasets": {DATASET: dataset | {"mechanisms": [name]}},
        "mechanisms": {name: variant},
        "sizes": [1],
        "validation": {"share": 0.2},
    }
    config = merged(config, settings)
    parse(Config, config)
    (folder / "study.yaml").write_text(EVALUATION_HEADER + yaml.safe_dump(config, sort_keys=False), "utf-8")


def _finished_rewrites(source: Path, column: str | None, text_format: dict[str, Any]) -> dict[str, Any]:
    """Return the entry under `mechanisms` for rewrites that stand in a column beside their originals."""
    entry = {"type": "files", "path": str(source), "text": column, "id": False, **text_format}
    return entry | {"unknown_ids": "ignore"}


def _synthetic_file(
    synthetic: Any, text: str, label: Any, text_format: dict[str, Any], copy: Path
) -> dict[str, Any]:
    """Return the entry under `mechanisms` for synthetic rows. A frame is stored at `copy` for the jobs."""
    entry: dict[str, Any] = {"type": "synthetic_file", "text": text}
    if label is not None:
        entry["label"] = label if isinstance(label, str) else "label"
    if is_path(synthetic):
        return entry | {"path": str(Path(synthetic).expanduser().absolute()), **text_format}
    store_privately(frame_columns(synthetic, column_names([text, entry.get("label")])), copy)
    return entry | {"path": str(copy)}


def _mechanism_object(mechanism: Any, pickled: Path) -> dict[str, Any]:
    """Return the entry under `mechanisms` for an object, which is stored at `pickled` for the jobs."""
    pickled.touch(0o600)
    return handed_over(mechanism.mechanism if isinstance(mechanism, Rewriter) else mechanism, pickled)


def evaluate(
    data: Any,
    original: str = "text",
    rewritten: str | None = None,
    label: Any = None,
    attribute: str | None = None,
    *,
    mechanism: Any = None,
    synthetic: Any = None,
    held_out: Any = None,
    guarantee: Mapping[str, Any] | None = None,
    out: Path | str | None = None,
    **settings: Any,
) -> Result:
    """Attack the rewrites in a column, those that a `mechanism` object makes, or a `synthetic` file.

    `data`, `synthetic` and `held_out` are each a DataFrame, a Dataset or a path. `held_out` has real rows
    that `synthetic` was not made from. `guarantee` is what the maker of finished texts claims, as in
    {"epsilon": 5, "unit": "document"}. `settings` are keys of a study, such as attacks, or of reading a file,
    such as encoding. Without `out`, the files lie in a temporary folder that goes when the result does.
    """
    folder = Path(out or tempfile.mkdtemp(prefix="dpsize-")).expanduser().absolute()
    data_copy = folder / ".input.parquet"
    synthetic_copy = folder / ".synthetic.parquet"
    pickled = folder / ".mechanism.pickle"
    is_read_in_place = is_path(data) and held_out is None
    source = Path(data).expanduser().absolute() if is_read_in_place else data_copy
    _prepare(folder, closed_bits([source], folder) if is_read_in_place else 0o077)
    with _held(folder):
        try:
            withdraw_verdict(folder)
            _check_texts(original, rewritten, mechanism, synthetic, held_out, guarantee)
            text_format = {key: settings.pop(key) for key in TextFormat.model_fields if key in settings}
            choices = {key: settings.pop(key) for key in _ROW_CHOICES if key in settings}
            names = column_names([original, rewritten, label, attribute], choices.get("person"))
            dataset = {"path": str(source), "text": original, "label": label, "attribute": attribute}
            if synthetic is not None:
                store_privately(with_held_out(data, held_out, names, parse(TextFormat, text_format)), source)
                dataset["validation"] = {"column": PART, "value": HELD_OUT}
                variant = _synthetic_file(synthetic, original, label, text_format, synthetic_copy)
            else:
                if not is_read_in_place:
                    store_privately(frame_columns(data, names), source)
                dataset |= text_format
                if mechanism is None:
                    variant = _finished_rewrites(source, rewritten, text_format)
                else:
                    variant = _mechanism_object(mechanism, pickled)
            if guarantee:
                variant["guarantee"] = dict(guarantee)
            _write_study(folder, dataset | choices, variant, settings)
            _run(folder)
        except BaseException:
            if not out:
                shutil.rmtree(folder)
            raise
        finally:
            for temporary in (data_copy, synthetic_copy, pickled):
                temporary.unlink(missing_ok=True)
        result = load(out or folder)
    if not out:
        weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result
