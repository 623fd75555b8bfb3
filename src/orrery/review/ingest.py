"""Turn a file or a web page into a draft."""

import re
import threading
import urllib.request
from concurrent.futures import Future
from pathlib import Path

from orrery import __version__
from orrery.decoding import decode, read_text
from orrery.errors import OrreryError
from orrery.notes.note import headline
from orrery.notes.provenance import Provenance
from orrery.review.staging import Draft, read_draft, slug

SIZE_LIMIT = 2_000_000
SECONDS = 20
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|(?:data|file|javascript|mailto):")
_TEXT_TYPES = ("application/xhtml+xml", "application/json", "application/xml")
_NOT_CONTENT = ("script", "style", "noscript", "template", "nav", "footer", "svg", "title")


def _download(url: str) -> tuple[bytes, str, str | None]:
    # Only these handlers, so that no redirect can lead to ftp: or file:.
    opener = urllib.request.OpenerDirector()
    for name in ("Proxy", "HTTP", "HTTPS", "HTTPRedirect", "HTTPDefaultError", "Unknown"):
        opener.add_handler(getattr(urllib.request, f"{name}Handler")())
    opener.add_handler(urllib.request.HTTPErrorProcessor())
    request = urllib.request.Request(url, headers={"User-Agent": f"orrery/{__version__}"})
    with opener.open(request, timeout=SECONDS) as response:
        kind = response.headers.get_content_type()
        if not kind.startswith("text/") and kind not in _TEXT_TYPES:
            raise OrreryError(f"it is {kind}, not text or HTML")
        declared = response.headers.get("Content-Length", "")
        too_long = declared.isdigit() and int(declared) > SIZE_LIMIT
        if too_long or len(data := response.read(SIZE_LIMIT + 1)) > SIZE_LIMIT:
            raise OrreryError(f"it is over the limit of {SIZE_LIMIT:,} bytes")
        return data, kind, response.headers.get_content_charset()


def _fetch(url: str, seconds: float) -> tuple[bytes, str, str | None]:
    """In a thread, because a socket's timeout does not bound a server that drips."""
    result: Future[tuple[bytes, str, str | None]] = Future()

    def run() -> None:
        try:
            result.set_result(_download(url))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return result.result(seconds)
    except Exception as error:
        why = f"it took over {seconds:g} s" if isinstance(error, TimeoutError) else error
        raise OrreryError(
            f"Could not fetch the page: {why}. Check the address, or save the part "
            "that you need to a file and ingest that."
        ) from None


def _from_html(html: str | bytes, charset: str | None = None) -> Draft:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser", from_encoding=charset)
    title = page.title.get_text(" ", strip=True) if page.title else ""
    for element in page(_NOT_CONTENT):
        element.decompose()
    converter = MarkdownConverter(heading_style="ATX", escape_underscores=False, strip=["img"])
    try:
        text = converter.convert_soup(page.find("main") or page)
    except RecursionError:
        text = page.get_text("\n")
    return Draft(description=title, body=re.sub(r"\n\s*\n", "\n\n", text).strip())


def read_source(source: str, seconds: float = SECONDS) -> Draft:
    if _ADDRESS.match(source):
        if not source.lower().startswith(("http://", "https://")):
            raise OrreryError(
                "Only http and https addresses can be ingested. For a file, give its path."
            )
        if re.match(r"\w+://[^/?#]*@", source):
            raise OrreryError(
                "An address with a user name cannot be ingested. Save the page and ingest the file."
            )
        data, kind, charset = _fetch(source, seconds)
        if not data.strip():
            raise OrreryError("The page is empty. Check the address.")
        try:
            plain = "" if "html" in kind else data.decode(charset) if charset else decode(data).text
        except (OrreryError, UnicodeError, LookupError) as error:
            raise OrreryError(f"The page's text cannot be read: {error}.") from None
        found = _from_html(data, charset) if "html" in kind else read_draft(plain)
        provenance, stem = Provenance("url", source), ""
    else:
        path = Path(source).expanduser().resolve()
        text = read_text(path, SIZE_LIMIT)
        is_html = path.suffix.lower() in (".html", ".htm", ".xhtml")
        found = _from_html(text) if is_html else read_draft(text)
        provenance, stem = Provenance("file", str(path)), path.stem
    description = found.description or headline(found.body)
    # A document's own frontmatter may describe it, but not aim it at a shelf or at other notes.
    return Draft(
        name=slug(found.name or stem or description, 8),
        description=description,
        body=found.body,
        type="reference",
        keys={key: value for key, value in found.keys.items() if key == "cues"},
        provenance=provenance,
    )
