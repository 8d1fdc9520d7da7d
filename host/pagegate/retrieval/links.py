"""Select the links of a page that best match a prompt, for the agent to read next."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import nlargest
from math import log
from urllib.parse import unquote

from pagegate.core.document import Link
from pagegate.retrieval.query import split_prompt, weight_words
from pagegate.retrieval.stop_words import detect_language
from pagegate.retrieval.tokenizer import Analyzer, is_ngram, split_words

MAX_LINKS = 5
MAX_TERMS = 40
MAX_CANDIDATES = 20  # A fast substring search selects this many links, and only those are tokenized.
PREFIX_LENGTH = 5
MAX_SEARCHED_LENGTH = 300  # Applies separately to a link's text and its URL.
MAX_URL_LENGTH = 2000  # Links do not count against the budget, so their length needs its own limit.
URL_WEIGHT = 0.7  # Relative to the same term in the link's text.
MIN_RELATIVE_SCORE = 0.3  # A fraction of the best link's score.


def select_links(prompt: str, links: Sequence[Link], page_url: str) -> list[Link]:
    """Return up to MAX_LINKS matching links, best first: one for each target page, and none to `page_url`."""
    page_url = _strip_fragment(page_url)
    root_url = "/".join(page_url.split("/")[:3]) + "/"
    links = [link for link in links if len(link.url) <= MAX_URL_LENGTH and _strip_fragment(link.url) != page_url]
    fields = [(link.text[:MAX_SEARCHED_LENGTH], _get_url_text(link.url, root_url)) for link in links]
    language = detect_language(Counter(split_words(split_prompt(prompt)[-1].text.casefold())))
    analyzer = Analyzer(language)
    query_terms = _get_query_terms(prompt, language, analyzer)
    weights, candidates = _find_candidates(query_terms, [" ".join(pair).casefold() for pair in fields])

    def score_terms(text: str, field_weight: float) -> dict[str, float]:
        terms = {term for word in split_words(text) for term in analyzer.get_terms(word)}
        return {
            query_term: field_weight * weight
            for query_term, weight in weights.items()
            if any(_is_prefix_match(query_term, term) for term in terms)
        }

    scores: dict[Link, float] = {}
    for link_index in candidates:
        link_text, url_text = fields[link_index]
        term_scores = score_terms(url_text, URL_WEIGHT) | score_terms(link_text, 1)
        # One n-gram (a Chinese character, or three Thai letters) is not enough evidence.
        if len(term_scores) >= min(2, len(weights)) or not all(map(is_ngram, term_scores)):
            scores[links[link_index]] = sum(term_scores.values())
    min_score = MIN_RELATIVE_SCORE * max(scores.values(), default=0)
    links_by_page: dict[str, Link] = {}
    for link in sorted(scores, key=lambda link: -scores[link]):
        if scores[link] > min_score:
            links_by_page.setdefault(_strip_fragment(link.url), link)
    return list(links_by_page.values())[:MAX_LINKS]


def _strip_fragment(url: str) -> str:
    return url.partition("#")[0]


def _get_url_text(url: str, root_url: str) -> str:
    """Return the searchable part of `url`. The page's own hostname is dropped, since most links share it."""
    text = url[len(root_url) :] if url.startswith(root_url) else url.partition("://")[2]
    return unquote(text[:MAX_SEARCHED_LENGTH])


def _get_query_terms(prompt: str, language: str, analyzer: Analyzer) -> dict[str, tuple[str, float]]:
    """Map each term of `prompt` to its source word and weight."""
    terms: dict[str, tuple[str, float]] = {}
    for query in split_prompt(prompt):
        for word in weight_words(query.text, language):
            if word.weight and len(terms) < MAX_TERMS:
                for term in analyzer.get_terms(word.text):
                    terms.setdefault(term, (word.text.casefold(), word.weight * query.weight))
    return terms


def _find_candidates(terms: dict[str, tuple[str, float]], texts: list[str]) -> tuple[dict[str, float], list[int]]:
    """Return each term's IDF-scaled weight, and the indexes of the best `texts`. A shorter text wins a tie."""
    weights: dict[str, float] = {}
    scores: defaultdict[int, float] = defaultdict(float)
    for term, (word, weight) in terms.items():
        # A stem may differ from its words by an accent or by its last letter.
        prefix_length = min(max(len(term) - 1, 3), PREFIX_LENGTH)
        matching_indexes = set()
        for prefix in {term[:prefix_length], word[: min(prefix_length, len(term))]}:
            # A short prefix must start a word, or "api" would match "capital".
            word_boundary = r"(?<![a-z])" if len(prefix) < 4 and prefix.isascii() else ""
            pattern = re.compile(word_boundary + re.escape(prefix))
            matching_indexes |= {index for index, text in enumerate(texts) if prefix in text and pattern.search(text)}
        weights[term] = weight * log(1 + len(texts) / (len(matching_indexes) + 1))
        for index in matching_indexes:
            scores[index] += weights[term]
    return weights, nlargest(MAX_CANDIDATES, sorted(scores), key=lambda index: (scores[index], -len(texts[index])))


def _is_prefix_match(query_term: str, term: str) -> bool:
    """URLs abbreviate words, such as /config for "configuration"."""
    shorter, longer = sorted((query_term, term), key=len)
    return shorter == longer or (len(shorter) >= PREFIX_LENGTH and longer.startswith(shorter))
