"""Select the blocks of the main content: a model scores them, and rules then override its decisions."""

from typing import NamedTuple

import numpy as np

from pagegate.extraction.metadata import Metadata
from pagegate.extraction.segment import Segments
from pagegate.extraction.selection import drop_rules, keep_rules
from pagegate.extraction.selection.boilerplate import find_menu_link_indexes
from pagegate.extraction.selection.measurements import measure_page
from pagegate.extraction.selection.model import Model, load_model, maximize_expected_f1
from pagegate.extraction.selection.state import SelectionState

MAX_SCORED_BLOCK_COUNT = 50_000  # Scoring takes about 4 KB per block, and a page with more is a data dump.

# Applied in order, so a later rule overrides an earlier one.
_RULES = [
    drop_rules.drop_overlays,
    drop_rules.drop_boilerplate,
    drop_rules.drop_buttons,
    keep_rules.keep_small_pages,
    keep_rules.keep_text_between_paragraphs,
    keep_rules.keep_closing_sections,
    keep_rules.keep_technical_documents,
    keep_rules.keep_code_math_and_tables,
    keep_rules.keep_captions,
    keep_rules.keep_callouts_and_tabs,
    keep_rules.keep_whole_lists,
    keep_rules.keep_threads,
    keep_rules.keep_faqs,
    keep_rules.keep_lists_under_headings,
    keep_rules.keep_headings,
    keep_rules.keep_headline,
    keep_rules.keep_product_details,
    drop_rules.drop_unnamed_menus,
    drop_rules.drop_ad_labels,
    drop_rules.drop_reader_comments,
    drop_rules.drop_article_extras,
    keep_rules.keep_all_if_empty,
    keep_rules.keep_footnotes,
    keep_rules.keep_figures,
]


class Selection(NamedTuple):
    """Each list has one entry per block."""

    keep_mask: list[bool]
    scores: list[float]
    reasons: list[str]


def find_scorable_indexes(segments: Segments) -> list[int]:
    menu_indexes = find_menu_link_indexes(segments)
    return [index for index, block in enumerate(segments.blocks) if block.text and index not in menu_indexes]


def select_blocks(segments: Segments, metadata: Metadata, model: Model | None = None) -> Selection:
    blocks = segments.blocks
    scored_indexes = find_scorable_indexes(segments)
    if not 0 < len(scored_indexes) <= MAX_SCORED_BLOCK_COUNT:
        return Selection(
            [True] * len(blocks), [1.0] * len(blocks), ["too few or too many blocks to score"] * len(blocks)
        )
    measurements = measure_page(segments, scored_indexes, metadata)
    scores, keep_mask = np.zeros(len(blocks)), np.zeros(len(blocks), bool)
    scores[scored_indexes] = (model or load_model()).score_blocks(measurements)
    keep_mask[scored_indexes] = maximize_expected_f1(scores[scored_indexes], measurements.sizes)
    state = SelectionState(segments, metadata, scores.tolist(), keep_mask.tolist())
    for convert_element in _RULES:
        convert_element(state)
    return Selection(state.keep_mask, state.scores, state.reasons)
