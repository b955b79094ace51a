"""A finished study of a user's mechanism gets further seeds of the noise, and is judged and released."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import surveys
from checks import snakemake

from dpsize_lib.cli import main
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.inspection.stored import Inspection
from dpsize_lib.stages.privatize import noise_source, privatize

pytestmark = pytest.mark.slow
CONFIG = {
    "results": "out",
    "ledger": "ledger",
    "datasets": {
        "forms": {
            "path": "forms.csv",
            "label": "topic",
            "attribute": "region",
            "person": "row",
            "neighbors": False,
            "mechanisms": ["lottery"],
        }
    },
    "mechanisms": {"lottery": {"type": "surveys:Lottery", "budgets": [4]}},
    "attacks": ["linkage"],
    "replays": {"lottery": 1},
    "validation": {"share": 0.6},
    "sizes": [1],
}
SEEDS = {"lottery-4": 5, "lottery-4@0": 0, "lottery-4@9": 9}


class Lottery(surveys.Lottery):
    shard_size = 1000

    def provenance(self):
        return {}


def test_seeds_are_added_to_a_study_which_is_then_judged_and_released(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    corpus = surveys.corpus(0, 400)
    corpus.to_csv("forms.csv", index=False)
    shutil.copy(surveys.__file__, tmp_path)
    Path("ledger").mkdir()
    run = snakemake(tmp_path, "out/measures/forms.parquet", config=CONFIG | {"noise_seed": 5})
    assert run.returncode == 0, run.stdout
    alone = read_frame(Path("out/measures/forms.parquet")).query("variant == 'lottery-4' and group == ''")
    kept = [path for path in Path("out").rglob("*.parquet") if path.parts[1] not in ("scores", "measures")]
    written = [path.stat().st_mtime_ns for path in kept]

    targets = ["out/tables/repeats.csv", "out/tables/guarantees.csv", "out/tables/fidelity.csv"]
    targets += [f"out/inspections/forms/{name}.parquet" for name in SEEDS]
    run = snakemake(tmp_path, *targets, config=CONFIG | {"noise_seeds": list(SEEDS.values())})
    assert run.returncode == 0, run.stdout
    assert [path.stat().st_mtime_ns for path in kept] == written

    # Each repeat has the noise that its seed gives any study, and the one replay has none of theirs.
    [replay] = Path("out/replays/forms").glob("*.parquet")
    for name, seed in SEEDS.items():
        rewrites = read_frame(Path(f"out/private/forms/{name}.parquet"))["text"]
        expected = privatize(Lottery(4), corpus["text"].tolist(), noise_source(seed, "forms", "lottery-4"))
        assert rewrites.tolist() == expected
        # Independent answers agree about 79 times in 100.
        assert (rewrites == read_frame(replay)["text_0"]).mean() < 0.9

    own = pd.read_csv("out/tables/repeats.csv")
    columns = ["value", "low", "high"]
    assert own.loc[own["repeat"] == 1, columns].to_numpy() == pytest.approx(
        alone[columns].to_numpy(), abs=1e-3
    )
    utilities = own.loc[own["metric"] == "utility", "value"]
    assert utilities.nunique() > 1
    measures = read_frame(Path("out/measures/forms.parquet"))
    utility = measures[measures["metric"] == "utility"]
    assert utility["variant"].tolist() == ["original", "lottery-4"]
    assert utility["value"].iloc[1] == pytest.approx(utilities.mean(), abs=1e-3)
    assert pd.read_csv("out/tables/fidelity.csv")["variant"].tolist() == ["lottery-4"]

    # A limit between the mean and the worst repeat is broken.
    inspections = [Inspection.read(Path(f"out/inspections/forms/{name}.parquet")) for name in SEEDS]
    linked = np.array([inspection.readings["linked"][0].value for inspection in inspections])
    assert linked.mean() < linked.max()
    capsys.readouterr()
    limit = (linked.mean() + linked.max()) / 2
    main(["recommend", "--configfile=study.yaml", "--json", f"--max-linked={limit}"])
    [entry] = json.loads(capsys.readouterr().out)["rejected"]
    [criterion] = [criterion for criterion in entry["criteria"] if criterion["title"] == "Linked"]
    assert (criterion["value"], criterion["answer"]) == (pytest.approx(linked.max()), "No")

    # With one more seed the scores are stale, and a refutation by a finished repeat would go unseen.
    Path("more.yaml").write_text(json.dumps(CONFIG | {"noise_seeds": [*SEEDS.values(), 11]}))
    with pytest.raises(SystemExit, match="not scored yet"):
        main(["release", "r.csv", "--configfile=more.yaml", "--variant=lottery-4", "--despite-verdict"])
    assert not Path("r.csv").exists()

    main(["release", "r.csv", "--configfile=study.yaml", "--variant=lottery-4", "--despite-verdict"])
    assert len(pd.read_csv("r.csv")) == len(corpus)
    statement = Path("r.statement.md").read_text()
    assert "with 3 seeds of the noise" in statement
    assert "Not tried yet" not in statement
