// Firefox loads a page from the history again to capture a thumbnail for its top sites. That load has no tab and
// follows any redirect, so it is blocked for the URLs that our tabs visited.

import { ALL_URLS } from "./platform.js";
import { stripFragment } from "./urls.js";

const BLOCK_DURATION_MS = 300_000; // Captures are queued, so one can start long after its visit was erased.

/** @type {Map<string, ReturnType<typeof setTimeout>>} The expiry timer of each URL. */
const blockedUrls = new Map();

/** @param {string} url */
export function blockThumbnail(url) {
  const key = stripFragment(url);
  clearTimeout(blockedUrls.get(key));
  const expiryTimer = setTimeout(() => blockedUrls.delete(key), BLOCK_DURATION_MS);
  blockedUrls.set(key, expiryTimer);
}

export function addThumbnailListener() {
  chrome.webRequest.onBeforeRequest.addListener(
    ({ url }) => ({ cancel: blockedUrls.has(stripFragment(url)) }),
    { urls: ALL_URLS, types: ["main_frame"], tabId: chrome.tabs.TAB_ID_NONE },
    ["blocking"],
  );
}
