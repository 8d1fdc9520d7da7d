"""Benchmark inputs: pages selected by size from a data set, or generated pages."""

import gzip
import json
import lzma
import random
from pathlib import Path

WORDS = "tide gauge harbour level river sluice sensor reading night storm office record spring estuary datum".split()  # noqa: SIM905
SIZE_QUANTILES = frozendict(small=0.25, large=0.95)


def generate_sentences(rng, count):
    return " ".join(" ".join(rng.choices(WORDS, k=12)).capitalize() + ", as the log shows." for _ in range(count))


def generate_page(section_count):
    rng = random.Random(section_count)
    menu = "".join(f'<li class="menu-item"><a href="/{index}">{rng.choice(WORDS)}</a></li>' for index in range(60))
    body = "".join(
        f'<h2 id="s{index}">Part {index}</h2><div class="text">'
        f'<p>{generate_sentences(rng, 3)} <a href="/{index}">More</a></p>'
        f"<ul><li>{generate_sentences(rng, 1)}</li><li><b>{generate_sentences(rng, 1)}</b></li></ul></div>"
        for index in range(section_count)
    )
    head = "<!doctype html><html><head><title>Log</title></head>"
    return f"{head}<body><nav><ul>{menu}</ul></nav><main><h1>Log</h1>{body}</main><footer>{menu}</footer>"


def select_pages(data_file: Path | None, count: int):
    """Return `count` pages at the 25th percentile of size, and `count` pages at the 95th."""
    if data_file is None:
        return {"small": [generate_page(10)] * count, "large": [generate_page(600)] * count}
    open_file = {".xz": lzma.open, ".gz": gzip.open}.get(data_file.suffix, open)
    with open_file(data_file, "rt", encoding="utf-8") as lines:
        pages = sorted((json.loads(line)["html"] for line in lines), key=len)
    return {size: pages[int(len(pages) * quantile) :][:count] for size, quantile in SIZE_QUANTILES.items()}


def generate_pdf(page_count):
    rng = random.Random(page_count)
    page_references = " ".join(f"{4 + 2 * index} 0 R" for index in range(page_count))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{page_references}] /Count {page_count} /MediaBox [0 0 612 792] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for index in range(page_count):
        lines = " ".join(f"({generate_sentences(rng, 1)}) '" for _ in range(45))
        text = f"BT /F1 9 Tf 40 760 Td 14 TL {lines} ET"
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /Contents {5 + 2 * index} 0 R /Resources << /Font << /F1 3 0 R >> >> >>"
        )
        objects.append(f"<< /Length {len(text)} >>\nstream\n{text}\nendstream")
    pdf, xref_table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        xref_table += f"{len(pdf):010} 00000 n \n"
        pdf += f"{number} 0 obj\n{body}\nendobj\n"
    object_count = len(objects) + 1
    trailer = f"trailer\n<< /Size {object_count} /Root 1 0 R >>\nstartxref\n{len(pdf)}\n%%EOF"
    return f"{pdf}xref\n0 {object_count}\n{xref_table}{trailer}".encode()
