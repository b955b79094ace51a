"""The GPU that a job asks for, as Snakemake's SLURM executor spells it for sbatch."""

import shlex
from types import SimpleNamespace

import pytest
from snakemake_executor_plugin_slurm.utils import set_gres_string

from dpsize_lib.errors import DpsizeError
from dpsize_lib.runtime.gpu_request import slurm_gpu_request


class Resources(dict):
    __getattr__ = dict.get


def sbatch_options(gpu_resources):
    request = Resources(slurm_gpu_request({"gpu": 1} | gpu_resources))
    options = set_gres_string(SimpleNamespace(resources=request))
    return shlex.split(f"{options} {request.get('slurm_extra', '')}")


@pytest.mark.parametrize(
    ("gpu_resources", "options"),
    [
        ({}, ["--gpus=1"]),
        ({"gpu_model": "a100"}, ["--gpus=a100:1"]),
        ({"gpu_model": 4090}, ["--gpus=4090:1"]),
        ({"gres": "gpu:a100:1"}, ["--gres=gpu:a100:1"]),
        ({"gres": "gpu:a100-80gb:1"}, ["--gpus-per-node=a100-80gb:1"]),
        ({"gpu_model": "a100-80gb", "slurm_extra": "--nice"}, ["--nice", "--gpus-per-node=a100-80gb:1"]),
    ],
)
def test_a_gpu_is_asked_for_once(gpu_resources, options):
    assert sbatch_options(gpu_resources) == options


def test_two_ways_of_asking_are_refused():
    with pytest.raises(DpsizeError, match="Keep one"):
        sbatch_options({"gres": "gpu:1", "gpu_model": "a100"})
