"""A study's notes of what it has released, since the losses of two releases add up."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dpsize_lib.disk.checksums import fingerprint, key_of
from dpsize_lib.disk.storage import stamp, write_text
from dpsize_lib.mechanisms import Guarantee
from dpsize_lib.study.jobs import Study


class Ledger:
    def __init__(self, study: Study, dataset: str) -> None:
        self.folder, self.dataset = study.config.results / "releases", dataset
        root = study.config.root_name(dataset)
        files, download = study.source_files(root), study.download_source(root)
        marks = [root, *([download] if download else []), *(str(file.resolve()) for file in files)]
        self.marks = sorted(map(key_of, [*marks, *map(fingerprint, filter(Path.exists, files))]))
        """A dataset that shares its name, its download, or the path or content of a file may share rows."""

    def earlier(self, but: str) -> list[dict[str, Any]]:
        notes = (json.loads(path.read_text()) for path in self.folder.glob("[!.]*.json") if path.stem != but)
        return sorted(
            (one for one in notes if set(one["marks"]) & set(self.marks)), key=lambda one: one["date"]
        )

    def add(self, name: str, variant: str, target: Path, guarantee: Guarantee) -> None:
        note = {
            "dataset": self.dataset,
            "variant": variant,
            "file": target.name,
            "date": f"{datetime.now(UTC):%Y-%m-%d}",
            "guarantee": str(guarantee),
            "epsilon_per_document": repr(guarantee.epsilon_per_document),  # JSON has no infinity
            "delta": guarantee.delta,
            "marks": self.marks,
        }
        write_text(json.dumps(stamp(note), indent=2), self.folder / f"{name}.json")
