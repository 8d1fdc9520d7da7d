// What both kinds of tab share: a request filter, navigation, and stopping a page's traffic before it unloads.

import { createDeferred, sleep } from "../async.js";
import { contentScriptRegistration, Frame } from "../injection.js";
import { ListenerGroup } from "../platform.js";
import { isWebUrl } from "../urls.js";

const CSP_INJECTION_TIMEOUT_MS = 1000;

/** @typedef {import("../async.js").RefCountedResource} RefCountedResource */

/** Call `open`, and then `close` even if that rejects. Subclasses implement `create` and `destroy`. */
export class Tab {
  id = -1;
  /** @type {ProxyLogin | undefined} Set by `create` for an anonymous read. */
  proxy;
  /** @protected */
  listeners = new ListenerGroup();
  /** @protected */
  abortDeferred = /** @type {PromiseWithResolvers<never>} */ (createDeferred());
  /** @protected */
  hasNavigated = false;
  /** @type {RequestFilter | undefined} */
  #filter;
  /** @type {Promise<unknown> | undefined} */
  #creation;
  #isClosing = false;
  #resources;

  /** @param {Authorizer} authorizer @param {RefCountedResource[]} resources Held while the tab is open. */
  constructor(authorizer, resources) {
    this.authorizer = authorizer;
    this.#resources = [contentScriptRegistration, ...resources];
  }

  get filter() {
    if (!this.#filter) throw new Error("the tab is not open");
    return this.#filter;
  }

  /** Rejects when the tab can no longer be used, such as when the user closes it. */
  get aborted() {
    return this.abortDeferred.promise;
  }

  async open() {
    this.#creation = this.create().then((filter) => (this.#filter = filter));
    await Promise.all([this.#creation, ...this.#resources.map((resource) => resource.acquire())]);
  }

  /** Set `id` and `proxy`, and return the tab's filter. @protected @returns {Promise<RequestFilter>} */
  async create() {
    throw new Error("not implemented");
  }

  /** Remove the tab and its traces. @protected @returns {Promise<void>} */
  async destroy() {
    throw new Error("not implemented");
  }

  /** Unload the current page, and prepare for `navigate`. @param {string} _url */
  async reset(_url) {
    if (!this.hasNavigated) return;
    await this.blockTraffic();
    const isBlank = (/** @type {FrameDetails} */ { url }) => url === "about:blank";
    await this.waitForNavigation(chrome.webNavigation.onCommitted, isBlank, () => this.navigate("about:blank"));
  }

  /** @param {Hop} hop */
  async allowHop(hop) {
    if (this.#isClosing) throw new Error("the tab is closing");
    await this.filter.allowHop(hop);
  }

  /** @param {string} url */
  async navigate(url) {
    this.hasNavigated = true;
    await chrome.tabs.update(this.id, { url });
  }

  /** Bypasses the HTTP cache and service workers. */
  async reload() {
    await chrome.tabs.reload(this.id, { bypassCache: true });
  }

  /**
   * Forbid all further requests of every frame. What an unloading page sends belongs to no tab, so the filter would
   * not see it. If the injection fails, as in an endless loop, the page is blocked by its origin instead.
   */
  async injectBlockingCsp() {
    /** @type {Set<string | number>} */
    const handledIds = new Set();
    /** @type {string[]} */
    let frameUrls = [];
    const injectIntoAllFrames = async () => {
      for (;;) {
        const frames = ((await chrome.webNavigation.getAllFrames({ tabId: this.id })) ?? []).filter(
          ({ frameId, errorOccurred, url }) => !errorOccurred && (frameId !== 0 || isWebUrl(url)),
        );
        frameUrls = frames.map(({ url }) => url).filter(isWebUrl);
        const newFrames = frames.filter(({ documentId, frameId }) => !handledIds.has(documentId ?? frameId));
        if (!newFrames.length) return true;
        for (const { documentId, frameId } of newFrames) handledIds.add(documentId ?? frameId);
        await Promise.all(newFrames.map((frame) => new Frame({ ...frame, tabId: this.id }).injectBlockingCsp()));
      }
    };
    const isCspInjected = await Promise.race([
      injectIntoAllFrames().catch(() => false),
      sleep(CSP_INJECTION_TIMEOUT_MS),
    ]);
    if (!isCspInjected) this.filter.blockTablessRequests(frameUrls);
    return !!isCspInjected;
  }

  /** Stop all of the page's traffic, now and as it unloads. Returns whether every frame got the CSP. */
  async blockTraffic() {
    const isCspInjected = await this.injectBlockingCsp();
    await this.filter.blockAll();
    return isCspInjected;
  }

  /** Resolves when the tab is gone. */
  async close() {
    this.#isClosing = true;
    await this.#creation?.catch(() => {});
    try {
      await this.destroy();
    } finally {
      for (const resource of this.#resources) resource.release();
    }
  }

  /** @protected */
  async removeFilter() {
    await this.#filter?.remove();
  }

  /**
   * @protected
   * @param {Parameters<ListenerGroup["add"]>[0]} endEvent
   * @param {(frame: FrameDetails) => boolean} isExpected Excludes the events of the previous navigation.
   * @param {() => Promise<unknown>} start
   */
  waitForNavigation(endEvent, isExpected, start) {
    const listeners = new ListenerGroup();
    return new Promise((resolve, reject) => {
      listeners.add(endEvent, (/** @type {FrameDetails} */ frame) => {
        if (frame.tabId === this.id && frame.frameId === 0 && isExpected(frame)) resolve(undefined);
      });
      Promise.all([start(), this.aborted]).catch(reject);
    }).finally(() => listeners.removeAll());
  }
}
