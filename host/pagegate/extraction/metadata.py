"""Read a page's metadata. This runs before normalization, which removes scripts and the title."""

import re
from dataclasses import dataclass

from pagegate.extraction.dom import Tree, format_single_line
from pagegate.extraction.links import UrlResolver

_REFRESH = re.compile(r"\s*+(\d{0,9})[\d.]*+\s*+[;,\s]\s*+(?:url\s*+=\s*+)?(.*)", re.I | re.S)
MAX_REDIRECT_DELAY_SECONDS = 10  # A later refresh is a reload or a session timeout, not a redirect.
MAX_TITLE_LENGTH = 500
MAX_JSON_LD_LENGTH = 8000
_ARTICLE_TYPES = ("article", "NewsArticle", "ReportageNewsArticle", "BlogPosting")  # The first is Open Graph's.
_THREAD_TYPES = ("DiscussionForumPosting", "QAPage")
_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w{1,40})"')


@dataclass(frozen=True)
class Metadata:
    title: str
    description: str
    types: frozenset[str]  # From Open Graph and schema.org, in lower case.
    json_ld: str  # Unparsed.
    url_resolver: UrlResolver
    refresh_url: str | None
    is_article: bool  # True if the page declares itself a news article or a blog post.


def read_metadata(tree: Tree, url: str | None) -> Metadata:
    base_url = next((node.get("href") for node in tree.find_by_tag("base") if node.get("href")), "")
    base_url = UrlResolver(url).resolve(base_url) if base_url else ""
    url_resolver = UrlResolver(base_url if base_url.startswith(("http://", "https://")) else url)
    meta_content = {
        (node.get("property") or node.get("name")).lower(): node.get("content") for node in tree.find_by_tag("meta")
    }
    title = next((node.get_text() for node in tree.find_by_tag("title")), "").strip() or meta_content.get(
        "og:title", ""
    )
    types = {meta_content.get("og:type", "")}
    json_ld = " ".join(
        script.get_text() for script in tree.find_by_tag("script") if script.get("type") == "application/ld+json"
    )
    types.update(_SCHEMA_TYPE.findall(json_ld))
    return Metadata(
        title=format_single_line(title)[:MAX_TITLE_LENGTH],
        description=format_single_line(meta_content.get("og:description") or meta_content.get("description", ""))[
            :MAX_TITLE_LENGTH
        ],
        types=frozenset(name.lower() for name in types),
        json_ld=json_ld[:MAX_JSON_LD_LENGTH],
        url_resolver=url_resolver,
        is_article=not types.isdisjoint(_ARTICLE_TYPES) and types.isdisjoint(_THREAD_TYPES),
        refresh_url=_find_refresh_url(tree, url_resolver, url),
    )


def _find_refresh_url(tree: Tree, url_resolver: UrlResolver, url: str | None) -> str | None:
    for node in tree.find_by_tag("meta"):
        if node.get("http-equiv").strip().lower() != "refresh":
            continue
        target_url = parse_refresh_target(node.get("content"), url, url_resolver)
        if target_url and not any(ancestor.tag in ("noscript", "template") for ancestor in node.iter_ancestors()):
            return target_url
    return None


def parse_refresh_target(value: str, url: str | None, url_resolver: UrlResolver | None = None) -> str | None:
    """Return the target URL of a `Refresh` header or meta element, or None unless it redirects to another page."""
    refresh = _REFRESH.match(value)
    if not refresh or int(refresh[1] or 0) > MAX_REDIRECT_DELAY_SECONDS:
        return None
    target_url = (url_resolver or UrlResolver(url)).resolve(refresh[2].strip().strip("'\""))
    is_other_page = target_url.partition("#")[0] != UrlResolver(url).resolve("")
    return target_url if is_other_page and target_url.startswith(("http://", "https://")) else None
