"""Documents of several hundred words, through the whole workflow."""

import numpy as np
import pandas as pd
import pytest
from checks import follow, snakemake, two_presidents
from tiny_models import masked_lm

from dpsize_lib.cli import main

pytestmark = pytest.mark.slow


def posts(sotu, count):
    """Every fourth is short, and a third are sent again with an edit."""
    rng, rows = np.random.default_rng(0), two_presidents(sotu, 1500)
    found = []
    for number in range(count):
        author = rows[rows["era"] == bool(number % 2)]
        sentences = author.sample(1 if number % 4 == 0 else 14, random_state=rng)
        topic = str(rng.choice(["ocd", "ptsd"]))
        found.append(
            (f"I have {topic}. {' '.join(sentences['text'])}", topic, sentences["president"].iloc[0])
        )
    found += [(f"{text} Edit: thanks.", *rest) for text, *rest in found[: count // 3]]
    return pd.DataFrame(found, columns=["text", "topic", "author"])


def test_the_page_leads_from_a_file_to_a_verdict(tmp_path, sotu):
    posts(sotu, 42).to_csv(tmp_path / "posts.csv", index=False)
    printed, results = follow("long-documents.md", tmp_path), tmp_path / "results/posts"
    assert "No near-copy crosses" in printed
    assert "too long" not in printed
    assert (results / "findings.txt").read_text().startswith("Can posts be released? ")
    words = pd.read_parquet(results / "private/posts/diffractor-1.parquet")["text"].str.split()
    assert words.map(lambda some: "ocd" in " ".join(some)).mean() > 0.15
    lengths = pd.read_csv(results / "tables/by_length.csv").query("variant == 'select-40' and split == 1")
    assert {"up to 30 words", "over 200 words"} <= set(lengths["group"])
    assert set(lengths["metric"]) == {"strongest", "reid_1", "linked", "words_recovered"}
    found = lengths.query("metric == 'reid_1'")
    whole = pd.read_csv(results / "tables/measures.csv").query("variant == 'select-40' and split == 1")
    mean = np.average(found["value"], weights=found["units"])
    assert mean == pytest.approx(whole.set_index("metric")["value"]["reid_1"])
    assert pd.read_csv(results / "tables/truncation.csv")["texts_cut"].sum() == 0


def test_no_mechanism_loses_text_unannounced(tmp_path, sotu, models, monkeypatch, capsys):
    posts(sotu, 30).to_csv(tmp_path / "d.csv", index=False)
    known = {
        "dp_prompt": {"model": models.t5, "max_new_tokens": 48, "max_input_tokens": 100},
        "metered": {"model": models.t5, "max_new_tokens": 48, "max_input_tokens": 100},
        "dp_mlm": {"model": masked_lm(models, tmp_path / "mlm"), "max_tokens": 48},
        "dp_bart": {"model": models.bart},
        "select": {"model": models.bert, "pool_size": 50},
    }
    mechanisms = {
        f"{kind}_{way}": options | {"type": kind, "budgets": [20], "long_texts": way}
        for kind, options in known.items()
        for way in ("cut", "split")
    }
    config = {
        "results": "out",
        "datasets": {"d": {"path": "d.csv", "label": "topic", "mechanisms": ["diffractor", *mechanisms]}},
        "mechanisms": mechanisms | {"diffractor": {"budgets": [3]}},
        "neighbors": {"encoder": {"model": models.bert}, "long_texts": "cut"},
        "validation": {"share": 0.4, "duplicates": "together"},
        "attacks": ["linkage"],
        "sizes": [1],
        "report": {"audit": "none"},
    }
    run = snakemake(tmp_path, config=config)
    assert run.returncode == 0, run.stdout
    monkeypatch.chdir(tmp_path)
    main(["check", "--configfile", "study.yaml"])
    checked, findings = capsys.readouterr().out, (tmp_path / "out/findings.txt").read_text()
    for name in mechanisms:
        assert (f"warning {name}: " in checked) == name.endswith("cut")
        assert any(
            f"{name}: " in line and "cut to fit" in line for line in findings.splitlines()
        ) == name.endswith("cut")
    assert "d, metered_split-20: the rewrites are only" in findings
    assert "embedding read only the start of" in findings
    assert all("runs of 5 words" in said for said in (checked, findings))
    assert "ocd (" in checked
    assert "d, diffractor: " in findings
    assert "ocd" not in findings
    assert "ptsd" not in (tmp_path / "out/report.html").read_text().split("<script>")[0]
