// Disables what would disturb the user, or bypass the request filter. bootstrap.js blocks WebRTC and shared workers.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;
  const { wrapMethod } = namespace;

  /** The user may have granted a site the notification permission, and a muted tab can still synthesize speech. */
  function suppressUserInterface() {
    for (const name of ["alert", "confirm", "prompt", "print", "open", "close"]) wrapMethod(window, name, () => null);
    wrapMethod(window.speechSynthesis, "speak", () => {});
    wrapMethod(window.ServiceWorkerRegistration?.prototype, "showNotification", async () => {});
    const construct = () => Object.assign(new EventTarget(), { close() {} });
    if (window.Notification) window.Notification = new Proxy(Notification, { construct });
  }

  /** A document from a service worker lacks the filter's headers, so it could frame any origin that also has one. */
  function blockCrossOriginFrames() {
    const head = document.documentElement.appendChild(document.createElement("head"));
    const policy = { httpEquiv: "content-security-policy", content: "frame-src 'self' blob: data:" };
    head.append(Object.assign(document.createElement("meta"), policy));
    head.remove(); // The policy stays in effect.
  }

  namespace.restrictions = { blockCrossOriginFrames, suppressUserInterface };
})();
