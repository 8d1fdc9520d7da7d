"""Serve the confirmation page's static files. They need no token, because the page's data comes over its socket."""

from http import HTTPStatus

from websockets.datastructures import Headers
from websockets.http11 import Response

from pagegate.system import paths

INDEX_PATH = "/page/index.html"

_CONTENT_TYPES = frozendict(
    {
        ".html": "text/html; charset=utf-8",
        ".js": "text/javascript; charset=utf-8",
        ".css": "text/css; charset=utf-8",
        ".svg": "image/svg+xml",
    }
)
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src ws://{authority}; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)


class PageFiles:
    def __init__(self) -> None:
        """Load the files once, so that no request path reaches the file system and an upgrade cannot mix releases."""
        extension_directory = paths.get_extension_dir()
        self._files = {
            f"/{directory}/{path.name}": (_CONTENT_TYPES[path.suffix], path.read_bytes())
            for directory in ("page", "icons")
            for path in (extension_directory / directory).glob("*")
            if path.suffix in _CONTENT_TYPES
        }

    def __contains__(self, path: str) -> bool:
        return path in self._files

    def build_response(self, path: str, authority: str) -> Response:
        """`authority` is the validated Host header."""
        content_type, body = self._files[path]
        headers = {
            "Content-Type": content_type,
            "Content-Length": str(len(body)),
            "Connection": "close",
            "Cache-Control": "no-store",
            "Content-Security-Policy": _CONTENT_SECURITY_POLICY.format(authority=authority),
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
        }
        return Response(HTTPStatus.OK, HTTPStatus.OK.phrase, Headers(headers), body)
