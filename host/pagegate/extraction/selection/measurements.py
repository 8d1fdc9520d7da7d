"""Measure a page's blocks and their containers. Nothing here depends on the trained model."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pagegate.extraction.dom import Node
from pagegate.extraction.memoize import memoize_per_page
from pagegate.extraction.metadata import Metadata
from pagegate.extraction.segment import Block, Container, Segments
from pagegate.extraction.selection.arrays import Array, build_matrix
from pagegate.extraction.selection.boilerplate import split_name_words

# The ancestors that are recorded, each as one bit of PageMeasurements.landmarks.
LANDMARKS = (
    "main",
    "article",
    "nav",
    "header",
    "footer",
    "aside",
    "form",
    "li",
    "figure",
    "blockquote",
    "dialog",
    "p",
    "table",
    "details",
)
_LANDMARK_BIT_BY_TAG = frozendict({tag: 1 << bit for bit, tag in enumerate(LANDMARKS)})
_TAG_BY_ROLE = frozendict({
    "main": "main", "article": "article", "navigation": "nav", "menu": "nav", "banner": "header",
    "contentinfo": "footer", "complementary": "aside", "search": "form", "dialog": "dialog", "alertdialog": "dialog",
})  # fmt: skip
_LANDMARK_BIT_BY_ROLE = frozendict({role: _LANDMARK_BIT_BY_TAG[tag] for role, tag in _TAG_BY_ROLE.items()})
_CODE_BY_BLOCK_KIND = frozendict({"text": 0, "heading": 1, "code": 2, "table": 3, "math": 2})
_PAGE_TYPES = (
    {"article", "blogposting", "techarticle"},
    {"newsarticle", "reportagenewsarticle"},
    {"product", "productgroup", "offer"},
    {"discussionforumposting", "qapage", "question"},
    {"collectionpage", "itemlist", "product.group"},
)
# Utility classes with variants say nothing about content, and WordPress adds one for each tag and category.
_UNINFORMATIVE_CLASS = re.compile(r"(?<!\S)(?:tag-|category-|[^\s:]*+:)\S*")
_NAMING_ATTRIBUTES = ("id", "role", "itemprop", "data-testid", "data-widget_type")
_INFORMATIVE_ATTRIBUTES = (*_NAMING_ATTRIBUTES, "aria-hidden")
MAX_CLASS_LENGTH = 80  # Semantic class names usually precede utility classes.
MAX_PREFIX_LENGTH = 48  # Only this prefix of a block's text is tokenized.
# For UTF-8 bytes: maps digits to 0 and punctuation to spaces, except the symbols typical of prices and footers.
_SEPARATORS = b"!\"#&'()*+,-./;<=>[\\]^_`{}~"
_WORD_BYTE_TABLE = bytes.maketrans(b"123456789" + _SEPARATORS, b"0" * 9 + b" " * len(_SEPARATORS))
_CHARACTER_CLASSES = np.zeros(0x10000, np.uint8)
for _class, _characters in enumerate(
    (",;，、；،", ".!?。！？؟।", "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", " ", "$€£¥₹"), 1
):
    _CHARACTER_CLASSES[[ord(character) for character in _characters]] = _class
_SPACE_CLASS = 5
_CJK_CLASS = 7  # A Chinese, Japanese or Korean character, which counts as three letters.
_CHARACTER_CLASSES[0x3040:0xA000] = _CHARACTER_CLASSES[0xAC00:0xD7A4] = _CJK_CLASS
_CODE_BY_FINAL_CHAR = frozendict(
    dict.fromkeys(".。।", 3) | dict.fromkeys('!?！？؟"”)', 2) | dict.fromkeys(":：", 1) | dict.fromkeys("…»›→>", -1)
)


class CountColumn(IntEnum):
    """The columns of `PageMeasurements.counts`, which can be summed over blocks."""

    SIZE = 0
    LINK_LENGTH = 1
    CONTROL_LENGTH = 2
    EMPHASIS_LENGTH = 3
    COMMA_COUNT = 4
    SENTENCE_COUNT = 5
    DIGIT_COUNT = 6
    UPPERCASE_COUNT = 7
    WORD_COUNT = 8
    CURRENCY_COUNT = 9
    LINK_COUNT = 10
    IMAGE_COUNT = 11
    FIELD_COUNT = 12


class PropertyColumn(IntEnum):
    """The columns of `PageMeasurements.properties`."""

    KIND = 0
    HEADING_LEVEL = 1
    FINAL_PUNCTUATION = 2
    TITLE_OVERLAP = 3
    IS_IN_DESCRIPTION = 4
    OCCURRENCE_COUNT = 5
    IS_DUPLICATE = 6
    LINK_KIND = 7
    HAS_TIME = 8
    IS_IN_JSON_LD = 9
    TOPIC_WORD_COUNT = 10


@dataclass
class PageMeasurements:
    """Arrays with one row per scored block (up to `group_by_block`) or per group (from `starts` to `names`).

    A group is a chain of nested containers that have exactly the same blocks. Group 0 is the root.
    """

    counts: Array
    properties: Array
    words: list[list[str]]  # The first words of each block.
    inline_names: list[tuple[str, ...]]
    group_by_block: Array
    starts: Array
    ends: Array
    parents: Array
    depths: Array
    landmarks: Array
    signatures: Array  # Equal for groups whose tag and first class match, as do those of two ancestors.
    names: list[tuple[str, ...]]  # The tags of each group, and the words of its classes, ids and roles.
    page_types: Array

    @property
    def sizes(self) -> Array:
        return self.counts[:, CountColumn.SIZE]


def measure_page(segments: Segments, scored_indexes: list[int], metadata: Metadata) -> PageMeasurements:
    """Measure the blocks at `scored_indexes`. Rows and ranges in the result count only those blocks."""
    blocks = [segments.blocks[index] for index in scored_indexes]
    row_by_block: list[int] = np.searchsorted(scored_indexes, np.arange(len(segments.blocks) + 1)).tolist()
    root = segments.containers[0]
    group_by_container: dict[Container | None, int] = {root: 0}
    element_signatures = [_describe_element(root.node.tag, root.node.get("class")[:MAX_CLASS_LENGTH])[2]]
    signatures = {(element_signatures[0],) * 3: 0}
    root_words, root_landmarks = _describe_attributes(root.node)
    names = [root_words]
    groups = [[0, len(scored_indexes), 0, 0, root_landmarks, 0]]  # Start, end, parent, depth, landmarks, signature.
    for container in segments.containers[1:]:
        start, end = row_by_block[container.start], row_by_block[container.end]
        if start == end:
            continue
        node, parent = container.node, group_by_container.get(container.parent, 0)
        attrs = node.attrs
        words, landmarks, element_signature = _describe_element(
            node.tag, attrs["class"][:MAX_CLASS_LENGTH] if "class" in attrs else ""
        )
        if len(attrs) > ("class" in attrs):
            attribute_words, attribute_landmarks = _describe_attributes(node)
            words, landmarks = words + attribute_words, landmarks | attribute_landmarks
        parent_start, parent_end, grandparent, depth, parent_landmarks, _ = groups[parent]
        if parent_start == start and parent_end == end:
            group_by_container[container] = parent
            names[parent] += words
            groups[parent][4] |= landmarks
            continue
        group_by_container[container] = len(groups)
        element_signatures.append(element_signature)
        signature = signatures.setdefault(
            (element_signature, element_signatures[parent], element_signatures[grandparent]), len(signatures)
        )
        groups.append([start, end, parent, depth + 1, landmarks | parent_landmarks, signature])
        names.append(words)
    counts, properties, block_words, inline_names = _measure_blocks(blocks, metadata)
    page_types = np.array([not metadata.types.isdisjoint(type_names) for type_names in _PAGE_TYPES], float)
    group_by_block = np.array([group_by_container[block.container] for block in blocks])
    starts, ends, parents, depths, all_landmarks, all_signatures = build_matrix(groups, "q").T
    return PageMeasurements(
        counts, properties, block_words, inline_names, group_by_block, starts, ends, parents, depths, all_landmarks,
        all_signatures, names, page_types,
    )  # fmt: skip


@memoize_per_page
def _describe_element(tag: str, classes: str) -> tuple[tuple[str, ...], int, str]:
    """Return an element's name words, landmark bit and signature."""
    words = split_name_words(_UNINFORMATIVE_CLASS.sub("", classes) if ":" in classes or "tag-" in classes else classes)
    return (
        (f"<{tag}", *words),
        _LANDMARK_BIT_BY_TAG.get(tag, 0),
        f"{tag} {classes.partition(' ')[0].rstrip('0123456789')}",
    )


def _describe_attributes(node: Node) -> tuple[tuple[str, ...], int]:
    """Return the name words and the landmark bit from attributes other than `class`."""
    attrs = node.attrs
    if attrs.keys().isdisjoint(_INFORMATIVE_ATTRIBUTES):
        return (), 0
    words = split_name_words(" ".join([attrs[name] for name in _NAMING_ATTRIBUTES if name in attrs])[:200])
    if attrs.get("aria-hidden") == "true":
        words.append("aria-hidden")
    return tuple(words), _LANDMARK_BIT_BY_ROLE.get(attrs.get("role", ""), 0)


def _measure_blocks(
    blocks: list[Block], metadata: Metadata
) -> tuple[Array, Array, list[list[str]], list[tuple[str, ...]]]:
    texts = [block.text for block in blocks]
    occurrence_counts, seen_texts = Counter(texts), set[str]()
    title_words, description = set(_tokenize_lines([metadata.title])[0]), metadata.description
    all_words = _tokenize_lines([text[:MAX_PREFIX_LENGTH] for text in texts])
    topic_words = {word for words in _tokenize_lines([metadata.title, description]) for word in words if len(word) > 4}
    rows, inline_names = [], []
    for block, text, words in zip(blocks, texts, all_words, strict=True):
        link_count = image_count = field_count = link_kind = has_time = 0
        names: tuple[str, ...] = ()
        for node in block.inline_elements:
            tag = node.tag
            if tag in ("img", "picture"):
                image_count += 1
            elif tag in ("input", "select"):
                field_count += 1
            elif node.children:
                if tag == "a":
                    link_count += 1
                    href = node.attrs.get("href", "")
                    link_kind = 1 if href.startswith(("#", "javascript:")) else 3 if href.startswith("http") else 2
                elif tag == "time":
                    has_time = 1
                if len(names) < 6 and "class" in node.attrs:
                    names += _describe_element(tag, node.attrs["class"][:MAX_CLASS_LENGTH])[0]
        inline_names.append(names)
        title_overlap = (
            2 * len(title_words.intersection(words)) / (len(title_words) + len(words) + 1) if len(text) < 200 else 0
        )
        is_in_description = len(text) > 30 and text[:40] in description
        rows.append((
            len(text), block.link_length, block.control_length, block.emphasis_length,
            link_count, image_count, field_count,
            _CODE_BY_BLOCK_KIND[block.kind], block.heading_level, _CODE_BY_FINAL_CHAR.get(text[-1], 0),
            title_overlap, is_in_description, occurrence_counts[text], text in seen_texts, link_kind, has_time,
            len(text) > 20 and text[:30] in metadata.json_ld, len(topic_words.intersection(words)),
        ))  # fmt: skip
        seen_texts.add(text)
    matrix = build_matrix(rows, "d")
    char_counts = _count_characters(texts, matrix[:, 0].astype(np.intp))
    char_counts[:, _SPACE_CLASS] += 1 + char_counts[:, _CJK_CLASS] / 2  # Converts the space count to a word count.
    sizes = matrix[:, :4] * (1 + 2 * char_counts[:, _CJK_CLASS] / matrix[:, 0])[:, None]
    return np.hstack([sizes, char_counts[:, 1:_CJK_CLASS], matrix[:, 4:7]]), matrix[:, 7:], all_words, inline_names


def _tokenize_lines(lines: list[str]) -> list[list[str]]:
    joined = "\n".join(lines).encode(errors="replace").lower().translate(_WORD_BYTE_TABLE).decode()
    return [line.split() for line in joined.split("\n")]


def _count_characters(texts: list[str], lengths: Array) -> Array:
    code_points = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
    bins = np.repeat(np.arange(len(texts)) * (_CJK_CLASS + 1), lengths)
    bins += _CHARACTER_CLASSES.take(code_points, mode="clip")
    return np.bincount(bins, minlength=len(texts) * (_CJK_CLASS + 1)).reshape(len(texts), -1).astype(float)
