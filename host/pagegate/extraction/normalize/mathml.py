"""Convert presentation MathML to TeX, for formulas that have no TeX source."""

import re

from pagegate.extraction.dom import Node, format_single_line, parse_name_set

_TEMPLATE_BY_TAG = frozendict(
    {
        "mfrac": r"\frac{{{0}}}{{{1}}}",
        "mroot": r"\sqrt[{1}]{{{0}}}",
        "munder": r"\underset{{{1}}}{{{0}}}",
        "mover": r"\overset{{{1}}}{{{0}}}",
    }
)
_SCRIPT_OPERATORS_BY_TAG = frozendict(
    {"msub": "_", "msup": "^", "msubsup": "_^", "munderover": "_^", "munder": "_", "mover": "^"}
)
_ACCENTS = frozendict(
    {
        "^": "hat",
        "ˆ": "hat",
        "¯": "bar",
        "‾": "bar",
        "―": "bar",
        "→": "vec",
        "\u20d7": "vec",
        "~": "tilde",
        "˙": "dot",
    }
)
_FUNCTIONS = parse_name_set("sin cos tan cot sec csc sinh cosh tanh log ln exp lim max min sup inf det gcd arg")
_LIMIT_OPERATORS = parse_name_set(r"\sum \prod \int \lim \max \min")
_SYMBOL_COMMANDS = (
    "αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta κkappa λlambda μmu νnu ξxi πpi ρrho σsigma τtau φphi χchi "
    "ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΠPi ΣSigma ΦPhi ΨPsi ΩOmega ∑sum ∏prod ∫int ∞infty ∂partial ∇nabla ±pm "
    "×times ÷div ⋅cdot ·cdot ≤le ≥ge ≠ne ≈approx ≡equiv ∈in →to …ldots \\backslash"
)
_RESERVED_CHAR_TABLE = {ord(symbol): f"\\{symbol}" for symbol in "{}%#&$_"}
_SYMBOL_TABLE = (
    {ord(entry[0]): f"\\{entry[1:]} " for entry in _SYMBOL_COMMANDS.split()} | _RESERVED_CHAR_TABLE | {ord("−"): "-"}
)
_FONTS = frozendict({"double-struck": "mathbb", "bold": "mathbf", "script": "mathcal", "fraktur": "mathfrak"})
_ENCLOSURES = frozendict(
    {
        "top": "overline",
        "bottom": "underline",
        "box": "boxed",
        "radical": "sqrt",
        "updiagonalstrike": "cancel",
    }
)
_REDUNDANT_SPACE = re.compile(r" (?![A-Za-z])")


def convert_mathml_to_tex(math: Node) -> str:
    return _REDUNDANT_SPACE.sub("", _convert_element(math))


def _convert_element(node: Node) -> str:
    tag = node.tag
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if tag == "mtext":
        return rf"\text{{{format_single_line(node.get_text()).translate(_RESERVED_CHAR_TABLE)}}}"
    if tag == "mspace":
        return r"\;"
    if not (elements := node.get_child_elements()):
        text = format_single_line(node.get_text())
        tex = f"\\{text} " if text in _FUNCTIONS else text.translate(_SYMBOL_TABLE)
        font = _FONTS.get(node.get("mathvariant"))
        return rf"\{font}{{{tex}}}" if font else tex
    parts = [_convert_element(child) for child in elements]
    if tag == "mover" and len(parts) == 2 and (accent := _ACCENTS.get(elements[1].get_text().strip())):
        return rf"\{accent}{{{parts[0]}}}"
    if tag == "mfrac" and len(parts) == 2 and node.get("linethickness") in ("0", "0px", "0em"):
        return rf"{{{parts[0]} \atop {parts[1]}}}"
    if (
        tag in _TEMPLATE_BY_TAG
        and len(parts) == 2
        and not (tag in _SCRIPT_OPERATORS_BY_TAG and parts[0].strip() in _LIMIT_OPERATORS)
    ):
        return _TEMPLATE_BY_TAG[tag].format(*parts)
    if tag in _SCRIPT_OPERATORS_BY_TAG and len(parts) == len(_SCRIPT_OPERATORS_BY_TAG[tag]) + 1:
        base = f"{{{parts[0]}}}" if elements[0].get_child_elements() else parts[0]
        return base + "".join(
            f"{symbol}{{{part}}}" for symbol, part in zip(_SCRIPT_OPERATORS_BY_TAG[tag], parts[1:], strict=True)
        )
    if tag == "msqrt":
        return rf"\sqrt{{{''.join(parts)}}}"
    if tag == "menclose" and node.get("notation") in _ENCLOSURES:
        return rf"\{_ENCLOSURES[node.get('notation')]}{{{''.join(parts)}}}"
    if tag == "mmultiscripts":
        prescripts_index = next(
            (index for index, child in enumerate(elements) if child.tag == "mprescripts"), len(parts)
        )
        return (
            _format_script_pairs(parts[prescripts_index + 1 :])
            + parts[0]
            + _format_script_pairs(parts[1:prescripts_index])
        )
    if tag == "mfenced":
        opening, closing = (
            format_single_line(node.attrs.get(*attribute_and_default)).translate(_SYMBOL_TABLE)
            for attribute_and_default in (("open", "("), ("close", ")"))
        )
        return (
            opening
            + format_single_line(node.attrs.get("separators", ","))[:1].translate(_SYMBOL_TABLE).join(parts)
            + closing
        )
    if tag == "mtable":
        return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    return (" & " if tag == "mtr" else "").join(parts)


def _format_script_pairs(parts: list[str]) -> str:
    return "".join(
        f"{{}}_{{{subscript}}}^{{{superscript}}}"
        for subscript, superscript in zip(parts[::2], parts[1::2], strict=False)
    )
