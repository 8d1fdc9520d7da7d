"""The functions that run in worker processes, and their results."""

import marshal
import sys
from array import array
from dataclasses import dataclass, replace

from pagegate.core.document import Document, Link, OutputFormat, References
from pagegate.core.markdown_blocks import split_blocks
from pagegate.retrieval.index import PageIndex, build_index

# The host imports this module only to pickle references to its functions, and must not load a parser.
lazy from pagegate.extraction import convert
lazy from pagegate.extraction.links import resolve_web_links
lazy from pagegate.extraction.metadata import parse_refresh_target

ANCHOR_OVERHEAD_BYTES = 200  # The approximate size of one entry of `Document.anchors`, excluding its characters.


@dataclass(frozen=True)
class ConvertedPage:
    document: Document
    break_offsets: array[
        int
    ]  # Offsets where pagination may split: the start of each block that does not follow a heading.
    heading_offsets: array[int]  # The offset of each heading.
    packed_references: bytes  # `Document.references`, marshaled: they are slow to unpickle, and rarely needed.
    size_bytes: int


@dataclass(frozen=True)
class SearchIndex:
    index: PageIndex
    packed_links: bytes  # Marshaled: as objects they are several times larger, and slow to unpickle.

    def unpack_links(self) -> list[Link]:
        return list(map(Link._make, marshal.loads(self.packed_links)))


def convert_page(
    body: bytes,
    content_type: str,
    url: str,
    output_format: OutputFormat,
    refresh_header: str = "",
    is_rendered: bool = False,
) -> ConvertedPage:
    document = convert(body, content_type, url, output_format, is_rendered)
    if refresh_url := parse_refresh_target(refresh_header, url):
        document = replace(document, refresh_url=refresh_url)
    break_offsets, heading_offsets, follows_heading = array("q"), array("q"), False
    for block in split_blocks(document.markdown):
        if not follows_heading:
            break_offsets.append(block.start)
        if follows_heading := block.kind == "heading":
            heading_offsets.append(block.start)
    references = marshal.dumps(tuple(document.references))
    size_bytes = sum(
        map(sys.getsizeof, (document.markdown, document.title, break_offsets, heading_offsets, references))
    )
    size_bytes += sum(len(fragment) + ANCHOR_OVERHEAD_BYTES for fragment in document.anchors)
    document = replace(document, references=References())
    return ConvertedPage(document, break_offsets, heading_offsets, references, size_bytes)


def build_search_index(markdown: str, packed_references: bytes) -> SearchIndex:
    links = resolve_web_links(References(*marshal.loads(packed_references)))
    return SearchIndex(build_index(markdown), marshal.dumps(list(map(tuple, links))))


def warm_up() -> None:
    """Load the parsers and the model before the first job arrives."""
    html = b"<h1>Ready</h1><p>The parsers and the model are loaded.</p>"
    convert_page(html, "text/html", "http://localhost/", "main")
