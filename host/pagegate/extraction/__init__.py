"""Convert a response body to a document. This package does no network I/O and writes no files."""

from pagegate.core.document import Document, OutputFormat
from pagegate.core.errors import Failure
from pagegate.extraction.html import convert_html, explain_html
from pagegate.extraction.media import identify_media
from pagegate.extraction.text import convert_text
lazy from pagegate.extraction.pdf import convert_pdf  # PDFium takes memory that most workers never need.

__all__ = ["convert", "explain", "extract"]


def extract(html: str | bytes, url: str | None = None, full_page: bool = False) -> Document:
    """Return the main content of an HTML page as Markdown, or all visible content if `full_page` is true.

    Links are resolved against `url`. Raise `Failure` if `html` is binary data or exceeds a size limit.
    """
    output_format: OutputFormat = "full" if full_page else "main"
    return (
        convert(html, "text/html", url, output_format)
        if isinstance(html, bytes)
        else convert_html(html, url, output_format)
    )


def convert(
    body: bytes,
    content_type: str,
    url: str | None = None,
    output_format: OutputFormat = "main",
    is_rendered: bool = False,
) -> Document:
    """Convert a body of any supported type. `content_type` is the raw header, which can be empty or wrong.

    `rendered` means that the content script serialized `body`, and has already omitted what was not displayed.
    """
    media = identify_media(body, content_type)
    if media.kind == "html":
        return convert_html(media.text, url, output_format, is_rendered=is_rendered)
    if media.kind != "pdf":
        return convert_text(media, url, output_format)
    if output_format in ("compact", "source"):
        raise Failure("unsupported_type", "The content is application/pdf, and this tool reads only text types.")
    return convert_pdf(body, as_markdown=output_format != "text")


def explain(body: bytes, content_type: str, url: str | None = None) -> str:
    """Return a report of why each block was kept or dropped."""
    media = identify_media(body, content_type)
    if media.kind == "html":
        return explain_html(media.text, url)
    return f"The content was read as {media.language}, not HTML, so no block selection applies."
