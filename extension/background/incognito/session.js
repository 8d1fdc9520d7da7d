// Chromium's incognito session, as a minimized popup window whose traffic passes the host's proxy.
//
// An extension cannot clear an incognito session's storage, so each read gets a new one: Chromium destroys the
// session when its last window closes. A profile has only one, which the user's incognito windows share.
// A popup has no editable address bar and accepts no other tab, and it takes a third of a normal window's CPU time.

import { createDeferred, sleep } from "../async.js";
import { Failure } from "../failure.js";
import { ALL_URLS, ListenerGroup, removeTab, UNLOAD_GRACE_MS } from "../platform.js";
import { WEBRTC_POLICY } from "../privacy.js";
import { createProxyLogin, LOGIN_URL } from "../proxy.js";

const TAB_ID_KEY = "incognito tab"; // In local storage, which outlives a reload of the extension.
const COOKIE_STORE_ID = "1";
const SCOPE = "incognito_session_only";
const DESTRUCTION_TIMEOUT_MS = 2000; // Chromium waits up to one second for the session's renderers to exit.
const DESTRUCTION_POLL_MS = 5;
const LOGIN_TIMEOUT_MS = 5000;

/** @type {IncognitoSession | undefined} */
let currentSession;

const createUnavailableError = () => new Failure("browser_unavailable", "The browser's anonymous session was aborted.");

/** Whether an incognito tab exists that Pagegate did not open. */
export async function hasUserTab() {
  const tabs = (await chrome.tabs.query({})).filter(({ incognito }) => incognito);
  if (!tabs.length) return false;
  const session = currentSession;
  await session?.windowCreation;
  return tabs.some(({ id }) => id !== session?.tabId);
}

/** The cookie store exists exactly as long as the session, which outlives its last window by a moment. */
const doesSessionExist = () =>
  chrome.cookies.get({ storeId: COOKIE_STORE_ID, url: "https://pagegate.invalid/", name: "probe" }).then(
    () => true,
    () => false,
  );

/** Returns false if the session is the user's, or outlives the timeout. */
async function waitForDestruction() {
  for (
    const deadline = Date.now() + DESTRUCTION_TIMEOUT_MS;
    await doesSessionExist();
    await sleep(DESTRUCTION_POLL_MS)
  ) {
    if (Date.now() > deadline || (await hasUserTab())) return false;
  }
  return true;
}

async function controlsProxy() {
  return (await chrome.proxy.settings.get({ incognito: true })).levelOfControl === "controlled_by_this_extension";
}

/** Only needed if the user has joined the session: otherwise the settings end with it. */
async function clearSettings() {
  const { networkPredictionEnabled, webRTCIPHandlingPolicy } = chrome.privacy.network;
  const settings = [chrome.proxy.settings, networkPredictionEnabled, webRTCIPHandlingPolicy];
  await Promise.allSettled(settings.map((setting) => setting.clear({ scope: SCOPE })));
}

/** Call only before the user's tabs can reach the network, so that every cookie is the page's. */
async function removeCookies() {
  const cookies = await chrome.cookies.getAll({ storeId: COOKIE_STORE_ID, partitionKey: {} });
  const removals = cookies.map(({ name, domain, path, storeId, partitionKey }) =>
    chrome.cookies.remove({ url: `https://${domain.replace(/^\./, "")}${path}`, name, storeId, partitionKey }),
  );
  await Promise.allSettled(removals);
}

/** Close the session of a background script that was stopped. */
export async function closeStaleSession() {
  const { [TAB_ID_KEY]: tabId } = await chrome.storage.local.get(TAB_ID_KEY);
  if (typeof tabId === "number" && (await chrome.tabs.get(tabId).catch(() => undefined))?.incognito) {
    await removeTab(tabId);
    if (!(await waitForDestruction())) {
      await sleep(UNLOAD_GRACE_MS);
      // While the proxy setting is still ours, the user's tabs have loaded nothing.
      if (await controlsProxy()) await removeCookies();
    }
  }
  await clearSettings();
  await chrome.storage.local.remove(TAB_ID_KEY);
}

/** Call `open`, and then `close` even if that rejects. Only one instance may be open at a time. */
export class IncognitoSession {
  tabId = -1;
  /** @type {Promise<unknown> | undefined} Resolves when `tabId` is known. */
  windowCreation;
  #abortDeferred = /** @type {PromiseWithResolvers<never>} */ (createDeferred());
  #listeners = new ListenerGroup();
  /** @type {Promise<void> | undefined} */
  #closing;
  /** @type {Set<string>} */
  #challengedRequestIds = new Set();
  #isAborted = false;
  #isJoinedByUser = false;
  #isUsed = false;

  /** @param {number} proxyPort */
  constructor(proxyPort) {
    this.proxy = createProxyLogin(proxyPort);
  }

  /** Rejects when the user joins the session, the tab is closed, or the proxy setting is overridden. */
  get aborted() {
    return this.#abortDeferred.promise;
  }

  get isAborted() {
    return this.#isAborted;
  }

  async open() {
    if (!(await waitForDestruction())) throw createUnavailableError();
    currentSession = this;
    this.#listeners.add(chrome.tabs.onCreated, async (/** @type {chrome.tabs.Tab} */ { id, incognito }) => {
      await this.windowCreation;
      if (incognito && id !== this.tabId) this.#markJoinedByUser();
    });
    const onChallenge = (/** @type {RequestDetails} */ details) => this.#onChallenge(details);
    this.#listeners.add(chrome.webRequest.onAuthRequired, onChallenge, { urls: ALL_URLS }, ["blocking"]);
    this.#listeners.add(chrome.tabs.onRemoved, (id) => id === this.tabId && this.#abort());
    const creation = chrome.windows
      .create({ url: "about:blank", incognito: true, type: "popup", state: "minimized", focused: false })
      .then((window) => (this.tabId = window?.tabs?.[0].id ?? -1));
    this.windowCreation = creation.catch(() => {});
    await creation;
    const { networkPredictionEnabled, webRTCIPHandlingPolicy } = chrome.privacy.network;
    const [isJoined] = await Promise.all([
      hasUserTab(),
      chrome.storage.local.set({ [TAB_ID_KEY]: this.tabId }),
      chrome.tabs.update(this.tabId, { muted: true }),
      networkPredictionEnabled.set({ scope: SCOPE, value: false }),
      webRTCIPHandlingPolicy.set({ scope: SCOPE, value: WEBRTC_POLICY }),
    ]);
    if (isJoined) this.#markJoinedByUser();
    // `set` has no effect if a policy or another extension controls the setting.
    if ((await webRTCIPHandlingPolicy.get({ incognito: true })).value !== WEBRTC_POLICY) this.#abort();
    await this.#setProxy();
    await this.#logIn();
    // While the session is idle, a window that the user opens must not send its first request to the proxy.
    await chrome.proxy.settings.clear({ scope: SCOPE });
  }

  async startRead() {
    this.#isUsed = true;
    await this.#setProxy();
    const verifyControl = async () => {
      if (!(await controlsProxy())) this.#abort();
    };
    this.#listeners.add(chrome.proxy.settings.onChange, verifyControl);
    await verifyControl();
    this.#throwIfAborted();
  }

  /** Closes only our tab. Idempotent. */
  close() {
    return (this.#closing ??= this.#close());
  }

  async #close() {
    await removeTab(this.tabId);
    // The proxy setting stays until the session is destroyed, since an unloading page can still send requests.
    if (currentSession === this && !(await waitForDestruction())) {
      if (this.#isUsed && this.#isJoinedByUser) await removeCookies().catch(() => {});
      await clearSettings();
    }
    this.#listeners.removeAll();
    await chrome.storage.local.remove(TAB_ID_KEY);
  }

  async #setProxy() {
    this.#throwIfAborted();
    const rules = { singleProxy: { host: this.proxy.address, port: this.proxy.port }, bypassList: ["<-loopback>"] };
    await chrome.proxy.settings.set({ scope: SCOPE, value: { mode: "fixed_servers", rules } });
  }

  /**
   * Only the proxy gets the password, and only once, since a site can send 407 too. A tab of the user's that joins the
   * session gets it as well, instead of a login dialog.
   * @param {RequestDetails} details
   */
  #onChallenge({ isProxy, challenger, requestId, tabId }) {
    const { username, password, address, port } = this.proxy;
    if (!isProxy || challenger?.host !== address || challenger.port !== port) return { cancel: tabId === this.tabId };
    if (this.#challengedRequestIds.has(requestId)) return { cancel: true };
    this.#challengedRequestIds.add(requestId);
    return { authCredentials: { username, password } };
  }

  /** Done in advance, because a page whose own request gets the challenge must be loaded twice. See `Navigation`. */
  async #logIn() {
    const filter = { urls: [LOGIN_URL], tabId: this.tabId };
    const listeners = new ListenerGroup();
    const status = /** @type {PromiseWithResolvers<number | undefined>} */ (createDeferred());
    for (const event of [chrome.webRequest.onResponseStarted, chrome.webRequest.onErrorOccurred]) {
      listeners.add(event, ({ statusCode }) => status.resolve(statusCode), filter);
    }
    try {
      await chrome.tabs.update(this.tabId, { url: LOGIN_URL });
      const statusCode = await Promise.race([status.promise, this.aborted, sleep(LOGIN_TIMEOUT_MS)]);
      if (statusCode !== 204) throw createUnavailableError();
    } finally {
      listeners.removeAll();
    }
  }

  #throwIfAborted() {
    if (this.#isAborted) throw createUnavailableError();
  }

  #markJoinedByUser() {
    this.#isJoinedByUser = true;
    this.#abort();
  }

  #abort() {
    this.#isAborted = true;
    this.#abortDeferred.reject(createUnavailableError());
  }
}
