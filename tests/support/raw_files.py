"""Invented raw corpora in their true formats, and a server on loopback that hands them out."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs

import pandas as pd

from dpsize_lib.corpora.paper.sources import DOWNLOADS, YELP_REVIEWS

MAIN = "a" * 40  # the commit that every main branch points to


def parquet(**columns):
    return pd.DataFrame(columns).to_parquet()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def trustpilot_zip(users):
    name = "united_states.auto-adjusted_gender.geocoded.jsonl.tmp"
    lines = "".join(f"{user if isinstance(user, str) else repr(user)}\n" for user in users)
    return zipped({f"__MACOSX/._{name}": b"\0\5", name: lines})


def yelp_files(reviews):
    """The three forms of Yelp's download, by file name."""
    lines = "".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in reviews).encode()
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w:gz") as archive:
        for name, content in {"yelp_academic_dataset_business.json": b"{}\n", YELP_REVIEWS: lines}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    outer = zipped({"Yelp JSON/terms.pdf": b"%PDF", "Yelp JSON/yelp_dataset.tar": tar.getvalue()})
    return {YELP_REVIEWS: lines, "yelp_dataset.tar": tar.getvalue(), "Yelp-JSON.zip": outer}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, path = self.server.site, self.path.split("?")[0]
        wanted = self.headers.get("Range")
        if self.command == "GET":
            site.requests.append((path, wanted))
        if path not in site.files or path in site.forbidden:
            self.send_response(403 if path in site.forbidden else 404)
            self.send_header("X-Error-Code", "GatedRepo" if path in site.forbidden else "EntryNotFound")
            self.end_headers()
            return
        content = site.files[path]
        start = int(wanted[6:-1]) if wanted and site.ranges else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        if "/resolve/" in path:
            revision = path.split("/resolve/")[1].split("/")[0]
            self.send_header("X-Repo-Commit", MAIN if revision == "main" else revision)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[start : site.cut_at.pop(path, None)])

    do_HEAD = do_GET

    def do_POST(self):
        """The Hub's paths-info, answered from its listing."""
        asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
        start, _, revision = self.path.partition("/paths-info/")
        trees = (
            content for path, content in self.server.site.files.items() if f"{start}/tree/{revision}" in path
        )
        found = json.dumps(
            [one for tree in trees for one in json.loads(tree) if one["path"] in asked]
        ).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(found)))
        self.end_headers()
        self.wfile.write(found)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve():
    httpd = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    url = f"http://127.0.0.1:{httpd.server_port}"
    httpd.site = SimpleNamespace(url=url, files={}, requests=[], cut_at={}, forbidden=set(), ranges=True)
    httpd.site.hub_env = {"HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    threading.Thread(target=httpd.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield httpd.site
    finally:
        httpd.shutdown()
        httpd.server_close()


def publish(site, corpus, files):
    """Offer files as the Hub would, at the pinned revision only. Returns their paths on the server."""
    repository, revision = DOWNLOADS[corpus]["repository"], DOWNLOADS[corpus]["revision"]
    listing = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
    site.files[f"/api/datasets/{repository}/tree/{revision}"] = json.dumps(listing).encode()
    served = {f"/datasets/{repository}/resolve/{revision}/{name}": data for name, data in files.items()}
    site.files |= served
    return list(served)


def publish_data_set(site, name, files):
    """Offer a data set's main branch with all that the `datasets` library asks for."""
    info = json.dumps({"id": name, "sha": MAIN, "siblings": [{"rfilename": path} for path in files]}).encode()
    site.files |= {f"/api/datasets/{name}{end}": info for end in ("", "/revision/main", f"/revision/{MAIN}")}
    entries = [{"type": "file", "path": path, "size": len(data), "oid": "0"} for path, data in files.items()]
    folders = {path.rpartition("/")[0] for path in files} - {""}
    entries += [{"type": "directory", "path": folder, "oid": "0"} for folder in folders]
    for folder in ["", *folders]:
        inside = [one for one in entries if one["path"].startswith(f"{folder}/" * bool(folder))]
        site.files[f"/api/datasets/{name}/tree/{MAIN}/{folder}".rstrip("/")] = json.dumps(inside).encode()
    site.files |= {f"/datasets/{name}/resolve/{MAIN}/{path}": data for path, data in files.items()}
