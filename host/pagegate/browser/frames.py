"""Joins the frames that the content script serialized into one response."""

import re
from dataclasses import replace
from typing import NotRequired, TypedDict

from pagegate.consent.authorizer import Authorizer
from pagegate.core.errors import create_too_large_error
from pagegate.core.urls import parse_origin
from pagegate.fetch.response import Response

NOT_IDLE_NOTE = "The page was still loading or changing when it was read, so parts may be missing."

_PLACEHOLDER = re.compile(r"<!--pagegate-frame (\d+)-->")


class FramePlaceholder(TypedDict):
    index: int
    src: str


class SerializedFrame(TypedDict):
    url: str
    html: str
    index: int
    frames: list[FramePlaceholder]
    children: NotRequired[list[SerializedFrame]]  # Added by the renderer: only frames whose text may be returned.


def build_rendered_response(
    head: Response, frame: SerializedFrame, is_idle: bool, authorizer: Authorizer, notes: tuple[str, ...] = ()
) -> Response:
    """`head` has the URL, status and headers of the last hop, and `frame` is its document."""
    frame_urls: list[str] = []
    body = _join_frames(frame, frame_urls).encode(errors="replace")
    check_body(head, body, authorizer)
    return replace(
        head,
        headers=head.headers | {"content-type": "text/html; charset=utf-8"},
        body=body,
        is_rendered=True,
        notes=notes if is_idle else (*notes, NOT_IDLE_NOTE),
        frame_origins=tuple({parse_origin(url) for url in frame_urls if url.startswith(("http:", "https:"))}),
    )


def check_body(head: Response, body: bytes, authorizer: Authorizer) -> None:
    authorizer.check_url(head.url)  # The rules may have changed while the page loaded.
    if len(body) > (max_length := authorizer.limits.max_content_length):
        raise create_too_large_error(head.url.hostname, max_length)


def _join_frames(frame: SerializedFrame, frame_urls: list[str]) -> str:
    """Replace each placeholder with its child, whose URL is appended to `frame_urls`. A hidden frame has none."""
    children = list(frame.get("children", ()))

    def replace_placeholder(match: re.Match[str]) -> str:
        placeholder = frame["frames"][int(match[1])]
        index = placeholder["index"]
        for child in children:
            # A frame inside a shadow root has no index, and is identified only by its URL.
            if child["index"] == index and (index >= 0 or child["url"] == placeholder["src"]):
                children.remove(child)
                frame_urls.append(child["url"])
                return _join_frames(child, frame_urls)
        return ""

    return _PLACEHOLDER.sub(replace_placeholder, frame["html"])
