import numpy as np
import pytest
from raw_files import zipped

from dpsize_lib.corpora.download import download, downloaded_files
from dpsize_lib.errors import DpsizeError

ARCHIVE = zipped({"x.jsonl": np.random.default_rng(0).bytes(5000)})


@pytest.mark.parametrize("ranges", [True, False])
def test_a_cut_download_resumes_whether_or_not_the_server_takes_ranges(tmp_path, server, ranges):
    server.files["/us.zip"], server.cut_at["/us.zip"], server.ranges = ARCHIVE, 3000, ranges
    source, receipt = {"url": f"{server.url}/us.zip"}, tmp_path / "t.json"
    with pytest.raises(DpsizeError, match="Run again to resume"):
        download(source, receipt)
    assert not receipt.exists()
    download(source, receipt)
    assert server.requests == [("/us.zip", None), ("/us.zip", "bytes=3000-")]
    assert [path.read_bytes() for path in downloaded_files(receipt)] == [ARCHIVE]


@pytest.mark.parametrize(("name", "message"), [("login.html", "did not return a zip"), ("gone.zip", "404")])
def test_a_wrong_answer_leaves_nothing_behind(tmp_path, server, name, message):
    server.files["/login.html"] = b"<html>"
    with pytest.raises(DpsizeError, match=message):
        download({"url": f"{server.url}/{name}"}, tmp_path / "t.json")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
