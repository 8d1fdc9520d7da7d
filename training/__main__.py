"""Train the block selection model, or cross-validate it by hostname."""

import argparse
from pathlib import Path

from pagegate.extraction.selection.model import DEFAULT_MODEL_PATH
from training.examples import create_example, read_rows
from training.fit import fit_model
from training.validate import cross_validate


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("pages", type=Path, help="JSON Lines, plain or .xz, with url, html, truth and page_type")
    parser.add_argument(
        "--output", type=Path, default=DEFAULT_MODEL_PATH, help="path of the model file (default: in the package)"
    )
    parser.add_argument(
        "--validate",
        type=Path,
        metavar="OUT",
        help="cross-validate by host instead, and write each page's Markdown to OUT",
    )
    options = parser.parse_args()

    examples = [create_example(row) for row in read_rows(options.pages)]
    if options.validate:
        print(cross_validate(options.pages, examples, options.validate))
    else:
        usable_examples = [example for example in examples if example]
        fit_model(usable_examples).save(options.output)
        print(f"Trained on {len(usable_examples)} of {len(examples)} pages: {options.output}")


if __name__ == "__main__":
    main()
