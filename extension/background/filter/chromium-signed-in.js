// The filter of a signed-in tab in Chromium. Its traffic does not pass the host's proxy, so rules enforce the policy.
// They block every subresource that might be private, until the host has allowed its origin.

import { ALL_URLS } from "../platform.js";
import { getOrigin } from "../urls.js";
import { BLOCKED_BY_RULE, ChromiumFilter } from "./chromium.js";
import { SIGNED_IN_CSP } from "./common.js";
import {
  ALL_TYPES,
  appendHeader,
  applyToTabless,
  createAllowRules,
  createBlockRule,
  createHeaderRule,
  createRedirectRule,
  createUpgradeReversalRules,
  PRIORITY,
  SUBRESOURCE_TYPES,
} from "./session-rules.js";

/** Never requested: a rule always blocks or redirects it. See `BackgroundTab.reset`. */
export const STAGING_URL = "https://pagegate.invalid/";

/** A hostname that ends in a number, a bracket or a dot, or has no dot at all. */
const POSSIBLY_PRIVATE_URL = String.raw`^[a-z]+://([^/]*@)?([^/]*(\.[0-9]*|\])|[^./]*)(:[0-9]+)?/`;
const TYPES_THAT_NEED_RELOAD = ["script", "stylesheet", "xmlhttprequest", "websocket"];

/** @typedef {import("./session-rules.js").Rule} Rule */

export class SignedInFilter extends ChromiumFilter {
  /** @type {Set<string>} */
  #blockedInitiators = new Set();
  /** @type {Rule[]} They outlast `blockAll`, since a page's workers run until it unloads. */
  #tablessRules = [];

  /** @param {number} tabId @param {Authorizer} authorizer */
  constructor(tabId, authorizer) {
    super(tabId, authorizer);
    const requestFilter = { urls: ALL_URLS, tabId };
    this.listeners.add(chrome.webRequest.onErrorOccurred, (details) => this.#onError(details), requestFilter);
    this.listeners.add(chrome.webRequest.onAuthRequired, () => ({ cancel: true }), requestFilter, ["blocking"]);
  }

  /** Keep blocking everything, but redirect STAGING_URL to `url`. @param {string} url */
  redirectStagingUrl(url) {
    const redirects = [createRedirectRule(STAGING_URL, url), ...createUpgradeReversalRules(url)];
    return this.installRules([createBlockRule(ALL_TYPES), ...redirects]);
  }

  /** @param {string[]} urls */
  blockTablessRequests(urls) {
    for (const url of urls) this.#blockedInitiators.add(getOrigin(url));
  }

  /** @param {Rule[]} rules */
  installRules(rules) {
    const blockRule = createBlockRule(SUBRESOURCE_TYPES, {}, PRIORITY.override);
    const blockRules = this.#blockedInitiators.size ? [applyToTabless([...this.#blockedInitiators], blockRule)] : [];
    return super.installRules([...rules, ...this.#tablessRules, ...blockRules]);
  }

  /** @param {Hop} hop */
  createIdentityRules({ url }) {
    const { deniedHosts, request } = this.authorizer;
    const documentOrigins = [getOrigin(url), ...this.listAllowedOrigins("frame")];
    const allowedOrigins = [...documentOrigins, ...this.listAllowedOrigins("subresource")];
    const subresourceRules = [
      createBlockRule(SUBRESOURCE_TYPES, { regexFilter: POSSIBLY_PRIVATE_URL }),
      createBlockRule(SUBRESOURCE_TYPES, { requestDomains: [...request.local_domains, ...deniedHosts] }),
      ...allowedOrigins.flatMap((origin) => createAllowRules(origin, SUBRESOURCE_TYPES)),
    ];
    // The user's service worker would respond for a frame before any rule could block it.
    const frameSources = documentOrigins.filter((origin) => /^[\w:/.-]+$/.test(origin)).join(" ");
    const policy = `${SIGNED_IN_CSP}; frame-src 'self' blob: data: ${frameSources}`;
    // That service worker does respond for allowed frames and for workers, and its own requests have no tab.
    this.#tablessRules = subresourceRules.map((rule) => applyToTabless(documentOrigins, rule));
    return [...subresourceRules, createHeaderRule([appendHeader("content-security-policy", policy)])];
  }

  /** @param {RequestDetails} details */
  #onError({ url, type, error }) {
    if (error !== BLOCKED_BY_RULE || !TYPES_THAT_NEED_RELOAD.includes(type)) return;
    // The user's ad blocker gives the same error.
    const { hostname } = new URL(url);
    const isLocalName = this.authorizer.request.local_domains.some((domain) => hostname.endsWith(`.${domain}`));
    if (!isLocalName && !RegExp(POSSIBLY_PRIVATE_URL).test(url)) return;
    this.recordBlocked("subresource", url, () => this.authorizer.authorizeSubresource(url));
  }
}
