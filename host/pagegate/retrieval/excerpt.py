"""Collect the selected chunks of one page within a character budget, and format them as passages."""

from pagegate.retrieval.chunks import ChunkKind, Chunks, Span

SEPARATOR = "\n\n"
MAX_SKIPPED_UNITS = 12  # After this many units did not fit, only insignificant chunks would, so the excerpt is full.
MAX_PARTIAL_UNIT_RANK = 3  # A unit longer than the whole budget is returned in part only for a chunk ranked this high.


def _format_marker(start: int, end: int) -> str:
    return f"[offsets {start}-{end}]\n"


class Excerpt:
    """Adjacent chunks form one passage under one offset marker. Headings have no marker."""

    def __init__(self, markdown: str, chunks: Chunks, budget: int) -> None:
        self._markdown = markdown
        self._chunks = chunks
        self._budget = budget
        self._max_marker_length = len(_format_marker(len(markdown), len(markdown)))
        self._selected: set[int] = set()
        self._attempt_count = 0
        self._skipped_units: list[int] = []  # A unit is identified by its first chunk.
        self._partial_units: set[int] = set()
        self._truncated_span: Span | None = None
        self.length = 0  # An upper bound on the length of the formatted content.

    @property
    def is_full(self) -> bool:
        return len(self._skipped_units) >= MAX_SKIPPED_UNITS

    def add_chunk(self, chunk: int, max_length: int) -> int:
        """Add `chunk` with its context if that fits both the budget and `max_length`. Return the length added."""
        chunks = self._chunks
        if chunk in self._selected or self.is_full:
            return 0
        self._attempt_count += 1
        is_atomic = chunks.kinds[chunk] in (ChunkKind.TABLE_ROW, ChunkKind.CODE)
        unit = chunks.get_unit(chunk) if is_atomic else range(chunk, chunk + 1)
        if required := self._get_required_chunks(chunk, unit):
            ancestors = list(chunks.iter_ancestors(chunk))
            # The best match is added even if its outer headings do not fit.
            min_ancestor_count = len(ancestors) if self._selected else 0
            for ancestor_count in range(len(ancestors), min_ancestor_count - 1, -1):
                new_chunks = required.union(ancestors[:ancestor_count]) - self._selected
                added_length = self._get_added_length(new_chunks)
                if added_length <= min(max_length, self._budget - self.length):
                    self._selected |= new_chunks
                    self.length += added_length
                    return added_length
        if unit[0] not in self._skipped_units:
            self._skipped_units.append(unit[0])
        return 0

    def add_leading_chunks(self, max_length: int) -> int:
        """Add chunks from the start of the page until one does not fit. Return the length added."""
        initial_length = self.length
        for chunk in range(len(self._chunks)):
            self.add_chunk(chunk, max_length - (self.length - initial_length))
            if chunk not in self._selected:
                break
        return self.length - initial_length

    def add_truncated_chunk(self, chunk: int, max_length: int) -> int:
        """Add a prefix of `chunk` without a marker, for when no whole chunk fits. Return the length added."""
        if not self._chunks:
            return 0
        start = self._chunks.starts[chunk]
        self.length = min(max_length, self._budget, self._chunks.ends[chunk] - start)
        self._truncated_span = (start, start + self.length) if self.length else None
        return self.length

    def format_content(self) -> tuple[str, list[Span]]:
        """Return the content, and the page offsets of each heading and passage in it."""
        if self._truncated_span:
            return self._markdown[slice(*self._truncated_span)], [self._truncated_span]
        runs: list[tuple[int, int]] = []  # The first and last chunk of each passage.
        for chunk in sorted(self._selected):
            is_merged = chunk - 1 in self._selected and self._can_merge_with_previous(chunk)
            runs.append((runs.pop()[0] if is_merged else chunk, chunk))
        spans = [(self._chunks.starts[first], self._chunks.ends[last]) for first, last in runs]
        passages = []
        for (first, _), (start, end) in zip(runs, spans, strict=True):
            marker = "" if self._chunks.kinds[first] == ChunkKind.HEADING else _format_marker(start, end)
            passages.append(marker + self._markdown[start:end])
        return SEPARATOR.join(passages), spans

    def get_notes(self) -> list[str]:
        """Describe the truncations and omissions that the content does not reveal."""
        if self._truncated_span:
            return [f"No whole passage fits the budget. This truncated one starts at offset {self._truncated_span[0]}."]
        notes = [
            f"{self._describe_unit(unit_start)} exceeds the budget, so only parts are shown."
            for unit_start in sorted(self._partial_units & self._selected)
        ]
        for unit_start in self._skipped_units[:1]:
            if self._chunks.kinds[unit_start] == ChunkKind.CODE and unit_start not in self._selected:
                notes.append(f"{self._describe_unit(unit_start)} was the next match, but did not fit.")
        return notes

    def _get_required_chunks(self, chunk: int, unit: range) -> set[int]:
        """Return the chunks of `unit` that must be added with `chunk`, or an empty set if it cannot be added."""
        if self._get_unit_length(unit) + self._max_marker_length + len(SEPARATOR) <= self._budget:
            return set(unit)
        if len(unit) > 1 and (self._attempt_count <= MAX_PARTIAL_UNIT_RANK or unit[0] in self._partial_units):
            self._partial_units.add(unit[0])
            return {unit[0], chunk, unit[-1]}  # Includes the fences of a code block, or both ends of a table row.
        return set()

    def _describe_unit(self, unit_start: int) -> str:
        kind = "code block" if self._chunks.kinds[unit_start] == ChunkKind.CODE else "table row"
        length = self._get_unit_length(self._chunks.get_unit(unit_start))
        return f"The {kind} at offset {self._chunks.starts[unit_start]} ({length} characters)"

    def _get_unit_length(self, unit: range) -> int:
        return self._chunks.ends[unit[-1]] - self._chunks.starts[unit[0]]

    def _get_added_length(self, new_chunks: set[int]) -> int:
        length = 0
        for chunk in new_chunks:
            has_previous = chunk - 1 in new_chunks or chunk - 1 in self._selected
            is_merged = has_previous and self._can_merge_with_previous(chunk)
            length += self._chunks.ends[chunk] - self._chunks.starts[chunk] + self._get_prefix_length(chunk, is_merged)
            if chunk + 1 in self._selected and self._can_merge_with_previous(chunk + 1):
                length += self._get_prefix_length(chunk + 1, is_merged=True)
                length -= self._get_prefix_length(chunk + 1, is_merged=False)
        return length

    def _can_merge_with_previous(self, chunk: int) -> bool:
        """Whether `chunk - 1` and `chunk` can form one passage. Whitespace longer than a marker separates them."""
        chunks = self._chunks
        if chunk == 0 or ChunkKind.HEADING in chunks.kinds[chunk - 1 : chunk + 1]:
            return False
        is_inside_code_block = chunks.kinds[chunk] == ChunkKind.CODE and chunks.unit_starts[chunk] != chunk
        return is_inside_code_block or chunks.starts[chunk] - chunks.ends[chunk - 1] <= self._max_marker_length

    def _get_prefix_length(self, chunk: int, is_merged: bool) -> int:
        """Return the length of what precedes `chunk`: the page's whitespace if merged, else a separator and marker."""
        if is_merged:
            return self._chunks.starts[chunk] - self._chunks.ends[chunk - 1]
        return len(SEPARATOR) + (0 if self._chunks.kinds[chunk] == ChunkKind.HEADING else self._max_marker_length)
