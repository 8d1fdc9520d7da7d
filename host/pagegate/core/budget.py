"""Max-min fair allocation of a character budget."""

from collections.abc import Sequence


def allocate_budget(lengths: Sequence[int], total: int) -> list[int]:
    """Divide `total` equally, giving no text more than its length. The surplus goes to the longer texts."""
    allocations = [0] * len(lengths)
    for allocated_count, index in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        allocations[index] = min(lengths[index], max(1, total // (len(lengths) - allocated_count)))
        total -= allocations[index]
    return allocations
