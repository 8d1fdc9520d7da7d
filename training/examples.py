"""Convert labeled pages to training examples."""

import json
import lzma
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from pagegate.extraction.html import parse_page
from pagegate.extraction.selection import find_scorable_indexes
from pagegate.extraction.selection.measurements import PageMeasurements, measure_page
from training.labels import WORD, label_blocks


@dataclass
class Example:
    hostname: str
    measurements: PageMeasurements
    labels: np.ndarray
    word_counts: np.ndarray
    truth_word_count: int


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def get_hostname(row: dict[str, str]) -> str:
    return (urlsplit(row["url"]).hostname or "").removeprefix("www.")


def create_example(row: dict[str, str]) -> Example | None:
    """Return None if the HTML lacks most of the labeled text, since such a page would teach dropping everything."""
    page = parse_page(row["html"], row["url"] or None)
    scored_indexes = find_scorable_indexes(page.segments)
    if not scored_indexes:
        return None
    texts = [page.segments.blocks[index].text for index in scored_indexes]
    labels = np.nan_to_num(label_blocks(texts, row["truth"]))
    word_counts = np.array([len(WORD.findall(text)) for text in texts])
    truth_word_count = len(WORD.findall(row["truth"]))
    if (labels * word_counts).sum() < 0.3 * truth_word_count:
        return None
    return Example(
        get_hostname(row),
        measure_page(page.segments, scored_indexes, page.metadata),
        labels,
        word_counts,
        truth_word_count,
    )
