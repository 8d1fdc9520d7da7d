// What the request filters of both browsers share. A filter decides which of a tab's requests are sent, and rewrites
// the headers of its documents.

/** No dialog, popup, download, navigation of another window, or sound. */
export const DOCUMENT_CSP = "sandbox allow-scripts allow-same-origin allow-forms; object-src 'none'; media-src 'none'";

/** With no proxy, a shared worker from a `data:` URL would have no tab and no origin to filter its requests by. */
export const SIGNED_IN_CSP = `${DOCUMENT_CSP}; worker-src http: https: blob:`;

/** Set on every document. The user may have granted a site these permissions for their own visits. */
export const DOCUMENT_HEADERS = {
  "x-content-type-options": "nosniff", // Otherwise a binary file that is labelled as text is downloaded.
  "x-dns-prefetch-control": "off",
  "connection-allowlist": '("*://*:*"); redirects=allow; webrtc=block', // No request rule covers WebRTC.
  "server-timing": "pagegate", // Tells the content script in a cross-origin frame that the tab is ours.
  "permissions-policy": [
    ...["autoplay", "camera", "clipboard-read", "display-capture", "geolocation", "hid", "microphone", "midi"],
    ...["identity-credentials-get", "publickey-credentials-get", "serial", "storage-access", "usb"],
    "payment", // The browser itself fetches a payment method's URL, and no rule sees that request.
    ...["deferred-fetch", "deferred-fetch-minimal", "local-network", "local-network-access", "loopback-network"],
  ]
    .map((feature) => `${feature}=()`)
    .join(", "),
};

/** Removed from every document: they start a download, a navigation or a request that no rule sees. */
export const REMOVED_HEADERS = ["content-disposition", "refresh", "link", "speculation-rules", "reporting-endpoints"];

/** The type given to a redirect or a file, since a browser downloads what it cannot display. */
export const INERT_CONTENT_TYPE = "text/plain";

export const DOCUMENT_TYPES = ["main_frame", "sub_frame"];
export const BLOCKED_TYPES = ["media", "object"];
