"""The output types of extraction. Importing them loads no parser."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

type OutputFormat = Literal[
    "main",  # The main content, as Markdown.
    "full",  # All visible content, as Markdown.
    "fenced",  # Like "full", but text that is neither HTML nor Markdown is put in a tagged code block.
    "text",  # All visible content, as plain text.
    "compact",  # The minified source.
    "source",  # The source, with whitespace collapsed.
]

MIN_CONTENT_RATIO_WITHOUT_NOTE = 0.5


class Link(NamedTuple):
    text: str
    url: str


class References(NamedTuple):
    """A page's unresolved links, including navigation. They are resolved only for a call with a `prompt`."""

    base: str | None = None
    links: tuple[tuple[str, str], ...] = ()  # Pairs of href and link text.


@dataclass(frozen=True)
class Document:
    markdown: str
    title: str = ""
    notes: tuple[str, ...] = ()
    references: References = field(default_factory=References)
    anchors: dict[str, int] = field(default_factory=dict)  # URL fragment -> offset of its section in `markdown`.
    refresh_url: str | None = None  # The target of a meta refresh with a short delay, if it is another page.
    incomplete_reason: Literal["shell", "bot_wall"] | None = None  # Why rendering would return more content.
    framework: str | None = None
    is_login_wall: bool = False
    content_ratio: float = 1  # The fraction of the page's text that is in `markdown`.
    headline: str = ""  # An article's headline as Markdown, if `markdown` omits it because it duplicates `title`.

    def get_notes(self, full_page_option: str | None) -> tuple[str, ...]:
        """Return `notes`, plus a note that recommends `full_page_option` if most of the text was omitted."""
        if not full_page_option or self.content_ratio >= MIN_CONTENT_RATIO_WITHOUT_NOTE:
            return self.notes
        extent = f"This is the main content, {self.content_ratio:.0%} of the page's text."
        return (*self.notes, f"{extent} Pass {full_page_option} for all of it.")
