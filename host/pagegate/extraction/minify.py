"""Minify source text without changing its meaning."""

import re

# An unclosed construct matches to the end of the input, so nothing is scanned twice.
_ATTRIBUTES = r"""(?:=\s*+"[^"]*+"?|=\s*+'[^']*+'?|[^>])*+"""
_MARKUP = re.compile(
    rf"<!--.*?(?:-->|\Z)|<(?P<raw>script|style|textarea|title)(?=[\s/>]){_ATTRIBUTES}.*?(?:</(?P=raw)\s*>|\Z)"
    rf"|<(?P<closing>/?)(?P<tag>[a-z][^\s/>]*+){_ATTRIBUTES}>?",
    re.I | re.S,
)
_ATTRIBUTE = re.compile(r"""(?:(?<!\s)\s++)?([^\s=>]++)(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?""")
_LINE_BREAKS = re.compile(r"(?<![ \t])[ \t]*+[\r\n][ \t\r\n]*+")
_XML_VERBATIM = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z)|<pre[\s>].*?(?:</pre>|\Z))", re.S)
_HEAD_TAGS = frozenset(["head", "meta", "link", "base"])


def collapse_line_breaks(text: str) -> str:
    return _LINE_BREAKS.sub("\n", text)


def minify_xml(xml: str) -> str:
    parts = _XML_VERBATIM.split(xml)
    return "".join(part if index % 2 else collapse_line_breaks(part) for index, part in enumerate(parts)).strip()


def minify_html(html: str, keep_all_markup: bool) -> str:
    """Collapse line breaks and, unless `keep_all_markup`, remove the head, scripts, styles and classes.

    This edits the source text, because parsing and serializing it would change the markup.
    """
    output: list[str] = []
    pending: list[str] = []  # Source whose line breaks are not collapsed yet.
    offset = pre_depth = 0
    is_in_head = False

    def append_text(text: str, is_verbatim: bool) -> None:
        if is_verbatim:
            output.extend([collapse_line_breaks("".join(pending)), text])
            pending.clear()
        else:
            pending.append(text)

    for match in _MARKUP.finditer(html):
        append_text(html[offset : match.start()], pre_depth > 0)
        markup, offset = match[0], match.end()
        tag = (match["raw"] or match["tag"] or "").lower()
        if tag == "pre":
            pre_depth = max(0, pre_depth + (-1 if match["closing"] else 1))
        if tag and tag not in _HEAD_TAGS - {"head"} and not match["raw"] and tag != "noscript":
            is_in_head = tag == "head" and not match["closing"]
        if not keep_all_markup:
            if (
                tag in ("script", "style", "title", "head")
                or is_in_head
                or (tag in _HEAD_TAGS and "itemprop" not in markup)
            ):
                continue
            if match["tag"]:
                markup = _ATTRIBUTE.sub(
                    lambda attribute: "" if attribute[1].lower() in ("class", "style") else attribute[0], markup
                )
        append_text(markup, tag == "textarea")
    append_text(html[offset:], pre_depth > 0)
    return "".join([*output, collapse_line_breaks("".join(pending))]).strip()
