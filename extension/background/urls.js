const MARKER = "#pagegate:"; // Tells the content script that a tab is ours. The content script removes it.

/** @param {string} url */
export const stripFragment = (url) => url.split("#")[0];

/** A WebSocket URL gets the origin of its HTTP handshake. @param {string} url */
export const getOrigin = (url) => new URL(url.replace(/^ws/, "http")).origin;

/** @param {string} url */
export const isWebUrl = (url) => /^https?:\/\//.test(url) && URL.canParse(url);

/** Whether a request for `url` uses the network, unlike `data:` or `blob:`. @param {string} url */
export const isNetworkUrl = (url) => /^(?:http|ws)s?:/.test(url);

/** @param {string} url */
export function addMarker(url) {
  const parsed = new URL(url);
  return stripFragment(parsed.href) + MARKER + parsed.hash.slice(1);
}

/** @param {string} url */
export const removeMarker = (url) => url.replace(MARKER, "#").replace(/#$/, "");
