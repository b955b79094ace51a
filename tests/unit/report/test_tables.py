import re

import pandas as pd
import pytest
from invented_measures import ADAPTIVE, INFORMED, LINKED, measures

from dpsize_lib.analysis.by_epsilon import by_epsilon
from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.formats.table import Advice
from dpsize_lib.inspection.stored import Inspection
from dpsize_lib.report.tables.by_epsilon import by_epsilon_table
from dpsize_lib.report.tables.comparison import variant_difference
from dpsize_lib.report.tables.conclusions import conclusion_tables
from dpsize_lib.report.tables.scores import dataset_table
from dpsize_lib.report.whole_file import whole_file_attacks
from dpsize_lib.verdict.evidence import Reading


def tables_of(found, inspections=()):
    whole_file = whole_file_attacks(inspections)
    tables = conclusion_tables(Conclusions.of(found, AnalysisSettings()), whole_file)
    return tables | {"by_epsilon": by_epsilon_table(by_epsilon(found, None, {}, whole_file=whole_file))}


@pytest.fixture(scope="module")
def tables():
    return tables_of(measures())


def printed(table):
    """Return the table as a reader of its Markdown sees it."""
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in table.grid().splitlines()
    )
    return pd.DataFrame(rows, columns=header)


def cells(table, heading, variant):
    """Return the cells for a measure of a variant, whether the measure is a column or a row."""
    rows = printed(table).query("Variant == @variant")
    if "Measure" in rows:
        return rows.loc[rows["Measure"] == heading].set_index("Rows")["Best attack"].to_dict()
    return rows.set_index("Rows")[heading].to_dict()


def test_linked_is_the_same_in_every_table_and_the_easier_pool_stands_beside_it(tables):
    for name in ("attacks", "by_epsilon", "by_length"):
        assert cells(tables[name], "Linked", "mine-2") == {"1,000": "34.8 (33.8 to 35.8); 44.6 at 100 rows"}
        assert "44.6 at 100 rows" in tables[name].latex()
        assert "44.6 at 100 rows" in tables[name].html()
    stored = tables["by_epsilon"].data.set_index("variant").loc["mine-2"]
    assert (stored["linked"], stored["linked_highest"]) == (LINKED[1000], LINKED[100])
    compared = printed(variant_difference(measures().query("rows == 1000"), "mine-2", "mine-8"))
    assert compared.set_index("Measure").loc["Linked", "mine-2"].startswith("34.8 ")


@pytest.mark.parametrize("heading", ["Utility", "Strongest attacker"])
def test_the_overview_repeats_the_summarys_largest_size(tables, heading):
    for variant in ("original", "mine-8"):
        at_largest = cells(tables["summary"], heading, variant)["1,000"]
        assert cells(tables["by_epsilon"], heading, variant) == {"1,000": at_largest}


def test_an_attack_on_the_whole_file_or_by_pooling_is_not_hidden(tmp_path):
    path = tmp_path / "posts/mine-2.parquet"
    readings = {"linked": [Reading(61.0), Reading(99.0, about="one group")], "attribute": [Reading(40.0)]}
    Inspection(readings, 0, 200, 2).write(path, {})
    found = measures()
    pooled = found.query("metric == 'strongest' and variant == 'mine-8'").assign(metric="pooled", value=70.0)
    tables = tables_of(pd.concat([found, pooled], ignore_index=True), [path])
    for name in ("attacks", "by_epsilon"):
        assert cells(tables[name], "Linked", "mine-2")["1,000"].endswith("; 61.0 on the whole file")
    strongest = printed(tables["by_epsilon"]).set_index("Variant")["Strongest attacker"]
    assert strongest["mine-2"].endswith("; 40.0 on the whole file")
    assert strongest["mine-8"].endswith("; 70.0 by pooling texts")
    assert strongest["diffractor-3"] == "36.9 (35.9 to 37.9)"


def test_the_papers_grid_shows_an_attacker_that_beats_its_own():
    found = measures()
    scores = found.query("classifier == 'linear'").assign(std=0.0, sampled=False)
    grid = printed(dataset_table(scores, found))
    assert grid.loc[grid["Metric"] == "Strongest attacker", "mine-2"].tolist() == [str(INFORMED)] * 4
    found.loc[found["metric"] == "strongest", "value"] = ADAPTIVE
    assert "Strongest" not in dataset_table(scores, found).markdown()


def test_latex_has_no_advice_and_markdown_has_it(tables):
    for table in tables.values():
        assert not re.search(r"csv|CSV|Add scrub|tables/", table.latex())
    assert "Add scrub" in tables["by_epsilon"].markdown()
    assert any(isinstance(note, Advice) for note in tables["attacks"].notes)


def test_latex_has_no_bare_header_and_no_blank_column(tables):
    assert not tables["neighbors"].rows
    assert "No rewrites were searched by meaning." in tables["neighbors"].latex()
    assert r"\toprule" not in tables["neighbors"].latex()
    assert "Precision" in tables["attacks"].header
    assert "Precision" not in tables["attacks"].latex()
    assert r"\begin{tabular}{llllrrr}" in tables["attacks"].latex()
