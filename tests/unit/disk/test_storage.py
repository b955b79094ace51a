import pandas as pd

from dpsize_lib.disk.storage import write_csv


def test_no_text_of_a_table_becomes_a_formula_and_numbers_stay(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-2+3", " +A1", "-1.5", "a=b", None]
    frame = pd.DataFrame({"=name": texts, "value": -0.5, "mixed": [-1, "=A1", *[None] * 5]})
    write_csv(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines() == [
        *("'=name,value,mixed", "'=1+1,-0.5,-1", "'@SUM(A1),-0.5,'=A1", "'-2+3,-0.5,", "' +A1,-0.5,"),
        *("-1.5,-0.5,", "a=b,-0.5,", ",-0.5,"),
    ]
    assert frame["=name"][0] == "=1+1"
