"""Convert every form of code block to a `pre` with plain text and a `language` attribute."""

import re

from pagegate.extraction.dom import BLOCK_TAGS, CELL_TAGS, Node, Tree, parse_name_set, remove_invisible_chars

_GUTTER_CLASSES = parse_name_set(
    "lineno linenos linenodiv line-number line-numbers line-numbers-rows line-numbers-wrapper linenumber lineNumber "
    "line-num line-no ln lnt lnum gutter rouge-gutter blob-num hljs-ln-numbers crayon-nums code-line-number "
    "react-syntax-highlighter-line-number cm-gutters CodeMirror-linenumber src-line-numbers source-line-no gl"
)
_LINE_CLASSES = parse_name_set("line code-line token-line cm-line ec-line")
_CODE_BLOCK_CLASSES = parse_name_set(
    "cm-content CodeMirror-code syntaxhighlighter js-file-line-container crayon-pre fragment"
)
# Shiki and Expressive Code mark added and removed lines only by color.
_DIFF_PREFIX_BY_CLASS = frozendict({"remove": "-", "del": "-", "add": "+", "ins": "+"})
_CODE_WRAPPER_CLASS = re.compile("code|highlight|language-|cm-editor|file-line", re.I)
_LANGUAGE_LABEL_CLASSES = parse_name_set("lang language-name code-lang code-language language-label")
MAX_CODE_ROW_NODE_COUNT = 9  # Four cells, and the whitespace around them.
MAX_TITLE_BAR_LENGTH = 60
_LINE_NUMBERS = re.compile(r"[\d\s.:|]*")
_LANGUAGE_CLASS = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush: ?|src-)([\w+#.-]+)")
_LANGUAGE = re.compile(r"[\w+#.-]{1,30}")
_CONFLUENCE_OPTIONS = "data-syntaxhighlighter-params"
_IGNORED_LANGUAGES = parse_name_set(
    "default none plain plaintext text nohighlight undefined auto wrapper container block code"
)
_UNPREFIXED_LANGUAGES = parse_name_set(
    "bash c cpp csharp css go haskell html java javascript js json kotlin mermaid perl php python r ruby rust scala sh "
    "shell sql swift toml ts typescript xml yaml"
)
_UNSELECTABLE = re.compile(r"user-select: ?none|select-none")
_TABLE_STRUCTURE_TAGS = ("table", "tbody", "tr")
_LINE_BOUNDARY, _EMPTY_LINE = "\x01", "\x02"  # The parser removes these from page text.
_LINE_BOUNDARY_RUN = re.compile("(?<!\n)\n*+\x01[\x01\n]*+")
_WHITE_SPACE_PRE = re.compile(r"white-space: ?pre\b(?!-line)")


def normalize_code(tree: Tree) -> None:
    for node in tree.find_by_class(_GUTTER_CLASSES):
        _remove_gutter(node)
    for node in tree.find_by_class(_CODE_BLOCK_CLASSES):
        is_doxygen = any("line" in line.get_classes() for line in node.get_child_elements()[:2])
        if node.tag != "pre" and (is_doxygen or "fragment" not in node.get_classes()):
            _convert_to_code_block(node)
    for node in tree.find_by_class(parse_name_set("mermaid")):
        if not node.get_child_elements():
            _convert_to_code_block(node)
    for line in tree.find_by_class(parse_name_set("blob-code-inner")):  # A line of a GitHub diff.
        if (diff_prefix := line.get("data-code-marker")) in ("-", "+"):
            line.replace_with("code", diff_prefix, *line.children)
    for node in tree.find_by_attribute("style"):
        style = node.get("style")
        if node.tag in ("div", "code") and _WHITE_SPACE_PRE.search(style):
            is_code = "mono" in style.lower() if node.tag == "div" else "\n" in node.get_text().strip()
            if is_code:
                _convert_to_code_block(node)
    for node in tree.find_by_tag("pre", "xmp", "listing", "plaintext"):
        if code := _find_code_under_title_bar(node):
            node.tag = "div"
        _convert_to_code_block(code or node)
    for node in tree.find_by_tag("code", "textarea"):
        if _is_standalone_multiline_code(node):
            _convert_to_code_block(node)
        elif node.tag == "textarea":
            node.clear_element()
    for field in tree.find_by_tag("input"):
        if _is_copyable_field(field):
            field.replace_with("code", remove_invisible_chars(field.get("value")))
    for table in tree.find_by_tag("table"):
        _remove_unclassed_gutter(table)
    for label in tree.find_by_class(_LANGUAGE_LABEL_CLASSES):
        if _is_redundant_language_label(label):
            label.clear_element()


def _find_code_under_title_bar(code_block: Node) -> Node | None:
    """Return the `code` element of a `pre` that also has a title bar, which would otherwise be read as code."""
    first_child = code_block.children[0] if code_block.children else ""
    if isinstance(first_child, str) or first_child.tag != "div" or len(code_block.children) > 2:
        return None
    code_elements = [node for node in code_block.iter_descendants() if node.tag == "code"]
    if (
        len(code_elements) != 1
        or code_elements[0].parent is None
        or code_elements[0].parent.children[-1] is not code_elements[0]
    ):
        return None
    has_title_bar = 0 < len(code_block.get_text()) - len(code_elements[0].get_text()) <= MAX_TITLE_BAR_LENGTH
    return code_elements[0] if has_title_bar and _detect_language(code_elements[0]) else None


def _is_copyable_field(field: Node) -> bool:
    """Return whether `field` is a read-only text input. One with a URL is nearly always part of a share widget."""
    is_text = "readonly" in field.attrs and field.get("type") in ("", "text")
    return is_text and bool(value := field.get("value").strip()) and not value.startswith("http")


def _is_redundant_language_label(label: Node) -> bool:
    """Return whether `label` only repeats the language of a nearby code block."""
    if label.tag not in ("span", "div") or label.get_child_elements():
        return False
    name = label.get_text().strip().lower()
    return any(
        isinstance(node, Node) and node.tag == "pre" and node.get("language") == name
        for ancestor in label.iter_ancestors(2)
        for node in ancestor.children[:8]
    )


def _remove_gutter(node: Node) -> None:
    """Remove `node` if it holds line numbers. Gutter classes also occur on code blocks and on unrelated elements."""
    is_beside_code = (
        node.tag == "pre"
        or _is_in_row_with_code(node)
        or any(
            ancestor.tag in ("pre", "code")
            or "line" in ancestor.get_classes()
            or _CODE_WRAPPER_CLASS.search(ancestor.get("class")[:200])
            for ancestor in node.iter_ancestors(4)
        )
    )
    is_code_block = node.tag == "code" or (node.tag == "pre" and "line-numbers" in node.get_classes())
    if is_beside_code and not is_code_block and _has_only_line_numbers(node):
        node.remove()


def _is_in_row_with_code(cell: Node) -> bool:
    if cell.tag != "td" or cell.parent is None or len(cell.parent.children) > MAX_CODE_ROW_NODE_COUNT:
        return False
    last_cell = cell.parent.get_child_elements()[-1]
    return bool(_CODE_WRAPPER_CLASS.search(last_cell.get("class")[:200]) or last_cell.find("pre", "code"))


def _has_only_line_numbers(node: Node) -> bool:
    return bool(_LINE_NUMBERS.fullmatch(node.get_text()))


def _remove_unclassed_gutter(table: Node) -> None:
    row = table.find("tr")
    cells = row.get_child_elements() if row else []
    if len(cells) == 2 and cells[1].find("pre") and _has_only_line_numbers(cells[0]):
        numbers = _get_code_text(cells[0]).split()
        if len(numbers) > 1 or cells[0].find("pre"):
            cells[0].remove()


def _is_standalone_multiline_code(code: Node) -> bool:
    parent = code.parent
    if code.tag == "textarea":
        return "readonly" in code.attrs and bool(code.get_text().strip())
    if parent is None or parent.tag not in BLOCK_TAGS or parent.tag in CELL_TAGS or len(parent.children) > 5:
        return False
    if any(child is not code and (isinstance(child, Node) or child.strip()) for child in parent.children):
        return False
    # In a paragraph, a newline in the source is only a space.
    return code.find("br", "div") is not None or (
        parent.tag not in ("p", "li", "dt") and "\n" in code.get_text().strip()
    )


def _convert_to_code_block(node: Node) -> None:
    if not node.tag:
        return
    text, language = _get_code_text(node), _detect_language(node)
    attrs = {"class": node.get("class"), "id": node.get("id")}
    stack = node.get_child_elements()
    while stack:  # Clear the descendants, so that nested code blocks are not converted again.
        descendant = stack.pop()
        stack += descendant.get_child_elements()
        descendant.tag, descendant.children = "", []
    node.replace_with("pre", text, language=language, **attrs)


def _get_code_text(code_block: Node) -> str:
    parts: list[str] = []
    _collect_code_text(code_block, parts)
    # A line element adds a newline only where the text has none.
    text = _LINE_BOUNDARY_RUN.sub(_replace_line_boundary, "".join(parts)).replace(_EMPTY_LINE, "")
    return remove_invisible_chars(text).replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")


def _replace_line_boundary(match: re.Match[str]) -> str:
    return "\n" * max(match[0].count("\n"), match.start() > 0)


def _collect_code_text(node: Node, parts: list[str]) -> None:
    for child in node.children:
        if isinstance(child, str):
            if node.tag not in _TABLE_STRUCTURE_TAGS:
                parts.append(child)
        elif child.tag == "br":
            parts.append("\n")
        elif child.tag == "sup" and (exponent := child.get_text()).isdecimal():
            parts.append(f"^{exponent}")
        elif not _LINE_CLASSES.isdisjoint(classes := child.get_classes()) or (
            child.tag in BLOCK_TAGS and child.tag != "td"
        ):
            line: list[str] = []
            _collect_code_text(child, line)
            text = "".join(line)
            is_line = child.tag == "tr" or not _LINE_CLASSES.isdisjoint(classes)
            if is_line and len(classes) > 1 and not text.lstrip().startswith(("-", "+")):
                text = "".join(_DIFF_PREFIX_BY_CLASS.get(name, "") for name in classes) + text
            if text.strip("\n") or not is_line:
                parts += [_LINE_BOUNDARY, text.removesuffix("\n") if is_line else text, _LINE_BOUNDARY]
            else:
                parts += [_LINE_BOUNDARY, _EMPTY_LINE, _LINE_BOUNDARY]
        elif child.tag != "button" and not _is_unselectable_number(child):
            _collect_code_text(child, parts)


def _is_unselectable_number(node: Node) -> bool:
    return (
        "select" in (style_and_class := node.get("style") + node.get("class"))
        and bool(_UNSELECTABLE.search(style_and_class))
        and node.get_text().strip().isdigit()
    )


def _detect_language(code_block: Node) -> str:
    code_children = [node for node in code_block.get_child_elements()[:3] if node.tag == "code"]
    for node in (*code_children, code_block, *code_block.iter_ancestors(2), *_get_gutter_table_ancestors(code_block)):
        class_match = _LANGUAGE_CLASS.search(node.get("class")[:500]) or _LANGUAGE_CLASS.search(
            node.get(_CONFLUENCE_OPTIONS)[:100]
        )
        language = node.get("data-language") or node.get("data-lang") or node.get("data-code-language")
        language = language or (class_match[1] if class_match else node.get("language"))
        if not language and (node is code_block or node in code_children or node.tag == "figure"):
            language = next(
                (name for name in (*node.get_classes(), node.get("lang")) if name in _UNPREFIXED_LANGUAGES), ""
            )
        if _LANGUAGE.fullmatch(language) and language.lower() not in _IGNORED_LANGUAGES:
            return language.lower()
    return ""


def _get_gutter_table_ancestors(code_block: Node) -> list[Node]:
    ancestors = list(code_block.iter_ancestors(8))
    return (
        ancestors[2:] if any(node.tag == "td" and "code" in node.get("class")[:200] for node in ancestors[:2]) else []
    )
