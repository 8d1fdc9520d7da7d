"""Learn the log odds of main content for each name word and text word. Each hostname has one vote."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from pagegate.extraction.selection.arrays import sum_ranges
from pagegate.extraction.selection.features import Vocabulary
from training.examples import Example

MIN_HOSTNAME_COUNT = 5  # Rarer words would only memorize sites.
_PRIOR_VOTE_COUNT = 6  # Shrinks the weight of a rare word toward zero.

type Votes = dict[str, float]


def compute_votes(example: Example) -> tuple[Votes, Votes]:
    """Return, for each name word and each text word, the share of its text that is main content."""
    measurements, sizes = example.measurements, example.word_counts + 1
    shares = sum_ranges(example.labels * sizes, measurements.starts, measurements.ends) / sum_ranges(
        sizes, measurements.starts, measurements.ends
    )
    names = [
        *zip(measurements.names[1:], shares[1:], strict=True),
        *zip(measurements.inline_names, example.labels, strict=True),
    ]
    return _average_by_word(names), _average_by_word(zip(measurements.words, example.labels, strict=True))


def learn_vocabulary(votes: Sequence[tuple[str, tuple[Votes, Votes]]]) -> Vocabulary:
    """Learn a vocabulary from (hostname, votes) pairs."""
    return Vocabulary(
        *(_compute_log_odds([(hostname, page_votes[index]) for hostname, page_votes in votes]) for index in (0, 1))
    )


def _average_by_word(labeled_words: Iterable[tuple[Sequence[str], float]]) -> Votes:
    shares = defaultdict(list)
    for words, share in labeled_words:
        for word in words:
            shares[word].append(float(share))
    return {word: sum(values) / len(values) for word, values in shares.items()}


def _compute_log_odds(pages: list[tuple[str, Votes]]) -> dict[str, float]:
    shares_by_word: dict[str, dict[str, float]] = defaultdict(dict)
    for hostname, votes in pages:
        for word, share in votes.items():
            shares_by_word[word][hostname] = share
    frequent_words = {
        word: list(shares_by_hostname.values())
        for word, shares_by_hostname in shares_by_word.items()
        if len(shares_by_hostname) >= MIN_HOSTNAME_COUNT
    }
    prior = float(np.mean([share for shares in frequent_words.values() for share in shares]))
    weights = {}
    for word, shares in sorted(frequent_words.items()):
        mean = (sum(shares) + _PRIOR_VOTE_COUNT * prior) / (len(shares) + _PRIOR_VOTE_COUNT)
        weights[word] = round(float(np.log(mean / (1 - mean) * (1 - prior) / prior)), 2)
    return weights
