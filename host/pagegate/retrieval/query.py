"""Split a prompt into weighted queries, and a query into weighted words."""

import re
from typing import NamedTuple

from pagegate.retrieval.stop_words import AMBIGUOUS_WORDS, INSTRUCTION_WORDS, STOP_WORDS, UNSPACED_QUESTION_WORDS
from pagegate.retrieval.tokenizer import split_words

MAX_PROMPT_LENGTH = 2000  # A longer prompt keeps its start and end, which usually hold the question.
MAX_QUERIES = 12
STATEMENT_WEIGHT = 0.2  # In a prompt that has a question, a statement is mostly background.
FULL_PROMPT_WEIGHT = 0.4
AMBIGUOUS_WORD_WEIGHT = 0.3

_QUESTION_WORD = r"(?:what|when|where|which|who|why|how|whether)\b"
_QUERY_BOUNDARY = re.compile(
    r"(?<=[?؟;\u037e।])\s+|(?<=[？。；！])|\n|\s\(?[\da-h]\)\s"
    r"|(?<=[^\s.]{4}[.!])\s+(?![a-z])"  # After a shorter word, a period may belong to "St." or "3. Mai".
    rf"|(?:[.!:]|,? and|,? also)\s+(?=(?i:{_QUESTION_WORD}))"
)
_QUESTION = re.compile(
    rf"[?؟？\u037e]|^\W*(?:(?:also|and|then|please),? )*"
    rf"(?:{_QUESTION_WORD}|(?:list|find|explain|describe|compare|show me|tell me|I (?:need|want) to know)\b)",
    re.I,
)
_NUMBERING = re.compile(r"^\s*\(?\d{1,2}[.)]\s|\s\d{1,2}\.$")
_PAGE_REFERENCE = re.compile(
    r"\b(?:this|the) (?:web ?)?(?:page|article|document|text|paper|publication|site)\b"
    r"(?= (?:about|says?|mentions?|for|and|on|that|to|is)\b| ?(?:[,:;?!]|\.(?!\w)|$))",
    re.I,
)
_LITERAL = re.compile(r"`[^`]+`|[\"“][\w ]{1,20}[\"”]|\w\w+(?:\.\w\w+)+|\w+\(\)|--\w+")


class WeightedWord(NamedTuple):
    text: str
    weight: float  # 1 for a keyword, 0 for a stop word, which counts only in a phrase.


class Query(NamedTuple):
    text: str
    weight: float  # Proportional to the query's fraction of the budget.


def split_prompt(prompt: str) -> list[Query]:
    """Return a query for each sentence, then one for all of `prompt`, since a sentence may refer to another."""
    if len(prompt) > MAX_PROMPT_LENGTH:
        prompt = f"{prompt[: MAX_PROMPT_LENGTH // 2]}\n{prompt[-MAX_PROMPT_LENGTH // 2 :]}"
    segments = (_NUMBERING.sub("", segment).strip() for segment in _QUERY_BOUNDARY.split(prompt))
    sentences = list(dict.fromkeys(filter(_has_keyword, segments)))
    if len(sentences) < 2:
        return [Query(sentences[0] if sentences else prompt, 1)]
    has_question = any(map(_QUESTION.search, sentences))
    queries = [
        Query(sentence, STATEMENT_WEIGHT if has_question and not _QUESTION.search(sentence) else 1)
        for sentence in sentences
    ]
    return [*sorted(queries, key=lambda query: -query.weight)[:MAX_QUERIES], Query(prompt, FULL_PROMPT_WEIGHT)]


def weight_words(query: str, language: str) -> list[WeightedWord]:
    """Weight the words of `query` for a page in `language`, with fallbacks for a query of stop words only."""
    words = _apply_stop_words(query, language)
    if any(word.weight for word in words) or _PAGE_REFERENCE.search(query):
        return words
    if len(words) == 1:
        return [WeightedWord(words[0].text, 1)]  # A single stop word, such as "with", is the subject.
    if re.match(_QUESTION_WORD, query, re.I):  # For example, "What does describe do?"
        return [WeightedWord(word.text, word.text.casefold() in INSTRUCTION_WORDS) for word in words]
    return words


def _has_keyword(text: str) -> bool:
    return any(word.weight == 1 for word in _apply_stop_words(text, "english"))


def _apply_stop_words(query: str, language: str) -> list[WeightedWord]:
    literal_words = set(split_words(" ".join(_LITERAL.findall(query))))
    is_all_uppercase = query.isupper()

    def get_weight(word: str) -> float:
        is_acronym = not is_all_uppercase and len(word) > 1 and word.isupper()
        if word in literal_words or is_acronym:  # For example `for`, str.find and WHO.
            return 1
        word = word.casefold()
        if word in STOP_WORDS[language] or word in STOP_WORDS["english"] or word in INSTRUCTION_WORDS:
            return 0
        return AMBIGUOUS_WORD_WEIGHT if word in AMBIGUOUS_WORDS else 1

    text = UNSPACED_QUESTION_WORDS.sub(" ", _PAGE_REFERENCE.sub("it", query))
    return [WeightedWord(word, get_weight(word)) for word in split_words(text)]
