"""Non-HTML bodies, wrong Content-Type headers, and the output forms."""

import gzip
import pickle

import pytest

from pagegate import Failure, extract
from pagegate.core.document import Link
from pagegate.extraction import convert, explain
from pagegate.extraction.links import resolve_web_links

URL = "https://t.example/docs/page"


def build_pdf(*pages: str) -> bytes:
    """Return a PDF with one text per page. PDFium rebuilds the missing cross-reference table."""
    page_references = " ".join(f"{10 + 2 * index} 0 R" for index in range(len(pages)))
    parts = [
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj",
        f"2 0 obj<</Type/Pages/Kids[{page_references}]/Count {len(pages)}>>endobj",
        "3 0 obj<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>endobj\n4 0 obj<</Title(Tide tables)>>endobj",
    ]
    for index, text in enumerate(pages):
        content_stream = f"BT /F 12 Tf 50 700 Td ({text}) Tj ET"
        parts.append(f"{10 + 2 * index} 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]")
        parts.append(f"/Resources<</Font<</F 3 0 R>>>>/Contents {11 + 2 * index} 0 R>>endobj")
        parts.append(
            f"{11 + 2 * index} 0 obj<</Length {len(content_stream)}>>stream\n{content_stream}\nendstream endobj"
        )
    return "\n".join([*parts, "trailer<</Root 1 0 R/Info 4 0 R>>\n%%EOF"]).encode()


@pytest.mark.parametrize(
    ("body", "content_type", "expected"),
    [
        (b"a *b*\r\n  <c>", "text/plain", "a *b*\r\n  <c>"),
        (b"<p>source</p>", "text/plain", "<p>source</p>"),
        (b"# a\n\n<b>c</b>", "text/markdown; charset=utf-8", "# a\n\n<b>c</b>"),
        (b'{"a": "```"}', "application/problem+json", '````json\n{"a": "```"}\n````'),
        (b"<feed><a/></feed>", "application/atom+xml", "```xml\n<feed><a/></feed>\n```"),
        (b"a,b\n", "text/csv", "```csv\na,b\n```"),
        (b"a: 1", "application/x-yaml", "```yaml\na: 1\n```"),
        (b"<p>a</p>", "TEXT/HTML ; charset=UTF-8, text/html", "a"),
        (b"<!-- saved -->\n<p>a</p>", "", "a"),
        (b"<!DOCTYPE html><p>a", "application/octet-stream", "a"),
        (b"<html><p>Sign up</p></html>", "application/pdf", "Sign up"),
        (b'<?xml version="1.0"?><html><body><p>a</p></body></html>', "application/xml", "a"),
        (
            b'<html><body><p>a <![CDATA[b < c]]></p><script src="s"/><p>d</p></body></html>',
            "application/xhtml+xml",
            "a b < c\n\nd",
        ),
        (b'{"a": "<b>_c_</b>"}', "text/html", '```json\n{"a": "<b>_c_</b>"}\n```'),
        (b"[1, 2]", "", "```json\n[1, 2]\n```"),
        (b"1 < 2\nand so on", "", "1 < 2\nand so on"),
        ("Tromsø".encode("utf-16"), "text/plain", "Tromsø"),
        ("<p>Tromsø".encode("utf-16-le"), "text/html; charset=utf-16le", "Tromsø"),
        ("Tromsø på kaia".encode("cp1252"), "text/plain", "Tromsø på kaia"),
        ('Write <meta charset="koi8-r"> for ø'.encode(), "text/markdown", 'Write <meta charset="koi8-r"> for ø'),
        ("<p>منسوب المياه في الميناء".encode("cp1256"), "text/html; charset=windows-1256", "منسوب المياه في الميناء"),
        (b"", "text/html", ""),
        (b"", "", ""),
    ],
)
def test_body_is_converted_by_media_type(body, content_type, expected):
    assert convert(body, content_type).markdown == expected


@pytest.mark.parametrize(
    ("body", "content_type", "expected_message"),
    [
        (b"abc", "video/mp4", "video/mp4"),
        (b"\x89PNG\r\n\x1a\n", "text/html", "image/png"),
        (gzip.compress(b"<p>a"), "", "application/gzip"),
        (bytes(range(256)), "text/plain", "binary data"),
        (build_pdf(""), "application/pdf", "has no text layer"),
        (b"%PDF-1.4 and no more", "application/pdf", "damaged"),
    ],
)
def test_unsupported_type_error_names_the_type(body, content_type, expected_message):
    with pytest.raises(Failure, match=expected_message) as failure:
        convert(body, content_type)
    assert failure.value.code == "unsupported_type"


@pytest.mark.parametrize("content_type", ["application/pdf", "text/html", ""])
def test_pdf_converts_to_document_with_page_sections(content_type):
    document = convert(build_pdf("High water", "", "# of *ebbs*"), content_type)
    assert document.markdown == "## Page 1\n\nHigh water\n\n## Page 2\n\n## Page 3\n\n\\# of \\*ebbs\\*"
    assert document.title == "Tide tables"
    assert document.markdown[document.anchors["page=3"] :].startswith("## Page 3")
    assert document.notes == ("1 of the 3 pages have no text layer. They may be scans.",)


def test_encrypted_pdf_error_mentions_password():
    # The empty password does not match this /U entry, so the file cannot be opened.
    encryption = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<00><00>]"
    body = build_pdf("High water").replace(b"/Root", encryption.encode() + b"/Root")
    with pytest.raises(Failure, match=r"application/pdf.*needs a password") as failure:
        convert(body, "application/pdf")
    assert failure.value.code == "unsupported_type"


def test_compact_form_rejects_pdf():
    with pytest.raises(Failure, match="application/pdf"):
        convert(build_pdf("a"), "application/pdf", output_format="compact")


MARKDOWN_SOURCE = (
    "# Tides\n\n[a](a.md) ![i](i.png) https://c.example/x.\n\n```\n# no [b](b)\n```\n\n## Set up!\n\n## Set up!\n"
)


@pytest.fixture
def markdown_document():
    return convert(MARKDOWN_SOURCE.encode(), "text/markdown", URL)


def test_markdown_title_is_first_heading(markdown_document):
    assert markdown_document.title == "Tides"


def test_markdown_headings_get_unique_anchors(markdown_document):
    first_offset, second_offset = MARKDOWN_SOURCE.index("## Set"), MARKDOWN_SOURCE.rindex("## Set")
    assert markdown_document.anchors == {"tides": 0, "set-up": first_offset, "set-up-1": second_offset}


def test_markdown_links_are_resolved(markdown_document):
    assert resolve_web_links(markdown_document.references) == [
        Link("a", "https://t.example/docs/a.md"),
        Link("", "https://c.example/x"),
    ]


SOURCE = b"""<html>
  <head><title>T</title><style>p {}</style></head>
  <body class="b">

    <p class='x' title="a > class=b" style=color:red>a</p>
    <script>if (a < b) "</p>"</script>
    <pre class="c">  x

  y</pre>
  </body></html>"""


@pytest.mark.parametrize(
    ("body", "content_type", "output_format", "expected"),
    [
        (
            SOURCE,
            "text/html",
            "compact",
            '<html>\n<body>\n<p title="a > class=b">a</p>\n<pre>  x\n\n  y</pre>\n</body></html>',
        ),
        (
            b"<p class=a>\n\n  b<style>c</style><pre>\n\n d</pre>",
            "text/html",
            "source",
            "<p class=a>\nb<style>c</style><pre>\n\n d</pre>",
        ),
        (b'{\n  "a": "b  c"\n\n}', "application/json", "compact", '{\n"a": "b  c"\n}'),
        (b"<a>\n  <b><![CDATA[\n  c]]></b>\n</a>", "text/xml", "compact", "<a>\n<b><![CDATA[\n  c]]></b>\n</a>"),
        (b"a\n\n  b", "text/plain", "compact", "a\n\n  b"),
        (b"a", "text/plain", "fenced", "```text\na\n```"),
        (b"# a", "text/markdown", "fenced", "# a"),
        (b'{"a": 1}', "application/json", "text", '{"a": 1}'),
        (
            b"<nav><a href=/>Home</a></nav><h1>*a*</h1><p>b<br>c<table><tr><th>d<th>e</table>",
            "text/html",
            "text",
            "Home\n\n*a*\n\nb\nc\n\nd\te",
        ),
    ],
)
def test_each_form_gives_expected_text(body, content_type, output_format, expected):
    assert convert(body, content_type, output_format=output_format).markdown == expected


def test_str_input_is_not_decoded_again():
    assert extract('<?xml version="1.0" encoding="koi8-r"?><p>ø \ud800</p>').markdown == "ø ?"


def test_document_is_picklable():
    document = extract("<h1 id=a><a href=/x>a</a></h1>", URL)
    assert pickle.loads(pickle.dumps(document)) == document


def test_explain_reports_non_html_content():
    assert (
        explain(b"{}", "application/json") == "The content was read as json, not HTML, so no block selection applies."
    )
