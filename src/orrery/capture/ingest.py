"""Turn a file or a web page into a draft."""

import asyncio
import re
import time
from pathlib import Path
from typing import Any

import httpx2

from orrery import __version__
from orrery.core.decoding import decode, read_file, read_text
from orrery.core.errors import OrreryError
from orrery.core.settings import respell_socks_proxies
from orrery.notes.note import headline
from orrery.notes.provenance import Provenance
from orrery.review.staging import Draft, read_draft, slug
from orrery.text.secrets import redact

SIZE_LIMIT = 2_000_000
SECONDS = 20
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|(?:data|file|javascript|mailto):")
_TEXT_TYPES = ("application/xhtml+xml", "application/json", "application/xml")
_NOT_CONTENT = (
    "script",
    "style",
    "noscript",
    "template",
    "nav",
    "footer",
    "svg",
    "title",
    "button",
)
_HIDDEN = re.compile(r"(?i)display\s*:\s*none")


async def _download(url: str) -> tuple[bytes, str, str | None]:
    """The page's bytes, its type and its charset."""
    headers = {"User-Agent": f"orrery/{__version__}"}
    async with (
        httpx2.AsyncClient(headers=headers, follow_redirects=True, timeout=None) as client,
        client.stream("GET", url) as response,
    ):
        if not response.is_success:
            raise OrreryError(f"the server answered {response.status_code}")
        kind = response.headers.get("Content-Type", "text/plain").partition(";")[0].strip().lower()
        if not kind.startswith("text/") and kind not in _TEXT_TYPES:
            raise OrreryError(f"it is {kind}, not text or HTML")
        data = b""
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > SIZE_LIMIT:
                raise OrreryError(f"it is over the limit of {SIZE_LIMIT:,} bytes")
        return data, kind, response.charset_encoding


def _fetch(url: str, seconds: float) -> tuple[bytes, str, str | None]:
    """One deadline covers it all: a socket's timeout does not bound a server that drips."""
    respell_socks_proxies()
    try:
        return asyncio.run(asyncio.wait_for(_download(url), seconds))
    except (OrreryError, httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError) as error:
        why = f"it took over {seconds:g} s" if isinstance(error, TimeoutError) else error
        raise OrreryError(
            f"Could not fetch the page: {why}. Check the address, or save the part "
            "that you need to a file and ingest that."
        ) from None


def _from_html(html: str | bytes, deadline: float, charset: str | None = None) -> Draft:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    class Converter(MarkdownConverter):
        def convert_img(self, element: Any, *_: Any, **__: Any) -> str:
            return f"(image: {element['alt']})" if element.get("alt") else ""

        def process_element(self, *arguments: Any, **options: Any) -> Any:
            if time.monotonic() > deadline:
                raise OrreryError(
                    "That page takes too long to convert. Save the part that you need as text, "
                    "and ingest that."
                )
            return super().process_element(*arguments, **options)  # type: ignore[misc]

    # The standard library's parser takes quadratic time over unclosed tags.
    page = BeautifulSoup(html, "lxml", from_encoding=charset)
    title = page.title.get_text(" ", strip=True) if page.title else ""
    for element in (*page(_NOT_CONTENT), *page(hidden=True), *page(style=_HIDDEN)):
        element.clear()  # taking it out would search all its siblings
    converter = Converter(
        heading_style="ATX", escape_underscores=False, sup_symbol="<sup>", sub_symbol="<sub>"
    )
    try:
        text = converter.convert_soup(page.find("main") or page)
    except RecursionError:
        text = page.get_text("\n")
    return Draft(description=title, body=re.sub(r"\n\s*\n", "\n\n", text).strip())


def read_source(source: str, seconds: float = SECONDS) -> Draft:
    deadline = time.monotonic() + seconds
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
        found = _from_html(data, deadline, charset) if "html" in kind else read_draft(plain)
        provenance, stem = Provenance("url", source), ""
    else:
        path = Path(source).expanduser().resolve()
        if path.suffix.lower() in (".html", ".htm", ".xhtml"):
            found = _from_html(read_file(path, SIZE_LIMIT), deadline)  # it may name its encoding
        else:
            found = read_draft(read_text(path, SIZE_LIMIT))
        provenance, stem = Provenance("file", str(path)), path.stem
    if not found.body:
        raise OrreryError(
            f"{redact(source)} has no text. If a script writes it, save it from a browser."
        )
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
