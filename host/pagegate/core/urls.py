"""WHATWG URL parsing. A URL is parsed once, so the policy and the fetchers cannot interpret it differently."""

import re
from dataclasses import dataclass

import ada_url

from pagegate.core.errors import Failure

MAX_URL_LENGTH = 8192  # The request line limit of common servers.
DEFAULT_PORTS = frozendict(http=80, https=443)
_COMPONENTS = ("href", "protocol", "username", "password", "hostname", "port")

_DELIMITER_PAIRS = {"<>", "()", '""', "''", "``", "“”", "‘’"}
_MAX_UNWRAP_DEPTH = 3
_ZERO_WIDTH_CHARACTERS = "\u200b\u200e\u200f\u2060\ufeff"  # Common in pasted URLs.
_MARKDOWN_LINK = re.compile(r'\[[^\]]*\]\((\S+)(?: "[^"]*")?\)')
_SCHEMELESS_URL = re.compile(
    r"(?P<host>[\w-]+(?:\.[\w-]+)+\.?|localhost|\[[0-9a-f:.]+\])(?::(?P<port>\d+))?(?:[/?#]|$)", re.I
)


@dataclass(frozen=True)
class Url:
    href: str  # Without the fragment, which is never sent to a server.
    scheme: str
    host: str  # Lowercase Punycode. An IPv6 address keeps its brackets.
    port: int
    fragment: str = ""

    @property
    def hostname(self) -> str:
        """`host` without a trailing dot. Rules are matched against this form."""
        return self.host.removesuffix(".")

    @property
    def endpoint(self) -> str:
        return f"{self.hostname}:{self.port}"

    @property
    def origin(self) -> str:
        port = "" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{self.host}{port}"

    def __str__(self) -> str:
        return f"{self.href}#{self.fragment}" if self.fragment else self.href


def parse_url(text: str, base: Url | None = None) -> Url:
    """Raise `invalid_url` unless `text` is an http or https URL with a valid hostname and no credentials."""
    _check_length(text)
    try:
        components = ada_url.parse_url(ada_url.join_url(base.href, text) if base else text, _COMPONENTS)
    except ValueError:
        raise Failure("invalid_url", f"{text[:200]!r} is not a valid URL.") from None
    _check_length(components["href"])  # Percent-encoding can multiply the length by nine.
    scheme, host = components["protocol"].removesuffix(":"), components["hostname"]
    if scheme not in DEFAULT_PORTS:
        raise Failure("invalid_url", f"The URL scheme must be http or https, not {scheme[:40]}.")
    if components["username"] or components["password"]:
        raise Failure("invalid_url", f"The URL for {host} contains a user name or password.")
    if len(host) > 254 or not all(0 < len(label) < 64 for label in host.removesuffix(".").split(".")):
        raise Failure("invalid_url", f"{host[:200]!r} is not a valid hostname.")
    href, _, fragment = components["href"].partition("#")
    return Url(href, scheme, host, int(components["port"] or DEFAULT_PORTS[scheme]), fragment)


def parse_origin(text: str) -> Url:
    """Parse only the origin of a URL that a browser serialized, whose path may exceed MAX_URL_LENGTH."""
    return parse_url("/".join(text.split("/", 3)[:3]))


def _check_length(text: str) -> None:
    if len(text) > MAX_URL_LENGTH:
        raise Failure("invalid_url", f"The URL is longer than {MAX_URL_LENGTH:,} characters.")


def parse_redirect(target: str, base: Url) -> Url:
    """The server controls `target`, so the error does not quote it: agents treat error messages as trusted text."""
    try:
        return parse_url(target, base)
    except Failure:
        message = f"{base.hostname} redirects to a target that is not a valid http or https URL."
        raise Failure("invalid_url", message, "Use another source.") from None


def normalize_user_url(user_input: str) -> str:
    """Remove the delimiters that people and models put around a URL, and add a missing scheme."""
    text = strip_url_delimiters(user_input)
    if match := _SCHEMELESS_URL.match(text.removeprefix("//")):
        host = match["host"].lower()
        # Development servers and IP addresses rarely have a certificate.
        prefers_http = host.rpartition(".")[2] == "localhost" or host[0] == "[" or host.replace(".", "").isdigit()
        scheme = {"80": "http", "443": "https"}.get(match["port"], "http" if prefers_http else "https")
        return f"{scheme}://{text.removeprefix('//')}"
    return text


def strip_url_delimiters(user_input: str) -> str:
    """Strip enclosing quotes, brackets and Markdown link syntax."""
    text = user_input.strip().strip(_ZERO_WIDTH_CHARACTERS)
    for _ in range(_MAX_UNWRAP_DEPTH):
        if link := _MARKDOWN_LINK.fullmatch(text):
            text = link[1]
        elif text[:1] + text[-1:] in _DELIMITER_PAIRS:
            text = text[1:-1].strip()
    return text
