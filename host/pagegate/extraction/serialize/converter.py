"""A markdownify converter that runs on our DOM, and overrides the conversions that lose or corrupt content.

It depends on the undocumented `get_conv_fn_cached`, so pyproject.toml caps the markdownify version.
"""

import re
from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING

import markdownify

from pagegate.extraction.dom import Node
from pagegate.extraction.serialize.escape import escape_text, format_formula
from pagegate.extraction.serialize.inline import EMPHASIS_PLACEHOLDERS

type ConversionFunction = Callable[..., str]

if TYPE_CHECKING:

    class _BaseConverter:
        """markdownify's type stubs omit the methods that subclasses use."""

        def __init__(self, **options: object) -> None: ...

        get_conv_fn_cached: Callable[[str], ConversionFunction | None]

else:
    _BaseConverter = markdownify.MarkdownConverter

_NEWLINE_BEFORE_TEXT = re.compile(r"\n(?=.)")


class NodeConverter(_BaseConverter):
    """Headings, quotations, code spans, links, images, breaks and horizontal rules use the base class."""

    def __init__(self) -> None:
        super().__init__(heading_style=markdownify.ATX, sub_symbol="<sub>", sup_symbol="<sup>", autolinks=False)

    def process_tag(self, node: Node, parent_tags: set[str]) -> str:
        """Replace the base traversal, which needs a BeautifulSoup tree and normalizes whitespace a second time."""
        child_parent_tags = parent_tags | {node.tag}
        parts: list[str] = []
        previous_tag = ""
        for child_type, children in groupby(node.children, type):
            if child_type is str:
                text = "".join(children)  # type: ignore[arg-type]
                if node.tag not in ("code", "tex", "checkbox"):
                    text = escape_text(text, "a" in child_parent_tags)
                parts.append(f"\\{text}" if previous_tag == "footnote-ref" and text[0] in "(:" else text)
                continue
            for child in children:
                assert isinstance(child, Node)
                markdown = self.process_tag(child, child_parent_tags)
                if markdown.startswith("[") and parts and parts[-1].endswith("!"):  # `![` would start an image.
                    parts[-1] = parts[-1][:-1] + "\\!"
                parts.append(markdown)
                previous_tag = child.tag
        return self.convert_element(node, "".join(parts), parent_tags)

    def convert_element(self, node: Node, text: str, parent_tags: set[str]) -> str:
        convert = self.get_conv_fn_cached(node.tag)
        return convert(node, text, parent_tags=parent_tags) if convert else text

    def convert_strong(self, node: Node, text: str, parent_tags: set[str]) -> str:
        opening, closing = EMPHASIS_PLACEHOLDERS[node.tag][0], EMPHASIS_PLACEHOLDERS[node.tag][1]
        return f"{opening}{text}{closing}"

    convert_em = convert_del = convert_strong

    def convert_tex(self, node: Node, text: str, parent_tags: set[str]) -> str:
        return format_formula(text, is_display=False)

    def convert_footnote_ref(self, node: Node, text: str, parent_tags: set[str]) -> str:
        return f"[^{node.get('label')}]"

    def convert_footnote(self, node: Node, text: str, parent_tags: set[str]) -> str:
        return f"[^{node.get('label')}]: " + _NEWLINE_BEFORE_TEXT.sub("\n    ", text)

    def convert_li(self, node: Node, text: str, parent_tags: set[str]) -> str:
        """Replace the base method, which counts the siblings of every item and ignores `value` and `reversed`."""
        bullet = node.get("bullet")
        return f"{bullet} " + _NEWLINE_BEFORE_TEXT.sub("\n" + " " * (len(bullet) + 1), text)


CONVERTER = NodeConverter()
