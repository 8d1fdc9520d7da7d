// Decides from computed styles and layout which elements and text a user cannot see.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;
  const { NON_CONTENT_TAG, closest, matches } = namespace;

  const PANEL_CLASS = /tab(?:s|bed)?[-_]*(?:pane|content|item|block|body)|accordion|collaps|spoiler|faq\S*answer/i;
  const PANEL_GROUP_CLASS = /(?:^|[\s_-])(?:tabs|tabbed|tab-content|accordion|code-group)(?:$|[\s_-])/i;
  const PAGE_WRAPPER_SELECTOR = "main, :has(main, h1)";
  const EMPTY_CLIP_PATH = /^(?:inset\((?:[5-9]\d|100)%\)|circle\(0(?:px|%)?[ )]|polygon\((?:0(?:px|%)[ ,]*)+\))/;
  const EMPTY_CLIP_RECT = /^rect\((?:[01]px[, ]*){4}\)/;
  const OFFSCREEN_PIXELS = 900; // Text is hidden at -999px and beyond. Carousels keep slides closer, or in flow.
  const MIN_ALPHA = 0.05;
  const MIN_CHANNEL_DIFFERENCE = 8;
  const MIN_FONT_PIXELS = 2;

  // These repeat the rules for static HTML in pagegate.extraction.normalize.visibility.
  const SCREEN_READER_SELECTOR = `.sr-only, .visually-hidden, .visuallyhidden, .visuallyHidden, .screen-reader-text,
    .screen-reader-only, .screenreader-only, .show-for-sr, .u-visually-hidden, .element-invisible, .a-offscreen,
    .assistive-text`;
  const DECIMAL_NUMBER = /\d[.,]\d\d(?!\d)/;
  const MAX_LABEL_LENGTH = 29;

  /** Whether a user can reveal the hidden `element`, or the page is about to. @param {Element} element */
  function isRevealable(element) {
    const { id, parentElement, ownerDocument } = element;
    let previous = element.previousElementSibling;
    while (previous && NON_CONTENT_TAG.test(previous.localName)) previous = previous.previousElementSibling;
    if (element === ownerDocument.body || element === ownerDocument.documentElement) return true;
    if (matches(element, '[role=tabpanel], [hidden=until-found], [hidden][id^="S:"]')) return true;
    if (PANEL_CLASS.test(element.getAttribute("class") ?? "")) return true;
    if (PANEL_GROUP_CLASS.test(parentElement?.getAttribute("class") ?? "")) return true;
    if (previous && matches(previous, "[aria-expanded=false], :has(> [aria-expanded=false])")) return true;
    if (previous?.querySelector("[role=button] :is(h2, h3, h4), :is(h2, h3, h4) > button")) return true;
    if (typeof id !== "string" || !id) return false;
    const escapedId = CSS.escape(id);
    const controlSelectors = [
      `[aria-controls~="${escapedId}"], [data-target="#${escapedId}"], [data-bs-target="#${escapedId}"]`,
      `:is([role=tab], [class*=tab] a)[href="#${escapedId}"]`,
    ];
    return !!(/** @type {Document} */ (element.getRootNode()).querySelector(controlSelectors.join()));
  }

  /** @param {Element} element */
  const getTrimmedText = (element) => element.textContent?.trim() ?? "";

  /**
   * Whether the hidden `element` is short screen reader text without which the displayed text loses its meaning: a
   * table header, a cell's only label, an operator in a fraction, or a price with its decimal point.
   * @param {Element} element @param {CSSStyleDeclaration} style
   */
  function isRequiredLabel(element, style) {
    if (style.display === "none" || !matches(element, SCREEN_READER_SELECTOR)) return false;
    if (matches(element, "thead, tr")) {
      return [...element.querySelectorAll("th, td")].every((cell) => getTrimmedText(cell).length <= MAX_LABEL_LENGTH);
    }
    const text = getTrimmedText(element);
    if (text.length > MAX_LABEL_LENGTH) return false;
    const cell = closest(element, "th, td");
    return text === "+" || text === "/" || (!!cell && getTrimmedText(cell) === text) || isPriceLabel(element, text);
  }

  /** Whether the only sibling displays `text` with no decimal point. @param {Element} label @param {string} text */
  function isPriceLabel(label, text) {
    const sibling = label.nextElementSibling ?? label.previousElementSibling;
    const parent = label.parentElement;
    if (parent?.childElementCount !== 2 || parent.childNodes.length > 5 || sibling?.ariaHidden !== "true") return false;
    const displayedText = getTrimmedText(sibling);
    if (!DECIMAL_NUMBER.test(text) || DECIMAL_NUMBER.test(displayedText)) return false;
    return text.replace(/\D/g, "") === displayedText.replace(/\D/g, "");
  }

  /** @param {CSSStyleDeclaration} style */
  const isTransparent = (style) => Number(style.opacity) < MIN_ALPHA;

  /** @param {Element} element @param {CSSStyleDeclaration} style */
  function willFadeIn(element, style) {
    if (/opacity|all/.test(style.transitionProperty) && parseFloat(style.transitionDuration) > 0) return true;
    return style.animationName !== "none" || style.transform !== "none" || matches(element, PAGE_WRAPPER_SELECTOR);
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {AncestorState} ancestors */
  function isHidden(element, style, ancestors) {
    const { display, contentVisibility } = style; // Each read of a computed style calls into the browser.
    if (display === "none" || contentVisibility === "hidden") return true;
    if (display === "contents") return false;
    if (isTransparent(style) && !ancestors.isPageTransparent && !willFadeIn(element, style)) return true;
    if (EMPTY_CLIP_PATH.test(style.clipPath)) return true;
    const { position } = style;
    const isOutOfFlow = position === "absolute" || position === "fixed";
    if (isOutOfFlow && EMPTY_CLIP_RECT.test(style.clip)) return true;
    if (/^matrix\(0, 0, 0, 0,/.test(style.transform) || isOffscreenOffset(style.textIndent)) return true;

    const clipsOverflow = display !== "inline" && contentVisibility !== "auto" && style.overflowX !== "visible";
    const isDisplaced =
      isOutOfFlow ||
      isOffscreenOffset(style.marginLeft) ||
      (position !== "static" && (isOffscreenOffset(style.left) || isOffscreenOffset(style.top)));
    if (ancestors.isCollapsed || !(clipsOverflow || isDisplaced)) return false;
    const rect = element.getBoundingClientRect();
    if (clipsOverflow && (rect.width <= 1 || rect.height <= 1) && !hasUnclippedDescendant(element)) return true;
    return isDisplaced && isOffscreen(rect) && !canScrollTo(element, rect);
  }

  /** @param {string} offset */
  const isOffscreenOffset = (offset) => parseFloat(offset) < -OFFSCREEN_PIXELS;

  /** @param {DOMRect} rect */
  function isOffscreen(rect) {
    const [pageX, pageY] = [rect.left + scrollX, rect.top + scrollY];
    return (
      (pageX < -OFFSCREEN_PIXELS && pageX + rect.width <= 0) ||
      (pageY < -OFFSCREEN_PIXELS && pageY + rect.height <= 0) ||
      pageX > innerWidth + 5 * OFFSCREEN_PIXELS
    );
  }

  /** True for the first rows of a log that is scrolled to its end. @param {Element} element @param {DOMRect} rect */
  function canScrollTo(element, rect) {
    const { body } = document;
    for (let scroller = element.parentElement; scroller && scroller !== body; scroller = scroller.parentElement) {
      if (!/auto|scroll/.test(getComputedStyle(scroller).overflow)) continue;
      const scrollerRect = scroller.getBoundingClientRect();
      const x = rect.left - scrollerRect.left + scroller.scrollLeft;
      const y = rect.top - scrollerRect.top + scroller.scrollTop;
      if (x + rect.width > 0 && x < scroller.scrollWidth && y + rect.height > 0) return true;
    }
    return false;
  }

  /** `overflow` does not clip a descendant whose containing block is outside `element`. @param {Element} element */
  function hasUnclippedDescendant(element) {
    return [...element.querySelectorAll("*")].some((descendant) => {
      const { position } = getComputedStyle(descendant);
      const { offsetParent } = /** @type {HTMLElement} */ (descendant);
      return position === "fixed" || (position === "absolute" && !!offsetParent && !element.contains(offsetParent));
    });
  }

  /** Returns null for a color space other than sRGB. @param {string} color @returns {Rgba | null} */
  function parseColor(color) {
    const channels = color.startsWith("rgb") && color.match(/[\d.]+/g)?.map(Number);
    return channels ? [...channels, 1].slice(0, 4) : null;
  }

  /** @param {CSSStyleDeclaration} style */
  const hasBackground = (style) => style.backgroundImage !== "none" || parseColor(style.backgroundColor)?.[3] !== 0;

  /**
   * Returns the opaque color behind an element's text, or null if it is unknown.
   * @param {CSSStyleDeclaration} style @param {Rgba | null} parentBackground
   */
  function getBackgroundColor(style, parentBackground) {
    if (!hasBackground(style)) return parentBackground;
    const color = parseColor(style.backgroundColor);
    return style.backgroundImage === "none" && color?.[3] === 1 ? color : null;
  }

  /** Returns the images and backgrounds in a document or shadow root. @param {Node} root @returns {PaintedBox[]} */
  function findPaintedBoxes(root) {
    return [.../** @type {Document} */ (root).querySelectorAll("*")].flatMap((element) => {
      const hasPaintedPseudo = ["::before", "::after"].some((name) => hasBackground(getComputedStyle(element, name)));
      const isPainted =
        hasPaintedPseudo ||
        matches(element, "img, video, canvas, svg, iframe") ||
        hasBackground(getComputedStyle(element));
      return isPainted ? [{ element, rect: element.getBoundingClientRect(), hasPaintedPseudo }] : [];
    });
  }

  /**
   * Whether anything but the backgrounds of its ancestors may be behind `element`.
   * @param {Element} element @param {AncestorState["paintedBoxCache"]} cache
   */
  function overlapsPaintedBox(element, cache) {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return [element.getRootNode(), element.ownerDocument].some((root) => {
      if (!cache.has(root)) cache.set(root, findPaintedBoxes(root));
      return cache.get(root)?.some(({ element: other, rect, hasPaintedPseudo }) => {
        if (rect.left >= right || rect.right <= left || rect.top >= bottom || rect.bottom <= top) return false;
        return hasPaintedPseudo || !(other.contains(element) || element.contains(other));
      });
    });
  }

  /**
   * Whether the text nodes directly in `element` are invisible. `state` includes `element` itself.
   * @param {Element} element @param {CSSStyleDeclaration} style @param {AncestorState} state
   */
  function isTextInvisible(element, style, state) {
    const { backgroundColor, isCollapsed } = state;
    if ((style.visibility !== "visible" && !isCollapsed) || parseFloat(style.fontSize) < MIN_FONT_PIXELS) return true;
    const color = parseColor(style.webkitTextFillColor || style.color);
    if (!color || state.isBackgroundClippedToText || element.namespaceURI?.endsWith("svg")) return false;
    const isColorTransparent = color[3] < MIN_ALPHA;
    const matchesBackground =
      backgroundColor &&
      [0, 1, 2].every((index) => Math.abs(color[index] - backgroundColor[index]) < MIN_CHANNEL_DIFFERENCE);
    if (!matchesBackground && !isColorTransparent) return false;
    if (style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth) > 0) return false;
    if (isColorTransparent) return true;
    return !isCollapsed && style.mixBlendMode === "normal" && !overlapsPaintedBox(element, state.paintedBoxCache);
  }

  /** Returns the state that the body inherits. @param {boolean} isChildFrame @returns {AncestorState} */
  function getRootState(isChildFrame) {
    const style = getComputedStyle(document.documentElement);
    // A frame's canvas is transparent, and light default text implies a dark color scheme.
    const isCanvasUnknown = isChildFrame || (parseColor(style.color)?.[1] ?? 255) > 127;
    return {
      isCollapsed: style.display === "none" || style.visibility !== "visible",
      isPageTransparent: isTransparent(style),
      isInFormula: false,
      isInCodeBlock: false,
      parentStyle: style,
      backgroundColor: getBackgroundColor(style, isCanvasUnknown ? null : [255, 255, 255, 1]),
      isBackgroundClippedToText: false,
      paintedBoxCache: new Map(),
    };
  }

  /**
   * A background tab never plays animations, so text that fades in would stay transparent.
   * Returns whether any animation was finished.
   */
  function finishAnimations(maxDurationMs = Number.MAX_VALUE) {
    const animations = document.getAnimations().filter(({ playState, playbackRate, effect }) => {
      const isTooLong = Number(effect?.getComputedTiming().endTime) > maxDurationMs; // False if it is scroll-driven.
      return playState !== "finished" && playbackRate && !isTooLong;
    });
    for (const animation of animations) animation.finish();
    return animations.length > 0;
  }

  namespace.visibility = {
    finishAnimations,
    getBackgroundColor,
    getRootState,
    isHidden,
    isRequiredLabel,
    isRevealable,
    isTextInvisible,
  };
})();
