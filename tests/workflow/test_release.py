"""The end of the road: a quiet run, the verdict on the page, a comparison, a release and a rerun."""

import hashlib
import itertools
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from browser import needs_browser, opened
from checks import assert_plain_error, planned, snakemake
from dpsize_lib.analysis.recommend import Limits

from dpsize_lib import release as releasing
from dpsize_lib.cli import main
from dpsize_lib.commands.status import Status
from dpsize_lib.errors import DpsizeError
from dpsize_lib.launch import workflow_folder
from dpsize_lib.mechanisms.select import Select
from dpsize_lib.report.answer import Answer, in_words
from dpsize_lib.report.results import Results

pytestmark = pytest.mark.slow
WORDS = {"war": "war army peace weapons troops", "money": "tax budget money jobs prices"}


@pytest.fixture(scope="module")
def study(tmp_path_factory, sotu):
    folder, rng = tmp_path_factory.mktemp("release"), np.random.default_rng(0)
    filler = sotu["text"].str.findall(r"\b[a-z]+ly\b").explode().dropna().unique().tolist()

    def text(topic, extra):
        return " ".join([*rng.choice(WORDS[topic].split(), 4), *rng.choice(filler, extra)])

    topics = rng.choice(list(WORDS), 600)
    rows = pd.DataFrame({"body": [text(one, rng.choice([10, 30])) for one in topics], "topic": topics})
    rows = rows.assign(
        author=rng.choice(["ann", "bo", "cy"], 600),
        serial=range(600),
        mail=lambda rows: rows["author"] + "@x",
        desk=lambda rows: np.where((rows["author"] == "ann") & (rows.index < 200), "night", "day"),
    )
    rows["body"] += " " + rows["author"].map({"ann": "indeed", "bo": "however", "cy": "moreover"})
    rows.assign(quote="> " + rows["body"]).to_csv(folder / "d.csv", index=False)
    pd.DataFrame({"text": [text(one, 1) for one in topics[:60]]}).to_csv(folder / "pool.csv")
    dataset = {"path": "d.csv", "text": "body", "label": "topic", "attribute": "author"}
    config = {
        "results": "out",
        "datasets": {"d": dataset | {"mechanisms": ["select", "diffractor", "redact"]}},
        "mechanisms": {
            "select": {"budgets": [2, 6], "pool": {"path": "pool.csv"}},
            "diffractor": {"budgets": [3]},
        },
        "attacks": ["linkage", "reconstruction"],
        "attack_options": {"reconstruction": {"pairs": 1000}},
        "replays": {"select": 1, "diffractor": 1},
        "validation": {"share": 0.4},
        "sizes": [0.3, 1],
        "audit": {"trials": 400},
        "report": {"examples": 1, "audit": "all"},
        "noise_seed": 918273645,
    }
    run = snakemake(folder, config=config, quiet=True)
    assert run.returncode == 0, run.stdout
    (folder / "printed.txt").write_text(run.stdout)
    return folder


@pytest.fixture(scope="module")
def finished(study):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(study)
        status = Status(workflow_folder(), [study / "study.yaml"])
        return status.study, status.finished


@pytest.fixture
def results(study, finished, tmp_path, monkeypatch):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Results(*finished)


def test_the_terminal_is_quiet_and_ends_with_the_verdict(study):
    again = snakemake(study, "--configfile", "study.yaml", quiet=True).stdout
    for printed in ((study / "printed.txt").read_text(), again):
        assert len(printed.splitlines()) <= 60
        assert "Can d be released? Yes, within these limits: release it with select-6" in printed
        assert printed.endswith("The report is out/report.html\n")
    assert "Rewrites: done (4)" in (study / "printed.txt").read_text()


def test_a_failure_shows_its_cause_and_its_log(tmp_path):
    pd.DataFrame({"text": ["a b"] * 50, "label": [1, 2] * 25}).to_csv(tmp_path / "d.csv")
    config = {"results": "out", "datasets": {"d": {"path": "d.csv", "neighbors": False}}, "sizes": [1]}
    run = snakemake(tmp_path, config=config, quiet=True)
    assert_plain_error(run, "all duplicates")
    assert "Its log is out/logs/samples/d/" in run.stdout
    assert len(run.stdout.splitlines()) < 20


@needs_browser
def test_the_page_follows_the_rule_of_recommend(results, tmp_path):
    with opened(tmp_path / "out/report.html") as page:
        for part in ("h2", ".parts", ".ranges"):
            box = page.locator(f".answer {part}").bounding_box()
            assert box["y"] + box["height"] < 800
        assert page.locator("#examples mark").count()
        assert page.inner_text(".next").endswith("--variant select-6 --keep topic")
        assert "public text, from pool.csv" in page.inner_text("[data-part=useful]")
        kinds = set()
        grid = itertools.product([None, 85], [None, 45], [None, 0.1, 100], [None, 100], [None, 0.7])
        for given in list(grid)[::5]:
            limits = Limits(*given)
            for name, value in vars(limits).items():
                page.fill(f"[name={name}]", "" if value is None else str(value))
            answer = Answer.of("d", in_words(results, results.verdicts(limits)))
            assert page.inner_text(".answer h2") == f"d: {answer.headline}"
            assert page.inner_text(".why").count(";") == "; ".join(answer.refused["reasons"]).count(";")
            assert page.is_visible(".unlimited") == (limits.max_attack is None)
            shown = [one.startswith("Yes") for one in page.locator(".passes").all_inner_texts()]
            assert shown == [row["recommended"] for row in answer.largest]
            assert page.locator("[data-part=exposed] li").all_inner_texts() == answer.row["exposed"]
            kinds.add((answer.kind, answer.row["variant"]))
        assert len(kinds) >= 3

        page.focus("#guarantees > summary")
        page.keyboard.press("Enter")
        assert page.is_visible("#guarantees table")
        page.set_viewport_size({"width": 360, "height": 700})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
        page.emulate_media(media="print")
        assert page.is_visible(".ranges")
        assert not page.is_visible("nav")


def test_a_release_holds_fresh_rewrites_in_another_order_and_nothing_else(results, tmp_path, capsys):
    main(["release", "r.csv", "--configfile", "study.yaml", "--variant", "select-6", "--keep", "topic"])
    source, written = pd.read_csv("d.csv"), pd.read_csv("r.csv")
    assert list(written) == ["body", "topic"]
    assert set(written["body"]) <= set(pd.read_csv("pool.csv")["text"])
    assert (
        sorted(written["topic"])
        == sorted(source["topic"])
        != written["topic"].tolist()
        != source["topic"].tolist()
    )
    on_topic = [body.split()[0] in WORDS[topic] for body, topic in written.itertuples(index=False)]
    assert np.mean(on_topic) > 0.8
    assert sorted(written["body"]) != sorted(pd.read_parquet("out/private/d/select-6.parquet")["text"])
    said, most = (tmp_path / "r.statement.md").read_text(), source["author"].value_counts().max()
    told = pd.crosstab(source["topic"], source["author"]).max(axis=1).sum() / 6
    assert hashlib.sha256((tmp_path / "r.csv").read_bytes()).hexdigest() in said
    for part in (
        "epsilon of 6,",
        "404-fold",
        f"epsilon of {6 * most},",
        "'topic'",
        "not refuted",
        "public text, from pool.csv",
        f"for up to {told:.0f} of 100",
        "met all the limits",
    ):
        assert part in said
    [entry] = (tmp_path / "out/releases").iterdir()
    assert "918273645" not in said + entry.read_text() + capsys.readouterr().out


@pytest.mark.parametrize(
    ("variant", "keep", "said", "can_insist"),
    [
        ("redact", [], "is a control", False),
        ("select-7", [], "Did you mean", False),
        ("select-6", ["body"], "holds original text", False),
        ("select-6", ["quote"], "holds original text", False),
        ("select-6", ["topics"], "topics", False),
        ("diffractor-3", [], "linked to their originals", True),
        ("select-6", ["author"], "give the attribute away", True),
        ("select-6", ["mail"], "give the attribute away", True),
        ("select-6", ["serial"], "single out", True),
    ],
)
def test_what_is_refused(results, tmp_path, variant, keep, said, can_insist):
    for insisted in [False] if can_insist else [False, True]:
        with pytest.raises(DpsizeError, match=said):
            releasing.release(results, "d", variant, tmp_path / "r.csv", keep, insisted)
    assert not list(tmp_path.glob("r.*"))
    if can_insist:
        statement = releasing.release(results, "d", variant, tmp_path / "r.csv", keep, True).read_text()
        assert "RELEASED AGAINST THE VERDICT" in statement
        assert said in statement


def test_a_kept_column_that_exposes_some_rows_is_announced(results, tmp_path, caplog):
    statement = releasing.release(results, "d", "select-6", tmp_path / "r.csv", ["desk"]).read_text()
    night = (pd.read_csv("d.csv")["desk"] == "night").sum()
    for said in (statement, caplog.text):
        assert f"among the {night} rows with one value, 100% have the same attribute" in said


def test_a_release_resumes_and_a_second_one_is_counted(results, tmp_path, monkeypatch, caplog):
    calls, rewrite = [], Select.rewrite

    def dying(self, texts, rng):
        calls.append(len(texts))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return rewrite(self, texts, rng)

    def run(name="r.csv"):
        return releasing.release(results, "d", "select-6", tmp_path / name).read_text()

    monkeypatch.setattr(Select, "shard_size", 200)
    monkeypatch.setattr(Select, "rewrite", dying)
    with pytest.raises(KeyboardInterrupt):
        run()
    assert not list(tmp_path.glob("r.*"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(releasing, "statement", lambda *_: 1 / 0)
        run()
    assert not list(tmp_path.glob("r.*"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(releasing, "_discard", lambda *_: 1 / 0)
        run()
    published = (tmp_path / "r.csv").read_bytes()
    with pytest.raises(DpsizeError, match="never overwrites"):
        releasing.release(results, "d", "select-2", tmp_path / "r.csv", despite_verdict=True)
    assert "released before" not in run() + caplog.text
    assert ((tmp_path / "r.csv").read_bytes(), calls) == (published, [200] * 4)
    with pytest.raises(DpsizeError, match="never overwrites"):
        run()
    assert "one text has an epsilon of 12" in run("again.xlsx")
    assert "adds to the budget" in caplog.text


def test_mechanisms_are_compared_at_equal_privacy_or_a_budget_is_named(results, capsys):
    main(["compare", "select", "diffractor", "--configfile", "study.yaml"])
    assert "or diffractor at 1.4 next" in capsys.readouterr().out
    main(["compare", "select", "select", "--at", "epsilon", "--out", "c", "--configfile", "study.yaml"])
    found, utility = pd.read_csv("c.csv"), results.by_epsilon().set_index("variant")["utility"]
    assert found["epsilon_per_document"].tolist() == pytest.approx([2, 12**0.5, 6])
    assert found["first"][1] == pytest.approx(utility[["select-2", "select-6"]].mean())


def test_a_colleague_reruns_the_study_from_its_manifest(study, tmp_path):
    for name in ("d.csv", "pool.csv", "out/manifest.json"):
        shutil.copy(study / name, tmp_path)
    assert planned(tmp_path, "--configfile", "manifest.json") == planned(
        study, "--forceall", "--configfile", "study.yaml"
    )
    wanted = "out/predictions/d/linear/adaptive/diffractor-3/0.3/0.parquet"
    with (tmp_path / "pool.csv").open("a") as file:
        file.write("60,another\n")
    run = snakemake(tmp_path, wanted, "--configfile", "manifest.json")
    assert "pool.csv differs" in run.stdout
    assert "d.csv differs" not in run.stdout
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / wanted), pd.read_parquet(study / wanted))
    assert json.loads((tmp_path / "manifest.json").read_text())["config"]["noise_seed"] == 918273645
