"""Serialize inline formats: build a minimal tree for a block, and choose emphasis delimiters."""

import re
import unicodedata
from collections.abc import Callable

from pagegate.extraction.dom import Node, collapse_whitespace, parse_name_set
from pagegate.extraction.segment import Block, Formats, InlineRun
from pagegate.extraction.serialize.escape import escape_text, escape_url

_PLAIN_SUPERSCRIPTS = parse_name_set("st nd rd th ® ™ © ℠ TM ,")
_CJK_RANGES = "\u3001-\u30ff\u3400-\u9fff\uff01-\uff60"
# In Chinese and Japanese, a line wrap is not a space.
_CJK_LINE_WRAP = re.compile(f"(?<=[{_CJK_RANGES}])\n[ \t]*+(?=[{_CJK_RANGES}])")

# The converter emits these for emphasis. The parser removes them from page text.
EMPHASIS_PLACEHOLDERS = frozendict({"strong": "\x01\x02", "em": "\x03\x04", "del": "\x05\x06"})
_DELIMITERS = frozendict({"strong": "**", "em": "*", "del": "~~"})
_TAG_BY_OPENING_PLACEHOLDER = frozendict({pair[0]: tag for tag, pair in EMPHASIS_PLACEHOLDERS.items()})
_PLACEHOLDER = re.compile("[\x01-\x06]")
_MOVABLE_PUNCTUATION = r"[:.,;?\"'“”‘’«»。、，：；！？「」『』（）《》【】]"
_PUNCTUATION_ONLY = re.compile("[.,;?“”‘’®™]+")
_PLACEHOLDER_BESIDE_WORD = re.compile(r"[\x01-\x06](?:(?<=[\x02\x04\x06])\w|(?<=\w[\x01\x03\x05]))")
_PUNCTUATION_BEFORE_CLOSER = re.compile(rf"(?<=[^\W_])({_MOVABLE_PUNCTUATION}{{1,3}})([\x02\x04\x06]+)(?=[^\W_])")
_PUNCTUATION_AFTER_OPENER = re.compile(rf"(?<=[^\W_])([\x01\x03\x05]+)({_MOVABLE_PUNCTUATION}{{1,3}})(?=[^\W_])")


def is_plain_text(block: Block) -> bool:
    """Return whether `block` has only unformatted text."""
    for content, formats in block.runs:
        if formats or not isinstance(content, str) or _join_cjk_lines(content) != content:
            return False
    return True


def _join_cjk_lines(text: str) -> str:
    return _CJK_LINE_WRAP.sub("", text) if not text.isascii() and "\n" in text else text


def build_inline_tree(
    runs: list[InlineRun], ignored_formats: frozenset[str | Node], resolve_url: Callable[[str], str]
) -> Node:
    """Build a minimal tree for `runs`: no redundant wrappers, and no whitespace at the edges of a format."""
    root = Node("span", {})
    open_formats: Formats = ()
    open_nodes = [root]
    separator: str | Node = ""  # The space or `br` to emit before the next content.
    is_separator_in_code = True
    for content, formats in runs:
        has_trailing_space = False
        if isinstance(content, str):
            content = _join_cjk_lines(content)
            if content[:1].isspace():
                separator, is_separator_in_code = separator or " ", is_separator_in_code and "code" in formats
            has_trailing_space = content[-1:].isspace()
            if not (content := collapse_whitespace(content)):
                continue
        elif content.tag == "br":
            separator = content
            continue
        elif content.tag == "img":
            image_url = content.get("src") and escape_url(resolve_url(content.get("src")))
            content = Node("img", {"alt": escape_text(content.get("alt"), True), "src": image_url})
        formats = formats and _filter_formats(content, formats, ignored_formats)
        shared_count = 0
        if formats and open_formats:
            while (
                shared_count < min(len(formats), len(open_formats))
                and formats[shared_count] == open_formats[shared_count]
            ):
                shared_count += 1
            if "code" in formats[:shared_count] and (
                isinstance(separator, Node) or (separator and not is_separator_in_code)
            ):
                shared_count -= 1  # Start a new code span: the separator is not code, or is a line break.
        del open_nodes[shared_count + 1 :]
        if separator and root.children:
            open_nodes[-1].children.append(separator)
        for inline_format in formats[shared_count:]:
            if isinstance(inline_format, str):
                node = Node(inline_format, {})
            else:
                node = Node("a", {"href": escape_url(resolve_url(inline_format.get("href")))})
            open_nodes[-1].children.append(node)
            open_nodes.append(node)
        open_nodes[-1].children.append(content)
        open_formats, separator, is_separator_in_code = formats, " " if has_trailing_space else "", True
    return root


def _filter_formats(content: str | Node, formats: Formats, ignored_formats: frozenset[str | Node]) -> Formats:
    kept_formats = [
        inline_format for inline_format in formats if inline_format not in ignored_formats and inline_format != "code"
    ]
    if "sup" in kept_formats and (
        content in _PLAIN_SUPERSCRIPTS or (isinstance(content, Node) and content.tag == "footnote-ref")
    ):
        kept_formats.remove("sup")
    if "code" in formats and isinstance(content, str):
        # A code span cannot contain formats, so emphasis inside it would only split it.
        formats_in_code = formats[formats.index("code") :]
        kept_formats = [
            inline_format
            for inline_format in kept_formats
            if inline_format not in formats_in_code
            or isinstance(inline_format, Node)
            or inline_format in ("sub", "sup")
        ]
        kept_formats.append("code")
    return tuple(kept_formats)


def resolve_emphasis(text: str) -> str:
    """Replace the placeholders in a block with Markdown delimiters, or with HTML tags where those would not parse."""
    if not any(map(text.__contains__, _TAG_BY_OPENING_PLACEHOLDER)):
        return text
    # `**Note:**text` is not bold, and `**Note**:text` is.
    if _PLACEHOLDER_BESIDE_WORD.search(text):
        text = _PUNCTUATION_AFTER_OPENER.sub(r"\2\1", _PUNCTUATION_BEFORE_CLOSER.sub(r"\2\1", text))
    replacements: dict[int, str] = {}
    open_offsets: list[int] = []
    for match in _PLACEHOLDER.finditer(text):
        if match[0] in _TAG_BY_OPENING_PLACEHOLDER:
            open_offsets.append(match.start())
            continue
        start, end = open_offsets.pop(), match.start()
        tag = _TAG_BY_OPENING_PLACEHOLDER[text[start]]
        if _can_use_delimiters(text, start, end, is_nested=bool(open_offsets)):
            replacements[start] = replacements[end] = _DELIMITERS[tag]
        elif _PUNCTUATION_ONLY.fullmatch(text, start + 1, end):  # Emphasized punctuation is not worth HTML tags.
            replacements[start] = replacements[end] = ""
        else:
            replacements[start], replacements[end] = f"<{tag}>", f"</{tag}>"
    return _PLACEHOLDER.sub(lambda match: replacements[match.start()], text)


def _can_use_delimiters(text: str, start: int, end: int, is_nested: bool) -> bool:
    """Apply CommonMark's flanking rules, treating an adjacent placeholder as punctuation."""
    before, after = text[start - 1 : start] or " ", text[end + 1 : end + 2] or " "
    if before in "\x02\x04\x06":  # The two delimiter runs would merge.
        return False
    if is_nested:
        # A nested opener that can also close could pair with the outer opener.
        preceding_char = text[max(start - 3, 0) : start].rstrip("\x01\x03\x05")[-1:] or " "
        if not preceding_char.isspace() and (not _is_punctuation(preceding_char) or _is_punctuation(text[start + 1])):
            return False
    can_open = not _is_punctuation(text[start + 1]) or before.isspace() or _is_punctuation(before)
    can_close = not _is_punctuation(text[end - 1]) or after.isspace() or _is_punctuation(after)
    if after in "\x02\x04\x06" and _is_punctuation(text[end - 1]):
        following_char = text[end + 1 : end + 4].lstrip("\x02\x04\x06")[:1] or " "
        can_close = following_char.isspace() or _is_punctuation(following_char)
    return can_open and can_close


def _is_punctuation(character: str) -> bool:
    return character < "\x07" or unicodedata.category(character)[0] in "PS"
