"""The two recipes of docs/development.md, each one file in a copy of the checkout."""

import pandas as pd
import pytest
from checks import blocks, copy_checkout, snakemake, two_presidents


@pytest.mark.slow
def test_a_new_mechanism_and_a_new_attack_reach_the_report(tmp_path, sotu):
    checkout = copy_checkout(tmp_path / "checkout")
    recipes = {name: code for name, _, code in blocks("development.md") if name}
    assert list(recipes) == ["dpsize_lib/mechanisms/words/coin.py", "dpsize_lib/attacks/length.py"]
    for name, code in recipes.items():
        (checkout / name).write_text(code)

    two_presidents(sotu, 200).to_csv(tmp_path / "d.csv")
    dataset = {"path": "d.csv", "label": "era", "neighbors": False, "mechanisms": ["coin"]}
    config = {"results": "out", "datasets": {"d": dataset}, "attacks": ["length"], "sizes": [1]}
    run = snakemake(tmp_path, config=config, root=checkout)
    assert run.returncode == 0, run.stdout

    originals, rewrites = (
        pd.read_parquet(tmp_path / "out" / name)["text"].str.split().str.len()
        for name in ("datasets/d.parquet", "private/d/coin-3.parquet")
    )
    expected = 100 * ((originals > 20) == (rewrites > 20)).mean()
    measures = pd.read_csv(tmp_path / "out/tables/measures.csv").set_index(["variant", "metric"])
    assert measures.loc[("coin-3", "length_guessed"), "value"] == pytest.approx(expected)
    assert 90 < expected < 100
    page = (tmp_path / "out/report.html").read_text()
    assert all(part in page for part in ("Long or short", f"{expected:.1f} (", "coin-3: not refuted"))
