"""How a job asks SLURM for its GPUs."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from dpsize_lib.errors import DpsizeError

_KINDS_OF_GPU = ("gpu", "mps", "shard")
"""SLURM's generic resources that stand for a GPU or a share of one."""
_TYPE_THAT_SNAKEMAKE_TAKES = re.compile(r"[\w.]*", re.ASCII)


def slurm_gpu_request(resources: Mapping[str, Any]) -> dict[str, Any]:
    """Return a GPU job's resources in a form from which Snakemake's SLURM executor makes a single request.

    The executor would add --gpus to a --gres, and knows no type of GPU with a hyphen, such as a100-80gb. It
    leaves the option --gpus-per-node to the workflow, and for a job on one node that means the same.
    """
    request = dict(resources)
    kind, *details = str(request.get("gres") or "").split(":")
    if kind in _KINDS_OF_GPU:
        if request.get("gpu_model"):
            raise DpsizeError(
                "In gpu_resources, both 'gres' and 'gpu_model' ask for a GPU. Keep one of them."
            )
        request["gpu"] = 0
        if kind == "gpu" and details and not _TYPE_THAT_SNAKEMAKE_TAKES.fullmatch(details[0]):
            gpu_type, count = [*details, "1"][:2]
            return _asking_per_node(request | {"gres": None}, gpu_type, count)
    elif request.get("gpu_model"):
        gpu_type = request["gpu_model"] = str(
            request["gpu_model"]
        )  # YAML reads a type such as 4090 as a number.
        if not _TYPE_THAT_SNAKEMAKE_TAKES.fullmatch(gpu_type):
            return _asking_per_node(request | {"gpu": 0, "gpu_model": None}, gpu_type, request["gpu"])
    return request


def _asking_per_node(request: dict[str, Any], gpu_type: str, count: str | int) -> dict[str, Any]:
    option = shlex.quote(f"--gpus-per-node={gpu_type}:{count}")
    return request | {"slurm_extra": f"{request.get('slurm_extra') or ''} {option}".strip()}
