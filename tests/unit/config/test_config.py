import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from checks import ROOT

from dpsize_lib.config import parse
from dpsize_lib.config.files import check_config_file
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.rewriting import privatize_dataset
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study

MINIMAL = {"datasets": {"d": {"path": "d.csv"}}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("sizs: [1]", "unknown key 'sizs'. Did you mean 'sizes'?"),
        ("datasets: {d: {path: d.csv, atribute: a}}", "at datasets.d: unknown key 'atribute'"),
        ("datasets: {d: {path: d.csv, label: {vader: 2}}}", "at datasets.d.label.vader"),
        ("datasets: {d: {path: d.csv, mechanisms: [difractor]}}", "Did you mean 'diffractor'?"),
        ("datasets: {d: {path: d.csv, text_pair: text}}", "expose the text"),
        ("datasets: {d: {text: t}}", "exactly one of 'path'"),
        ("datasets: {d: {subset_of: d, rows: 5}}", "subset of itself"),
        ("datasets: {scores: {path: d.csv}}", "reserved"),
        ("datasets: {a b: {path: d.csv}}", "'a b' is no valid name"),
        ("datasets: {d: {corpus: yepl}}", "unknown corpus 'yepl'. Did you mean 'yelp'?"),
        ("datasets: {d: {corpus: mnli, top_users: 5}}", "at datasets.d: unknown key 'top_users'"),
        ("datasets: {d: {corpus: yelp, positive_stars: [2, 5]}}", "overlap"),
        ("mechanisms: {mine: {type: 'a:B', options: {clip: .inf}}}", "'clip' must be made of"),
        ("run: [e]", "run names 'e'"),
        ("sizes: [0.5, 0]", "at sizes[1]: input should be greater than 0"),
        ("sizes: [1.5]", "1.5 is neither"),
        ("sizes: [1, 1.0]", "listed twice"),
        ("seeds: []", "at seeds"),
        ("classifier: svm", "classifier names 'svm'"),
        ("mechanisms: {mine: {budgets: [1]}}", "needs a 'type'"),
        ("mechanisms: {mine: {type: dp_promt}}", "Did you mean 'dp_prompt'?"),
        ("mechanisms: {diffractor: {budgets: [.inf]}}", "mechanisms.diffractor.budgets[0]"),
        ("mechanisms: {diffractor: {budgets: [yes]}}", "a number is needed"),
        ("mechanisms: {diffractor: {clip: [0, 1]}}", "unknown key 'clip'"),
        ("mechanisms: {dp_prompt: {clip: [0, 1]}}", "'clip' does not apply to recentered"),
        ("mechanisms: {dp_prompt: {temperatures: [1]}}", "one value for each"),
        ("mechanisms: {dp_prompt: {dtype: float16}}", "mechanisms.dp_prompt.dtype"),
        ("mechanisms: {dp_bart: {clip: [1, 0]}}", "lower bound"),
    ],
)
def test_mistakes_are_named_in_one_sentence(change, message):
    with pytest.raises(DpsizeError, match=re.escape(message)) as error:
        parse(Config, MINIMAL | yaml.safe_load(change))
    assert "\n" not in str(error.value)


def test_numbers_that_arrive_as_strings_are_numbers():
    config = parse(Config, MINIMAL | {"mechanisms": {"dp_bart": {"delta": "1e-6", "budgets": ["1000000"]}}})
    assert config.mechanisms["dp_bart"].delta == 1e-6
    assert "dp_bart-1000000" in Study(config).variants


def test_a_variants_settings_ignore_its_siblings():
    def settings(budgets, temperatures):
        prompt = {"budgets": budgets, "temperatures": temperatures}
        study = Study(parse(Config, MINIMAL | {"mechanisms": {"dp_prompt": prompt}}))
        return privatize_dataset(study, "d", "dp_prompt-2")

    assert settings([2], [1.5]) == settings([1, 2], [3, 1.5]) != settings([2], [3])


def test_the_schema_is_current():
    """Regenerate it with `dpsize schema > config/schema.json`."""
    assert json.loads((ROOT / "config/schema.json").read_text()) == Config.model_json_schema()


def test_the_conda_environment_pins_every_dependency_as_the_constraints_do():
    pins = yaml.safe_load((ROOT / "envs/dpsize.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(pins) <= set((ROOT / "envs/constraints.txt").read_text().splitlines())
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = [
        {re.split("[=>]", line)[0].lower().replace("_", "-") for line in side} for side in (declared, pins)
    ]
    outside_jobs = {
        "rich",
        "snakemake",
        "snakemake-executor-plugin-slurm",
        "snakemake-interface-logger-plugins",
    }
    assert names[0] - names[1] == outside_jobs


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        (
            "opening jobs.preflight runtime.job corpora.readers corpora.subsample corpora.datasets",
            {"torch", "transformers", "sklearn"},
        ),
        (
            "mechanisms.catalogue classifiers.linear classifiers.transformer",
            {"snakemake", "faiss", "nltk", "datasets"},
        ),
    ],
)
def test_imports_stay_light(modules, absent):
    code = (
        "".join(f"import dpsize_lib.{name}\n" for name in modules.split()) + "import sys; print(*sys.modules)"
    )
    assert not absent & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_the_home_folder_is_expanded():
    assert parse(Config, MINIMAL | {"results": "~/out"}).results == Path.home() / "out"


@pytest.mark.parametrize("setting", ["drop: {author: [007]}", "keep: {language: no}", "label_map: {yes: p}"])
def test_a_value_that_yaml_would_change_must_be_quoted(tmp_path, setting):
    (tmp_path / "c.yaml").write_text(
        f"datasets:\n  d:\n    drop_labels: [3, 5.0, true, '007']\n    {setting}\n"
    )
    with pytest.raises(DpsizeError, match=r"line 4 .* quotes"):
        check_config_file(tmp_path / "c.yaml")
