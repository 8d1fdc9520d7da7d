// The fast path of signed-in reads: a `fetch` from the background script, with the user's cookies and no tab.

import { createDeferred, sleep } from "./async.js";
import { createNetworkError, createTooLargeError } from "./failure.js";
import { ALL_URLS, IS_FIREFOX, RESPONSE_HEADER_OPTIONS } from "./platform.js";
import { ResponseHead } from "./responses.js";
import { stripFragment } from "./urls.js";

const EVENT_TIMEOUT_MS = 5000; // webRequest sends no events for sites that the browser hides from extensions.

// `fetch` hides the redirect target and the remote address, but webRequest reports both. A random fragment, which is
// never sent, matches each event to its fetch.
/** @type {Map<string, PromiseWithResolvers<ResponseHead>>} */
const pendingHeads = new Map();

export function addDirectFetchListeners() {
  const { webRequest } = /** @type {{webRequest: any}} */ (chrome);
  const filter = { urls: ALL_URLS, types: ["xmlhttprequest"], tabId: chrome.tabs.TAB_ID_NONE };
  /** @param {RequestDetails} details */
  const onResponse = (details) => pendingHeads.get(details.url)?.resolve(new ResponseHead(details));
  /** @param {RequestDetails} details */
  const onRedirect = (details) => {
    // The browser's internal redirects, such as to https, have no response. Firefox gives them status 0.
    const responseHeaders = [{ name: "location", value: stripFragment(details.redirectUrl ?? "") }];
    onResponse({ ...details, statusCode: 302, responseHeaders });
  };
  /** @param {RequestDetails} details */
  const onError = ({ url, error = "" }) => pendingHeads.get(url)?.reject(createNetworkError(url, error));
  webRequest.onResponseStarted.addListener(onResponse, filter, RESPONSE_HEADER_OPTIONS);
  webRequest.onBeforeRedirect.addListener(onRedirect, filter);
  webRequest.onErrorOccurred.addListener(onError, filter);
  if (IS_FIREFOX) {
    /** Cancelling the dialog also fails the fetch, so the challenge is its response. @param {RequestDetails} details */
    const onChallenge = (details) => (onResponse(details), { cancel: pendingHeads.has(details.url) });
    webRequest.onAuthRequired.addListener(onChallenge, filter, ["blocking"]);
  }
}

/**
 * Fetch an authorized URL and follow its redirects. The body is left for `readBase64Body`.
 * @param {Authorizer} authorizer @param {string} url
 */
export async function fetchSignedIn(authorizer, url) {
  for (;;) {
    const { response, head } = await fetchHop(authorizer, url);
    await authorizer.checkUrl(url, head.address);
    if (!head.location) return { url, response, head };
    url = head.location;
    await authorizer.authorizeHop(url);
  }
}

/** @param {Authorizer} authorizer @param {string} url */
async function fetchHop(authorizer, url) {
  const taggedUrl = `${stripFragment(new URL(url).href)}#${crypto.randomUUID()}`;
  /** @type {PromiseWithResolvers<ResponseHead>} */
  const pendingHead = createDeferred();
  pendingHeads.set(taggedUrl, pendingHead);
  try {
    const response = await fetch(taggedUrl, {
      credentials: "include",
      redirect: "manual",
      cache: "no-store",
      headers: { Accept: authorizer.request.accept },
      signal: authorizer.signal,
    }).catch(() => undefined);
    const head = await authorizer.raceWithCancellation(Promise.race([pendingHead.promise, sleep(EVENT_TIMEOUT_MS)]));
    if (!head || !(response || head.location || head.status === 401)) throw createNetworkError(url, "BLOCKED");
    head.url = stripFragment(url);
    return { response, head };
  } finally {
    pendingHeads.delete(taggedUrl);
  }
}

/** @param {Response | undefined} response @param {number} maxBytes */
export async function readBase64Body(response, maxBytes) {
  /** @type {Uint8Array<ArrayBuffer>[]} */
  const chunks = [];
  let byteCount = 0;
  try {
    for await (const chunk of response?.body ?? []) {
      if ((byteCount += chunk.length) > maxBytes) break;
      chunks.push(chunk);
    }
  } catch {
    throw createNetworkError(response?.url ?? "", "the body is incomplete");
  }
  if (byteCount > maxBytes) throw createTooLargeError(maxBytes);
  return (await new Blob(chunks).bytes()).toBase64();
}
