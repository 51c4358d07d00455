"""The text of a PDF."""

import logging
from io import BytesIO

from acp_server.errors import BatonError
from acp_server.text import well_formed


def text_of(data: bytes, name: str, lines: int) -> tuple[str, int]:
    """Page by page until there are more than `lines` lines, since that is slow; and how many pages are left."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it remarks on every oddity
    parts: list[str] = []
    try:
        pages = PdfReader(BytesIO(data)).pages
        total = len(pages)
        for number, page in enumerate(pages, 1):
            body = page.extract_text().strip() or "(no text; it may be a scan)"
            parts.append(f"<page {number} of {total}>\n{body}\n")
            if (lines := lines - parts[-1].count("\n")) < 0:
                break
    except Exception as error:  # a damaged file raises errors of many kinds
        raise BatonError(f"Cannot read {name} as a PDF", str(error) or type(error).__name__) from error
    return well_formed("".join(parts)), total - len(parts)
