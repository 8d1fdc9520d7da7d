"""Split text in any script into words, and normalize words to index terms."""

import re
import unicodedata

import regex
import Stemmer

MAX_WORD_LENGTH = 64  # A longer token is data, and is split at this length.

_SYLLABIC = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"
_UNSPACED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SYMBOL = r"(?<![\w%-])[%-][a-zA-Z]\b|\b[cCfF](?:\+\+|#)"  # Such as %j, -v and C++.
# Each Chinese, Japanese or Korean character is one word. Bigram matching then scores adjacent characters.
_WORD = regex.compile(rf"(?V1){_SYMBOL}|[\w--[{_SYLLABIC}{_UNSPACED}]]{{1,{MAX_WORD_LENGTH}}}|[{_SYLLABIC}]")
_SIMPLE_SCRIPT_WORD = re.compile(rf"{_SYMBOL}|\w{{1,{MAX_WORD_LENGTH}}}")
_NGRAM_CHARACTER = regex.compile(rf"[{_SYLLABIC}{_UNSPACED}]")
_UNSPACED_RUN = regex.compile(rf"([{_UNSPACED}]+)")
_COMPLEX_SCRIPT_CHARACTER = re.compile(r"[^\x00-\u02ff\u0370-\u0482\u1e00-\u2bff]")
_IDENTIFIER_BOUNDARY = regex.compile(r"_+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
_LINK_TARGET = re.compile(r"\]\((?:[^()\s]|\([^()\s]*\)){0,2000}+\)")
# Hebrew points, Arabic vowel signs and joiners, which are optional in writing.
_OPTIONAL_MARKS = re.compile("[\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u093c\u200c\u200d]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_HALF_NASAL = re.compile("[ङञणनम]्(?=[क-भ])|ँ")  # Hindi may write any of these as an anusvara.
_ARABIC_VARIANTS = str.maketrans("أإآٱىیکة", "ااااييكه")
_STROKED_LETTERS = str.maketrans("ıłøđ", "ilod")
# Snowball's Arabic stemmer gives a noun different stems with and without its article, so a regex strips affixes.
_ARABIC_STEM = re.compile(
    "(?:[وف]?(?:[بك]?ال|لل)(?=..))?(?:[وبل](?=...))*(.{2,}?)(?:ي?(?:ات|ون|ين|ان|ه)|ت?(?:ها|هم|ه)|ي|ا)?"
)

# The languages that have a stemmer, by script. The first is the default unless the page's language is listed.
_LANGUAGES_BY_SCRIPT = frozendict(
    CYRILLIC=("russian",),
    GREEK=("greek",),
    ARABIC=("arabic", "persian"),
    DEVANAGARI=("hindi",),
    TAMIL=("tamil",),
    ARMENIAN=("armenian",),
)
_SNOWBALL_ALGORITHMS = frozenset(Stemmer.algorithms())


def split_words(markdown: str) -> list[str]:
    """Return the visible words in order, preserving case. Scripts without spaces are split into trigrams."""
    text = unicodedata.normalize("NFKC", _LINK_TARGET.sub("]", markdown).replace("\\_", "_"))
    if not _COMPLEX_SCRIPT_CHARACTER.search(text):
        return _SIMPLE_SCRIPT_WORD.findall(text)  # Fast path: `re` gives the same result several times faster.
    words: list[str] = []
    for index, segment in enumerate(_UNSPACED_RUN.split(text)):
        if index % 2:  # The captured group.
            words += [segment[offset : offset + 3] for offset in range(max(len(segment) - 2, 1))]
        else:
            words += _WORD.findall(segment)
    return words


def is_ngram(word: str) -> bool:
    """Whether `word` is a character n-gram that `split_words` produced, rather than a whole word."""
    return bool(_NGRAM_CHARACTER.match(word))


class Analyzer:
    """Normalizes and stems words for one language. Not thread-safe, because stemmers are not."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._stemmers: dict[str, Stemmer.Stemmer] = {}

    def get_terms(self, word: str) -> list[str]:
        """Return the term of `word`, then the terms of its parts if it is an identifier such as `maxRetries`."""
        if word[0] in "%-":
            return [word]  # Flags and format codes are case-sensitive: -v is not -V.
        word = word.strip("_")
        parts = [] if word[1:].islower() and "_" not in word else _IDENTIFIER_BOUNDARY.split(word)
        if len(parts) < 2:
            return [term] if (term := self._normalize_word(word)) else []
        return [term for part in ["".join(parts), *parts] if (term := self._normalize_word(part))]

    def _normalize_word(self, word: str) -> str:
        if self._language == "turkish":
            word = word.replace("I", "ı").replace("İ", "i")
        word = word.casefold()
        if word.isdecimal():
            return "".join(str(unicodedata.decimal(digit)) for digit in word)
        if not word.isascii():
            word = _HALF_NASAL.sub("ं", _OPTIONAL_MARKS.sub("", word))
        stem = self._stem_word(word) if len(word) > 2 else word
        if stem.isascii() or self._language == "vietnamese":  # Most Vietnamese words differ only by accents.
            return stem
        unaccented = _ACCENTS.sub("", unicodedata.normalize("NFD", stem))
        return unicodedata.normalize("NFC", unaccented).translate(_STROKED_LETTERS).translate(_ARABIC_VARIANTS)

    def _stem_word(self, word: str) -> str:
        script = unicodedata.name(word[0], "").partition(" ")[0]
        if languages := _LANGUAGES_BY_SCRIPT.get(script):
            language = self._language if self._language in languages else languages[0]
        elif any(self._language in languages for languages in _LANGUAGES_BY_SCRIPT.values()):
            language = "english"  # Latin words in a page in another script.
        else:
            language = self._language
        if language == "arabic" and (match := _ARABIC_STEM.fullmatch(word.translate(_ARABIC_VARIANTS))):
            return match[1]
        if language not in _SNOWBALL_ALGORITHMS:
            return word
        if language not in self._stemmers:
            self._stemmers[language] = Stemmer.Stemmer(language, 0)
        return str(self._stemmers[language].stemWord(word)) or word
