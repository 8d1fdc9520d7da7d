// Serializes the displayed content of a document as HTML. pagegate.browser.frames joins the frames of a page.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;
  const { NON_CONTENT_TAG, getFlatTreeChildren, getTextStyle, isElement, isText, matches, visibility } = namespace;
  const { URL } = globalThis;

  const VOID_TAG = /^(?:area|br|col|hr|img|input|link|meta|source|track|wbr)$/;
  const SAFE_NAME = /^[a-z][\w:.-]*$/i;
  const FORMULA_SELECTOR = "math, .katex-mathml, mjx-assistive-mml, .MJX_Assistive_MathML, .mwe-math-mathml-a11y";
  const METADATA_SELECTOR = "meta[name], meta[property], link[rel=canonical], script";
  const MAX_ATTRIBUTE_LENGTH = 8192; // Longer values are inline images and application state.

  /** @param {string} text */
  const escapeHtml = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

  /** @param {Element} element @param {string} tag */
  function formatStartTag(element, tag, isRevealed = false, textStyle = "") {
    let html = textStyle ? `<${tag} style="${textStyle}"` : `<${tag}`;
    for (const name of element.getAttributeNames()) {
      const value = element.getAttribute(name) ?? "";
      if (!SAFE_NAME.test(name) || value.length > MAX_ATTRIBUTE_LENGTH || name.startsWith("on")) continue;
      // Serialized content counts as displayed, so no attribute may tell extraction otherwise.
      if (name === "style" || name === "hidden" || (isRevealed && name === "aria-hidden")) continue;
      const isUrl = (name === "href" || name === "src") && !value.startsWith("#");
      html += ` ${name}="${escapeHtml((isUrl && URL.parse(value, element.baseURI)?.href) || value)}"`;
    }
    return `${html}>`;
  }

  /** Returns "" unless `script` contains metadata or TeX, which extraction reads. @param {Element} script */
  function formatDataScript(script) {
    if (!/^(?:application\/ld\+json|math\/tex)/i.test(script.getAttribute("type") ?? "")) return "";
    return `${formatStartTag(script, "script")}${(script.textContent ?? "").replace(/<(?=[/!])/g, "< ")}</script>`;
  }

  function formatHead() {
    let html = `<head><title>${escapeHtml(document.title)}</title>`;
    for (const element of document.head?.querySelectorAll(METADATA_SELECTOR) ?? []) {
      if (element.localName === "script") html += formatDataScript(element);
      else if (!element.hasAttribute("http-equiv")) html += formatStartTag(element, element.localName);
    }
    return `${html}</head>`;
  }

  /** @param {string} localName */
  function getOutputTag(localName) {
    if (localName === "xmp" || localName === "plaintext") return "pre";
    return SAFE_NAME.test(localName) ? localName : "span";
  }

  /** Returns the index in `parent.frames`, or -1 inside a shadow root. @param {Window | null} frameWindow */
  function getFrameIndex(frameWindow) {
    for (let index = 0; frameWindow && index < frameWindow.parent.length; index++) {
      if (frameWindow.parent[index] === frameWindow) return index;
    }
    return -1;
  }

  namespace.serialize = (isChildFrame) => {
    /** @type {string[]} */
    const chunks = [];
    /** @type {SerializedFrame["frames"]} */
    const frames = [];

    /** @param {HTMLIFrameElement} frame @param {CSSStyleDeclaration} style @param {AncestorState} state */
    function writeFrame(frame, style, state) {
      const { width, height } = frame.getBoundingClientRect();
      if (!state.isCollapsed && (width <= 1 || height <= 1 || style.visibility !== "visible")) return;
      const { contentDocument } = frame;
      if (contentDocument && /^(?:about|blob):/.test(contentDocument.URL)) {
        // The page generated this document, so it has no URL to authorize.
        if (contentDocument.body) writeElement(contentDocument.body, state, "div");
      } else if (frame.ownerDocument === document) {
        chunks.push(`<!--pagegate-frame ${frames.length}-->`);
        frames.push({ index: getFrameIndex(frame.contentWindow), src: frame.srcdoc ? "about:srcdoc" : frame.src });
      }
    }

    /** @param {Element} element @param {AncestorState} ancestors @param {string} [replacementTag] */
    function writeElement(element, ancestors, replacementTag) {
      const { localName } = element;
      if (localName === "script") chunks.push(formatDataScript(element));
      if (NON_CONTENT_TAG.test(localName)) return;
      const style = getComputedStyle(element);
      // The source of a formula is hidden next to its rendering.
      const isInFormula = ancestors.isInFormula || matches(element, FORMULA_SELECTOR);
      const isHidden = !isInFormula && visibility.isHidden(element, style, ancestors);
      const isRevealed =
        (isHidden || (style.visibility !== "visible" && !ancestors.isCollapsed)) && visibility.isRevealable(element);
      if (isHidden && !isRevealed && !visibility.isRequiredLabel(element, style)) return;
      const tag = replacementTag ?? getOutputTag(localName);
      /** @type {AncestorState} */
      const state = {
        ...ancestors,
        isInFormula,
        isInCodeBlock: ancestors.isInCodeBlock || tag === "pre",
        parentStyle: style,
        isCollapsed: ancestors.isCollapsed || isRevealed || matches(element, "details:not([open])"),
        backgroundColor: visibility.getBackgroundColor(style, ancestors.backgroundColor),
        isBackgroundClippedToText: ancestors.isBackgroundClippedToText || style.backgroundClip === "text",
      };
      if (localName === "iframe" || localName === "frame") {
        return writeFrame(/** @type {HTMLIFrameElement} */ (element), style, state);
      }
      if (localName === "img" && style.visibility !== "visible" && !state.isCollapsed) return;

      const hasTags = localName !== "slot";
      const children = getFlatTreeChildren(element);
      const textStyle = isInFormula || !children.length ? "" : getTextStyle(element, style, ancestors);
      if (hasTags) chunks.push(formatStartTag(element, tag, isRevealed, textStyle));
      if (VOID_TAG.test(tag)) return;
      let isTextVisible;
      for (const child of children) {
        if (isElement(child)) writeElement(child, state);
        else if (!isText(child)) continue;
        else if (
          !child.data.trim() ||
          (isTextVisible ??= isInFormula || !visibility.isTextInvisible(element, style, state))
        ) {
          chunks.push(escapeHtml(child.data));
        }
      }
      if (hasTags) chunks.push(`</${tag}>`);
    }

    visibility.finishAnimations();
    const { documentElement, body } = document;
    if (documentElement && !isChildFrame) {
      chunks.push("<!doctype html>", formatStartTag(documentElement, "html", true), formatHead());
    }
    if (documentElement && body) {
      writeElement(body, visibility.getRootState(isChildFrame), isChildFrame ? "div" : "body");
    }
    return { url: location.href, html: chunks.join("").toWellFormed(), index: getFrameIndex(window), frames };
  };
})();
