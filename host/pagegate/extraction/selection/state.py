"""The keep or drop decision for each block, which the rules update, and the container of the main content."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from operator import attrgetter

from pagegate.extraction.dom import HEADING_TAGS, parse_name_set
from pagegate.extraction.metadata import Metadata
from pagegate.extraction.segment import Block, Container, Segments
from pagegate.extraction.selection.boilerplate import is_likely_boilerplate

MIN_PROSE_LENGTH = 80  # A block with more characters than this is prose.
FLOW_TAGS = HEADING_TAGS | parse_name_set("p ul ol li dl dt dd blockquote")
MIN_CONTENT_SHARE = 0.9  # The content container is the smallest with this share of the kept text.
MAX_SMALL_PAGE_LENGTH = 2200  # The model saw few such pages, and an extra line on one costs little.


class SelectionState:
    def __init__(self, segments: Segments, metadata: Metadata, scores: list[float], keep_mask: list[bool]) -> None:
        self.blocks, self.containers, self.metadata = segments.blocks, segments.containers, metadata
        self.scores, self.keep_mask = scores, keep_mask
        self.reasons = ["score" if score else "menu link or no text" for score in scores]
        lengths = [len(block.text) for block in self.blocks]
        self._length_prefix_sums = [0, *accumulate(lengths)]
        kept_lengths = [length if is_kept else 0 for length, is_kept in zip(lengths, keep_mask, strict=True)]
        self._kept_prefix_sums = [0, *accumulate(kept_lengths)]
        self._boilerplate_cache: dict[Container, bool] = {}
        self.root = self.containers[0]
        self.is_small = self.get_length(self.root) <= MAX_SMALL_PAGE_LENGTH
        kept_sums = self._kept_prefix_sums
        # The containers with kept text, except plain flow elements.
        self.kept_containers = [
            container
            for container in self.containers[1:]
            if kept_sums[container.end] > kept_sums[container.start]
            and (container.node.attrs or container.node.tag not in FLOW_TAGS)
        ]
        self.content = self._find_content_container()

    def get_length(self, container: Container) -> int:
        return self._length_prefix_sums[container.end] - self._length_prefix_sums[container.start]

    def get_kept_length(self, container: Container) -> int:
        """Return the length of the text in `container` that the model kept, before any rule."""
        return self._kept_prefix_sums[container.end] - self._kept_prefix_sums[container.start]

    def is_minor(self, container: Container) -> bool:
        """Return whether `container` has at most half of the kept text. A larger one is content, whatever its name."""
        return container is not self.root and 2 * self.get_kept_length(container) <= self._kept_prefix_sums[-1]

    def is_in_boilerplate(self, container: Container) -> bool:
        if container not in self._boilerplate_cache:
            parent = container.parent or container
            self._boilerplate_cache[container] = self.is_minor(container) and (
                self.is_in_boilerplate(parent) or is_likely_boilerplate(container.node)
            )
        return self._boilerplate_cache[container]

    def get_containers_starting_in(self, start: int, end: int) -> list[Container]:
        """Return the containers whose first block has an index in `range(start, end)`."""
        first, last = (bisect_left(self.containers, index, key=attrgetter("start")) for index in (start, end))
        return self.containers[first:last]

    def get_dropped_indexes(self, container: Container) -> list[int]:
        return [index for index in range(container.start, container.end) if not self.keep_mask[index]]

    def get_dropped_non_link_indexes(self, container: Container) -> list[int]:
        """Return the indexes of the dropped blocks that are not mostly links."""
        return [index for index in self.get_dropped_indexes(container) if not is_mostly_links(self.blocks[index])]

    def is_near_kept(self, start: int, end: int) -> bool:
        return any(self.keep_mask[max(start - 2, 0) : end + 2])

    def keep_unless_boilerplate(self, indexes: Iterable[int], reason: str) -> None:
        """Keep the blocks at `indexes`, except buttons and those in boilerplate containers."""
        for index in indexes:
            block = self.blocks[index]
            if not self.is_in_boilerplate(block.container) and not is_only_buttons(block):
                self.set_decision([index], True, reason)

    def set_decision(self, indexes: Iterable[int], is_kept: bool, reason: str) -> None:
        for index in indexes:
            if self.keep_mask[index] != is_kept:
                self.keep_mask[index], self.reasons[index] = is_kept, reason

    def _find_content_container(self) -> Container:
        min_kept_length, kept_sums = MIN_CONTENT_SHARE * self._kept_prefix_sums[-1], self._kept_prefix_sums
        candidates = [
            container
            for container in self.containers
            if kept_sums[container.end] - kept_sums[container.start] >= min_kept_length
        ]
        if self.is_small:
            for candidate in candidates:
                if candidate.node.tag in ("main", "article"):
                    return candidate
        for candidate in reversed(candidates):
            if candidate.end - candidate.start > 1 and candidate.node.tag not in FLOW_TAGS:
                return candidate
        return self.root


def find_structural_container(block: Block, skipped_tags: frozenset[str] = FLOW_TAGS) -> Container:
    """Return the nearest container of `block` whose tag is not in `skipped_tags`."""
    container = block.container
    while container.parent and container.node.tag in skipped_tags:
        container = container.parent
    return container


def is_mostly_links(block: Block) -> bool:
    return 2 * block.link_length > len(block.text)


def is_only_buttons(block: Block) -> bool:
    """Return whether `block` is mostly action buttons, as opposed to tab labels or section toggles."""
    if 2 * block.control_length <= len(block.text) or block.heading_level or block.text.endswith("?"):
        return False
    return not any(
        node.get("role") == "tab" or node.tag == "label" or "aria-expanded" in node.attrs
        for node in block.inline_elements
    )
