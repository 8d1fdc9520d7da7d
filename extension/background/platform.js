// What differs between the browsers, and helpers for their event APIs.

export const IS_FIREFOX = chrome.runtime.getURL("").startsWith("moz-extension:");
export const ALL_URLS = ["<all_urls>"];
export const UNLOAD_GRACE_MS = 500; // For this long, a closed page can still send requests.

/** Chromium reports a response's original headers, before rules modify them, only with `extraHeaders`. */
export const RESPONSE_HEADER_OPTIONS = IS_FIREFOX ? ["responseHeaders"] : ["responseHeaders", "extraHeaders"];

export function getBrowserName() {
  const { userAgentData } = /** @type {{userAgentData?: {brands: {brand: string}[]}}} */ (navigator);
  const brand = userAgentData?.brands.find(({ brand }) => !/^Chromium$|Not.A.Brand/i.test(brand))?.brand;
  return IS_FIREFOX ? "Firefox" : (brand ?? "Chromium");
}

/** Without an explicit `windowId`, `tabs.create` may choose an incognito window. */
export async function listRegularWindows() {
  return (await chrome.windows.getAll({ windowTypes: ["normal"] })).filter(({ incognito }) => !incognito);
}

/** Open a foreground tab for the user, in their regular profile. @param {string} url */
export async function openUserTab(url) {
  const windows = await listRegularWindows();
  const windowId = (windows.find(({ focused }) => focused) ?? windows[0])?.id;
  if (windowId === undefined) return void (await chrome.windows.create({ url }));
  await Promise.all([chrome.tabs.create({ url, windowId }), chrome.windows.update(windowId, { focused: true })]);
}

/** Does nothing if the tab is already closed. @param {number} tabId */
export async function removeTab(tabId) {
  if (tabId >= 0) await chrome.tabs.remove(tabId).catch(() => {});
}

/** Listeners that are removed together. */
export class ListenerGroup {
  /** @type {(() => void)[]} */
  #removers = [];

  /**
   * @param {{addListener(listener: any, ...options: any[]): void, removeListener(listener: any): void}} event
   * @param {(details: any) => unknown} listener
   * @param {unknown[]} options
   */
  add(event, listener, ...options) {
    event.addListener(listener, ...options);
    this.#removers.push(() => event.removeListener(listener));
  }

  removeAll() {
    for (const remove of this.#removers.splice(0)) remove();
  }
}
