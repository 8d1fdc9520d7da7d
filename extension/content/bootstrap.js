// The content script makes a page in a background tab behave as if it were visible, detects when it is idle, and
// serializes what it displays. The extension and the headless renderer both run it. Its API is `__pagegate`.
//
// It consists of classic scripts, which run back to back in the order of files.json:
//
//   MAIN      All files, in the page's own world and before the page's scripts.
//   ISOLATED  Only the serializer, in the extension's world, which the page cannot modify.
//
// The files share one namespace object, and each uses only what earlier files added. This file creates the object,
// but only in Pagegate's tabs; without it, every other file returns at once. main.js deletes it before any script of
// the page can run. It is a property of `document`, because a frame can reuse a window that its parent has modified.
// A file accepts only a configurable own property, so never one that this file was unable to replace.

(() => {
  "use strict";

  const NAMESPACE_KEY = Symbol.for("pagegate");
  const URL_MARKER = "#pagegate:"; // background/urls.js puts it before the real fragment.

  Reflect.deleteProperty(document, NAMESPACE_KEY);
  const hasUrlMarker = window === top && location.hash.startsWith(URL_MARKER);
  const explicitMode = Object.hasOwn(globalThis, "pagegateMode") ? globalThis.pagegateMode : undefined;
  const mode = explicitMode ?? (hasUrlMarker || isFrameInOurTab() ? "intercept" : undefined);
  if (!mode || Object.hasOwn(globalThis, "__pagegate")) return;

  function isFrameInOurTab() {
    try {
      return !!top && window !== top && Object.hasOwn(top, "__pagegate");
    } catch {
      if (!location.protocol.startsWith("http")) return isParentInstrumented();
      // The top frame is cross-origin. The request filter adds this header, which only secure contexts can read.
      const [entry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
      return !!entry?.serverTiming?.some(({ name }) => name === "pagegate");
    }
  }

  function isParentInstrumented() {
    try {
      return Object.hasOwn(parent, "__pagegate");
    } catch {
      return false;
    }
  }

  /** WebRTC bypasses the request filter. Shared and service workers belong to no tab, and can outlive the page. */
  function blockUnfilteredApis() {
    for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "SharedWorker"]) {
      Reflect.deleteProperty(window, name);
    }
    if (window.ServiceWorkerContainer) {
      ServiceWorkerContainer.prototype.register = () =>
        Promise.reject(new DOMException("Service workers are blocked.", "SecurityError"));
    }
  }

  if (mode !== "serialize") {
    blockUnfilteredApis();
    // An about:blank or blob: frame gets nothing else, since the next document of the frame may reuse its window.
    if (!explicitMode && !location.protocol.startsWith("http")) return;
  }

  // A page can declare its own globals with such names, so each file captures the ones that it needs.
  const { Element, Node } = globalThis;

  /** @type {WeakMap<Element, ShadowRoot>} */
  const shadowRoots = new WeakMap();

  /** @param {Element} element @returns {ShadowRoot | null} */
  function getShadowRoot(element) {
    if (mode !== "serialize") return element.shadowRoot ?? shadowRoots.get(element) ?? null;
    if (element.openOrClosedShadowRoot !== undefined) return element.openOrClosedShadowRoot;
    return element instanceof HTMLElement ? chrome.dom.openOrClosedShadowRoot(element) : null;
  }

  /** @type {BootstrapExports} */
  const namespace = {
    mode,
    isModeExplicit: !!explicitMode,
    unmarkedFragment: hasUrlMarker ? location.hash.slice(URL_MARKER.length) : null,
    shadowRoots,
    NON_CONTENT_TAG: /^(?:script|style|template|noscript|noembed|noframes|object|embed|base|link|meta|title)$/,

    // The fields of a form shadow its methods of the same name.
    matches: (element, selector) => Element.prototype.matches.call(element, selector),
    closest: (element, selector) => Element.prototype.closest.call(element, selector),

    isElement: /** @returns {node is Element} */ (node) => node.nodeType === Node.ELEMENT_NODE,
    isText: /** @returns {node is Text} */ (node) =>
      node.nodeType === Node.TEXT_NODE || node.nodeType === Node.CDATA_SECTION_NODE,

    getFlatTreeChildren(element) {
      const assignedNodes = element.localName === "slot" && /** @type {HTMLSlotElement} */ (element).assignedNodes?.();
      if (assignedNodes && assignedNodes.length) return assignedNodes;
      return [...(getShadowRoot(element) ?? element).childNodes];
    },

    wrapMethod(owner, name, wrapper) {
      if (typeof owner?.[name] !== "function") return;
      owner[name] = new Proxy(owner[name], {
        apply: (original, self, args) => wrapper((...newArgs) => Reflect.apply(original, self, newArgs), args, self),
      });
    },
  };
  // With no prototype, a setter that the page defined on Object.prototype never receives the namespace.
  Object.defineProperty(document, NAMESPACE_KEY, { value: Object.setPrototypeOf(namespace, null), configurable: true });
})();
