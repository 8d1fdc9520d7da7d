// Removes our tabs' visits from the history, and keeps the user's own visits to the same URLs.

import { IS_FIREFOX } from "./platform.js";

const KEY_PREFIX = "visits ";
const TOLERANCE_MS = 1500; // Between the browser's timestamp of a visit and our event for it.

/** @typedef {Record<string, {from: number, to: number}>} VisitIntervals By URL. */

export class VisitLog {
  #storageKey = KEY_PREFIX + crypto.randomUUID();
  #createdAt = Date.now();
  /** @type {VisitIntervals} */
  #intervals = {};

  /** Persisted, so that the visit is still erased if the browser quits first. @param {string} url */
  record(url) {
    const from = this.#intervals[url]?.from ?? Math.max(this.#createdAt, Date.now() - TOLERANCE_MS);
    this.#intervals[url] = { from, to: Date.now() + TOLERANCE_MS };
    void chrome.storage.local.set({ [this.#storageKey]: this.#intervals });
  }

  /** @param {number} closedAt When the tab closed. */
  eraseVisits(closedAt) {
    return eraseVisits(this.#intervals, closedAt);
  }

  async discard() {
    if (Object.keys(this.#intervals).length) await chrome.storage.local.remove(this.#storageKey);
  }
}

/** @param {VisitIntervals} intervals @param {number} closedAt */
async function eraseVisits(intervals, closedAt) {
  if (IS_FIREFOX) await forgetClosedTab(intervals);
  for (const [url, { from, to }] of Object.entries(intervals)) {
    const allTimes = (await chrome.history.getVisits({ url })).map(({ visitTime = 0 }) => visitTime);
    const ownTimes = allTimes.filter((time) => time >= from && time <= Math.min(to, closedAt));
    if (ownTimes.length === allTimes.length) await chrome.history.deleteUrl({ url });
    else {
      for (const startTime of ownTimes.map(Math.floor)) {
        await chrome.history.deleteRange({ startTime, endTime: startTime + 1 });
      }
    }
  }
}

/** Otherwise "reopen closed tab" restores ours. Chromium drops it with its visits. @param {VisitIntervals} intervals */
async function forgetClosedTab(intervals) {
  for (const { tab, lastModified } of await chrome.sessions.getRecentlyClosed()) {
    if (!tab?.sessionId || !tab.url || !(tab.url in intervals) || lastModified < intervals[tab.url].from) continue;
    await chrome.sessions.forgetClosedTab(tab.windowId, tab.sessionId).catch(() => {}); // Another read may be first.
  }
}

export async function eraseStaleVisits() {
  for (const [key, intervals] of Object.entries(await chrome.storage.local.get())) {
    if (!key.startsWith(KEY_PREFIX)) continue;
    await eraseVisits(/** @type {VisitIntervals} */ (intervals), Date.now());
    await chrome.storage.local.remove(key);
  }
}
