"""Fetching a web page. Permission is given host by host, so a redirect to another host goes back to the model."""

import asyncio
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from acp_server import __version__
from acp_server.errors import BatonError
from acp_server.plans import Grant, Use
from acp_server.tools.tool import LONGEST_RESULT, Need, Tool, ToolContext, ToolOutput, describe

if TYPE_CHECKING:
    import httpx2

LARGEST_PAGE = 5 * 2**20
MOST_REDIRECTS = 10
LONGEST_SECONDS = 60


class WebFetch(Struct):
    """Fetch a web page as Markdown."""

    url: str
    offset: Annotated[int, Meta(ge=0, description="First character, for long pages")] = 0


def _address(url: str) -> "httpx2.URL":
    """Parsed by the client that will connect, so the host that the user approves is the one reached."""
    import httpx2

    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL as error:
        raise BatonError(f"Bad URL {url!r}", str(error)) from error
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise BatonError(f"Bad URL {url!r}", "it must begin http:// or https:// and name a host")
    return parsed


def _need(_: ToolContext, arguments: WebFetch) -> Need:
    host = _address(arguments.url).netloc.decode()
    item = Use("web_fetch", arguments.url)
    return Need(
        "access", f"Fetch from {host}", arguments.url, (item,), "medium", grants=(Grant("web_fetch", host),)
    )


async def _run(context: ToolContext, arguments: WebFetch) -> ToolOutput:
    import httpx2

    try:
        async with asyncio.timeout(LONGEST_SECONDS):
            response, body = await _get(context, _address(arguments.url))
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        raise BatonError(f"Cannot fetch {arguments.url}", str(error) or "it took too long") from error
    if response.next_request:
        return ToolOutput(f"This redirects to another host. To follow, fetch {response.next_request.url}")
    text = await asyncio.to_thread(_as_text, response, body)
    end = arguments.offset + LONGEST_RESULT
    more = f"\n[Cut at {end} of {len(text)} characters. For more, fetch with offset={end}.]"
    page = (text[arguments.offset : end] or "(empty)") + (more if end < len(text) else "")
    status = f"HTTP {response.status_code}\n" if response.is_error else ""
    return ToolOutput(status + page, failed=response.is_error)


async def _get(context: ToolContext, url: "httpx2.URL") -> "tuple[httpx2.Response, bytes]":
    import httpx2

    from acp_server.network import httpx_transport

    headers = {"User-Agent": f"baton/{__version__}", "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}
    transport = httpx_transport(context.network, str(url))
    async with httpx2.AsyncClient(transport=transport, headers=headers, timeout=None) as client:
        for _ in range(MOST_REDIRECTS):
            async with client.stream("GET", url) as response:
                if response.next_request is None:
                    return response, await _body(response)
            if (url := response.next_request.url).netloc != response.url.netloc:
                return response, b""
    raise BatonError(f"{url} redirects more than {MOST_REDIRECTS} times")


async def _body(response: "httpx2.Response") -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > LARGEST_PAGE:
            raise BatonError(f"{response.url} is too large", f"the limit is {LARGEST_PAGE:,} bytes")
    return bytes(body)


def _as_text(response: "httpx2.Response", body: bytes) -> str:
    kind = response.headers.get("content-type", "")
    if "html" not in kind:
        if b"\0" in body[:8000]:
            raise BatonError(f"{response.url} is not text", f"its type is {kind or 'unknown'}")
        return body.decode(response.encoding or "utf-8", errors="replace")
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(body, "html.parser", from_encoding=response.charset_encoding)
    for element in page(["script", "style", "noscript", "svg", "template", "img"]):
        element.decompose()
    try:
        return str(MarkdownConverter(heading_style="ATX").convert_soup(page)).strip()
    except RecursionError:
        return page.get_text("\n", strip=True)


TOOL = Tool(
    describe("web_fetch", WebFetch),
    WebFetch,
    "fetch",
    title=lambda arguments: f"Fetch {arguments.url}",
    need=_need,
    run=_run,
)
