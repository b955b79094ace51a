"""A Yes must be true of the file that is handed over. Each way to a wrong one is tried on a real study."""

import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import surveys
from browser import needs_browser, opened
from checks import assert_plain_error, dry_run, planned, snakemake

from dpsize_lib import load
from dpsize_lib import release as releasing
from dpsize_lib.cli import main
from dpsize_lib.commands.status import Status
from dpsize_lib.disk.checksums import key_of
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs import outside
from dpsize_lib.opening import open_study_files
from dpsize_lib.release import Request, attempt
from dpsize_lib.release.rewritten import RewrittenRelease
from dpsize_lib.report.answer import DatasetAnswer
from dpsize_lib.report.results import Results
from dpsize_lib.upgrade.earlier_reading import require_rightly_read
from dpsize_lib.verdict.limits import LIMIT_FLAGS, Limits

pytestmark = pytest.mark.slow
SEED = 918273645
SHARED = {"label": "topic", "attribute": "region", "neighbors": False, "mechanisms": ["lottery"]}
CONFIG = {
    "results": "out",
    "ledger": "ledger",
    "datasets": {
        "forms": SHARED
        | {"path": "forms.csv", "person": "row", "mechanisms": ["lottery", "sneaky", "redact"]},
        "pairs": SHARED | {"path": "pairs.csv", "person": "author", "text": ["topic_word", "body"]},
        "triples": SHARED | {"path": "triples.csv", "person": "author", "drop": {"consent": "no"}},
        "computed": SHARED
        | {
            "path": "computed.csv",
            "attribute": None,
            "label": {"keywords": {"a": ["rent"], "b": ["health"]}},
        },
    },
    "mechanisms": {
        "lottery": {"type": "surveys:Lottery", "budgets": [4]},
        "sneaky": {"type": "surveys:Sneaky", "budgets": [4]},
    },
    "attacks": ["linkage", "reconstruction"],
    "attack_options": {"reconstruction": {"pairs": 1000}},
    "replays": {"lottery": 1, "sneaky": 1},
    "validation": {"share": 0.6},
    "sizes": [1],
    "audit": {"trials": 2000},
    "noise_seed": SEED,
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    for seed, (name, rows_per_author) in enumerate(
        {"forms": 1, "pairs": 2, "triples": 3, "computed": 1}.items()
    ):
        rows = surveys.corpus(seed, 1200 + 120 * seed, rows_per_author)
        rows.assign(topic_word=rows["topic"]).to_csv(folder / f"{name}.csv", index=False)
    shutil.copy(surveys.__file__, folder)
    (folder / "ledger").mkdir()
    run = snakemake(folder, config=CONFIG, quiet=True)
    assert run.returncode == 0, run.stdout
    return folder


def current_results():
    graph = open_study_files([Path("study.yaml")])
    return Results(graph.study, Status(graph).current_files())


@pytest.fixture(scope="module")
def finished(study):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(study)
        return current_results()


@pytest.fixture
def results(study, finished, tmp_path, monkeypatch):
    """The study's results, in a copy of its folder."""
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return finished


def release(results, name="r.csv", keep=("topic",), dataset="forms", variant="lottery-4", **options):
    releasing.release(results, Request(dataset, variant, Path(name), keep, **options))
    return Path(name).with_suffix(".statement.md").read_text()


def rerun(dataset="forms", with_report=False, settings=(), **changes):
    """Study one dataset again with the lottery alone, by default only as far as a verdict needs."""
    datasets = {dataset: SHARED | {"path": "forms.csv", "person": "row", **dict(settings)}}
    needed = [
        f"measures/{dataset}.parquet",
        f"inspections/{dataset}/lottery-4.parquet",
        "tables/guarantees.csv",
    ]
    targets = [] if with_report else [f"out/{name}" for name in needed]
    run = snakemake(Path.cwd(), *targets, config=CONFIG | {"datasets": datasets} | changes)
    assert run.returncode == 0, run.stdout
    return current_results()


def test_a_release_holds_fresh_rewrites_in_another_order_with_two_documents(results, capsys):
    main(
        [
            "release",
            "r.csv",
            "--configfile=study.yaml",
            "--dataset=forms",
            "--variant=lottery-4",
            "--keep",
            "topic",
            "link",
        ]
    )
    source, written, printed = pd.read_csv("forms.csv"), pd.read_csv("r.csv"), capsys.readouterr().out
    assert list(written) == ["text", "topic", "link"]
    assert set(written["text"]) == set(surveys.ANSWERS)
    assert sorted(written["topic"]) == sorted(source["topic"])
    assert written["topic"].tolist() != source["topic"].tolist()
    on_topic = (written["text"].str.split().str[0] == written["topic"]).mean()
    truth = surveys.chance_of_truth(4)
    assert on_topic == pytest.approx(truth + 3 * (1 - truth) / 7, abs=0.04)
    assert sorted(written["text"]) != sorted(pd.read_parquet("out/private/forms/lottery-4.parquet")["text"])
    assert set(written["link"]) == {'\'=HYPERLINK("a")', "'@b"}

    statement, sheet = (Path(f"r.{kind}.md").read_text() for kind in ("statement", "datasheet"))
    first_page = statement.partition("## Evidence")[0]
    for part in (
        "met all the limits",
        "epsilon of 4.",
        "55-fold",
        "'topic'",
        "Purpose",
        "Recipient",
        "Signature",
    ):
        assert part in first_page
    assert len(first_page.split()) < 650
    assert "not refuted" in statement
    assert "can be handed over" in printed
    assert all(hashlib.sha256(Path("r.csv").read_bytes()).hexdigest() in one for one in (statement, sheet))
    assert str(SEED) not in statement + sheet + printed


def test_the_data_sheet_is_the_same_for_other_originals_of_the_same_number(results):
    """So it cannot hold anything that is computed from them."""

    def sheet(found):
        release(found, despite_verdict=True)
        text = Path("r.datasheet.md").read_text()
        for path in Path().glob("r.*"):
            path.unlink()
        return re.sub(r"[0-9a-f]{64}", "", text)

    first = sheet(results)
    other = surveys.corpus(9)
    other.assign(region=other["topic"]).to_csv("forms.csv", index=False)
    assert sheet(rerun(attacks=[])) == first
    assert "not its author's statement" in first


@pytest.mark.parametrize(
    ("request_", "said", "can_insist"),
    [
        ({"variant": "redact"}, "is a control", False),
        ({"variant": "lottery-7"}, "Did you mean", False),
        ({"keep": ["topics"]}, "topics", False),
        *(
            ({"keep": [name]}, f"Original text stands.* in '{name}'", False)
            for name in ("text", "quote", "start", "thread")
        ),
        ({"keep": ["encoded"]}, "Coarsen 'encoded'", False),
        ({"dataset": "pairs", "keep": ["text"]}, "Original text stands", False),
        ({"dataset": "pairs", "keep": ["topic_word"]}, "Original text stands", False),
        ({"dataset": "pairs", "keep": ["author"]}, "fewer than 10 persons", False),
        ({"keep": ["topic", "day"]}, "Coarsen 'day'", True),
        ({"keep": ["week"]}, "Linked: fails", True),
        ({"keep": ["topic", "desk"], "limits": Limits(max_attack=50)}, "Attribute: fails", True),
        ({"keep": []}, "Use: not known", True),
        ({"variant": "sneaky-4"}, "Repeated originals: fails", True),
        ({"dataset": "triples"}, "epsilon of 12.*rows_per_author: 2", True),
        ({"dataset": "computed", "keep": ["label", "topic"]}, "'topic' would tell it", True),
    ],
)
def test_what_is_refused(results, request_, said, can_insist):
    for despite_verdict in [False] if can_insist else [False, True]:
        with pytest.raises(DpsizeError, match=f"(?s){said}"):
            release(results, **request_, despite_verdict=despite_verdict)
    assert not [*Path().glob("r.*"), *Path().glob("ledger/*.parquet")]
    if can_insist:
        statement = release(results, **request_, despite_verdict=True)
        assert "RELEASED AGAINST THE VERDICT" in statement
        assert "met all" not in statement


def test_a_release_against_the_verdict_is_not_called_fit_to_hand_over(results, capsys):
    main(
        [
            "release",
            "r.csv",
            "--configfile=study.yaml",
            "--dataset=triples",
            "--variant=lottery-4",
            "--despite-verdict",
        ]
    )
    printed = capsys.readouterr().out
    assert "AGAINST THE VERDICT" in printed
    assert "handed over" not in printed


def test_a_changed_limit_and_a_telling_column_stand_in_the_statement(results):
    statement = release(results, keep=["topic", "night"], limits=Limits(max_attack=60))
    night = (pd.read_csv("forms.csv")["night"] == "yes").sum()
    assert "--max-attack 60 (default: guess + 10)" in statement
    assert re.search(r"among the (\d+) rows with one value, 100% have the same attribute", statement)
    assert night > 20


def test_a_computed_label_comes_from_the_rewrite(results):
    statement = release(results, dataset="computed", keep=["label"])
    written = pd.read_csv("r.csv")
    assert (written["label"] == written["text"].str.split().str[0].map({"rent": "a", "health": "b"})).all()
    assert "copied unchanged" not in statement
    assert "computed from the rewritten text" in Path("r.datasheet.md").read_text()


def test_a_dataset_that_an_earlier_version_misread_is_not_released(results):
    stored = Path("out/datasets/forms.parquet")
    frame, record = read_frame(stored), read_record(stored)
    del record["reading"]
    write_frame(frame, stored, record)
    require_rightly_read(results.study, "forms")
    write_frame(pd.concat([frame, frame.tail(1).assign(id="hidden")]), stored, record)
    with pytest.raises(DpsizeError, match="misread the source of 'forms'"):
        release(results, despite_verdict=True)
    assert not Path("r.csv").exists()


def test_a_table_that_was_cut_short_is_not_loaded(results):
    assert len(load("out").measures) > 100
    table = Path("out/tables/measures.csv")
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:40]))
    with pytest.raises(DpsizeError, match="cut short or edited"):
        load("out")


def test_a_filter_in_the_wrong_letter_case_stops_even_a_finished_study(results):
    rows = pd.read_csv("triples.csv")
    rows.assign(consent=rows["consent"].str.title()).to_csv("triples.csv", index=False)
    assert_plain_error(dry_run(Path.cwd(), "--configfile", "study.yaml"), "drop.consent matches no row")
    with pytest.raises(DpsizeError, match=r"drop\.consent matches no row"):
        release(results, dataset="triples", despite_verdict=True)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"attacks": [], "with_report": True}, "Linkage was not tried"),
        ({"sizes": [300]}, "largest sample 1,020"),
        ({"settings": {"text_pair": "shop"}}, "text_pair"),
    ],
)
def test_what_was_not_measured_on_this_file_is_not_known_and_not_released(results, change, said):
    found = rerun(**change)
    if "with_report" in change:
        assert "Can forms be released? Not known" in Path("out/findings.txt").read_text()
    with pytest.raises(DpsizeError, match=f"(?s)Not known.*{said}"):
        release(found)


def test_a_claim_that_no_audit_tested_is_not_known(results):
    shutil.rmtree("out/audits")
    with pytest.raises(DpsizeError, match="Epsilon per person: not known"):
        release(current_results())


def test_releases_add_up_after_the_results_are_deleted_and_the_source_is_renamed(results):
    assert "epsilon of 4." in release(results)
    verdicts = {"judge_dataset": 4, "write_report": 1, "write_manifest": 1}
    assert planned(Path.cwd(), "--configfile", "study.yaml") == verdicts
    assert "epsilon of 8" in release(results, "second.xlsx")
    shutil.rmtree("out")
    pd.read_csv("forms.csv").sample(frac=0.9, random_state=0).to_json("other.json", orient="records")
    found = rerun("new", settings={"path": "other.json"})
    with pytest.raises(DpsizeError, match=r"epsilon of 12.*r\.csv"):
        release(found, "third.csv", dataset="new")


def test_of_two_releases_at_once_only_one_fits_the_budget(results):
    command = [
        sys.executable,
        "-c",
        "from dpsize_lib.cli import main; main()",
        "release",
        "--configfile=study.yaml",
    ]
    command += ["--dataset=pairs", "--variant=lottery-4", "--keep=topic"]
    runs = [
        subprocess.Popen([*command[:4], name, *command[4:]], stderr=subprocess.PIPE, text=True)
        for name in ("a.csv", "b.csv")
    ]
    errors = "".join(run.communicate()[1] for run in runs)
    assert sorted(run.returncode for run in runs) == [0, 1]
    assert "epsilon of 16" in errors
    assert len(list(Path().glob("[ab].csv"))) == 1


def test_a_stored_studys_note_of_a_release_enters_the_ledger(results):
    """This is the note that commit 802a3a6 wrote."""
    note = {"dataset": "forms", "variant": "select-8", "file": "old.csv", "date": "2026-12-01", "delta": 0.0}
    note |= {"guarantee": "Pure DP: epsilon 8 per document.", "epsilon_per_document": "8.0"}
    note |= {"marks": [key_of("forms")], "format_version": 1, "dpsize_version": "0.1.0"}
    Path("out/releases").mkdir()
    Path("out/releases/0123.json").write_text(json.dumps(note))
    for _ in range(2):
        with pytest.raises(DpsizeError, match=r"epsilon of 12.*old\.csv \(2026-12-01\)"):
            release(current_results())
        Path("out/releases/0123.json").unlink(missing_ok=True)
    Path("ledger/0123.parquet").write_bytes(b"PAR")
    with pytest.raises(DpsizeError, match="cannot be read"):
        release(results, despite_verdict=True)


@pytest.mark.parametrize(
    ("finish", "said"),
    [
        (lambda text, answer: text, "repeat an original"),
        (
            lambda text, answer: text if surveys.zlib.crc32(text.encode()) % 50 == 0 else answer,
            "repeat an original",
        ),
        (lambda text, answer: " ".join(text.split()[::3]), "keep more of the originals' words"),
    ],
)
def test_a_mechanism_whose_import_changed_after_the_study_is_caught(results, monkeypatch, finish, said):
    """The change spares the first thousand rows, which are compared with the study's beforehand."""
    later = set(pd.read_csv("forms.csv")["text"][1000:])
    monkeypatch.setattr(
        surveys, "finish", lambda text, answer: finish(text, answer) if text in later else answer
    )
    with pytest.raises(DpsizeError, match=said):
        release(results, despite_verdict=True)
    assert not [*Path().glob("r.*"), *Path().glob("ledger/*.parquet")]


def test_a_mechanism_whose_import_lost_its_noise_is_caught(results, monkeypatch):
    monkeypatch.setattr(surveys, "chance_of_truth", lambda epsilon: 1.0)
    with pytest.raises(DpsizeError, match="does not write the study's rewrites"):
        release(results, despite_verdict=True)


def test_a_release_does_not_resume_with_another_mechanisms_rewrites(results, monkeypatch):
    def identity():
        return RewrittenRelease(results, Request("forms", "lottery-4", Path("r.csv"), ("topic",))).identity

    before = identity()
    assert identity() == before
    monkeypatch.setattr(outside, "_code_fingerprint", lambda *_: "of edited code")
    assert identity() != before


def test_a_release_resumes_and_gives_each_text_its_own_call_and_secret(results, monkeypatch):
    calls, rewrite = [], surveys.Lottery.rewrite

    def dying(self, texts, rng):
        if len(texts) == 1:
            calls.append((type(rng.bit_generator).__name__, rng.bit_generator.seed_seq.entropy))
        if len(calls) == 600 and len(texts) == 1:
            raise KeyboardInterrupt
        return rewrite(self, texts, rng)

    monkeypatch.setattr(surveys.Lottery, "rewrite", dying)
    with pytest.raises(KeyboardInterrupt):
        release(results)
    calls.append(("ChaCha", 0))
    assert not list(Path().glob("r.*"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(attempt, "statement", lambda *_: 1 / 0)
        release(results)
    assert not list(Path().glob("r.*"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(attempt.Attempt, "discard_texts", lambda *_: 1 / 0)
        release(results)
    published = Path("r.csv").read_bytes()
    with pytest.raises(DpsizeError, match="never overwrites"):
        release(results, variant="sneaky-4", despite_verdict=True)
    assert "epsilon of 4." in release(results)
    assert Path("r.csv").read_bytes() == published
    assert len(set(calls)) == 601 + 1200 - 512  # two shards were stored
    assert {name for name, _ in calls} == {"ChaCha"}
    assert len(list(Path().glob("ledger/*.parquet"))) == 1
    with pytest.raises(DpsizeError, match="never overwrites"):
        release(results)


def broken_limits(source, written, keep, spent):
    """Judge a written file with no code of dpsize's, from what is known of the corpus and the mechanism."""
    cells = " ".join(written.astype(str).to_numpy().ravel()).replace("&nbsp;", " ")
    starts = source["body"].str[:30]
    groups = source.assign(all=0).groupby(["all", *keep]).ngroup()
    alike = groups.groupby([groups, source["text"].map(surveys.true_answer)]).transform("size")
    told = pd.crosstab(groups, source["region"]).max(axis=1).sum() / len(source)
    checks = {
        "original": any(start in cells or start.encode().hex() in cells for start in starts),
        "rare": groups.value_counts().min() < 10,
        "linked": (surveys.chance_of_truth(4) / alike).mean() > 0.1,
        "attribute": told > source["region"].value_counts(normalize=True).max() + 0.1,
        "epsilon": max(spent.values()) > 10,
        "use": "topic" not in keep,
    }
    return [name for name, is_broken in checks.items() if is_broken]


def test_no_random_release_gets_a_yes_for_a_file_that_leaks_or_breaks_a_limit(results):
    rng, answers, faults = np.random.default_rng(0), Counter(), Counter()
    columns = [
        "shop",
        "link",
        "night",
        "day",
        "week",
        "desk",
        "quote",
        "start",
        "encoded",
        "thread",
        "region",
    ]
    for history in range(7):
        for entry in Path().glob("ledger/*.parquet"):
            entry.unlink()
        dataset, spent = ("forms", "pairs", "forms", "forms", "triples", "pairs", "forms")[history], Counter()
        source = pd.read_csv(f"{dataset}.csv", keep_default_na=False)
        source = source[source["consent"] == "yes"] if dataset == "triples" else source
        for number in range(7):
            extra = rng.choice(columns, rng.choice([0, 0, 0, 1, 1, 2]), replace=False).tolist()
            keep = extra if rng.random() < 0.1 else ["topic", *extra]
            variant = "sneaky-4" if dataset == "forms" and rng.random() < 0.2 else "lottery-4"
            after, name = spent + Counter(source["author"].tolist() * 4), f"{history}-{number}.csv"
            try:
                release(results, name, keep, dataset, variant)
            except DpsizeError:
                answers["refused"] += 1
                faults.update(broken_limits(source, source[keep], keep, after))
                assert not Path(name).exists()
            else:
                answers["yes"], spent = answers["yes"] + 1, after
                assert broken_limits(source, pd.read_csv(name), keep, spent) == [], (dataset, variant, keep)
    assert min(answers["yes"], answers["refused"]) >= 6
    assert {"original", "rare", "linked", "attribute", "epsilon"} <= set(faults)


def type_limits(page, **limits):
    for name in LIMIT_FLAGS:
        page.fill(f"[data-name=forms] [name={name}]", str(limits.get(name, "")))


@needs_browser
def test_the_page_agrees_with_the_package_at_any_limits(results):
    rng, seen = np.random.default_rng(0), set()
    choices = {
        "max_epsilon": [3, 4, float("inf")],
        "max_linked": [0.1, 1, 100],
        "max_recovered": [1, 50],
        "max_attack": [20, 38, 100],
        "min_utility": [50, 99.9, 100],
        "min_cosine": [0.5],
    }
    with opened(Path("out/report.html").absolute()) as page:
        card = page.locator("[data-name=forms]")
        for _ in range(25):
            given = {name: float(rng.choice(some)) for name, some in choices.items() if rng.random() < 0.3}
            type_limits(page, **given)
            answer = DatasetAnswer.of(results, "forms", Limits(**given))
            assert card.locator("h2").inner_text() == f"forms: {answer.headline}"
            shown = [one.line for one in answer.best.shown]
            assert sorted(card.locator(".criteria li").all_inner_texts()) == sorted(shown)
            assert card.locator(".steps li").count() == len(answer.best.next_steps)
            for verdict in answer.verdicts:
                cell = card.locator(f'[data-variant="{verdict.variant}"] .passes').inner_text()
                assert cell.partition(":")[0] == verdict.answer
            assert card.locator(".next").is_visible() == (answer.best.answer == "Yes")
            seen.add(answer.best.answer)
    assert len(seen) == 3


@needs_browser
def test_the_pages_command_runs_with_the_limits_on_the_page(results):
    with opened(Path("out/report.html").absolute()) as page:
        card = page.locator("[data-name=triples]")
        assert card.get_attribute("data-answer") == "No"
        assert "rows_per_author: 2" in card.locator(".steps").inner_text()
        card.locator("[name=max_epsilon]").press_sequentially("12")
        assert card.get_attribute("data-answer") == "Yes"
        command = shlex.split(card.locator(".next code").inner_text())
        criteria = card.locator(".criteria li").all_inner_texts()
    with pytest.raises(SystemExit, match="Epsilon per person: fails"):
        main(command[1:-1])
    main(command[1:])
    statement = Path("triples.released.statement.md").read_text()
    assert "--max-epsilon 12" in statement
    assert all(f"- {line}" in statement.replace("\\", "") for line in criteria)


@needs_browser
def test_an_invalid_limit_takes_the_answer_away_and_limits_survive_a_reload(results):
    with opened(Path("out/report.html").absolute()) as page:
        card = page.locator("[data-name=forms]")
        assert card.get_attribute("data-answer") == "Yes"
        for name, typed in (
            ("min_cosine", "80"),
            ("max_linked", "150"),
            ("min_utility", "0.8"),
            ("max_attack", "4,5"),
        ):
            type_limits(page)
            card.locator(f"[name={name}]").press_sequentially(typed)
            card.locator("[name=max_recovered]").press_sequentially("50")
            assert card.locator("[name=max_recovered]").input_value() == "50"
            assert "no answer" in card.locator("h2").inner_text()
            assert (
                "Yes" not in card.inner_text() + page.locator(".overview li", has_text="forms").inner_text()
            )
        type_limits(page, max_linked=0.01)
        page.reload()
        assert card.locator("[name=max_linked]").input_value() == "0.01"
        assert card.get_attribute("data-answer") == "No"


@needs_browser
def test_the_page_of_one_size_fits_a_phone_and_a_keyboard(results):
    with opened(Path("out/report.html").absolute()) as page:
        first_screen = page.locator(".answer").first
        assert (
            "with the mechanism surveys:Lottery at the budget (epsilon) 4. Epsilon bounds"
            in first_screen.inner_text()
        )
        assert not re.search(
            r"several sizes|passes from|Learning curves|against size|[Mm]atched", page.inner_text("main")
        )
        assert not page.is_visible("#unfiltered")
        page.select_option("#mechanism", "lottery")
        assert page.is_visible("#unfiltered")

        page.set_viewport_size({"width": 360, "height": 700})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
        headline, limits = (first_screen.locator(part).bounding_box() for part in ("h2", "form"))
        assert limits["y"] + limits["height"] - headline["y"] < 450

        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        table = page.locator("#attacks .wide").first
        table.evaluate("one => one.scrollLeft = one.scrollWidth")
        assert table.locator("td.row-name:visible").first.bounding_box()["x"] >= 0

        page.focus("#provenance > summary")
        for _ in range(12):
            page.keyboard.press("Shift+Tab")
            if page.evaluate("document.activeElement.tagName") == "SUMMARY":
                bar, focused = (page.locator(part).bounding_box() for part in ("#filters", ":focus"))
                assert focused["y"] >= bar["y"] + bar["height"]
        page.emulate_media(media="print")
        assert first_screen.locator(".criteria").is_visible()
        assert not page.is_visible("nav")
