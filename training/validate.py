"""Cross-validate the whole extraction pipeline, with folds split by hostname."""

import json
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from markdown_it import MarkdownIt

from pagegate.extraction.html import convert_html
from pagegate.extraction.parser import parse_html
from training.examples import Example, get_hostname, read_rows
from training.fit import assign_fold, fit_model
from training.labels import WORD

FOLD_COUNT = 5


def cross_validate(pages_path: Path, examples: list[Example | None], output_path: Path) -> str:
    usable_examples = [example for example in examples if example]
    models = [
        fit_model(
            [example for example in usable_examples if assign_fold(example.hostname, FOLD_COUNT, "outer") != fold]
        )
        for fold in range(FOLD_COUNT)
    ]
    scores = defaultdict(list)
    with output_path.open("w", encoding="utf-8") as output_file:
        for row in read_rows(pages_path):
            model = models[assign_fold(get_hostname(row), FOLD_COUNT, "outer")]
            markdown = convert_html(row["html"], row["url"] or None, "main", model).markdown
            print(json.dumps({"id": row.get("id"), "url": row["url"], "markdown": markdown}), file=output_file)
            score = compute_word_f1(_render_to_text(markdown), row["truth"])
            scores["all"].append(score)
            scores[row["page_type"]].append(score)
    return "\n".join(
        f"{page_type:14} {len(values):5} pages  F1 {fmean(values):.3f}" for page_type, values in sorted(scores.items())
    )


def compute_word_f1(text: str, truth: str) -> float:
    """Return WCXB's metric: F1 over the multisets of lowercase words."""
    actual, expected = Counter(WORD.findall(text.lower())), Counter(WORD.findall(truth.lower()))
    return 2 * (actual & expected).total() / max(actual.total() + expected.total(), 1)


def _render_to_text(markdown: str) -> str:
    """Return the displayed text of `markdown`, without link URLs or alt text."""
    return parse_html(
        MarkdownIt().enable(["table", "strikethrough"]).render(markdown).replace("<br>", " ")
    ).root.get_text()
