// Selects the computed styles that carry meaning. pagegate.extraction converts them to markup.
//
// A declaration is emitted only where extraction reads it and the tag does not imply it, so most elements have none.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;
  const { getFlatTreeChildren, isElement, isText } = namespace;

  const STRIKETHROUGH_TAG = /^(?:s|del|strike)$/;
  const LIST_OR_TABLE_TAG = /^(?:ul|ol|dl|table|thead|tbody|tfoot|tr|select|textarea)$/;
  const BLOCK_DISPLAY = /^(?:block|flex|grid|list-item|table)$/;
  const FLEX_OR_GRID_DISPLAY = /flex|grid|box/;
  const COUNTER_STYLE = /^(?:decimal|(?:lower|upper)-(?:alpha|latin|roman))$/;
  const ALPHANUMERIC = /[\p{L}\p{N}]/u;
  const MIN_BOLD_WEIGHT = 600;
  const MAX_SCRIPT_FONT_RATIO = 0.9; // A superscript or subscript that is positioned by an offset has a smaller font.
  const MIN_SCRIPT_OFFSET_EM = 0.24;
  const MIN_WORD_GAP_PIXELS = 3;

  /** @param {CSSStyleDeclaration} style */
  const isBold = (style) => Number(style.fontWeight) >= MIN_BOLD_WEIGHT;

  /** @param {CSSStyleDeclaration} style */
  const isFlexOrGrid = (style) => FLEX_OR_GRID_DISPLAY.test(style.display);

  /**
   * Unlike `textContent`, this includes shadow roots and slots.
   * @param {Node} node @param {RegExp} pattern @returns {boolean}
   */
  function hasText(node, pattern) {
    if (isElement(node)) return getFlatTreeChildren(node).some((child) => hasText(child, pattern));
    return isText(node) && pattern.test(node.data);
  }

  /** @param {CSSStyleDeclaration} style @param {CSSStyleDeclaration} parentStyle */
  function getEmphasisDeclaration(style, parentStyle) {
    if (isBold(style) && !isBold(parentStyle)) return "font-weight:bold";
    return style.fontStyle !== "normal" && parentStyle.fontStyle === "normal" ? "font-style:italic" : "";
  }

  /** Returns "super", "sub" or "". @param {CSSStyleDeclaration} style @param {CSSStyleDeclaration} parentStyle */
  function getVerticalAlign(style, parentStyle) {
    const { verticalAlign } = style;
    if (verticalAlign === "super" || verticalAlign === "sub") return verticalAlign;
    const relativeOffset = style.position === "relative" ? parseFloat(style.top) || 0 : 0;
    const raisedPixels = (verticalAlign.endsWith("px") ? parseFloat(verticalAlign) : 0) - relativeOffset;
    if (!raisedPixels) return "";
    const fontPixels = parseFloat(style.fontSize);
    const isSmaller = fontPixels <= MAX_SCRIPT_FONT_RATIO * parseFloat(parentStyle.fontSize);
    if (!isSmaller || Math.abs(raisedPixels) < MIN_SCRIPT_OFFSET_EM * fontPixels) return "";
    return raisedPixels > 0 ? "super" : "sub";
  }

  /**
   * Whether a line break or a gap separates an element from its siblings. A float or a flex item also computes to
   * `display: block`, although it can be part of a word, such as a drop cap or the cents of a price.
   * @param {CSSStyleDeclaration} style @param {CSSStyleDeclaration} parentStyle
   */
  function isSeparated(style, parentStyle) {
    if (!BLOCK_DISPLAY.test(style.display) || parentStyle.display === "contents") return false;
    if (style.cssFloat !== "none" || style.position === "absolute" || style.position === "fixed") return false;
    if (!isFlexOrGrid(parentStyle)) return true;
    return parentStyle.flexDirection.startsWith("column") || parseFloat(parentStyle.columnGap) >= MIN_WORD_GAP_PIXELS;
  }

  /** Extraction separates such siblings only if it knows their parent's layout. @param {Element} element */
  function hasAdjacentUnclassedSpans(element) {
    return getFlatTreeChildren(element).some((node, index, nodes) =>
      [node, nodes[index + 1]].every(
        (child) => child && isElement(child) && child.localName === "span" && !child.hasAttribute("class"),
      ),
    );
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style */
  function getWhiteSpaceDeclarations(element, style) {
    const { localName } = element;
    const { whiteSpace } = style;
    if (!/^(?:pre|break-spaces)/.test(whiteSpace) || LIST_OR_TABLE_TAG.test(localName)) return [];
    const textNodes = getFlatTreeChildren(element).filter(isText);
    const hasNewline = textNodes.some(({ data }) => data.includes("\n") && (!isFlexOrGrid(style) || data.trim()));
    // Extraction makes a code block of multiline `code`, which would split the sentence around an inline one.
    if (!hasNewline || (localName === "code" && style.display === "inline")) return [];
    const isCodeBlock =
      localName === "div" && /mono/i.test(style.fontFamily) && element.textContent?.trim().includes("\n");
    // A monospace page can have paragraphs, with links, in `pre-wrap`.
    if (isCodeBlock && whiteSpace === "pre") return ["white-space:pre", "font-family:monospace"];
    return ["white-space:pre-wrap"];
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {CSSStyleDeclaration} parentStyle */
  function getListStyleType(element, style, parentStyle) {
    const { listStyleType } = style;
    const inheritedType = { ol: "decimal", ul: "disc", li: parentStyle.listStyleType }[element.localName];
    // `none` is not emitted, because such a list usually draws its numbers with CSS counters.
    return listStyleType !== inheritedType && COUNTER_STYLE.test(listStyleType) ? listStyleType : "";
  }

  namespace.getTextStyle = (element, style, ancestors) => {
    const { localName } = element;
    const { parentStyle } = ancestors;
    if (ancestors.isInCodeBlock || localName === "pre") {
      // A line number. Chromium inherits `user-select`, and some pages disable selection everywhere.
      const isUnselectable = localName === "span" && style.userSelect === "none" && parentStyle.userSelect !== "none";
      return isUnselectable ? "user-select:none" : "";
    }

    const { display } = style;
    const declarations = getWhiteSpaceDeclarations(element, style);
    if (style.textDecorationLine.includes("line-through") && !STRIKETHROUGH_TAG.test(localName)) {
      declarations.push("text-decoration-line:line-through");
    }
    if (display.startsWith("inline") && localName !== "sup" && localName !== "sub") {
      const verticalAlign = getVerticalAlign(style, parentStyle);
      if (verticalAlign) declarations.push(`vertical-align:${verticalAlign}`);
    }
    if (localName === "span") {
      const emphasis = getEmphasisDeclaration(style, parentStyle);
      // Emphasized punctuation is noise, and next to a word it is not valid Markdown.
      if (emphasis && hasText(element, ALPHANUMERIC)) declarations.push(emphasis);
      if (isSeparated(style, parentStyle)) declarations.push("display:block");
    } else if (localName === "b") {
      // Google Docs wraps a whole document in such a `b`. A style sheet's reset does not remove the emphasis.
      const hasInlineWeight = !!(/** @type {HTMLElement} */ (element).style?.fontWeight);
      if (hasInlineWeight && !isBold(style)) declarations.push("font-weight:400");
    } else if (localName === "ol" || localName === "ul" || localName === "li") {
      const listStyleType = getListStyleType(element, style, parentStyle);
      if (listStyleType) declarations.push(`list-style-type:${listStyleType}`);
    }
    if (FLEX_OR_GRID_DISPLAY.test(display) && hasAdjacentUnclassedSpans(element)) declarations.push("display:flex");
    return declarations.length && hasText(element, /./s) ? declarations.join(";") : "";
  };
})();
