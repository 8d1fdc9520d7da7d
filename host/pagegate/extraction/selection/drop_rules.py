"""Rules that drop boilerplate which the model scored as content."""

import re
from collections.abc import Callable
from itertools import compress

from pagegate.extraction.dom import Node
from pagegate.extraction.segment import Container
from pagegate.extraction.selection.boilerplate import is_definite_boilerplate, is_overlay
from pagegate.extraction.selection.state import MIN_PROSE_LENGTH, SelectionState, is_mostly_links, is_only_buttons

# Except on a small page, these scores override a boilerplate name: a container's mean, and a block's own.
MIN_CONTAINER_OVERRIDE_SCORE, MIN_BLOCK_OVERRIDE_SCORE = 0.75, 0.95
MAX_SIGNUP_FORM_LENGTH = 600
DUPLICATE_TITLE_REASON = "duplicate of the article title"
_RELATED_LINK_PREFIX = re.compile(
    r"\W*(?:related|(?:also )?read(?: also| more| next)?|more|see also|recommended|watch)[\w ]{0,10}:", re.I
)
_AD_LABEL = re.compile(
    r"\W*(?:advertisement(?:\W+scroll to continue.*)?"
    r"|(?:story|article) continues (?:below|after)(?: this| the)?(?: ad| advert| advertisement)?)\W*",
    re.I,
)
_CALL_TO_ACTION = re.compile(
    r"(?:sign up|subscribe) (?:for|to) (?:our|the) .{0,40}newsletter|follow us on "
    r"|click here to (?:get|download) .{0,30}app\b",
    re.I,
)
MAX_AD_LABEL_LENGTH, MAX_CALL_TO_ACTION_LENGTH = 60, 160
_AUTHOR_BIO_CLASS = re.compile(r"author[-_]{0,2}bio|about[-_](?:the[-_])?author", re.I)


def drop_overlays(state: SelectionState) -> None:
    for container in _find_outermost_containers(state, is_overlay):
        blocks = state.blocks[container.start : container.end]
        is_main_content = state.get_kept_length(container) == state.get_kept_length(state.root) or any(
            block.heading_level == 1 for block in blocks
        )
        # A shop can have the whole product description in a dialog.
        is_notice = state.is_small or state.is_minor(container) or any("ookie" in block.text for block in blocks)
        if is_notice and not is_main_content:
            state.set_decision(range(container.start, container.end), False, "in a dialog or cookie notice")


def drop_boilerplate(state: SelectionState) -> None:
    containers = _find_outermost_containers(state, is_definite_boilerplate, state.is_minor)
    # If such containers have much of the kept text, promotions or teasers are the content of this page.
    if state.is_small or 5 * sum(map(state.get_kept_length, containers)) < state.get_kept_length(state.root):
        for container in containers:
            indexes = range(container.start, container.end)
            weighted_score = sum(state.scores[index] * len(state.blocks[index].text) for index in indexes)
            if state.is_small or (
                state.get_length(container) < MAX_SIGNUP_FORM_LENGTH and container.node.find("input")
            ):
                state.set_decision(indexes, False, "in a boilerplate container")
            elif weighted_score < MIN_CONTAINER_OVERRIDE_SCORE * state.get_length(container):
                state.set_decision(
                    [index for index in indexes if state.scores[index] < MIN_BLOCK_OVERRIDE_SCORE],
                    False,
                    "in a boilerplate container",
                )


def _find_outermost_containers(
    state: SelectionState, matches_node: Callable[[Node], bool], matches_container: Callable[[Container], bool] = bool
) -> list[Container]:
    """Return the outermost containers that have kept text and satisfy both predicates."""
    outermost: list[Container] = []
    for container in state.kept_containers:
        if (
            (not outermost or container.start >= outermost[-1].end)
            and matches_node(container.node)
            and matches_container(container)
        ):
            outermost.append(container)
    return outermost


def drop_unnamed_menus(state: SelectionState) -> None:
    """On a small page, drop link blocks outside the container of the headline and the prose."""
    if not state.is_small or state.content.node.tag in ("main", "article"):
        return
    blocks = state.blocks
    article_indexes = [
        index
        for index, block in enumerate(blocks)
        if block.heading_level == 1 or (state.keep_mask[index] and len(block.text) > MIN_PROSE_LENGTH)
    ]
    if len(article_indexes) < 2:
        return
    article_container = [
        container
        for container in state.containers
        if container.start <= article_indexes[0] and article_indexes[-1] < container.end
    ][-1]
    indexes_before = range(article_indexes[0] if blocks[article_indexes[0]].heading_level else article_container.start)
    next_heading = next(
        (index for index in range(article_container.end, len(blocks)) if blocks[index].heading_level), len(blocks) - 1
    )
    indexes_after = range(article_container.end, next_heading + 1)
    state.set_decision(
        [index for index in (*indexes_before, *indexes_after) if is_mostly_links(blocks[index])],
        False,
        "links outside the content",
    )


def drop_buttons(state: SelectionState) -> None:
    button_indexes = [
        index for index, block in enumerate(state.blocks) if block.control_length and len(block.text) < 30
    ]
    if any(
        len(block.text) > MIN_PROSE_LENGTH
        for block, is_kept in zip(state.blocks, state.keep_mask, strict=True)
        if is_kept
    ):
        state.set_decision([index for index in button_indexes if is_only_buttons(state.blocks[index])], False, "button")


def drop_reader_comments(state: SelectionState) -> None:
    """Drop the comments on a short article, where the model is weak. A thread has no byline, so its posts stay."""
    if not state.is_small:
        return
    for article in state.containers:
        if article.node.tag == "article" and _is_article_with_byline(state, article):
            for container in state.containers:
                is_comments = "comments" in (container.node.get("id"), *container.node.get_classes())
                is_outside_article = container.start >= article.end or (
                    state.metadata.is_article and state.is_minor(container)
                )
                if is_comments and is_outside_article:
                    state.set_decision(range(container.start, container.end), False, "comments on an article")
            return


def _is_article_with_byline(state: SelectionState, container: Container) -> bool:
    blocks = state.blocks[container.start : container.end]
    return (
        any(block.heading_level == 1 for block in blocks)
        and sum(len(block.text) > MIN_PROSE_LENGTH for block in blocks) > 1
        and any("byline" in node.get("class") for node in container.node.iter_descendants())
    )


def drop_article_extras(state: SelectionState) -> None:
    if not state.metadata.is_article:
        return
    title = state.metadata.title.casefold()
    for index, block in enumerate(state.blocks):
        if block.heading_level == 1 and not state.is_small and block.text.casefold() in title:
            state.set_decision([index], False, DUPLICATE_TITLE_REASON)
        elif not state.keep_mask[index] or not block.link_length or block.kind == "table":
            continue
        elif is_mostly_links(block) and _RELATED_LINK_PREFIX.match(block.text):
            state.set_decision([index], False, "link to a related article")
        elif len(block.text) < MAX_CALL_TO_ACTION_LENGTH and _CALL_TO_ACTION.match(block.text):
            state.set_decision([index], False, "call to action")
    if state.is_small:
        for container in _find_outermost_containers(
            state, lambda node: bool(_AUTHOR_BIO_CLASS.search(node.get("class")[:200])), state.is_minor
        ):
            state.set_decision(range(container.start, container.end), False, "author biography")


def drop_ad_labels(state: SelectionState) -> None:
    """Drop advertisement labels. Headings, list items and terms are exempt, since advertising can be their subject."""
    for index, block in compress(enumerate(state.blocks), state.keep_mask):
        if (
            len(block.text) < MAX_AD_LABEL_LENGTH
            and block.container.node.tag in ("p", "div")
            and _AD_LABEL.fullmatch(block.text)
        ):
            state.set_decision([index], False, "advertisement label")
