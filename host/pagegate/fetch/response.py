"""The response type that the HTTP client and both renderers return."""

from dataclasses import dataclass
from typing import Literal

from pagegate.core.urls import Url

type Via = Literal["http", "extension", "headless"]


@dataclass(frozen=True)
class Response:
    url: Url  # The last hop.
    status: int
    headers: dict[str, str]  # Lowercase names. After rendering, content-type describes `body`.
    body: bytes
    via: Via = "http"
    is_rendered: bool = False  # True if a browser ran the page's scripts.
    notes: tuple[str, ...] = ()
    frame_origins: tuple[Url, ...] = ()  # Of the frames whose text is in `body`.
