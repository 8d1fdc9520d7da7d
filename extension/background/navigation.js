// The browser's events for one hop of a tab, and for the subresources of the page that it loads.

import { createDeferred, sleep } from "./async.js";
import { createNetworkError, Failure } from "./failure.js";
import { PendingResources } from "./pending-resources.js";
import { ALL_URLS, IS_FIREFOX, ListenerGroup, RESPONSE_HEADER_OPTIONS } from "./platform.js";
import { isNoContent, ResponseHead } from "./responses.js";
import { getOrigin, isNetworkUrl, removeMarker } from "./urls.js";

const EVENT_TIMEOUT_MS = 3000;
const POLL_INTERVAL_MS = 10;
const ABORTED = "net::ERR_ABORTED";
const NOT_MODIFIED = 304;
const PROXY_CHALLENGE = 407;

/** The page navigated to a URL that is not yet authorized. */
export class Redirect extends Error {
  /** @param {string} url @param {boolean} [isPost] */
  constructor(url, isPost = false) {
    super("the page navigated");
    this.hop = { url: removeMarker(url), isPost };
  }
}

/** The site sent an error status with no body. */
export class EmptyErrorResponse extends Error {
  /** @param {ResponseHead} head */
  constructor(head) {
    super("the response has no body");
    this.head = head;
  }
}

export class Navigation {
  /** @type {Set<number>} The frames whose latest response was an error, or a redirect that was stopped. */
  errorFrameIds = new Set();
  #listeners = new ListenerGroup();
  #response = /** @type {PromiseWithResolvers<ResponseHead>} */ (createDeferred());
  /** The main frame, or undefined if the browser committed no document. */
  #commit = /** @type {PromiseWithResolvers<FrameDetails | undefined>} */ (createDeferred());
  #interruption = /** @type {PromiseWithResolvers<never>} */ (createDeferred());
  /** @type {ResponseHead | undefined} */
  #head;
  /** @type {string | undefined} Events of an earlier hop can arrive late, and must be ignored. */
  #requestId;
  #isCommitted = false;
  /** @type {Map<string, Promise<void>>} */
  #addressChecks = new Map();
  #pendingResources;
  #tab;

  /** @param {Tab} tab */
  constructor(tab) {
    this.#tab = tab;
    const listeners = this.#listeners;
    this.#pendingResources = new PendingResources(tab.id, listeners);
    const { webRequest, webNavigation } = chrome;
    const allRequests = { urls: ALL_URLS, tabId: tab.id };
    const mainFrame = { ...allRequests, types: ["main_frame"] };
    const documents = { ...allRequests, types: ["main_frame", "sub_frame"] };
    listeners.add(webRequest.onBeforeRequest, (details) => this.#onRequest(details), mainFrame);
    /** @param {(details: RequestDetails) => void} listener */
    const skipStale = (listener) => (/** @type {RequestDetails} */ details) => {
      if (details.type === "sub_frame" || details.requestId === this.#requestId) listener.call(this, details);
    };
    listeners.add(webRequest.onHeadersReceived, skipStale(this.#onHeaders), documents, RESPONSE_HEADER_OPTIONS);
    listeners.add(webRequest.onResponseStarted, skipStale(this.#onResponse), documents);
    listeners.add(webRequest.onErrorOccurred, skipStale(this.#onRequestError), mainFrame);
    listeners.add(webNavigation.onCommitted, (frame) => this.#isMainFrame(frame) && this.#onCommit(frame));
    if (!IS_FIREFOX) {
      // ABORTED here can belong to the previous document. `#onRequestError` gets that of this hop.
      listeners.add(webNavigation.onErrorOccurred, (frame) => {
        if (this.#isMainFrame(frame) && frame.error !== ABORTED) this.#onFailure(frame);
      });
    }
    if (tab.proxy) return; // The proxy has checked every address before connecting.
    listeners.add(webRequest.onBeforeRedirect, (details) => this.#checkAddress(details), allRequests);
    listeners.add(webRequest.onResponseStarted, (details) => this.#checkAddress(details), allRequests);
  }

  removeListeners() {
    this.#listeners.removeAll();
  }

  /** Wait for `promise`, unless the page navigates, fails or reaches a refused address. @template T @param {Promise<T>} promise */
  raceWithNavigation(promise) {
    return this.#tab.authorizer.raceWithCancellation(
      Promise.race([this.#interruption.promise, this.#tab.aborted, promise]),
    );
  }

  /** The main frame, or undefined if the browser committed no document. Throws if its URL is not authorized. */
  async waitForCommit() {
    const frame = await this.raceWithNavigation(this.#commit.promise);
    if (frame && !this.#tab.authorizer.isAuthorized(frame.url)) throw new Redirect(frame.url);
    return frame;
  }

  /** The hop's response, after its URL and address have been checked. */
  async waitForResponse() {
    // A document with no response event came from a source that the filter does not see.
    const head = await this.raceWithNavigation(Promise.race([this.#response.promise, sleep(EVENT_TIMEOUT_MS)]));
    const { authorizer, proxy } = this.#tab;
    if (!head) throw new Failure("browser_unavailable", "The browser does not let extensions observe this page.");
    if (!authorizer.isAuthorized(head.url)) throw new Redirect(head.url);
    if (!proxy) await authorizer.checkUrl(head.url, head.address);
    return head;
  }

  /** Wait for pending scripts, style sheets and frames. Returns whether there were any. @param {number} deadline */
  async waitForResources(deadline) {
    const resources = this.#pendingResources;
    if (!resources.hasPending && !resources.hasJustCompleted) return false;
    while (resources.hasPending && Date.now() < deadline) await this.raceWithNavigation(sleep(POLL_INTERVAL_MS));
    return true;
  }

  get hasTimedOutResource() {
    return this.#pendingResources.hasTimedOut;
  }

  /** Throw unless the page was allowed to reach every address that has responded to it. */
  async waitForAddressChecks() {
    await this.raceWithNavigation(Promise.all(this.#addressChecks.values()));
  }

  /** @param {FrameDetails} frame */
  #isMainFrame({ tabId, frameId }) {
    return tabId === this.#tab.id && frameId === 0;
  }

  /** @param {RequestDetails} details */
  #onRequest({ url, requestId }) {
    if (this.#head) this.#interruption.reject(new Redirect(url)); // The content script missed this navigation.
    this.#requestId = requestId;
  }

  /** @param {RequestDetails} details */
  #onHeaders(details) {
    const status = details.statusCode ?? 0;
    if (details.type === "main_frame") this.#head = new ResponseHead(details);
    else if (status > 300 && status !== NOT_MODIFIED) this.errorFrameIds.add(details.frameId);
    else this.errorFrameIds.delete(details.frameId);
  }

  /** @param {RequestDetails} details */
  #onResponse(details) {
    if (details.type === "sub_frame") return this.#onHeaders(details);
    const head = this.#head ?? new ResponseHead(details);
    // Clear-Site-Data also clears the proxy's password. After the next challenge, Chromium reports the real response
    // only as the rules rewrote it, without its Location.
    if (head.status === PROXY_CHALLENGE && details.statusCode !== PROXY_CHALLENGE) {
      if (details.method === "GET") return this.#interruption.reject(new Redirect(details.url));
      return this.#interruption.reject(new Failure("browser_unavailable", "The browser lost the response to a form."));
    }
    head.address = details.ip;
    this.#response.resolve(head);
    if (isNoContent(head.status)) this.#commit.resolve(undefined);
  }

  /** @param {RequestDetails} details */
  #onRequestError(details) {
    const head = this.#head;
    if (!this.#isCommitted) {
      // Chromium reports most failures as a navigation error too, but not a body that is truncated before the commit.
      if (IS_FIREFOX || head || details.error === ABORTED) this.#onFailure(details);
    } else if (head && head.status >= 400 && this.#tab.authorizer.isAuthorized(head.url)) {
      // Firefox commits its own page for an error status with no body, and may report that first.
      this.#interruption.reject(new EmptyErrorResponse(head));
    } else this.#interruption.reject(createNetworkError(details.url, details.error ?? ""));
  }

  /** @param {FrameDetails} frame */
  #onCommit(frame) {
    if (frame.url === "about:blank") return;
    if (this.#isCommitted) this.#interruption.reject(new Redirect(frame.url));
    this.#isCommitted = true;
    this.#commit.resolve(frame);
  }

  /** @param {{url: string, error?: string}} failure */
  #onFailure({ url, error = "" }) {
    if (this.#isCommitted || !this.#requestId) return;
    if (!this.#tab.authorizer.isAuthorized(url)) return this.#interruption.reject(new Redirect(url));
    const head = this.#head;
    if (!head || (head.status < 300 && head.htmlType)) return this.#interruption.reject(createNetworkError(url, error));
    this.#response.resolve(head); // Such as an error status with no body.
    this.#commit.resolve(undefined);
  }

  /** A public hostname can resolve to a private address, which is known only now. @param {RequestDetails} details */
  #checkAddress({ url, ip, type }) {
    if (!ip || type === "main_frame" || !isNetworkUrl(url)) return;
    const key = `${getOrigin(url)} ${ip}`;
    if (this.#addressChecks.has(key)) return;
    const check = this.#tab.authorizer.authorizeSubresource(url, ip).then((isAllowed) => {
      const message = `The page loaded from ${new URL(url).host}, whose address it may not reach.`;
      if (!isAllowed) throw new Failure("private_address", message);
    });
    check.catch(this.#interruption.reject);
    this.#addressChecks.set(key, check);
  }
}
