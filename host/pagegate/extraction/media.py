"""Identify a body's media type from its Content-Type and first bytes, and decode it if it is text."""

import html
import re
from typing import Literal, NamedTuple

from w3lib.encoding import html_encoding, html_to_unicode, read_bom, to_unicode

from pagegate.core.errors import Failure

type MediaKind = Literal["html", "markdown", "plain", "json", "xml", "code", "pdf"]

_KIND_BY_MEDIA_TYPE: frozendict[str, MediaKind] = frozendict({
    "text/html": "html", "application/xhtml+xml": "html", "text/markdown": "markdown", "text/x-markdown": "markdown",
    "application/markdown": "markdown", "text/plain": "plain",
})  # fmt: skip
_UNTRUSTED_MEDIA_TYPES = frozenset(
    ["", "application/octet-stream", "binary/octet-stream", "application/unknown", "unknown/unknown", "*/*",
     "application/pdf", "application/x-download", "application/force-download"]
)  # fmt: skip
_TEXT_SUBTYPES = frozenset(
    ["javascript", "ecmascript", "typescript", "yaml", "toml", "sql", "sh", "graphql", "csv", "tex", "rst"]
)
_MEDIA_TYPE_BY_SIGNATURE = frozendict({
    b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF87a": "image/gif", b"GIF89a": "image/gif",
    b"PK\x03\x04": "application/zip", b"\x1f\x8b": "application/gzip", b"\x7fELF": "application/x-executable",
})  # fmt: skip
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_HTML_START = re.compile(r"<(?:!doctype\s+html|html|head|body)[\s>]", re.I)
_HTML_TAG = re.compile(
    r"<(?:!--|(?:title|meta|link|base|script|style|main|article|section|header|nav|div|span|p|h[1-6]|table|[uod]l|pre|form"
    r"|blockquote|figure|details|center|font|img|br|a|b|i)[\s/>])",
    re.I,
)
_JSON_START = re.compile(r'\{\s*["}]|\[\s*(?:[\[{"\]]|-?\d[\d.]*\s*,)')
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)
_SNIFF_LENGTH = 2048


class Media(NamedTuple):
    kind: MediaKind
    media_type: str  # Such as text/csv.
    text: str = ""

    @property
    def language(self) -> str:
        """The info string of a code fence around the text."""
        if self.kind != "code":
            return "text" if self.kind == "plain" else self.kind
        return re.sub(r"[^\w.-]", "", self.media_type.rpartition("/")[2].rpartition("+")[2].removeprefix("x-"))[:30]


def identify_media(body: bytes, content_type: str) -> Media:
    # Error messages include it.
    media_type = re.split(r"[^\w.+*/-]", content_type.strip().lower(), maxsplit=1)[0][:100]
    if body[:_SNIFF_LENGTH].lstrip().startswith(b"%PDF-") or (
        media_type == "application/pdf" and b"%PDF-" in body[:_SNIFF_LENGTH]
    ):
        return Media("pdf", "application/pdf")
    kind = _get_declared_kind(media_type)
    binary_type = next(
        (
            signature_type
            for signature, signature_type in _MEDIA_TYPE_BY_SIGNATURE.items()
            if body.startswith(signature)
        ),
        None,
    )
    if binary_type or (kind is None and media_type not in _UNTRUSTED_MEDIA_TYPES) or _is_binary(body, content_type):
        reported_type = binary_type or (media_type if media_type and kind is None else "binary data")
        raise Failure("unsupported_type", f"The content is {reported_type}, which cannot be read as text.")
    text = _decode_text(body, content_type, kind)
    prefix = text[:_SNIFF_LENGTH].lstrip()
    if kind is None:
        kind = _sniff_kind(prefix)
    elif kind == "xml" and _is_html_root(prefix):
        kind = "html"
    elif kind == "html" and _JSON_START.match(prefix) and text.rstrip().endswith(("}", "]")):
        kind = "json"
    if kind == "html" and media_type.endswith("xml"):  # An HTML parser reads CDATA sections as comments.
        text = _CDATA.sub(lambda section: html.escape(section[1]), text)
    return Media(kind, media_type, text)


def _decode_text(body: bytes, content_type: str, kind: MediaKind | None) -> str:
    if kind in ("html", "xml", None):
        return html_to_unicode(content_type, body)[1]
    # In other text types, a `<meta charset>` is content and must not select the encoding.
    encoding = html_encoding(content_type, body.replace(b"<", b" "))
    return to_unicode(body, encoding).removeprefix("\ufeff")


def _get_declared_kind(media_type: str) -> MediaKind | None:
    top_level_type, _, subtype = media_type.partition("/")
    subtype = subtype.rpartition("+")[2].removeprefix("x-")
    if media_type in _KIND_BY_MEDIA_TYPE:
        return _KIND_BY_MEDIA_TYPE[media_type]
    if subtype in ("json", "ndjson", "jsonl", "json-seq"):
        return "json"
    if subtype == "xml":
        return "xml"
    return "code" if top_level_type == "text" or subtype in _TEXT_SUBTYPES else None


def _is_binary(body: bytes, content_type: str) -> bool:
    prefix = body[:_SNIFF_LENGTH]
    has_bom_or_is_utf16 = read_bom(body)[0] is not None or "utf-16" in content_type.lower()
    return not has_bom_or_is_utf16 and len(_BINARY_BYTE.findall(prefix)) > 4 + len(prefix) // 20


def _is_html_root(prefix: str) -> bool:
    root = re.search(r"<(\w+)", prefix)
    return root is not None and root[1].lower() == "html"


def _sniff_kind(prefix: str) -> MediaKind:
    if prefix.startswith("<?xml"):
        return "html" if _is_html_root(prefix) else "xml"
    if _HTML_START.match(prefix) or _HTML_TAG.match(prefix):
        return "html"
    if _JSON_START.match(prefix):
        return "json"
    if re.match(r"<[\w!]", prefix):
        return "html" if _HTML_TAG.search(prefix) and not re.match(r"<(?:rss|feed|svg|urlset)", prefix) else "xml"
    return "html" if _is_html_root(prefix) else "plain"
