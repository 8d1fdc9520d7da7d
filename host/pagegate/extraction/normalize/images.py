"""Normalize images: resolve lazy loading, remove decoration, and attach captions."""

import re

from pagegate.extraction.dom import Node, Tree, format_single_line, parse_name_set

_LAZY_SRC_ATTRIBUTES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-url")
_SRCSET_ATTRIBUTES = ("data-srcset", "data-lazy-srcset", "srcset")
_GENERIC_ALT_TEXT = re.compile(
    r"\S+\.(?:png|jpe?g|gif|svg|webp|avif)|image|img|photo|picture|icon|logo|avatar|spacer", re.I
)
_ICON_CLASS = re.compile(r"avatar|icon|emoji|smil(?:ey|ie)", re.I)
MAX_ICON_PIXELS = 48
MAX_ICON_ALT_LENGTH = 20
MAX_SENTENCE_NODE_COUNT = 40

MAX_CAPTION_LENGTH = 400
MAX_FIGURE_NODE_COUNT = 80
_RICH_CAPTION_TAGS = parse_name_set("img code pre tex tex-block footnote-ref table ul ol h1 h2 h3 h4")


def copy_noscript_image_urls(tree: Tree) -> None:
    """Copy the URL of a lazy-loaded image from its `noscript` fallback, which may be the only element that has it."""
    fallbacks_by_alt = {
        image.get("alt"): image for image in tree.find_by_tag("img") if image.parent and image.parent.tag == "noscript"
    }
    if fallbacks_by_alt:
        for image in tree.find_by_tag("img"):
            if image.get("alt") in fallbacks_by_alt and image.get("alt") and not _get_image_url(image):
                image.set("src", _get_image_url(fallbacks_by_alt[image.get("alt")]))


def normalize_images(tree: Tree) -> None:
    """Keep images that have alt text or a caption. Replace the others with an empty `picture`."""
    captioned_figures = {caption.parent for caption in tree.find_by_tag("figcaption")}
    for image in [*tree.find_by_tag("img", "amp-img")]:
        alt_text = format_single_line(image.get("alt"))
        if _GENERIC_ALT_TEXT.fullmatch(alt_text[:200]):
            alt_text = ""
        if not alt_text and (
            not captioned_figures or captioned_figures.isdisjoint(image.iter_ancestors(4)) or not _get_image_url(image)
        ):
            image.replace_with("picture")
        elif not _is_icon(image):
            image.replace_with("img", alt=alt_text, src=_get_image_url(image))
        elif _is_text_substitute(image, alt_text):
            image.replace_with("span", alt_text)
        else:
            image.replace_with("picture")


def _is_icon(image: Node) -> bool:
    dimensions = [
        dimension for name in ("width", "height") if (dimension := image.get(name).removesuffix("px")[:6]).isdecimal()
    ]
    return bool(dimensions and max(map(int, dimensions)) <= MAX_ICON_PIXELS) or bool(
        _ICON_CLASS.search(image.get("class"))
    )


def _is_text_substitute(image: Node, alt_text: str) -> bool:
    """Return whether `image` is an emoji, the only value of a table cell, or an icon used as a word in a sentence."""
    if (0 < len(alt_text) < 12 and not any(map(str.isalnum, alt_text))) or "emoji" in image.get("class"):
        return True
    if len(alt_text) >= MAX_ICON_ALT_LENGTH or "avatar" in image.get("class") or image.parent is None:
        return False
    if cell := next((ancestor for ancestor in image.iter_ancestors(2) if ancestor.tag == "td"), None):
        return cell.get_descendants_within(MAX_SENTENCE_NODE_COUNT) is not None and alt_text not in cell.get_text()
    siblings = image.parent.children
    if len(siblings) > MAX_SENTENCE_NODE_COUNT or image not in siblings[1:-1]:
        return False
    before, _, after = siblings[siblings.index(image) - 1 :][:3]
    if not isinstance(before, str) or not isinstance(after, str):
        return False
    return before.rstrip()[-1:].isalpha() and bool(after.strip()) and alt_text.lower() not in (before + after).lower()


def _get_image_url(image: Node) -> str:
    """Return the URL of `image`, or "". Lazy-loading attributes take precedence, and inline data is ignored."""
    for name in (*_LAZY_SRC_ATTRIBUTES, "src", *_SRCSET_ATTRIBUTES):
        url = image.get(name).strip()
        if url and not url.startswith(("data:", "blob:")):
            return url.split()[0].rstrip(",") if name in _SRCSET_ATTRIBUTES else url
    return _get_image_url(image.parent) if image.tag == "img" and image.parent and image.parent.tag == "picture" else ""


def move_captions_to_alt_text(tree: Tree) -> None:
    """Merge each photo caption into the image's `alt`, so that it does not interrupt an article."""
    class_captions = [node for classes, nodes in tree.by_class.items() if "aption" in classes for node in nodes]
    for caption in [*tree.find_by_tag("figcaption"), *class_captions]:
        descendants = caption.get_descendants_within(MAX_FIGURE_NODE_COUNT)
        if descendants is None or any(node.tag in _RICH_CAPTION_TAGS for node in descendants):
            continue
        text = format_single_line(
            " ".join(child if isinstance(child, str) else child.get_text() for child in caption.children)
        )
        if 0 < len(text) <= MAX_CAPTION_LENGTH and (image := _find_captioned_image(caption)):
            alt_text = format_single_line(image.get("alt"))
            image.set(
                "alt",
                text if alt_text in text else alt_text if text in alt_text else f"{alt_text} — {text}",
            )
            caption.clear_element()


def _find_captioned_image(caption: Node) -> Node | None:
    for figure in caption.iter_ancestors(3):
        descendants = figure.get_descendants_within(MAX_FIGURE_NODE_COUNT) or []
        if images := [node for node in descendants if node.tag == "img"]:
            return images[0] if len(images) == 1 else None
    return None
