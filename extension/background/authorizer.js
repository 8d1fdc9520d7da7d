// Authorizes the requests of one read. The host decides on hosts and addresses; signed-in grants are checked here.

import { createDeferred } from "./async.js";
import { Failure } from "./failure.js";
import { claimGrant, getOriginGrant } from "./grants.js";
import { getOrigin, isWebUrl, stripFragment } from "./urls.js";

const createNoGrantError = () => new Failure("user_denied", "The user has not granted this signed-in read.");

export class Authorizer {
  /** When to stop waiting for the page, as a `Date.now()` value. Time spent waiting for the user postpones it. */
  deadline = 0;
  /** @type {string[]} */
  deniedHosts = [];
  /** @type {Set<string>} */
  #authorizedUrls = new Set();
  #cancellation = /** @type {PromiseWithResolvers<never>} */ (createDeferred());
  #connection;

  /**
   * @param {import("./connection.js").HostConnection} connection
   * @param {ReadRequest} request
   * @param {AbortSignal} signal
   */
  constructor(connection, request, signal) {
    this.#connection = connection;
    this.request = request;
    this.signal = signal;
    signal.addEventListener("abort", () => this.#cancellation.reject(signal.reason));
  }

  /** @template T @param {Promise<T>} promise */
  raceWithCancellation(promise) {
    return Promise.race([this.#cancellation.promise, promise]);
  }

  /**
   * Resolves when this hop may be sent. The user may be asked. Returns true if an anonymous read moves between public
   * and private, in which case the host has closed its proxy session.
   * @param {string} url @param {boolean} [isPost] @returns {Promise<boolean>}
   */
  async authorizeHop(url, isPost = false) {
    for (;;) {
      const grant = await this.#claimGrant(url);
      const result = await this.#callHost("authorize_hop", { url, is_post: isPost, grant });
      if (!result) continue; // The user has responded, so the grants may have changed.
      const isGranted = grant === "signed_in" || (grant === "pass_through" && this.#authorizedUrls.size > 0);
      if (!isWebUrl(url) || (this.request.signed_in && !isGranted)) throw createNoGrantError();
      this.#authorizedUrls.add(stripFragment(new URL(url).href));
      this.deadline = Date.now() + result.timeout_ms;
      this.deniedHosts = result.denied_hosts;
      return result.changes_zone;
    }
  }

  /** Throw if a signed-in hop was denied or revoked while it waited for a tab. @param {string} url */
  async recheckHop(url) {
    await this.checkUrl(url);
    const grant = await this.#claimGrant(url);
    if (!grant || grant === "signed_in_denied") throw createNoGrantError();
  }

  /** @param {string} url */
  isAuthorized(url) {
    return this.#authorizedUrls.has(stripFragment(url));
  }

  /** Throw if the policy refuses `url`, or the `address` that responded. @param {string} url @param {string} [address] */
  async checkUrl(url, address) {
    await this.#callHost("check_url", { url, address });
  }

  /**
   * Whether the page may load from the origin of `url`, at `address` if the browser has already connected. In an
   * anonymous read, the proxy connects to that origin only after this call.
   * @param {string} url @param {string} [address] @returns {Promise<boolean>}
   */
  authorizeSubresource(url, address) {
    return this.#callHost("authorize_subresource", { url: getOrigin(url), address });
  }

  /** Whether a frame could be read directly, with the same identity and no approval request. @param {string} url */
  async isFrameReadable(url) {
    const origin = getOrigin(url); // The host might refuse to parse the whole URL.
    if (this.request.signed_in) return (await getOriginGrant(origin)) === "signed_in";
    return /** @type {boolean} */ (await this.#callHost("is_frame_readable", { url: origin }));
  }

  /** A cross-origin frame loads only if it is readable, or serves single sign-on. @param {string} url */
  async authorizeFrame(url) {
    const isPassThrough = this.request.signed_in && (await getOriginGrant(getOrigin(url))) === "pass_through";
    return (isPassThrough || (await this.isFrameReadable(url))) && this.authorizeSubresource(url);
  }

  /** Whether this hop's response may go to the agent. @param {string} url */
  async isReturnable(url) {
    return !this.request.signed_in || (await this.#claimGrant(url)) === "signed_in";
  }

  /** @param {string} url */
  async checkReturnable(url) {
    if (await this.isReturnable(url)) return;
    throw new Failure(
      "sign_in_required",
      `The read ended at ${getOrigin(url)}, which it may only pass through. The user is probably not signed in.`,
      "Ask the user to sign in, with Open to sign in on Pagegate's page, then call again.",
    );
  }

  /** Open a proxy session for the latest hop. Throws if that was denied meanwhile. @param {ProxyLogin} proxy */
  async openProxy({ password }) {
    await this.#callHost("open_proxy", { password });
  }

  /** End the proxy's connections. The host has done so already if the read is over. @param {ProxyLogin} proxy */
  async closeProxy({ password }) {
    await this.#connection.call("close_proxy", { read_id: this.request.read_id, password }).catch(() => {});
  }

  /** @param {string} url */
  async #claimGrant(url) {
    if (!this.request.signed_in || !isWebUrl(url)) return null;
    return claimGrant(stripFragment(new URL(url).href), this.request.ticket);
  }

  /** @param {string} method @param {object} params */
  async #callHost(method, params) {
    this.signal.throwIfAborted();
    return this.raceWithCancellation(this.#connection.call(method, { read_id: this.request.read_id, ...params }));
  }
}
