"""Ingest and backfill."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from orrery.capture.ingest import SIZE_LIMIT, read_source
from orrery.core.errors import OrreryError

PAGE = "<title>部署手册</title><nav>Menu</nav><script>evil()</script><h1>Steps</h1><p>先迁移</p>"


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response({"/moved": 302, "/missing": 404}.get(self.path, 200))
        self.send_header("Location", f"ftp://127.0.0.1:{self.server.server_port}/")
        self.send_header(
            "Content-Type", "image/png" if self.path == "/png" else "text/html; charset=gbk"
        )
        self.end_headers()
        while self.path == "/drip" and not self.server.done.wait(0.05):
            self.wfile.write(b" ")
        self.wfile.write(b"x" * (SIZE_LIMIT + 1) if self.path == "/large" else PAGE.encode("gbk"))

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Pages)
    server.done = threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.done.set()
    server.shutdown()
    server.server_close()


def test_a_page_and_a_file_keep_their_source(world, site):
    file = world.project / "Runbook.md"
    file.write_text(
        "---\nshelf: user\nsupersedes: x\nsource_type: session\n---\n# Restart\n\nSlowly.", "utf-16"
    )
    world.run("approve", *(item["id"] for item in world.json("ingest", site, file)["items"]))
    page, document = world.json("show", "部署手册"), world.json("show", "runbook")
    assert page["body"] == "# Steps\n\n先迁移"
    assert (page["provenance"]["source_type"], page["provenance"]["source_ref"]) == ("url", site)
    assert (document["provenance"]["source_type"], document["shelf"]) == ("file", "project")
    assert "supersedes" not in document["text"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/large", "over the limit"),
        ("/png", "not text"),
        ("/missing", "404"),
        ("/moved", "ftp"),
        ("/drip", "took over"),
    ],
)
def test_a_page_past_a_limit_is_refused(site, path, cause):
    with pytest.raises(OrreryError, match=cause):
        read_source(site + path, seconds=0.5 if path == "/drip" else 20)


def test_an_address_need_not_be_ascii(site):
    assert read_source(f"{site}/部署 手册").description == "部署手册"


def test_only_http_and_https(tmp_path):
    with pytest.raises(OrreryError, match="Only http and https"):
        read_source(tmp_path.as_uri())


BEFORE_AND_ADDED = {
    "a.md": (
        "---\noriginSessionId: late\nstaged_from_session: first\nstaged_at: 2026-01-02\n",
        'source_type: session\nsource_ref: first\ncaptured_at: "2026-01-02"\n',
        "---\nx",
    ),
    "_procedural/b.md": (
        "---\r\nmetadata:\r\n  originSessionId: abc\r\n  modified: 2026-01-02\r\n",
        "source_type: session\r\nsource_ref: abc\r\n",
        "---  \r\nx\r\n",
    ),
    "c.md": (
        "---\noriginSessionId: |\n  two\n  lines\n",
        "source_type: session\nsource_ref: two lines\n",
        "---\n",
    ),
    "d.md": ("", "---\nsource_type: unknown\n---\n", "No frontmatter."),
    "e.md": ("---\nsource_type: url\n", "", "---\nx"),
    "_staged/f.md": ("", "", "x"),
    "MEMORY.md": ("", "", "x"),
}


def test_backfill_only_inserts_lines_and_goes_past_a_bad_file(world):
    for name, (head, _, tail) in BEFORE_AND_ADDED.items():
        (world.shelf / name).parent.mkdir(parents=True, exist_ok=True)
        (world.shelf / name).write_bytes((head + tail).encode())

    def contents():
        return {name: (world.shelf / name).read_bytes().decode() for name in BEFORE_AND_ADDED}

    before = contents()
    assert len(world.json("backfill")["changed"]) == 4 and contents() == before
    (world.shelf / "0-bad.md").write_bytes(b"\xff\x00")
    assert "0-bad.md" in world.run("backfill", "--apply", check=False).stderr
    assert contents() == {name: "".join(parts) for name, parts in BEFORE_AND_ADDED.items()}
    assert world.json("backfill", "--apply", check=False)["changed"] == {}
