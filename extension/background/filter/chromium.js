// Chromium cannot pause a request while the host decides, so its filter is a set of rules for one tab.
//
// The rules block every cross-origin frame. The host is then asked about each blocked origin, and if it allows one,
// the page is reloaded with a rule for it.

import { ListenerGroup } from "../platform.js";
import { HTML_TYPES } from "../responses.js";
import { getOrigin, isWebUrl } from "../urls.js";
import { BLOCKED_TYPES, DOCUMENT_HEADERS, DOCUMENT_TYPES, INERT_CONTENT_TYPE, REMOVED_HEADERS } from "./common.js";
import {
  ALL_TYPES,
  appendHeader,
  applyToTabless,
  createAllowRules,
  createBlockRule,
  createHeaderRule,
  PRIORITY,
  removeHeader,
  setHeader,
  TabRuleSet,
} from "./session-rules.js";

export const BLOCKED_BY_RULE = "net::ERR_BLOCKED_BY_CLIENT";

const WEB_LOCATIONS = ["http:*", "https:*", "/*", ".*", String.raw`\?*`];
const NON_WEB_LOCATION = { header: "location", values: ["*:*"], excludedValues: WEB_LOCATIONS };

/** @typedef {import("./session-rules.js").Rule} Rule */

/** @param {string} type */
const matchContentType = (type) => ({ header: "content-type", values: [type, `${type};*`, `${type} *`] });

/** With no Location the browser does not follow, and still stores the cookies. @param {string} type @param {object} header */
const createRedirectStopRule = (type, header) =>
  createHeaderRule([removeHeader("location")], { responseHeaders: [header] }, [type], PRIORITY.override);

const DOCUMENT_RULES = [
  createBlockRule([...DOCUMENT_TYPES, ...BLOCKED_TYPES]),
  createHeaderRule([
    ...REMOVED_HEADERS.map(removeHeader),
    ...Object.entries(DOCUMENT_HEADERS).map(([name, value]) => setHeader(name, value)),
  ]),
  // The last Content-Type wins, so appending one keeps the charset and stops a second one from starting a download.
  ...HTML_TYPES.map((type) =>
    createHeaderRule([appendHeader("content-type", type)], { responseHeaders: [matchContentType(type)] }),
  ),
  createHeaderRule([setHeader("content-type", INERT_CONTENT_TYPE)], {
    excludedResponseHeaders: HTML_TYPES.map(matchContentType),
  }),
  createRedirectStopRule("main_frame", { header: "location" }),
  // The whole browser crashes if a frame under any `frame-src` policy is redirected to an external application.
  createRedirectStopRule("sub_frame", NON_WEB_LOCATION),
];

// A page can bypass the content script's block through a frame that has not loaded yet. No scope is under this URL, so
// the registration fails. The request has no tab, and no rule can tell an incognito request from a regular one.
const SERVICE_WORKER_RULE = createHeaderRule([setHeader("service-worker-allowed", "https://pagegate.invalid/")], {}, [
  "script",
]);

/** The rules for documents. Subclasses add those for their identity. @implements {RequestFilter} */
export class ChromiumFilter {
  /** @protected */
  listeners = new ListenerGroup();
  /** @type {string | undefined} */
  #pageOrigin;
  /** @type {Map<string, Promise<boolean>>} Whether each blocked origin is allowed, by `<kind> <origin>`. */
  #decisions = new Map();
  /** @type {Set<string>} The keys of `#decisions` that the rules allow. */
  #allowedKeys = new Set();
  #ruleSet;

  /** @param {number} tabId @param {Authorizer} authorizer */
  constructor(tabId, authorizer) {
    /** @protected */
    this.authorizer = authorizer;
    this.#ruleSet = new TabRuleSet(tabId);
    this.listeners.add(chrome.webNavigation.onErrorOccurred, (/** @type {FrameDetails} */ frame) => {
      const isBlocked = frame.error === BLOCKED_BY_RULE || frame.error === "net::ERR_BLOCKED_BY_CSP";
      if (!isBlocked || frame.tabId !== tabId || frame.frameId === 0 || !isWebUrl(frame.url)) return;
      this.recordBlocked("frame", frame.url, () => authorizer.authorizeFrame(frame.url));
    });
  }

  blockAll() {
    return this.installRules([createBlockRule(ALL_TYPES)]);
  }

  /** @param {string[]} _urls */
  blockTablessRequests(_urls) {}

  /** @param {Hop} hop */
  allowHop(hop) {
    const origin = getOrigin(hop.url);
    if (origin !== this.#pageOrigin) {
      this.#decisions.clear();
      this.#allowedKeys.clear();
    }
    this.#pageOrigin = origin;
    const frameOrigins = this.listAllowedOrigins("frame");
    return this.installRules([
      ...DOCUMENT_RULES,
      ...createAllowRules(origin, DOCUMENT_TYPES),
      applyToTabless([origin, ...frameOrigins], SERVICE_WORKER_RULE),
      ...frameOrigins.flatMap((frameOrigin) => createAllowRules(frameOrigin, ["sub_frame"])),
      ...this.createIdentityRules(hop),
    ]);
  }

  async allowBlockedOrigins() {
    const previousCount = this.#allowedKeys.size;
    for (const [key, decision] of this.#decisions) if (await decision) this.#allowedKeys.add(key);
    return this.#allowedKeys.size > previousCount;
  }

  async remove() {
    this.listeners.removeAll();
    await this.#ruleSet.remove();
  }

  /** @protected @param {Hop} _hop @returns {Rule[]} */
  createIdentityRules(_hop) {
    throw new Error("not implemented");
  }

  /** @protected @param {Rule[]} rules */
  installRules(rules) {
    return this.#ruleSet.replace(rules);
  }

  /** @protected @param {"frame" | "subresource"} kind */
  listAllowedOrigins(kind) {
    return [...this.#allowedKeys].filter((key) => key.startsWith(kind)).map((key) => key.split(" ")[1]);
  }

  /** @protected @param {"frame" | "subresource"} kind @param {string} url @param {() => Promise<boolean>} authorize */
  recordBlocked(kind, url, authorize) {
    const key = `${kind} ${getOrigin(url)}`;
    if (!this.#pageOrigin || getOrigin(url) === this.#pageOrigin || this.#decisions.has(key)) return;
    const decision = authorize().catch(() => false);
    this.#decisions.set(key, decision);
  }
}
