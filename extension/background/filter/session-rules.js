// Builds and installs Chromium's declarativeNetRequest session rules.

import { createMutex } from "../async.js";
import { BLOCKED_TYPES, DOCUMENT_TYPES } from "./common.js";

export const SUBRESOURCE_TYPES = [
  ...["stylesheet", "script", "image", "font", "xmlhttprequest", "ping", "csp_report"],
  ...["websocket", "webtransport", "webbundle", "other"],
];
export const ALL_TYPES = [...DOCUMENT_TYPES, ...SUBRESOURCE_TYPES, ...BLOCKED_TYPES];

/** An `allow` rule disables the header rules of its own priority and below. */
export const PRIORITY = { block: 1, allow: 2, headers: 3, override: 4 };

/** @typedef {{priority: number, action: object, condition: object}} Rule */

/** @param {number} priority @param {object} action @param {string[]} resourceTypes @param {object} [condition] */
export const createRule = (priority, action, resourceTypes, condition = {}) => ({
  priority,
  action,
  condition: { resourceTypes, ...condition },
});

/** @param {string[]} types @param {object} [condition] @param {number} [priority] */
export const createBlockRule = (types, condition, priority = PRIORITY.block) =>
  createRule(priority, { type: "block" }, types, condition);

/** @param {string} origin @param {string[]} types */
export function createAllowRules(origin, types) {
  if (/[*^|]/.test(origin)) return []; // These are operators in a urlFilter.
  const prefixes = types.includes("websocket") ? [origin, origin.replace(/^http/, "ws")] : [origin];
  return prefixes.map((prefix) => createRule(PRIORITY.allow, { type: "allow" }, types, { urlFilter: `|${prefix}/` }));
}

/** @param {string} fromPrefix @param {string} url */
export const createRedirectRule = (fromPrefix, url) =>
  createRule(PRIORITY.allow, { type: "redirect", redirect: { url } }, ["main_frame"], { urlFilter: `|${fromPrefix}` });

/** Chromium upgrades an http URL to https, which is another origin. A redirect back cancels that. @param {string} url */
export const createUpgradeReversalRules = (url) =>
  url.startsWith("http:") ? [createRedirectRule(`https://${new URL(url).host}/`, url)] : [];

/** @param {object[]} responseHeaders @param {object} [condition] @param {string[]} [types] @param {number} [priority] */
export const createHeaderRule = (responseHeaders, condition, types = DOCUMENT_TYPES, priority = PRIORITY.headers) =>
  createRule(priority, { type: "modifyHeaders", responseHeaders }, types, condition);

/** @param {string} header @param {string} value */
export const setHeader = (header, value) => ({ header, operation: "set", value });
/** @param {string} header @param {string} value */
export const appendHeader = (header, value) => ({ header, operation: "append", value });
/** @param {string} header */
export const removeHeader = (header) => ({ header, operation: "remove" });

/** Apply `rule` to what the pages and workers of `origins` send with no tab. @param {string[]} origins @param {Rule} rule */
export function applyToTabless(origins, rule) {
  const initiatorDomains = origins.map((origin) => new URL(origin).hostname);
  return { ...rule, condition: { ...rule.condition, tabIds: [chrome.tabs.TAB_ID_NONE], initiatorDomains } };
}

let lastRuleId = 0;

export async function removeStaleRules() {
  const rules = await chrome.declarativeNetRequest.getSessionRules();
  await chrome.declarativeNetRequest.updateSessionRules({ removeRuleIds: rules.map(({ id }) => id) });
}

/** The rules of one tab, which are replaced atomically. */
export class TabRuleSet {
  /** @type {number[]} */
  #ruleIds = [];
  #withLock = createMutex();
  #isRemoved = false;
  #tabId;

  /** @param {number} tabId */
  constructor(tabId) {
    this.#tabId = tabId;
  }

  /** @param {Rule[]} rules Each applies to the tab, unless it has its own `tabIds`. */
  async replace(rules) {
    if (this.#isRemoved) throw new Error("the tab has closed");
    await this.#withLock(async () => {
      const addRules = rules.map((rule) => ({
        ...rule,
        id: ++lastRuleId,
        condition: { tabIds: [this.#tabId], ...rule.condition },
      }));
      const update = { removeRuleIds: this.#ruleIds, addRules: /** @type {any[]} */ (addRules) };
      await chrome.declarativeNetRequest.updateSessionRules(update);
      this.#ruleIds = addRules.map(({ id }) => id);
    });
  }

  async remove() {
    const removal = this.replace([]);
    this.#isRemoved = true;
    await removal;
  }
}
