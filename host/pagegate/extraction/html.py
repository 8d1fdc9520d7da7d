"""The stages that convert HTML to a document: parse, normalize, segment, select, serialize."""

from bisect import bisect_left
from contextlib import closing
from dataclasses import dataclass
from itertools import compress

from pagegate.core.document import Document, OutputFormat
from pagegate.extraction.detection import (
    ScriptSignals,
    collect_script_signals,
    detect_framework,
    detect_incomplete_page,
    is_login_wall,
    measure_content_size,
)
from pagegate.extraction.dom import Node, Tree
from pagegate.extraction.memoize import clear_page_caches
from pagegate.extraction.metadata import Metadata, read_metadata
from pagegate.extraction.minify import minify_html
from pagegate.extraction.normalize import normalize_tree
from pagegate.extraction.parser import insert_guard_elements, parse_html
from pagegate.extraction.segment import Block, Segments, segment_tree
from pagegate.extraction.selection import select_blocks
from pagegate.extraction.selection.drop_rules import DUPLICATE_TITLE_REASON
from pagegate.extraction.selection.model import Model
from pagegate.extraction.serialize.escape import escape_text
from pagegate.extraction.serialize.markdown import serialize_markdown
from pagegate.extraction.serialize.plain import serialize_plain_text
from pagegate.system.runtime import defer_cleanup


@dataclass(frozen=True)
class ParsedPage:
    tree: Tree
    metadata: Metadata
    script_signals: ScriptSignals
    segments: Segments

    def close(self) -> None:
        """Break the parent reference cycles, so that reference counting alone frees the tree."""
        for nodes in self.tree.by_tag.values():
            for node in nodes:
                node.parent = None
        clear_page_caches()


def parse_page(html: str, url: str | None, is_rendered: bool = False) -> ParsedPage:
    page = _run_parse_stages(html, url, is_rendered)
    closed_tags = page.tree.implicitly_closed_tags
    if closed_tags and (repaired_html := insert_guard_elements(html, closed_tags)):
        page.close()
        del page  # Avoids holding two trees in memory.
        return _run_parse_stages(repaired_html, url, is_rendered)
    return page


def _run_parse_stages(html: str, url: str | None, is_rendered: bool) -> ParsedPage:
    tree = parse_html(html)
    metadata, script_signals = read_metadata(tree, url), collect_script_signals(tree)
    normalize_tree(tree, metadata.is_article, url, is_rendered)
    return ParsedPage(tree, metadata, script_signals, segment_tree(tree.root))


def convert_html(
    html: str, url: str | None, output_format: OutputFormat, model: Model | None = None, is_rendered: bool = False
) -> Document:
    with defer_cleanup() as cleanup_tasks:
        page = cleanup_tasks.enter_context(closing(parse_page(html, url, is_rendered)))
        return _build_document(page, html, output_format, model)


def _build_document(page: ParsedPage, html: str, output_format: OutputFormat, model: Model | None) -> Document:
    metadata, blocks = page.metadata, page.segments.blocks
    kept_indexes = list(range(len(blocks)))
    headlines: list[Block] = []
    if output_format == "main":
        selection = select_blocks(page.segments, metadata, model)
        kept_indexes = list(compress(kept_indexes, selection.keep_mask))
        headlines = list(compress(blocks, (reason == DUPLICATE_TITLE_REASON for reason in selection.reasons)))
    kept_blocks = [blocks[index] for index in kept_indexes]
    offsets: list[int] = []
    if output_format in ("compact", "source"):
        text = minify_html(html, keep_all_markup=output_format == "source")
    elif output_format == "text":
        text, offsets = serialize_plain_text(kept_blocks)
    else:
        text, offsets = serialize_markdown(kept_blocks, metadata.url_resolver.resolve)

    title = metadata.title or next((block.text[:200] for block in blocks if block.heading_level == 1), "")
    content_size = measure_content_size(blocks)
    incomplete_reason = detect_incomplete_page(html, title, blocks, content_size, page.script_signals)
    return Document(
        markdown=text,
        title=title,
        headline="# " + escape_text(max((block.text for block in headlines), key=len)) if headlines else "",
        content_ratio=_compute_content_ratio(blocks, kept_blocks),
        references=metadata.url_resolver.collect_references(
            (_get_link_text(link), link.attrs["href"]) for link in page.segments.links
        ),
        anchors=_compute_anchor_offsets(page.segments, kept_indexes, offsets) if offsets else {},
        refresh_url=metadata.refresh_url,
        incomplete_reason=incomplete_reason,
        framework=detect_framework(html) if incomplete_reason else None,
        is_login_wall=is_login_wall(page.tree, title, blocks, content_size),
    )


def explain_html(html: str, url: str | None) -> str:
    page = parse_page(html, url)
    lines = []
    selection = select_blocks(page.segments, page.metadata)
    for block, is_kept, score, reason in zip(page.segments.blocks, *selection, strict=True):
        element_path = " > ".join(
            _format_element(node) for node in reversed([block.container.node, *block.container.node.iter_ancestors(2)])
        )
        lines.append(f"{'keep' if is_kept else 'drop'} {score:.2f}  {reason}  [{element_path}]")
        lines.append(f"    {block.text[:100] or ('(rule)' if block.kind == 'rule' else '(image)')}")
    return "\n".join(lines or ["The page has no visible text."])


def _format_element(node: Node) -> str:
    return ".".join([node.tag, *node.get_classes()[:1]]).encode("unicode_escape").decode()[:40]


def _compute_content_ratio(blocks: list[Block], kept_blocks: list[Block]) -> float:
    visible_length, kept_length = (sum(len(block.text) for block in block_list) for block_list in (blocks, kept_blocks))
    return kept_length / visible_length if visible_length else 1


def _get_link_text(link: Node) -> str:
    text = link.get_text()
    if text and not text.isspace():
        return text
    image = link.find("img")
    return image.get("alt") if image else link.get("aria-label") or link.get("title")


def _compute_anchor_offsets(segments: Segments, kept_indexes: list[int], offsets: list[int]) -> dict[str, int]:
    anchors = {}
    for fragment, (start, container) in segments.anchors.items():
        kept_index = bisect_left(kept_indexes, start)
        end = max(container.end if container else 0, start + 1)
        if kept_index < len(kept_indexes) and kept_indexes[kept_index] < end:
            anchors[fragment] = offsets[kept_index]
    return anchors
