"""Convert text types other than HTML. Their content is not rewritten."""

import re
from collections import Counter

from pagegate.core.document import Document, OutputFormat
from pagegate.core.markdown_blocks import split_blocks
from pagegate.extraction.dom import format_single_line
from pagegate.extraction.links import UrlResolver
from pagegate.extraction.media import Media
from pagegate.extraction.minify import collapse_line_breaks, minify_xml
from pagegate.extraction.serialize.escape import format_code_block

_LINK = re.compile(
    r"(?<!!)\[(?P<text>(?:[^\[\]\n]|\[[^\[\]\n]*+\](?:\([^()\s]*+\))?){0,300}+)\]\(\s*+<?(?P<inline>(?:[^\s()<>]|\([^\s()]*+\)){1,2000}+)"
    r"|^ {0,3}\[(?P<label>[^\^\[\]\n][^\[\]\n]{0,300}+)\]: *+<?(?P<defined>[^\s<>]++)"
    r"|(?<![(\w])(?P<bare>https?://(?:[^\s<>()\[\]\"'`]|\([^\s()]*+\))++)",
    re.M,
)
_FRONT_MATTER = re.compile(r"---\r?\n(.{0,5000}?)\n---", re.S)
_EXPLICIT_HEADING_ID = re.compile(r"\{ ?#([\w-]++) ?\}$")


def convert_text(media: Media, url: str | None, output_format: OutputFormat) -> Document:
    text = media.text
    if media.kind == "markdown":
        return _convert_markdown(text, url)
    if output_format in ("compact", "source"):
        if media.kind in ("json", "xml"):
            text = minify_xml(text) if media.kind == "xml" else collapse_line_breaks(text).strip()
    elif output_format == "fenced" or (output_format != "text" and media.kind != "plain"):
        text = format_code_block(text.rstrip("\r\n"), media.language)
    return Document(text)


def _convert_markdown(markdown: str, url: str | None) -> Document:
    front_matter = _FRONT_MATTER.match(markdown)
    title_match = front_matter and re.search(r"^title:(.*)", front_matter[1], re.M)
    title = title_match[1].strip().strip("\"'") if title_match else ""
    anchors: dict[str, int] = {}
    slug_counts: Counter[str] = Counter()
    links: list[tuple[str, str]] = []
    for block in split_blocks(markdown):
        if block.kind == "code":
            continue
        text = markdown[block.start : block.end]
        for link in _LINK.finditer(text):
            links.append(
                (
                    link["text"] or link["label"] or "",
                    link["inline"] or link["defined"] or link["bare"].rstrip(".,;:!?*"),
                )
            )
        if block.kind == "heading":
            heading = re.sub(r"\]\([^()]*\)", "]", text[block.level :][:500]).strip()
            if explicit_id := _EXPLICIT_HEADING_ID.search(heading):
                anchors.setdefault(explicit_id[1], block.start)
                heading = heading[: explicit_id.start()].strip()
            title = title or (heading if block.level == 1 else "")
            slug = re.sub(r"[^\w -]", "", heading.lower()).strip().replace(" ", "-")  # GitHub's algorithm.
            anchors.setdefault(f"{slug}-{slug_counts[slug]}" if slug_counts[slug] else slug, block.start)
            slug_counts[slug] += 1
    return Document(
        markdown, format_single_line(title), references=UrlResolver(url).collect_references(links), anchors=anchors
    )
