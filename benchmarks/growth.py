"""Corpora on which time or memory could grow faster than the rows: form letters, and very many people."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from sample_texts import speeches, spliced_speeches
from studies import fresh_folder
from timing import measure_command

_REPLY = (
    "Dear {name}, thank you for getting in touch about order {order}. We are sorry to hear that your {item} "
    "did not arrive as you expected. {remedy} If there is anything else that we can do for you, please reply "
    "to this message and one of our team will be glad to help. We value your custom, and hope to see you "
    "again soon. With kind regards, the customer care team"
)
_ITEMS = ["kettle", "jacket", "lamp", "printer", "sofa", "bicycle", "monitor", "rug"]
_REMEDIES = {"refund": "We have refunded it.", "resend": "We have sent another."}
_TOPICS = {
    "money": ["tax", "taxes", "budget", "deficit", "jobs", "economy"],
    "war": ["war", "peace", "military", "defense", "nuclear", "allies"],
    "care": ["school", "schools", "education", "health", "medical", "children"],
}
_ANSWER_WORDS = 7


def _report(name: str, folder: Path, arguments: list[str]) -> None:
    cost = measure_command(arguments, folder)
    stored = sum(path.stat().st_size for path in folder.glob("results/**/*") if path.is_file())
    print(
        f"{name}: {cost.seconds:.0f} s, {cost.peak_gigabytes:.2f} GB, {stored / 1e6:.0f} MB stored",
        flush=True,
    )


def _write_study(folder: Path, rows: pd.DataFrame, dataset: dict[str, Any], **settings: Any) -> list[str]:
    """Write a corpus with its study, and return the arguments that name the study."""
    rows.to_csv(folder / "rows.csv", index=False)
    config = {"results": "results/study", "datasets": {"rows": {"path": "rows.csv", **dataset}}, **settings}
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    return ["--configfile", "study.yaml"]


def measure_templated(rows: int) -> None:
    """Check support replies that differ in a few words, beside a tenth as many texts of other wording.

    The split is tried both ways. By default it keeps near-copies together, and else they are counted.
    """
    rng = np.random.default_rng(0)
    labels = rng.choice(list(_REMEDIES), rows)
    texts = spliced_speeches(rows // 10)["text"].tolist()
    for order, label in enumerate(labels[len(texts) :]):
        name = f"customer{rng.integers(rows)}"
        texts.append(_REPLY.format(name=name, order=order, item=rng.choice(_ITEMS), remedy=_REMEDIES[label]))
    corpus = pd.DataFrame({"text": texts, "label": labels})
    for duplicates in ("near", "together"):
        folder = fresh_folder("templated")
        study = _write_study(folder, corpus, {}, validation={"duplicates": duplicates})
        _report(f"{rows:,} form letters, check with duplicates: {duplicates}", folder, ["check", *study])


def _short_answers(rows: int) -> pd.DataFrame:
    """Return answers of a few words from the speeches around a keyword, by half as many people."""
    rng = np.random.default_rng(0)
    words = " ".join(speeches()["text"]).split()
    labels = rng.choice(list(_TOPICS), rows)
    texts = []
    for label, (first, second) in zip(
        labels, rng.integers(len(words) - _ANSWER_WORDS, size=(rows, 2)), strict=True
    ):
        half = _ANSWER_WORDS // 2
        texts.append(
            " ".join(
                [*words[first : first + half], rng.choice(_TOPICS[label]), *words[second : second + half]]
            )
        )
    return pd.DataFrame({"text": texts, "label": labels, "author": _authors(rows)})


def _authors(rows: int) -> np.ndarray:
    """Return the authors of so many rows, who have one, two and three rows in turn."""
    people = np.arange(rows // 2 + 3)
    return np.repeat(people, people % 3 + 1)[:rows]


def measure_many_people(rows: int) -> None:
    """Take short answers by very many people from the file to a release."""
    folder = fresh_folder("people")
    (folder / "ledger").mkdir()
    dataset = {"person": "author", "mechanisms": ["match"]}
    settings = {"mechanisms": {"match": {"budgets": [1]}}, "sizes": [1], "ledger": "ledger"}
    study = _write_study(folder, _short_answers(rows), dataset, **settings)
    for command in (["check"], ["run"], ["release", "public.csv", "--variant", "match-1"]):
        _report(f"{rows:,} rows by {rows // 2:,} people, {command[0]}", folder, [*command, *study])


def measure_many_suspects(rows: int) -> None:
    """Evaluate finished rewrites against attackers who tell apart authors with one to three texts."""
    folder = fresh_folder("suspects")
    corpus = spliced_speeches(rows).assign(author=_authors(rows))
    corpus.assign(rewrite=corpus["text"].str.lower()).to_csv(folder / "rows.csv", index=False)
    arguments = [
        "evaluate",
        "rows.csv",
        "--original",
        "text",
        "--rewritten",
        "rewrite",
        "--attribute",
        "author",
    ]
    _report(f"{rows:,} rows by {rows // 2:,} suspects, evaluate", folder, arguments)
