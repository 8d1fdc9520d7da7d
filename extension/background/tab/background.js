// A background tab in one of the user's windows: signed in, or in a Firefox container that is created for one read.

import { sleep } from "../async.js";
import { Failure } from "../failure.js";
import { SignedInFilter, STAGING_URL } from "../filter/chromium-signed-in.js";
import { FirefoxFilter } from "../filter/firefox.js";
import { VisitLog } from "../history.js";
import { ALL_URLS, IS_FIREFOX, listRegularWindows, removeTab, UNLOAD_GRACE_MS } from "../platform.js";
import { predictionOverride, webRtcOverride } from "../privacy.js";
import { createProxyLogin } from "../proxy.js";
import { blockThumbnail } from "../thumbnails.js";
import { Tab } from "./base.js";
import { TabQueue } from "./queue.js";

const CONTAINER_OPTIONS = { name: "Pagegate (temporary)", color: "toolbar", icon: "fence" };
const KEY_PREFIX = "tab ";
const MAX_TABS = 4;

const queue = new TabQueue(MAX_TABS);

export class BackgroundTab extends Tab {
  /** @type {string | undefined} */
  #containerId;
  #visitLog = new VisitLog();

  /** @param {Authorizer} authorizer */
  static acquireSlot({ request, signal }) {
    return queue.acquire(request.agent, signal);
  }

  /** @param {Authorizer} authorizer */
  constructor(authorizer) {
    super(authorizer, authorizer.request.signed_in ? [predictionOverride] : [predictionOverride, webRtcOverride]);
  }

  async create() {
    const windows = await listRegularWindows();
    const window = windows.find(({ focused }) => !focused) ?? windows[0];
    if (!window) throw new Failure("browser_unavailable", "The browser has no window open.");
    if (!this.authorizer.request.signed_in) {
      this.#containerId = (await chrome.contextualIdentities.create(CONTAINER_OPTIONS)).cookieStoreId;
      this.proxy = createProxyLogin(this.authorizer.request.proxy_port);
    }
    const container = this.#containerId && { cookieStoreId: this.#containerId };
    const options = { url: "about:blank", windowId: window.id, active: false, ...container };
    const id = (this.id = (await chrome.tabs.create(options)).id ?? -1);
    this.listeners.add(chrome.tabs.onRemoved, (removedId) => {
      if (removedId === id)
        this.abortDeferred.reject(new Failure("browser_unavailable", "The tab was closed during the read."));
    });
    this.#recordVisits();
    await Promise.all([chrome.storage.session.set({ [KEY_PREFIX + id]: id }), chrome.tabs.update(id, { muted: true })]);
    if (!IS_FIREFOX) return new SignedInFilter(id, this.authorizer);
    return new FirefoxFilter(id, this.authorizer, this.#containerId, this.proxy);
  }

  /**
   * In Chromium, the user's service worker responds before any rule applies, and only a hard reload bypasses it. So
   * the tab first navigates to STAGING_URL, which a rule redirects to `url`. That request is blocked as well,
   * and `navigate` reloads the error page, since a request that a rule has redirected loses its SameSite=Strict cookies.
   * @param {string} url
   */
  async reset(url) {
    const { filter } = this;
    if (!(filter instanceof SignedInFilter)) return super.reset(url);
    await (this.hasNavigated ? this.blockTraffic() : filter.blockAll());
    const blockedEvent = chrome.webNavigation.onErrorOccurred;
    const isBlocked = (/** @type {FrameDetails} */ { error }) => error !== "net::ERR_ABORTED";
    await this.waitForNavigation(blockedEvent, isBlocked, () => super.navigate(STAGING_URL));
    await filter.redirectStagingUrl(url);
    await this.waitForNavigation(blockedEvent, isBlocked, () => this.reload());
  }

  /** @param {string} url */
  navigate(url) {
    return IS_FIREFOX ? super.navigate(url) : this.reload();
  }

  async destroy() {
    await this.blockTraffic().catch(() => {});
    await removeTab(this.id);
    void this.#removeHistoryAndContainer();
  }

  #recordVisits() {
    const { onBeforeNavigate, onCommitted, onErrorOccurred, onHistoryStateUpdated, onReferenceFragmentUpdated } =
      chrome.webNavigation;
    /** @param {FrameDetails} frame */
    const recordVisit = ({ tabId, frameId, url }) => {
      if (tabId !== this.id || frameId !== 0 || !url.startsWith("http")) return;
      this.#visitLog.record(url);
      if (IS_FIREFOX) blockThumbnail(url);
    };
    const events = [onBeforeNavigate, onCommitted, onErrorOccurred, onHistoryStateUpdated, onReferenceFragmentUpdated];
    for (const event of events) this.listeners.add(event, recordVisit);
    // The browser's own upgrade to https is recorded as a visit too.
    this.listeners.add(chrome.webRequest.onBeforeRedirect, recordVisit, { urls: ALL_URLS, types: ["main_frame"] });
  }

  async #removeHistoryAndContainer() {
    const closedAt = Date.now();
    await this.#visitLog.eraseVisits(closedAt).catch(() => {});
    await sleep(UNLOAD_GRACE_MS); // The history is also written late.
    this.listeners.removeAll();
    await Promise.allSettled([
      this.#containerId && chrome.contextualIdentities.remove(this.#containerId), // Deletes its storage too.
      this.#visitLog.eraseVisits(closedAt).then(() => this.#visitLog.discard()),
    ]);
    await this.removeFilter();
    await chrome.storage.session.remove(KEY_PREFIX + this.id);
  }
}

export async function closeStaleTabs() {
  for (const [key, id] of Object.entries(await chrome.storage.session.get())) {
    if (!key.startsWith(KEY_PREFIX)) continue;
    await removeTab(Number(id));
    await chrome.storage.session.remove(key);
  }
}

export async function removeStaleContainers() {
  for (const { cookieStoreId } of await chrome.contextualIdentities.query({ name: CONTAINER_OPTIONS.name })) {
    for (const { id = -1 } of await chrome.tabs.query(/** @type {{}} */ ({ cookieStoreId }))) await removeTab(id);
    await chrome.contextualIdentities.remove(cookieStoreId);
  }
}
