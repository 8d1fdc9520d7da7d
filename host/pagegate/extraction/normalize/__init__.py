"""Rewrite the markup variants of each construct to one form, and remove hidden content.

Afterward the tree can have these custom tags: `tex` and `tex-block` (with TeX as their text), `footnote-ref` and
`footnote` (with a `label`), `checkbox`, and `grid` (a data table; any remaining `table` is a layout table). An `li` can
have a `MARKER_ATTRIBUTE`: its label on the page, or "" for a bullet.
"""

from pagegate.extraction.dom import Tree
from pagegate.extraction.normalize.code import normalize_code
from pagegate.extraction.normalize.css import apply_text_styles, find_simple_rules
from pagegate.extraction.normalize.footnotes import normalize_footnotes
from pagegate.extraction.normalize.images import copy_noscript_image_urls, move_captions_to_alt_text, normalize_images
from pagegate.extraction.normalize.lists import normalize_lists
from pagegate.extraction.normalize.math import normalize_math
from pagegate.extraction.normalize.structure import normalize_structure
from pagegate.extraction.normalize.tables import normalize_tables, replace_cell_icons
from pagegate.extraction.normalize.visibility import remove_hidden_elements, remove_rendered_duplicates
from pagegate.extraction.normalize.widgets import (
    decode_cloudflare_emails,
    label_tab_panels,
    move_streamed_content,
    remove_controls,
)


def normalize_tree(tree: Tree, is_article: bool, url: str | None = None, is_rendered: bool = False) -> None:
    normalize_math(tree)  # First, since the TeX is often in a script or a hidden element.
    move_streamed_content(tree)
    copy_noscript_image_urls(tree)
    rules = find_simple_rules(tree)
    if is_rendered:
        remove_rendered_duplicates(tree)
    else:
        remove_hidden_elements(tree, rules)
    replace_cell_icons(tree)  # Before icon fonts are removed.
    remove_controls(tree)
    decode_cloudflare_emails(tree)
    normalize_code(tree)  # Before tables, since line numbers are often laid out as a table.
    normalize_footnotes(tree, url)
    label_tab_panels(tree)
    normalize_lists(tree)
    apply_text_styles(tree, rules, is_rendered)
    normalize_structure(tree)
    if is_article:
        move_captions_to_alt_text(tree)
    normalize_images(tree)
    normalize_tables(tree)
