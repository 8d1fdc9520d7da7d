"""Escape page text that would be parsed as Markdown, with as few backslashes as possible."""

import re
from urllib.parse import quote

_SPECIAL_CHAR = re.compile(r"[\\`*_~<&\[\]$]")
_INLINE_SYNTAX = re.compile(
    r"[`]|\\(?![^\W_])|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|<(?![ \d=])|&(?=#?\w{1,32};)|~(?=~)|(?<=~)~|^~|~$"
)
_BRACKET = re.compile(r"[\[\]]")
_BRACKET_SYNTAX = re.compile(r"\][(:\[]|\[[\^!]|^\[[ xX]\]")
_CLOSING_TILDE = re.compile(r"(?<=[^\s\\])~")
_BLOCK_SYNTAX = re.compile(r"^(?:(?=#{1,6}(?: |$)|>|[-+*](?: |$)|[-=|:][-=|: ]*$)|\d{1,9}(?=[.)](?: |$)))", re.M)
# TeX that the page leaves to a script. A price has no closing `$`, or has a digit after it.
_RAW_TEX = re.compile(
    r"\$\$(?P<display>[^$]{1,2000}+)\$\$|(?<![\w$\\])\$(?P<inline>[^\s$][^$]{0,300}+)(?<![\s\\])\$(?![\d$])"
    r"|(?P<environment>\\begin\{(?P<name>[a-z]{1,12}\*?)\}(?:(?!\\(?:begin|end)\{(?P=name)\}).){1,4000}+\\end\{(?P=name)\})"
    r"|\\\((?P<round>(?:[^\\]|\\[^()]){1,2000}+)\\\)|\\\[(?P<square>(?:[^\\]|\\[^\[\]]){1,2000}+)\\\]"
)
_TEX_SYNTAX = re.compile(r"\\[A-Za-z:,;{|]|[\w})][_^][\w{\\]|\w ?[=+] ?\w|[a-z]\*[a-z]")
_TAG_START = re.compile(r"<(?=[A-Za-z/!?])")
_UNSAFE_URL_CHAR = re.compile(r"[\s<>\\|`]|&(?=#?\w{1,32};)")
_SAFE_URL = re.compile(r"[\w:/.#?=%-]*+", re.A)
_BALANCED_PARENTHESES = re.compile(r"[^()]*+(?:\([^()]*+\)[^()]*+)*+")


def escape_text(text: str, is_in_link: bool = False) -> str:
    if not _SPECIAL_CHAR.search(text):
        return text
    if is_in_link or ("$" not in text and "\\" not in text):
        return _escape_inline(text, is_in_link)
    parts, offset = [], 0
    for match in _RAW_TEX.finditer(text):
        tex = match[match.lastgroup or 0].strip()
        if "`" not in tex and (_TEX_SYNTAX.search(tex) or (match.lastgroup == "round" and tex.isalnum())):
            parts += [
                _escape_inline(text[offset : match.start()], False),
                format_formula(tex, match.lastgroup in ("display", "square", "environment")),
            ]
            offset = match.end()
    return "".join([*parts, _escape_inline(text[offset:], False)])


def _escape_inline(text: str, is_in_link: bool) -> str:
    text = _INLINE_SYNTAX.sub(r"\\\g<0>", text)
    if "~" in text:  # GitHub also renders single tildes as strikethrough.
        text = _CLOSING_TILDE.sub(r"\\~", text)
    return _BRACKET.sub(r"\\\g<0>", text) if is_in_link or _BRACKET_SYNTAX.search(text) else text


def escape_line_starts(text: str) -> str:
    if "\n" not in text and not _BLOCK_SYNTAX.match(text):  # Fast path: avoids a search at every offset.
        return text
    return _BLOCK_SYNTAX.sub(r"\g<0>\\", text)


def format_formula(tex: str, is_display: bool) -> str:
    """Wrap `tex` in dollar signs. Spaces, which TeX ignores, break up anything that would parse as a tag or link."""
    tex = tex.replace("](", "] (").replace("`", "'")
    if any(character in tex for character in "=>:!?"):  # Without one of these, the closing `$` makes any tag invalid.
        tex = _TAG_START.sub("< ", tex)
    return f"$${tex}$$" if is_display else f"${tex}$"


def escape_url(url: str) -> str:
    if _SAFE_URL.fullmatch(url):  # Fast path: avoids two searches.
        return url
    url = _UNSAFE_URL_CHAR.sub(lambda match: "\\&" if match[0] == "&" else quote(match[0]), url)
    return url if _BALANCED_PARENTHESES.fullmatch(url) else url.replace("(", "%28").replace(")", "%29")


def format_code_block(text: str, language: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"
