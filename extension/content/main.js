// Deletes the namespace, instruments the page and defines `__pagegate`.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;
  Reflect.deleteProperty(document, Symbol.for("pagegate"));
  const { mode, isModeExplicit, unmarkedFragment, serialize } = namespace;

  if (mode === "serialize") {
    Object.defineProperty(globalThis, "__pagegate", { value: { serialize } });
    return;
  }

  const { activity, idle, navigation, observers, restrictions } = namespace;
  const hasUrlMarker = unmarkedFragment !== null;
  // In a sandboxed document, whose origin is "null", reading `serviceWorker` throws.
  const isFromServiceWorker = !isModeExplicit && window.origin !== "null" && !!navigator.serviceWorker?.controller;
  if (isFromServiceWorker) {
    // The response lacks the request filter's headers. The extension loads a top-level document again.
    if (hasUrlMarker) return stop();
    restrictions.blockCrossOriginFrames();
  }
  if (hasUrlMarker) {
    history.replaceState(history.state, "", location.href.split("#")[0] + (unmarkedFragment && `#${unmarkedFragment}`));
  }

  const api = { ...idle, serialize, submitForm: navigation.submitForm };
  Object.defineProperty(globalThis, "__pagegate", { value: Object.freeze(api) });
  namespace.instrumentAsyncApis();
  activity.trackMutations();
  observers.emulateVisibility();
  restrictions.suppressUserInterface();
  if (navigation.isIntercepting) navigation.interceptNavigations();
})();
