// Cancels the page's own navigations and reports them as redirects, so that each is authorized before it is sent.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;
  const { wrapMethod } = namespace;
  const { Event, URL } = globalThis;

  const MAX_REFRESH_SECONDS = 1;
  const MAX_EMPTY_PAGE_REFRESH_SECONDS = 10;

  /** @type {IdleResult["redirect"]} */
  let pendingRedirect;
  /** @type {FormData | null} */
  let pendingFormData = null;
  let isSubmittingForm = false;

  /** Returns a getter that the page cannot redefine. @param {object} prototype @param {string} name */
  function captureGetter(prototype, name) {
    const getter = /** @type {Function} */ (Object.getOwnPropertyDescriptor(prototype, name)?.get);
    return Function.prototype.call.bind(getter);
  }

  function interceptNavigations() {
    const { navigation } = window;
    if (!navigation) return;
    const getDestination = captureGetter(NavigateEvent.prototype, "destination");
    const canIntercept = captureGetter(NavigateEvent.prototype, "canIntercept");
    const isSameDocument = captureGetter(NavigationDestination.prototype, "sameDocument");
    const preventDefault = Function.prototype.call.bind(Event.prototype.preventDefault);
    /** @type {NavigateEvent | undefined} */
    let routerEvent;

    /** @param {NavigateEvent} event */
    function cancelNavigation(event) {
      if (isSameDocument(getDestination(event)) || event === routerEvent) return;
      if (isSubmittingForm) {
        isSubmittingForm = false;
        return;
      }
      preventDefault(event);
      if (event.downloadRequest !== null || !/^https?:/.test(event.destination.url)) return;
      pendingFormData = event.formData;
      pendingRedirect = { url: event.destination.url, isPost: !!pendingFormData };
    }

    // The page's router may intercept a same-origin navigation, so this listener stays after all of the page's.
    /** @param {NavigateEvent} event */
    const lastListener = (event) => canIntercept(event) && cancelNavigation(event);
    /** @type {(listener: (event: NavigateEvent) => void) => void} */
    const addNavigateListener = /** @type {any} */ (navigation.addEventListener.bind(navigation, "navigate"));
    addNavigateListener((event) => canIntercept(event) || cancelNavigation(event));
    addNavigateListener(lastListener);
    wrapMethod(navigation, "addEventListener", (callOriginal, args) => {
      callOriginal(...args);
      navigation.removeEventListener("navigate", lastListener);
      addNavigateListener(lastListener);
    });
    wrapMethod(NavigateEvent.prototype, "intercept", (callOriginal, args, event) => {
      callOriginal(...args);
      routerEvent = event;
    });
  }

  /** @param {string} url */
  function submitForm(url) {
    const form = Object.assign(document.createElement("form"), { method: "post", action: url });
    for (const [name, value] of pendingFormData ?? []) {
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
    document.documentElement.append(form);
    isSubmittingForm = true;
    HTMLFormElement.prototype.submit.call(form);
  }

  /** Returns the target of an imminent refresh. @param {string | undefined} header @param {boolean} isPageEmpty */
  function findRefreshUrl(header, isPageEmpty) {
    const content = header ?? document.querySelector("meta[http-equiv=refresh i]")?.getAttribute("content");
    const [, seconds, rest = ""] = /^\s*([\d.]+)\s*[;,\s]\s*(?:url\s*=\s*)?(.*)/is.exec(content ?? "") ?? [];
    const target = /^['"]/.test(rest) ? rest.split(rest[0])[1] : rest;
    const maxSeconds = isPageEmpty ? MAX_EMPTY_PAGE_REFRESH_SECONDS : MAX_REFRESH_SECONDS;
    const url = target && Number(seconds) <= maxSeconds ? URL.parse(target.trim(), document.baseURI) : null;
    return url?.protocol.startsWith("http") && url.href !== location.href ? url.href : undefined;
  }

  namespace.navigation = {
    isIntercepting: namespace.mode === "intercept" && window === top,
    findRefreshUrl,
    getPendingRedirect: () => pendingRedirect,
    interceptNavigations,
    submitForm,
  };
})();
