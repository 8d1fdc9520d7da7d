"""Passage selection for a prompt."""

import pickle
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagegate.retrieval.index import build_index
from pagegate.retrieval.passages import (
    MATCH_NOTE,
    NO_BUDGET_NOTE,
    NO_MATCH_NOTE,
    WEAK_MATCH_NOTE,
    Passages,
    select_passages,
)

OFFSET_MARKER = re.compile(r"\[offsets (\d+)-(\d+)\]\n")


def make_filler(count: int, topic: str = "weather") -> str:
    return "".join(
        f"Entry {index} records the {topic}, which stayed calm from dawn until dusk.\n\n" for index in range(count)
    )


def embed_in_filler(text: str) -> str:
    return f"# Almanac\n\n{make_filler(60)}{text}\n\n## Later\n\n{make_filler(60)}"


def search_page(prompt: str, markdown: str, budget: int = 1000) -> Passages:
    return select_passages(prompt, [(markdown, build_index(markdown))], budget, 60_000)[0]


def search_pages(prompt: str, pages: list[str], page_budget: int, call_budget: int) -> list[Passages]:
    return select_passages(prompt, [(page, build_index(page)) for page in pages], page_budget, call_budget)


def test_passage_has_offset_marker_under_its_headings():
    page = embed_in_filler("## Harbour\n\n### Fees\n\nMooring costs nine crowns a night.\n\n### Tides\n\nThey vary.")
    passages = search_page("How much does mooring cost?", page)
    start = page.index("Mooring")
    assert (
        f"## Harbour\n\n### Fees\n\n[offsets {start}-{start + 34}]\nMooring costs nine crowns a night."
        in passages.content
    )
    assert passages.content.startswith("# Almanac\n\n")
    assert passages.notes == [MATCH_NOTE]


def test_page_within_budget_is_returned_whole():
    page = "# Harbour\n\nMooring is free.\n"
    assert search_page("mooring", page, len(page)) == Passages(page, [(0, len(page))], [])


def test_whole_page_without_keywords_has_no_match_note():
    assert search_page("volcano", "# Harbour\n\nMooring is free.\n").notes == [NO_MATCH_NOTE]


UNMATCHED_PROMPTS = ["Where is the volcano?", "Please summarize this page.", "What is it?", "", "?!"]


@pytest.mark.parametrize("prompt", UNMATCHED_PROMPTS)
def test_unmatched_prompt_has_no_match_note(prompt):
    assert search_page(prompt, embed_in_filler("This page is what it is.")).notes[0].startswith(NO_MATCH_NOTE)


@pytest.mark.parametrize("prompt", UNMATCHED_PROMPTS)
def test_unmatched_prompt_returns_page_start(prompt):
    passages = search_page(prompt, embed_in_filler("This page is what it is."))
    assert passages.spans[0][0] == 0
    assert 800 < passages.spans[-1][1] < 1000


@pytest.mark.parametrize("prompt", ["Find information on volcanoes", "photosynthesis", "火山的高度"])
def test_weak_match_is_reported_as_no_match(prompt):
    passages = search_page(prompt, embed_in_filler("Find information and a photo here. 山上有火。"))
    assert passages.notes == [f"{NO_MATCH_NOTE} {WEAK_MATCH_NOTE}"]
    assert "a photo here" in passages.content


def test_note_lists_missing_keywords():
    passages = search_page("Is mooring dearer for a catamaran?", embed_in_filler("Mooring is dearer in June."))
    assert passages.notes[-1] == "Keywords not on the page: catamaran."


def test_each_question_gets_a_passage():
    page = embed_in_filler("Mooring costs nine crowns.") + make_filler(40, "northern lighthouse keeper's lamp")
    for prompt in (
        "Who is the keeper of the northern lighthouse lamp? And mooring?",
        "Who is the keeper of the northern lighthouse lamp? Also, explain mooring.",
        "1. the northern lighthouse keeper's lamp\n2. mooring",
        "who lit the northern lighthouse keeper's lamp and what is mooring",
    ):
        content = search_page(prompt, page, 600).content
        assert "nine crowns" in content
        assert "lighthouse" in content


def test_instruction_words_are_ignored():
    page = (
        embed_in_filler("Mooring costs nine crowns.")
        + "Please tell us, and explain exactly what this page says.\n\n" * 9
    )
    prompt = "I am planning a trip. Please tell me exactly what this page says about mooring, and explain. Thanks!"
    content = search_page(prompt, page).content
    assert "nine crowns" in content
    assert "Please tell us" not in content


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("what is carageenan", "It is thickened with carrageenan."),
        ("max retries", "Set `maxRetries` to three."),
        ("readTimeout", r"The read\_timeout is a minute."),
        ("How do I back up?", "A backup runs nightly."),
        ("What does the WHO advise?", "Ask the WHO."),
        ("with", "Use a with statement."),
        ("What does `for` do?", "Loop with for."),
        ("What does describe do?", "Group tests with describe."),
        ("C++", "It is written in C++."),
    ],
)
def test_query_matches_spelling_variants(prompt, expected):
    assert expected in search_page(prompt, embed_in_filler(expected), 300).content


def test_link_urls_are_not_indexed():
    assert (
        search_page("volcano", embed_in_filler("See [the map](https://example.com/volcano)."))
        .notes[0]
        .startswith(NO_MATCH_NOTE)
    )


def test_sentence_is_not_split_at_inner_periods():
    sentence = (
        f"As {'very ' * 30}many note, J. Smith et al. (2001) saw e.g. Mars from [St. Ives. A town](https://example.com/a)"
        " on 3. Mai through a periscope."
    )
    assert (
        sentence in search_page("periscope", embed_in_filler("Nothing of note happened. " * 30 + sentence), 420).content
    )


CODE_BLOCK = (
    "```python\n# Not a heading\n" + "\n".join(f"step_{index} = {index}\n" for index in range(40)) + "dredge()\n```"
)


def test_matching_code_block_is_returned_whole_with_its_lead_in():
    page = embed_in_filler(f"## Works\n\nNever do this:\n\n{CODE_BLOCK}")
    assert f"Never do this:\n\n{CODE_BLOCK}" in search_page("dredge", page).content


def test_matching_lead_in_includes_following_block():
    page = embed_in_filler(f"## Works\n\nTo deepen the channel:\n\n{CODE_BLOCK}\n\n{make_filler(20, 'channel')}")
    assert CODE_BLOCK in search_page("deepen the channel", page).content


def test_omitted_code_block_is_reported_with_its_offset():
    page = embed_in_filler(f"## Works\n\n{'Dredge the berth to keep it deep. ' * 12}\n\n## Script\n\n{CODE_BLOCK}")
    passages = search_page("dredge berth", page, 800)
    assert "```" not in passages.content
    assert f"offset {page.index('```')} ({len(CODE_BLOCK)} characters)" in passages.notes[1]


def test_oversized_code_block_returns_matching_lines_inside_fences():
    page = "```json\n" + "\n".join(f'"berth{index}": {index},' for index in range(3000)) + "\n```"
    passages = search_page("berth2071", page)
    assert '"berth2071": 2071,' in passages.content
    assert passages.content.count("```") == 2
    assert "only parts are shown" in passages.notes[1]


@pytest.mark.parametrize("indent", ["", "  ", "> "])
def test_matching_table_row_includes_header(indent):
    rows = [f"| `%{letter}` | Meaning {ord(letter)} |" for letter in "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOP"]
    lines = [indent + line for line in ("| Code | Meaning |", "| --- | :-- |", *rows)]
    content = search_page("What is %J?", embed_in_filler("Codes\n" + "\n".join(lines)), 300).content
    assert "\n".join(lines[:2]) in content
    assert "| `%J` | Meaning 74 |" in content
    assert "`%j`" not in content


API_REFERENCE = "## Methods\n\nboat.moor(*berth*)\n\nTies up. Raises if taken.\n\nCosts nine crowns.\n\nboat.sail()"


def test_matching_signature_includes_its_description():
    assert "Ties up." in search_page("moor", embed_in_filler(API_REFERENCE)).content


def test_matching_description_includes_its_signature():
    assert "boat.moor(*berth*)" in search_page("crowns", embed_in_filler(API_REFERENCE)).content


def test_nested_list_item_includes_parent_item():
    items = "\n".join(f"  - thing {index}" for index in range(200))
    content = search_page(
        "anchoring", embed_in_filler(f"- Allowed\n  - rowing\n- Forbidden\n{items}\n  - anchoring"), 300
    ).content
    assert "- Forbidden" in content
    assert "- Allowed" not in content


def test_matching_heading_returns_its_section():
    assert (
        "Nine crowns a night."
        in search_page("mooring", embed_in_filler("## Mooring\n\nNine crowns a night."), 300).content
    )


def test_position_limit_does_not_lose_matches():
    page = f"# Weather\n\n{make_filler(4000)}The weather turned to sleet.\n\n{make_filler(5)}"
    assert "sleet" in search_page("weather sleet", page, 300).content
    assert search_page("weather", page, 300).notes == [MATCH_NOTE]


def test_best_matching_page_gets_most_of_call_budget():
    pages = [embed_in_filler("A lamp was lit."), make_filler(80, "lighthouse lamp"), "Short."]
    weak_match, strong_match, short_page = search_pages("lighthouse lamp", pages, 2000, 2000)
    assert "A lamp was lit." in weak_match.content
    assert len(strong_match.content) > 3 * len(weak_match.content)
    assert short_page.content == "Short."


def test_page_without_budget_has_note():
    assert search_pages("weather", [make_filler(9), make_filler(9)], 100, 1)[0].notes == [NO_BUDGET_NOTE]


def test_unpickled_index_gives_same_passages():
    page = embed_in_filler("Mooring is free.")
    serialized = pickle.dumps(build_index(page))
    assert select_passages("mooring", [(page, pickle.loads(serialized))], 1000, 1000)[0] == search_page("mooring", page)


FRAGMENTS = [
    "# ",
    "### ",
    "\n",
    "\n\n",
    "\r\n",
    "```",
    "~~~",
    "- ",
    "  - ",
    "> ",
    "| a | b |\n",
    "|-|-|\n",
    ":",
    ". ",
    " ",
]
FRAGMENTS += ["lamp ", "Oil", "_", "灯。", "ไฟฟ้า", "ـ", "[a](b)", "x" * 400, "lamp oil. " * 30, " " * 60, "\ud800"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=40).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(TEXTS, st.lists(TEXTS, max_size=3), st.integers(1, 1500), st.integers(1, 3000))
def test_content_is_ordered_verbatim_text_within_budget(prompt, pages, page_budget, call_budget):
    results = search_pages(f"lamp {prompt}", pages, page_budget, call_budget)
    assert sum(len(passages.content) for passages in results) <= call_budget
    for page, passages in zip(pages, results, strict=True):
        assert len(passages.content) <= page_budget
        offsets = [offset for span in passages.spans for offset in span]
        assert offsets == sorted(offsets)
        assert OFFSET_MARKER.sub("", passages.content) == "\n\n".join(page[start:end] for start, end in passages.spans)
        assert {(int(start), int(end)) for start, end in OFFSET_MARKER.findall(passages.content)} <= set(passages.spans)
        assert passages.content == page or passages.notes
