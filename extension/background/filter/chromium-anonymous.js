// The filter of an incognito tab. The host's proxy enforces the policy, so no rule here restricts subresources.

import { ALL_URLS } from "../platform.js";
import { getOrigin, isNetworkUrl } from "../urls.js";
import { ChromiumFilter } from "./chromium.js";
import { BLOCKED_TYPES, DOCUMENT_CSP } from "./common.js";
import { appendHeader, createHeaderRule, createUpgradeReversalRules } from "./session-rules.js";

export class AnonymousFilter extends ChromiumFilter {
  /** @type {Set<string>} */
  #reportedOrigins = new Set();

  /** @param {number} tabId @param {Authorizer} authorizer */
  constructor(tabId, authorizer) {
    super(tabId, authorizer);
    this.listeners.add(chrome.webRequest.onBeforeRequest, (details) => this.#reportOrigin(details), {
      urls: ALL_URLS,
      tabId,
    });
  }

  /** @param {Hop} hop */
  createIdentityRules({ url }) {
    return [
      createHeaderRule([appendHeader("content-security-policy", DOCUMENT_CSP)]),
      ...createUpgradeReversalRules(url),
    ];
  }

  /** The proxy cannot tell which tab a connection is for, so it waits for this report. @param {RequestDetails} details */
  #reportOrigin({ url, type }) {
    if (!isNetworkUrl(url) || type.endsWith("_frame") || BLOCKED_TYPES.includes(type)) return;
    const origin = getOrigin(url);
    if (this.#reportedOrigins.has(origin)) return;
    this.#reportedOrigins.add(origin);
    this.authorizer.authorizeSubresource(url).catch(() => {});
  }
}
