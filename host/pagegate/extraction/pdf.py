"""Extract the text of a PDF, page by page."""

from contextlib import closing

import pypdfium2

from pagegate.core.document import Document
from pagegate.core.errors import Failure
from pagegate.extraction.dom import format_single_line, remove_invisible_chars
from pagegate.extraction.serialize.escape import escape_line_starts, escape_text

MAX_PAGE_COUNT = 5000
MAX_TEXT_LENGTH = 20_000_000  # A small file can decompress to any amount of text.


def convert_pdf(body: bytes, as_markdown: bool) -> Document:
    try:
        with closing(pypdfium2.PdfDocument(body)) as pdf:
            title, page_texts = format_single_line(pdf.get_metadata_value("Title")), _read_page_texts(pdf)
    except pypdfium2.PdfiumError as error:
        cause = "needs a password" if "password" in str(error).lower() else "is damaged"
        raise Failure("unsupported_type", f"The PDF (application/pdf) {cause}, so its text cannot be read.") from None
    if not any(page_texts):
        raise Failure("unsupported_type", "The PDF (application/pdf) has no text layer. It may be a scan.")

    parts, anchors, offset = [], {}, 0
    for page_number, text in enumerate(page_texts, 1):
        if as_markdown:
            text = escape_line_starts(escape_text(text))
        parts.append(f"{'## ' if as_markdown else ''}Page {page_number}\n\n{text}".rstrip())
        anchors[f"page={page_number}"] = offset
        offset += len(parts[-1]) + 2
    blank_page_count = page_texts.count("")
    notes = (
        (f"{blank_page_count} of the {len(page_texts)} pages have no text layer. They may be scans.",)
        if blank_page_count
        else ()
    )
    return Document("\n\n".join(parts), title, notes, anchors=anchors)


def _read_page_texts(pdf: pypdfium2.PdfDocument) -> list[str]:
    if len(pdf) > MAX_PAGE_COUNT:
        raise Failure("too_large", f"The PDF has more than {MAX_PAGE_COUNT:,} pages.")
    texts, total_length = [], 0
    for page_index in range(len(pdf)):
        with closing(pdf[page_index]) as page, closing(page.get_textpage()) as text_page:
            # PDFium replaces a hyphen at a line break with a marker. The hyphen may be part of the word.
            text = text_page.get_text_range().replace("\ufffe", "-").replace("\x02", "-")
        if (total_length := total_length + len(text)) > MAX_TEXT_LENGTH:
            raise Failure("too_large", f"The PDF has more than {MAX_TEXT_LENGTH:,} characters.")
        texts.append("\n".join(remove_invisible_chars(line).strip() for line in text.splitlines()).strip())
    return texts
