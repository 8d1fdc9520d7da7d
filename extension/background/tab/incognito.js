// The tab of an anonymous read in Chromium: the only tab of a new incognito session.

import { sleep } from "../async.js";
import { AnonymousFilter } from "../filter/chromium-anonymous.js";
import { acquireSession, releaseSession } from "../incognito/pool.js";
import { removeTab, UNLOAD_GRACE_MS } from "../platform.js";
import { Tab } from "./base.js";
import { TabQueue } from "./queue.js";

const QUEUE_TIMEOUT_MS = 1000; // After this, the headless renderer, which runs pages in parallel, is faster.
const TEARDOWN_DELAY_MS = 30; // So that replacing the window does not compete with converting the page.

const queue = new TabQueue(1); // Concurrent reads would share the session's cookies, storage and connections.

export class IncognitoTab extends Tab {
  /** @type {import("../incognito/session.js").IncognitoSession | undefined} */
  #session;

  /** @param {Authorizer} authorizer */
  static acquireSlot({ request, signal }) {
    if (!request.has_fallback) return queue.acquire(request.agent, signal);
    return queue.acquire(request.agent, AbortSignal.any([signal, AbortSignal.timeout(QUEUE_TIMEOUT_MS)]));
  }

  /** @param {Authorizer} authorizer */
  constructor(authorizer) {
    super(authorizer, []);
  }

  async create() {
    const session = (this.#session = await acquireSession(this.authorizer.request.proxy_port));
    session.aborted.catch(this.abortDeferred.reject);
    await session.startRead();
    this.id = session.tabId;
    this.proxy = session.proxy;
    return new AnonymousFilter(this.id, this.authorizer);
  }

  /** Returns at once, so that the next read can wait for the session without a timeout. */
  async destroy() {
    const session = this.#session;
    if (session) releaseSession(session, this.#closeSession(session));
  }

  /**
   * If the user joins the session, its proxy setting is cleared, so the page must be unable to send by then.
   * @param {import("../incognito/session.js").IncognitoSession} session
   */
  async #closeSession(session) {
    if (!session.isAborted) await sleep(TEARDOWN_DELAY_MS);
    const [isCspInjected] = await Promise.all([
      this.blockTraffic().catch(() => true), // It rejects only if no page was loaded.
      this.authorizer.closeProxy(session.proxy),
    ]);
    if (!isCspInjected) await Promise.all([removeTab(this.id), sleep(UNLOAD_GRACE_MS)]);
    await session.close().finally(() => this.removeFilter());
  }
}
