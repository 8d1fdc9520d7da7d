"""The input and output types of the pipeline."""

from dataclasses import dataclass
from urllib.parse import unquote

from pagegate.core.document import Document, OutputFormat
from pagegate.core.urls import Url
from pagegate.fetch.response import Via
from pagegate.pipeline.jobs import ConvertedPage, SearchIndex
from pagegate.policy.rules import Route

PAGE_OVERHEAD_BYTES = 2000


@dataclass(frozen=True)
class Request:
    url: Url
    output_format: OutputFormat = "main"
    render_js: bool | None = None  # If None, the rendering mode decides.
    signed_in: bool = False
    supported_arguments: frozenset[str] = (
        frozenset()
    )  # The arguments that the tool supports. Notes and errors suggest no others.
    headers: tuple[tuple[str, str], ...] = ()
    https_only: bool = False  # Requires https, except for local_hosts, whose error responses are returned as results.


@dataclass(eq=False)
class LoadedPage:
    request: Request
    final_url: Url
    status: int
    headers: dict[str, str]
    converted: ConvertedPage
    via: Via
    is_rendered: bool
    routes: tuple[Route, ...]  # One for each hop. They are checked again before the page is reused.
    notes: tuple[str, ...]
    frame_origins: tuple[Url, ...] = ()  # Of the frames whose text is included. They are also checked again.
    is_degraded: bool = False  # True if rendering failed or was incomplete. Degraded pages are not cached.
    is_invalidated: bool = False  # True once a frame has failed that check. The page is never reused.
    search_index: SearchIndex | None = None  # Built for the first call with a `prompt`.

    @property
    def document(self) -> Document:
        return self.converted.document

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_cacheable(self) -> bool:
        directives = f"{self.headers.get('cache-control', '')} {self.headers.get('pragma', '')}".lower()
        is_private = self.request.signed_in or any(route.is_local for route in self.routes)
        return not (is_private or self.is_degraded or "no-store" in directives or "no-cache" in directives)

    def estimate_size(self) -> int:
        """In bytes. It reserves space for the search index, which is about as large as the text and the links."""
        index_bytes = len(self.document.markdown) + len(self.converted.packed_references)
        return PAGE_OVERHEAD_BYTES + self.converted.size_bytes + index_bytes + sum(map(len, self.headers.values()))

    def find_section_offset(self, fragment: str) -> int | None:
        """Return the offset of the section that `fragment` identifies."""
        anchors = self.document.anchors
        return anchors.get(fragment, anchors.get(unquote(fragment)))

    def is_reusable_for(self, url: Url) -> bool:
        """Client-side routing can render other content for another fragment, unless both fragments are anchors."""
        if self.is_invalidated:
            return False
        fragments = {url.fragment, self.request.url.fragment}
        if not self.is_rendered or len(fragments) == 1:
            return True
        return all(self.find_section_offset(fragment) is not None for fragment in fragments if fragment)
