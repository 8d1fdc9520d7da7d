"""Replace each formula with its TeX. Sites send up to three copies: the source, MathML and the visual output."""

import re

from pagegate.extraction.dom import Node, Tree, format_single_line, parse_name_set
from pagegate.extraction.normalize.mathml import convert_mathml_to_tex

_WRAPPER_CLASSES = parse_name_set(
    "katex-display katex mwe-math-element MathJax_Display MathJax MathJax_CHTML MathJax_SVG"
)
_MATHJAX_OUTPUT_CLASSES = parse_name_set(
    "MathJax_Preview MathJax_Display MathJax MathJax_CHTML MathJax_SVG MathJax_SVG_Display"
)
_SOURCE_CLASSES = parse_name_set("math arithmatex math-container")
_IMAGE_CLASSES = parse_name_set("latex tex math formulaInl formulaDsp ql-img-inline-formula ql-img-displayed-equation")
_SOURCE_ATTRIBUTES = ("data-tex", "data-latex", "data-math")
_DELIMITERS = (("$$", "$$", True), ("\\[", "\\]", True), ("\\(", "\\)", False), ("$", "$", False))
_FORMULA_IMAGE_URL = re.compile(r"//latex\.codecogs\.|/latex\.php\?")
_TEX_COMMENT = re.compile(r"(?<!\\)%.*(\n)?")
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}")


def normalize_math(tree: Tree) -> None:
    for prefixed_math in list(tree.find_by_tag("mml:math", "m:math")):  # Used by journals and XHTML.
        for node in (prefixed_math, *prefixed_math.iter_descendants()):
            node.tag = node.tag.rpartition(":")[2]
        tree.by_tag["math"].append(prefixed_math)
    scripts = [node for node in tree.find_by_tag("script") if node.get("type").startswith("math/tex")]
    for script in scripts:
        _replace_with_formula(script, script.get_text(), "mode=display" in script.get("type"))
    if scripts:
        for node in tree.find_by_class(_MATHJAX_OUTPUT_CLASSES):
            node.clear_element()
    for node in [
        *tree.find_by_tag("mjx-container"),
        *tree.find_by_class(parse_name_set("katex-display")),
        *tree.find_by_class(_WRAPPER_CLASSES),
    ]:
        if math := node.find("math"):
            is_display = node.get("display") == "true" or "display" in node.get("class").lower()
            _replace_with_formula(node, _get_tex(math), is_display or math.get("display") == "block")
    for math in tree.find_by_tag("math"):
        if math.parent:
            _replace_with_formula(math, _get_tex(math), math.get("display") == "block")
    for node in tree.find_by_attribute(*_SOURCE_ATTRIBUTES):
        tex = next(node.get(name) for name in _SOURCE_ATTRIBUTES if name in node.attrs)
        if tex not in ("", "true", "false") and not node.find("p"):
            _replace_with_formula(node, tex, node.tag == "div")
    for node in {line_break.parent for line_break in tree.find_by_tag("br") if line_break.parent}:
        _join_raw_tex_lines(node)
    for node in tree.find_by_class(_IMAGE_CLASSES | _SOURCE_CLASSES):
        if node.tag == "img":
            _replace_with_formula(node, node.get("alt"), False)
        elif not _SOURCE_CLASSES.isdisjoint(node.get_classes()):
            children = node.get_child_elements()
            if children and (len(children) > 1 or "eqno" not in children[0].get_classes()):
                continue
            text = "".join(child for child in node.children if isinstance(child, str)).strip()
            if text.startswith(("\\", "$")) and text.count("$") in (0, 2, 4) and text.count("\\(") < 2:
                # Kept, since the text cites it.
                equation_number = children[0].get_text().strip("()¶#\uf0c1 \n") if children else ""
                _replace_with_formula(node, text, node.tag == "div")
                if equation_number and node.tag == "tex-block":
                    node.children.append(rf" \tag{{{format_single_line(equation_number)}}}")
    for image in tree.find_by_tag("img"):
        if "latex" in (image_url := image.get("src")) and _FORMULA_IMAGE_URL.search(image_url):
            _replace_with_formula(image, image.get("alt"), False)


def _join_raw_tex_lines(node: Node) -> None:
    """Remove the `br` elements that blog editors put between the lines of a display formula."""
    first_child = node.children[0] if node.children else ""
    if (
        isinstance(first_child, str)
        and first_child.lstrip().startswith(("$$", "\\[", "\\begin{"))
        and node.tag in ("p", "div")
    ):
        is_plain_text = all(child.tag == "br" for child in node.get_child_elements())
        if is_plain_text and node.get_text().rstrip().endswith(("$$", "\\]", "}")):
            node.children = [child if isinstance(child, str) else " " for child in node.children]


def _get_tex(math: Node) -> str:
    for node in math.iter_descendants():
        if node.tag == "annotation" and "tex" in node.get("encoding").lower():
            return node.get_text()
    return math.get("alttext") or math.get("data-latex") or convert_mathml_to_tex(math)


def _strip_tex_comment(comment: re.Match[str]) -> str:
    """Remove a comment, except on the last line, where `%` is more likely an unescaped percent sign."""
    return comment[1] or comment[0]


def _replace_with_formula(node: Node, tex: str, is_display: bool) -> None:
    # A TeX comment ends at a newline, so remove comments before joining lines.
    tex = format_single_line(_TEX_COMMENT.sub(_strip_tex_comment, tex.replace("% <![CDATA[", "").replace("%]]>", "")))
    for opening, closing, is_display_delimiter in _DELIMITERS:
        if len(tex) > 2 * len(opening) and tex.startswith(opening) and tex.endswith(closing):
            tex, is_display = tex[len(opening) : -len(closing)].strip(), is_display_delimiter
            break
    if style_match := _STYLE_WRAPPER.fullmatch(tex):
        tex = style_match[1].strip()
    for descendant in node.iter_descendants():
        descendant.parent = None
    if tex:
        node.replace_with("tex-block" if is_display else "tex", tex, id=node.get("id"))
