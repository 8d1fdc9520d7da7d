// The background's side of the confirmation page: its state, and the methods that it calls.

import { PAGE_URL, showApprovalWindow } from "./approval-window.js";
import { createMutex } from "./async.js";
import { Failure, serializeError } from "./failure.js";
import { GRANT_KINDS, listOriginGrants, revokeGrant, saveGrant } from "./grants.js";
import { getIncognitoBlocker } from "./incognito/availability.js";
import { openUserTab } from "./platform.js";
import { getOrigin, isWebUrl } from "./urls.js";

const FORWARDED_METHODS = ["respond", "deny_all", "revoke", "allow_local", "configure"];

export class OwnerApi {
  /** @type {Set<chrome.runtime.Port>} */
  #pagePorts = new Set();
  /** @type {HostState | undefined} */
  #hostState;
  /** @type {string | null} */
  #connectionError = null;
  #withLock = createMutex();
  #connection;
  #browserId;

  /** @param {import("./connection.js").HostConnection} connection @param {Promise<string>} browserId */
  constructor(connection, browserId) {
    this.#connection = connection;
    this.#browserId = browserId;
  }

  /** @param {chrome.runtime.Port} port */
  acceptPort(port) {
    const isOwnPage = port.sender?.id === chrome.runtime.id && port.sender.url?.split(/[?#]/)[0] === PAGE_URL;
    if (!isOwnPage) return port.disconnect();
    this.#pagePorts.add(port);
    port.onDisconnect.addListener(() => this.#pagePorts.delete(port));
    port.onMessage.addListener(async ({ id, method, params = {} }) => {
      const response = await this.#handleCall(method, params).then(
        (result) => ({ result: result ?? null }),
        (error) => ({ error: serializeError(error) }),
      );
      if (id !== undefined && this.#pagePorts.has(port)) port.postMessage({ id, ...response });
    });
    void this.publishState();
  }

  /** @param {string} error */
  setConnectionError(error) {
    this.#hostState = undefined;
    this.#connectionError = error;
    void this.publishState();
  }

  /** @param {HostState} state */
  async setHostState(state) {
    const previousRequests = new Map(this.#hostState?.requests.map((request) => [request.id, request]));
    // A request that the user is looking at must not change between display and click.
    const requests = state.requests.filter(isConsistent).map((request) => {
      const previous = previousRequests.get(request.id);
      return !previous || onlyAppendsUrls(request, previous) ? request : previous;
    });
    this.#hostState = { ...state, requests };
    this.#connectionError = null;
    await this.publishState();
    if (requests.some(({ id }) => !previousRequests.has(id)) && (await this.#isServing())) await showApprovalWindow();
  }

  publishState() {
    return this.#withLock(async () => {
      const state = await this.#getState();
      for (const port of this.#pagePorts) port.postMessage({ method: "state", params: state });
      await chrome.action.setBadgeText({ text: this.#connectionError ? "!" : String(state.requests.length || "") });
    });
  }

  async #isServing() {
    const browserId = await this.#browserId;
    return !!this.#hostState?.browsers.some(({ id, serving }) => id === browserId && serving);
  }

  async #getState() {
    const ownGrants = (await listOriginGrants()).map((grant) => ({ ...grant, tool: null }));
    const incognito_blocker = await getIncognitoBlocker();
    const connection = { connected: !!this.#hostState, error: this.#connectionError };
    // The host cannot list a signed-in grant.
    const hostGrants = (this.#hostState?.grants ?? []).filter(({ key }) => !GRANT_KINDS.some((kind) => kind === key));
    return { requests: [], ...this.#hostState, grants: [...ownGrants, ...hostGrants], connection, incognito_blocker };
  }

  /** @param {string} method @param {any} params */
  async #handleCall(method, params) {
    if (method === "state") return this.#getState();
    if (method === "open_to_sign_in") {
      if (!isWebUrl(String(params.url))) throw new Failure("invalid_url", "url must be an http or https URL.");
      return openUserTab(params.url);
    }
    if (method === "revoke" && GRANT_KINDS.includes(params.key)) {
      await revokeGrant(params.key, params.host);
      return this.publishState();
    }
    if (!FORWARDED_METHODS.includes(method)) throw new Failure("invalid_arguments", `There is no method '${method}'.`);
    if (method === "respond") await this.#saveSignedInGrant(params);
    return this.#connection.call(method, params);
  }

  /** @param {{id: string, response: string, shown_count: number}} params */
  async #saveSignedInGrant({ id, response, shown_count }) {
    const request = this.#hostState?.requests.find((request) => request.id === id);
    if (!request)
      throw new Failure("invalid_arguments", "The approval request has expired, or already has a response.");
    if (request.identity === "anonymous" || response === "deny") return;
    if (!(await this.#isServing())) {
      throw new Failure("invalid_arguments", "A signed-in read can be approved only in the browser that will do it.");
    }
    await saveGrant(request, response, shown_count);
    await this.publishState();
  }
}

/** Whether every URL of a signed-in request has the origin that a grant would cover. @param {ApprovalRequest} request */
function isConsistent({ identity, origin, urls }) {
  if (identity === "anonymous") return true;
  return (
    ["signed_in", "pass_through"].includes(identity) &&
    urls.length > 0 &&
    urls.every((url) => isWebUrl(url) && getOrigin(url) === origin)
  );
}

/** @param {ApprovalRequest} request @param {ApprovalRequest} previous */
function onlyAppendsUrls(request, previous) {
  const hasSameScope = request.identity === previous.identity && request.origin === previous.origin;
  return hasSameScope && previous.urls.every((url, index) => request.urls[index] === url);
}
