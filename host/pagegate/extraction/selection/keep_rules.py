"""Rules that keep content whatever its score, since lost content is worse than extra boilerplate."""

import re
from itertools import compress

from pagegate.extraction.dom import Node
from pagegate.extraction.segment import Block, Container
from pagegate.extraction.selection.boilerplate import is_callout_or_tabs, is_faq
from pagegate.extraction.selection.model import MIN_CANDIDATE_SCORE
from pagegate.extraction.selection.state import (
    FLOW_TAGS,
    MIN_PROSE_LENGTH,
    SelectionState,
    find_structural_container,
    is_mostly_links,
)

_DESCRIPTION_BY_BLOCK_KIND = frozendict({"code": "code", "math": "formula", "table": "table"})
_FLOW_AND_SECTION_TAGS = FLOW_TAGS | {"section"}
_PRODUCT_TYPES = ("product", "productgroup", "og:product")
_PRICE = re.compile(r"[$€£¥₹] ?\d|\d ?(?:[€円]|kr\b|zł)")
MAX_FAQ_DISTANCE = 3  # In blocks, after the content container.
MAX_PRICE_DISTANCE = 12  # In blocks, after the product name.
_TOGGLE_HEADING_LEVEL = 7  # For a question that toggles its answer: below all heading levels.
MIN_CLOSING_KEPT_SHARE, MIN_TECHNICAL_KEPT_SHARE, MIN_TECHNICAL_SCORE = 0.8, 0.4, 0.1
MAX_CALLOUT_LENGTH = 1500  # A larger callout or tab group must have code or mostly kept text.

_POST_CLASS = re.compile(r"post|comment|commtext|message|reply|answer|cooked|usertext")
_AUTHOR_CLASS = re.compile(r"user-?name|author-?name|hnuser|creator", re.I)
MAX_BYLINE_LENGTH = 60
MAX_AUTHOR_DISTANCE = 20  # In blocks. Rank, dates and post counts come between an author and the post.


def keep_small_pages(state: SelectionState) -> None:
    if not state.is_small:
        return
    blocks = state.blocks
    candidate_indexes = state.get_dropped_indexes(state.content)
    if state.content is state.root:  # With no content container, leading and trailing links are menus.
        kept_indexes = [index for index, is_kept in enumerate(state.keep_mask) if is_kept] or [0]
        candidate_indexes = [
            index
            for index in candidate_indexes
            if kept_indexes[0] < index < kept_indexes[-1] or not is_mostly_links(blocks[index])
        ]
    state.keep_unless_boilerplate(candidate_indexes, "in the content of a small page")
    non_link_indexes = state.get_dropped_non_link_indexes(state.root)
    state.keep_unless_boilerplate(
        [
            index
            for index in non_link_indexes
            if index > state.content.start and state.scores[index] > MIN_CANDIDATE_SCORE
        ],
        "text on a small page",
    )


def keep_text_between_paragraphs(state: SelectionState) -> None:
    """Keep the blocks between two kept paragraphs of the same container."""
    first_indexes: dict[Container, int] = {}
    last_indexes: dict[Container, int] = {}
    for index, block in enumerate(state.blocks):
        if state.keep_mask[index] and len(block.text) > MIN_PROSE_LENGTH and block.container.node.tag == "p":
            container = find_structural_container(block, _FLOW_AND_SECTION_TAGS)
            first_indexes.setdefault(container, index)
            last_indexes[container] = index
    for index in state.get_dropped_indexes(state.content):
        block = state.blocks[index]
        container = find_structural_container(block, _FLOW_AND_SECTION_TAGS)
        if container not in first_indexes and container.parent and _is_named_section(container, state):
            container = container.parent
        is_between = first_indexes.get(container, index) < index < last_indexes.get(container, index)
        if is_between and not (state.metadata.is_article and is_mostly_links(block)):
            state.keep_unless_boilerplate([index], "between kept paragraphs")


def keep_closing_sections(state: SelectionState) -> None:
    """Keep short final blocks, such as FAQ and reference entries, which the model tends to score low."""
    content, blocks = state.content, state.blocks
    if state.get_kept_length(content) < MIN_CLOSING_KEPT_SHARE * state.get_length(content):
        return
    prose_indexes = [
        index
        for index in range(content.start, content.end)
        if state.keep_mask[index] and len(blocks[index].text) > MIN_PROSE_LENGTH
    ]
    if not prose_indexes or find_structural_container(blocks[prose_indexes[-1]], _FLOW_AND_SECTION_TAGS) is not content:
        return
    closing_indexes = [
        index
        for index in state.get_dropped_non_link_indexes(content)
        if index > prose_indexes[-1] and blocks[index].text
    ]
    # At the end of an article or of a generic container, such blocks are mostly about the publisher.
    if state.metadata.is_article or content.node.tag not in ("main", "article"):
        closing_indexes = [index for index in closing_indexes if _is_quoted_or_defined(blocks[index])]
    state.keep_unless_boilerplate(closing_indexes, "closing section")


def keep_technical_documents(state: SelectionState) -> None:
    """Keep the uncertain blocks of a document with code, since reference pages have many irregular sections."""
    content = state.content
    if not state.metadata.is_article and state.get_kept_length(content) > MIN_TECHNICAL_KEPT_SHARE * state.get_length(
        content
    ):
        kept_indexes = [index for index in range(content.start, content.end) if state.keep_mask[index]] or [0]
        if any(
            block.kind == "code" or any("code" in formats for _, formats in block.runs)
            for block in state.blocks[kept_indexes[0] : kept_indexes[-1]]
        ):
            candidate_indexes = [
                index
                for index in state.get_dropped_indexes(content)
                if kept_indexes[0] < index and state.scores[index] > MIN_TECHNICAL_SCORE
            ]
            state.keep_unless_boilerplate(candidate_indexes, "part of a technical document")


def keep_code_math_and_tables(state: SelectionState) -> None:
    for index in state.get_dropped_indexes(state.content):
        kind = state.blocks[index].kind
        if kind in _DESCRIPTION_BY_BLOCK_KIND and (kind != "table" or state.is_near_kept(index, index + 1)):
            state.keep_unless_boilerplate([index], f"{_DESCRIPTION_BY_BLOCK_KIND[kind]} in the content")


def keep_captions(state: SelectionState) -> None:
    for container in state.get_containers_starting_in(state.content.start, state.content.end):
        if container.node.tag in ("figcaption", "caption"):
            is_news_photo = state.metadata.is_article and container.node.tag == "figcaption"
            if not is_news_photo and state.is_near_kept(container.start, container.end):
                state.keep_unless_boilerplate(state.get_dropped_indexes(container), "caption in the content")


def keep_callouts_and_tabs(state: SelectionState) -> None:
    visited_end = state.content.start
    for container in state.get_containers_starting_in(visited_end, state.content.end):
        start, end = container.start, container.end
        if start < visited_end or end > state.content.end or all(state.keep_mask[start:end]):
            continue
        if state.is_near_kept(start, end) and is_callout_or_tabs(container.node):
            length = state.get_length(container)
            has_code = any(block.kind == "code" for block in state.blocks[start:end])
            if length < MAX_CALLOUT_LENGTH or has_code or 2 * state.get_kept_length(container) > length:
                state.keep_unless_boilerplate(
                    [index for index in state.get_dropped_indexes(container) if state.scores[index]],
                    "callout or tab in the content",
                )
                visited_end = end


def keep_whole_lists(state: SelectionState) -> None:
    for container in state.containers:
        if container.node.tag in ("ul", "ol", "dl", "blockquote") and 2 * state.get_kept_length(
            container
        ) > state.get_length(container):
            item_indexes = state.get_dropped_indexes(container)
            if container.node.tag != "blockquote":  # Excludes the nested containers in a list of cards.
                item_indexes = [
                    index
                    for index in item_indexes
                    if find_structural_container(state.blocks[index]).start <= container.start
                ]
            state.keep_unless_boilerplate(item_indexes, "part of a kept list or quotation")


def keep_faqs(state: SelectionState) -> None:
    """Keep a FAQ container in or directly after the content."""
    for container in state.get_containers_starting_in(state.content.start, state.content.end + MAX_FAQ_DISTANCE):
        if (
            container.end - container.start > 1
            and is_faq(container.node)
            and state.is_near_kept(container.start, container.end)
        ):
            state.keep_unless_boilerplate(state.get_dropped_non_link_indexes(container), "FAQ")


def keep_lists_under_headings(state: SelectionState) -> None:
    """Keep the list that directly follows a kept heading, such as "Ingredients" or "Downloads"."""
    blocks = state.blocks
    for index, block in compress(enumerate(blocks[:-1]), state.keep_mask):
        if block.heading_level > 1 and not state.keep_mask[index + 1] and blocks[index + 1].container.node.tag == "li":
            list_container = blocks[index + 1].container.parent
            if list_container and list_container.start > index:
                item_indexes = [
                    index
                    for index in state.get_dropped_indexes(list_container)
                    if blocks[index].container.node.tag == "li"
                ]
                state.keep_unless_boilerplate(item_indexes, "list under a kept heading")


def keep_product_details(state: SelectionState) -> None:
    """Keep the price and the specification table of a product. The training labels have only its description."""
    if state.metadata.types.isdisjoint(_PRODUCT_TYPES) or state.metadata.is_article:
        return
    blocks, end = state.blocks, state.content.end
    headline_index = next(
        (index for index, block in enumerate(blocks) if block.heading_level == 1 and state.keep_mask[index]),
        len(blocks),
    )
    for index, block in enumerate(blocks[headline_index : headline_index + MAX_PRICE_DISTANCE], headline_index):
        if len(block.text) < MIN_PROSE_LENGTH and not block.link_length and _PRICE.search(block.text):
            state.set_decision([index], True, "product price")
            break
    table_indexes = [index for index, block in enumerate(blocks[end : end + 2], end) if block.kind == "table"]
    state.keep_unless_boilerplate(table_indexes, "product details table")


def keep_headings(state: SelectionState) -> None:
    next_text_index: int | None = None
    for index in reversed(range(len(state.blocks))):
        block = state.blocks[index]
        if next_text_index is not None and state.keep_mask[next_text_index] and not state.keep_mask[index]:
            level = block.heading_level or (
                _TOGGLE_HEADING_LEVEL if block.control_length and block.text.endswith("?") else 0
            )
            if level and not 0 < state.blocks[next_text_index].heading_level <= level:
                state.keep_unless_boilerplate([index], "heading of kept text")
        if block.text:
            next_text_index = index


def keep_headline(state: SelectionState) -> None:
    headline_indexes = [index for index, block in enumerate(state.blocks) if block.heading_level == 1]
    if not any(state.keep_mask[index] for index in headline_indexes):
        candidate_indexes = [
            index
            for index in headline_indexes
            if index < state.content.end and not _is_site_name(state.blocks[index], state)
        ]
        state.keep_unless_boilerplate(candidate_indexes[:1], "page headline")


def keep_all_if_empty(state: SelectionState) -> None:
    """Keep every block if at most a short heading was kept, as on an index page of links."""
    kept_blocks = [block for block in compress(state.blocks, state.keep_mask) if block.text]
    has_only_headings = all(block.heading_level for block in kept_blocks)
    if has_only_headings and sum(len(block.text) for block in kept_blocks) < MIN_PROSE_LENGTH:
        state.set_decision(range(len(state.blocks)), True, "no other content")


def keep_footnotes(state: SelectionState) -> None:
    if notes := [container for container in state.containers if container.node.tag == "footnote"]:
        cited_labels = {
            label
            for block, is_kept in zip(state.blocks, state.keep_mask, strict=True)
            if is_kept
            for label in _get_cited_labels(block)
        }
        for note in notes:
            if note.node.get("label") in cited_labels:
                state.set_decision(range(note.start, note.end), True, "footnote cited by kept text")


def keep_figures(state: SelectionState) -> None:
    """Keep images and horizontal rules, which have no text to score, if their neighbors are kept."""
    blocks, keep_mask = state.blocks, state.keep_mask
    for index in state.get_dropped_indexes(state.content):
        block = blocks[index]
        if block.text:
            continue
        if block.kind == "rule":
            should_keep = index > 0 and keep_mask[index - 1] and any(keep_mask[index + 1 : index + 3])
        elif any(isinstance(content, Node) and content.get("alt") for content, _ in block.runs):
            should_keep = state.is_near_kept(index, index + 1)
        else:  # The image has a caption but no alt text.
            should_keep = any(keep_mask[index + 1 : index + 2])
        if should_keep:
            state.keep_unless_boilerplate([index], "figure in the content")


def _is_named_section(container: Container, state: SelectionState) -> bool:
    """Return whether the id of `container` is derived from the heading that it starts with."""
    element_id, heading = container.node.get("id"), state.blocks[container.start]
    return bool(element_id and heading.heading_level) and heading.text[:20].lower().startswith(element_id[:4].lower())


def _is_site_name(headline: Block, state: SelectionState) -> bool:
    """Return whether `headline` is a linked site name. A post's self-link differs: it is most of the page title."""
    title = state.metadata.title
    is_title = state.is_small and headline.text in title and 2 * len(headline.text) > len(title)
    return is_mostly_links(headline) and not is_title


def _is_quoted_or_defined(block: Block) -> bool:
    node = block.container.node
    return any(ancestor.tag in ("blockquote", "dl") for ancestor in (node, *node.iter_ancestors(2)))


def _get_cited_labels(block: Block) -> list[str]:
    labels = [
        content.get("label") for content, _ in block.runs if isinstance(content, Node) and content.tag == "footnote-ref"
    ]
    return labels + [
        label
        for row in block.rows
        for cell in row.cells
        for cell_block in cell.blocks
        for label in _get_cited_labels(cell_block)
    ]


def keep_threads(state: SelectionState) -> None:
    """Keep the posts of a discussion thread, however short, and their authors."""
    prose_blocks = [block for block in compress(state.blocks, state.keep_mask) if len(block.text) > MIN_PROSE_LENGTH]
    posts = [
        container for container in dict.fromkeys(map(find_structural_container, prose_blocks)) if _is_post(container)
    ]
    post_signatures = [_get_post_signature(post) for post in posts]
    # Some forums declare threads as articles. The first prose is then one of several posts.
    if state.metadata.is_article:
        first_signature = _get_post_signature(find_structural_container(prose_blocks[0])) if prose_blocks else ()
        if post_signatures.count(first_signature) > 1:
            _keep_replies(state, {first_signature}, set())
    elif posts:
        _keep_replies(
            state, set(post_signatures), {post.node.get("class") for post in posts if _has_post_class(post.node)}
        )
        _keep_authors(state)


def _keep_replies(state: SelectionState, post_signatures: set[tuple[str, ...]], post_classes: set[str]) -> None:
    """Keep the posts whose signature or class matches that of a kept post."""
    for index in state.get_dropped_indexes(state.root):
        block = state.blocks[index]
        if is_mostly_links(block) and block.container.node.tag == "li":
            continue
        post = find_structural_container(block)
        if (state.is_small or state.scores[index] > MIN_CANDIDATE_SCORE) and _get_post_signature(
            post
        ) in post_signatures:
            state.set_decision([index], True, "same markup as a kept post")
        elif post.node.get("class") in post_classes and not is_mostly_links(block):
            state.keep_unless_boilerplate([index], "same markup as a kept post")


def _keep_authors(state: SelectionState) -> None:
    blocks, keep_mask = state.blocks, state.keep_mask
    run_starts = [index for index in range(1, len(blocks)) if keep_mask[index] and not keep_mask[index - 1]]
    for start in run_starts:
        if _is_post(find_structural_container(blocks[start])):
            for index in reversed(range(max(start - MAX_AUTHOR_DISTANCE, 0), start)):
                if keep_mask[index] or _is_author_link(blocks[index]):
                    state.set_decision([index], True, "author of a kept post")
                    break


def _is_author_link(block: Block) -> bool:
    """Return whether `block` links to one user. Several users are those who liked the previous post."""
    if not block.link_length or len(block.text) > MAX_BYLINE_LENGTH:
        return False
    author_nodes = [
        node for node in (*block.inline_elements, block.container.node) if _AUTHOR_CLASS.search(node.get("class")[:100])
    ]
    return bool(author_nodes) and len({node.get("href") for node in author_nodes if node.tag == "a"}) < 2


def _get_post_signature(post: Container) -> tuple[str, ...]:
    return tuple(map(_get_element_signature, (post.node, *post.node.iter_ancestors(1))))


def _get_element_signature(node: Node) -> str:
    return " ".join([node.tag, *node.get("class")[:100].split(maxsplit=1)[:1]]).rstrip("0123456789")


def _is_post(container: Container) -> bool:
    return any(map(_has_post_class, (container.node, *container.node.iter_ancestors(2))))


def _has_post_class(node: Node) -> bool:
    return bool(_POST_CLASS.search(node.get("class")[:100].lower()))
