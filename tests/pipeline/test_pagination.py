"""The pure functions that split a page into windows and search it."""

from hypothesis import given, settings
from hypothesis import strategies as st

from pagegate.core.budget import allocate_budget
from pagegate.core.markdown_blocks import split_blocks
from pagegate.pipeline.pagination import find_matches, find_window_end

deterministic = settings(derandomize=True, deadline=None, max_examples=300)
FRAGMENTS = ["word ", "needle", "\n", "\n\n", "# Head\n", "```\n", "~~~\n", "| a |\n", "語", "\r\n", "x" * 700]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)


@deterministic
@given(TEXTS, st.integers(1, 900))
def test_windows_partition_text_within_limit(text, limit):
    block_starts, start, windows = [block.start for block in split_blocks(text)], 0, []
    while start < len(text):
        end = find_window_end(text, block_starts, start, limit)
        assert start < end <= start + limit
        windows.append(text[start:end])
        start = end
    assert "".join(windows) == text


@deterministic
@given(TEXTS)
def test_blocks_contain_all_text_in_order(text):
    assert "".join("".join(text[block.start : block.end] for block in split_blocks(text)).split()) == "".join(
        text.split()
    )


def test_code_block_with_markdown_content_is_one_block():
    text = "# A\n\n````md\n# not a heading\n\n```\n````\n\n| a |\n| - |\n\ntext"
    assert [block.kind for block in split_blocks(text)] == ["heading", "code", "table", "text"]


@deterministic
@given(st.lists(st.integers(0, 1000), max_size=6), st.integers(6, 3000))
def test_budget_is_fully_allocated(lengths, total):
    assert sum(allocate_budget(lengths, total)) == min(total, sum(lengths))


@deterministic
@given(st.lists(st.integers(0, 1000), max_size=6), st.integers(6, 3000))
def test_truncated_texts_get_equal_budgets(lengths, total):
    budgets = allocate_budget(lengths, total)
    assert all(budget == length or budget >= max(budgets) - 1 for budget, length in zip(budgets, lengths, strict=True))


@deterministic
@given(TEXTS, st.integers(1, 2500))
def test_pagination_returns_each_match_once(text, limit):
    offsets, start = [], 0
    while start is not None:
        matches = find_matches(text, "NEEDLE", start, limit)
        assert len(matches.content) <= limit
        assert limit < 6 or matches.content.count("needle") >= len(matches.offsets)
        offsets += matches.offsets
        start = matches.next_offset
    assert offsets == [offset for offset in range(len(text)) if text.startswith("needle", offset)]


def test_find_ignores_formatting_differences():
    assert find_matches("a max\\_size\nof (1.5)*", "MAX_SIZE of (1.5)*", 0, 100).offsets == [2]


def test_find_is_not_a_regex():
    assert find_matches("abc", "a.c", 0, 100).offsets == []


def test_find_does_not_backtrack_on_backslashes():
    assert find_matches("\\" * 400, "\\" * 200 + "x", 0, 100).offsets == []
    assert find_matches("C:\\\\Users", "c:\\users", 0, 100).offsets == [0]
