// Firefox can pause a request, so its filter asks the host about each origin before anything is sent there.
// In a container, it also sends all traffic through the host's proxy.

import { ALL_URLS, ListenerGroup } from "../platform.js";
import { ResponseHead } from "../responses.js";
import { getOrigin, isNetworkUrl, stripFragment } from "../urls.js";
import {
  BLOCKED_TYPES,
  DOCUMENT_CSP,
  DOCUMENT_HEADERS,
  DOCUMENT_TYPES,
  INERT_CONTENT_TYPE,
  REMOVED_HEADERS,
  SIGNED_IN_CSP,
} from "./common.js";

const CANCEL = { cancel: true };
const LOOPBACK_HOSTNAME = /^(?:127\.[\d.]+|\[::1\]|(?:.+\.)?localhost\.?)$/;

/** @implements {RequestFilter} */
export class FirefoxFilter {
  #listeners = new ListenerGroup();
  /** @type {Hop | undefined} Undefined while everything is blocked. */
  #hop;
  /** @type {Map<string, Promise<boolean>>} */
  #decisions = new Map();
  /** @type {Set<string>} */
  #blockedInitiators = new Set();
  /** @type {Set<string>} The origins of the page and its frames. */
  #documentOrigins = new Set();
  #hasReversedUpgrade = false;
  #tabId;
  #authorizer;
  #containerId;
  #proxy;

  /** @param {number} tabId @param {Authorizer} authorizer @param {string} [containerId] @param {ProxyLogin} [proxy] */
  constructor(tabId, authorizer, containerId, proxy) {
    this.#tabId = tabId;
    this.#authorizer = authorizer;
    this.#containerId = containerId;
    this.#proxy = proxy;
    // Not filtered by tab, since WebTransport and the requests of an unloading page have none.
    const filter = { urls: ALL_URLS };
    const { onBeforeRequest, onBeforeSendHeaders, onHeadersReceived, onAuthRequired } = chrome.webRequest;
    const requestOptions = ["blocking", "requestHeaders"];
    const csp = containerId ? DOCUMENT_CSP : SIGNED_IN_CSP;
    const rewriteHeaders = (/** @type {RequestDetails} */ details) => rewriteDocumentHeaders(details, csp);
    const responseOptions = ["blocking", "responseHeaders"];
    this.#intercept(onBeforeRequest, (details) => this.#onBeforeRequest(details), filter, ["blocking"]);
    this.#intercept(onBeforeSendHeaders, (details) => this.#onBeforeSendHeaders(details), filter, requestOptions);
    this.#intercept(onHeadersReceived, rewriteHeaders, { ...filter, types: DOCUMENT_TYPES }, responseOptions);
    this.#intercept(onAuthRequired, () => CANCEL, filter, ["blocking"]);
    if (!containerId) return;
    // Cancelling the dialog fails the request. A container has no logins, so there the page can have its 401.
    this.#intercept(onHeadersReceived, removeChallenge, filter, responseOptions);
    this.#intercept(chrome.proxy.onRequest, () => this.#getProxyList(), filter);
  }

  async blockAll() {
    this.#hop = undefined;
  }

  /** @param {string[]} urls */
  blockTablessRequests(urls) {
    for (const url of urls) this.#blockedInitiators.add(getOrigin(url));
  }

  /** @param {Hop} hop */
  async allowHop(hop) {
    this.#hop = hop;
    this.#hasReversedUpgrade = false;
    this.#decisions.clear();
    this.#documentOrigins = new Set([getOrigin(hop.url)]);
  }

  async allowBlockedOrigins() {
    return false;
  }

  async remove() {
    this.#listeners.removeAll();
  }

  /**
   * Add a listener for the requests of this read only.
   * @param {Parameters<ListenerGroup["add"]>[0]} event
   * @param {(details: RequestDetails) => unknown} listener
   * @param {unknown[]} options
   */
  #intercept(event, listener, ...options) {
    this.#listeners.add(event, (details) => (this.#isOwnRequest(details) ? listener(details) : undefined), ...options);
  }

  /** @param {RequestDetails} details */
  #isOwnRequest({ tabId, cookieStoreId, originUrl }) {
    if (this.#containerId) return cookieStoreId === this.#containerId;
    if (tabId !== chrome.tabs.TAB_ID_NONE || !originUrl) return tabId === this.#tabId;
    const origin = getOrigin(originUrl);
    return this.#blockedInitiators.has(origin) || this.#documentOrigins.has(origin);
  }

  /** The final null stops Firefox from falling back to the user's proxy or a direct connection. */
  #getProxyList() {
    if (!this.#proxy) return undefined;
    const { address, port, password } = this.#proxy;
    const proxyAuthorizationHeader = formatAuthorization(this.#proxy);
    return [{ type: "http", host: address, port, proxyAuthorizationHeader, connectionIsolationKey: password }, null];
  }

  /** @param {RequestDetails} details */
  async #onBeforeRequest(details) {
    if (!isNetworkUrl(details.url)) return {};
    return this.#reverseUpgrade(details) ?? ((await this.#isAllowed(details).catch(() => false)) ? {} : CANCEL);
  }

  /** @param {RequestDetails} details */
  #onBeforeSendHeaders(details) {
    const headers = details.requestHeaders ?? [];
    if (headers.some(({ name }) => name.toLowerCase() === "service-worker")) return CANCEL; // Its registration.
    if (!this.#proxy) return {};
    // Firefox adds `proxyAuthorizationHeader` only for a tunnel, where it keeps the header from the site. It would
    // copy ours to a redirected request for loopback.
    const requestHeaders = headers.filter(({ name }) => name.toLowerCase() !== "proxy-authorization");
    if (this.#usesOwnProxy(details)) {
      requestHeaders.push({ name: "Proxy-Authorization", value: formatAuthorization(this.#proxy) });
    }
    return { requestHeaders };
  }

  /** @param {RequestDetails} details */
  #usesOwnProxy({ proxyInfo }) {
    return !!proxyInfo && proxyInfo.host === this.#proxy?.address && proxyInfo.port === this.#proxy.port;
  }

  /**
   * Firefox upgrades an http URL to https, which is another origin. A redirect back cancels that. If Firefox repeats
   * the upgrade, as for HSTS, the request is blocked and its URL becomes the next hop.
   * @param {RequestDetails} details
   */
  #reverseUpgrade({ url, type }) {
    const expectedUrl = this.#hop?.url;
    if (type !== "main_frame" || this.#hasReversedUpgrade || !expectedUrl?.startsWith("http:")) return undefined;
    if (stripFragment(url) !== stripFragment(expectedUrl).replace("http:", "https:")) return undefined;
    this.#hasReversedUpgrade = true;
    return { redirectUrl: expectedUrl };
  }

  /**
   * A request with no tab can be from the page's worker or for the user's own tabs, so it keeps the origins that are
   * already allowed.
   * @param {RequestDetails} details
   */
  async #isAllowedWhileBlocked({ url, tabId, originUrl = "" }) {
    if (this.#containerId || tabId === this.#tabId || this.#blockedInitiators.has(getOrigin(originUrl))) return false;
    return this.#documentOrigins.has(getOrigin(url)) || this.#decisions.get(`false ${getOrigin(url)}`);
  }

  /** @param {RequestDetails} details */
  async #isAllowed(details) {
    const { url, type } = details;
    if (!this.#hop) return this.#isAllowedWhileBlocked(details);
    if (BLOCKED_TYPES.includes(type)) return false;
    // Another extension may have replaced our proxy. Firefox never uses one for loopback.
    if (this.#proxy && !this.#usesOwnProxy(details) && !LOOPBACK_HOSTNAME.test(new URL(url).hostname)) return false;
    if (type === "main_frame") return stripFragment(url) === stripFragment(this.#hop.url);
    const origin = getOrigin(url);
    if (origin === getOrigin(this.#hop.url)) return true;
    const isFrame = type === "sub_frame";
    const key = `${isFrame} ${origin}`;
    if (!this.#decisions.has(key)) {
      const authorizer = this.#authorizer;
      this.#decisions.set(key, isFrame ? authorizer.authorizeFrame(url) : authorizer.authorizeSubresource(url));
    }
    const isAllowed = await this.#decisions.get(key);
    if (isAllowed && isFrame) this.#documentOrigins.add(origin);
    return isAllowed;
  }
}

/** @param {ProxyLogin} proxy */
const formatAuthorization = ({ username, password }) => `Basic ${btoa(`${username}:${password}`)}`;

/** @param {RequestDetails} details */
function removeChallenge({ statusCode, type, responseHeaders = [] }) {
  if (statusCode !== 401 || DOCUMENT_TYPES.includes(type)) return {};
  return { responseHeaders: responseHeaders.filter(({ name }) => name.toLowerCase() !== "www-authenticate") };
}

/** @param {RequestDetails} details @param {string} csp */
function rewriteDocumentHeaders(details, csp) {
  const { htmlType, headers } = new ResponseHead(details);
  const contentType = htmlType ? (headers.get("content-type") ?? "").split(",")[0] : INERT_CONTENT_TYPE;
  const added = { ...DOCUMENT_HEADERS, "content-type": contentType };
  const removed = [...REMOVED_HEADERS, ...Object.keys(added), ...(details.type === "main_frame" ? ["location"] : [])];
  const responseHeaders = [
    ...(details.responseHeaders ?? []).filter(({ name }) => !removed.includes(name.toLowerCase())),
    ...Object.entries({ ...added, "content-security-policy": csp }).map(([name, value]) => ({ name, value })),
  ];
  return { responseHeaders };
}
