// The RPC client and its two transports: a runtime port to the background script in the extension, and a WebSocket to
// the host on loopback. Both reconnect with exponential backoff.

/** @import { DisconnectReason, State } from "./types.js" */

/**
 * Opens a connection, and returns the function that sends a message over it.
 * @callback OpenTransport
 * @param {(message: any) => void} onMessage
 * @param {(reason: DisconnectReason) => void} onDisconnect
 * @returns {(message: object) => void}
 */

export const isExtensionPage = Boolean(globalThis.chrome?.runtime?.id);

const PORT_NAME = "owner-api";
const MIN_RECONNECT_DELAY_MS = 250;
const MAX_RECONNECT_DELAY_MS = 5000;
const UNAUTHORIZED_CLOSE_CODE = 4401;
const LINK_FRAGMENT_PREFIX = "#link=";
const SECRET_STORAGE_KEY = "secret";

/**
 * Connect, and return the function that calls a method.
 * @param {(state: State) => void} onState
 * @param {(reason: DisconnectReason) => void} onDisconnect
 * @returns {(method: string, params?: object) => Promise<unknown>}
 */
export function createRpcClient(onState, onDisconnect) {
  /** @type {Map<number, {resolve: (result: unknown) => void, reject: (error: Error) => void}>} */
  const pendingCalls = new Map();
  let lastCallId = 0;

  const openTransport = isExtensionPage ? openPortTransport : openWebSocketTransport;
  const sendMessage = openTransport(
    (message) => {
      if (message.method === "state") return onState(message.params);
      const call = pendingCalls.get(message.id);
      pendingCalls.delete(message.id);
      if (message.error) call?.reject(new Error(message.error.message));
      else call?.resolve(message.result);
    },
    (reason) => {
      for (const call of pendingCalls.values()) {
        call.reject(new Error("The connection closed before the host responded."));
      }
      pendingCalls.clear();
      onDisconnect(reason);
    },
  );

  return (method, params = {}) =>
    new Promise((resolve, reject) => {
      sendMessage({ id: ++lastCallId, method, params });
      pendingCalls.set(lastCallId, { resolve, reject });
    });
}

/** @type {OpenTransport} */
function openPortTransport(onMessage, onDisconnect) {
  const backoff = createBackoff(() => (port = openPort()));
  let port = openPort();

  function openPort() {
    const newPort = chrome.runtime.connect({ name: PORT_NAME });
    newPort.onMessage.addListener((message) => {
      backoff.resetDelay();
      onMessage(message);
    });
    newPort.onDisconnect.addListener(() => {
      // Reading lastError marks it as handled. The browser can stop the service worker, and connecting restarts it.
      void chrome.runtime.lastError;
      onDisconnect("host-unavailable");
      backoff.scheduleRetry();
    });
    return newPort;
  }

  return (message) => port.postMessage(message);
}

/** @type {OpenTransport} */
function openWebSocketTransport(onMessage, onDisconnect) {
  storeLinkSecret();
  // A link pasted into this tab changes only the fragment, which does not reload the page.
  addEventListener("hashchange", () => storeLinkSecret() && location.reload());
  const backoff = createBackoff(() => (socket = openSocket()));
  let socket = openSocket();

  function openSocket() {
    const newSocket = new WebSocket(`ws://${location.host}/page/socket`);
    newSocket.onopen = () => newSocket.send(sessionStorage.getItem(SECRET_STORAGE_KEY) ?? "");
    newSocket.onmessage = ({ data }) => {
      backoff.resetDelay();
      const message = JSON.parse(data);
      // The host exchanges the one-time secret for a session token, which authenticates later connections.
      if (message.method === "authenticated") sessionStorage.setItem(SECRET_STORAGE_KEY, message.params.credential);
      else onMessage(message);
    };
    newSocket.onclose = ({ code }) => {
      if (code === UNAUTHORIZED_CLOSE_CODE) return onDisconnect("unauthorized");
      onDisconnect("host-stopped");
      backoff.scheduleRetry();
    };
    return newSocket;
  }

  return (message) => {
    if (socket.readyState !== WebSocket.OPEN) throw new Error("The host is not connected.");
    socket.send(JSON.stringify(message));
  };
}

/**
 * Move a one-time secret from the URL fragment to sessionStorage, which is private to this tab and origin.
 * Return false if the fragment has none.
 */
function storeLinkSecret() {
  if (!location.hash.startsWith(LINK_FRAGMENT_PREFIX)) return false;
  sessionStorage.setItem(SECRET_STORAGE_KEY, location.hash.slice(LINK_FRAGMENT_PREFIX.length));
  history.replaceState(null, "", location.pathname);
  return true;
}

/** @param {() => void} reconnect */
function createBackoff(reconnect) {
  let delayMs = MIN_RECONNECT_DELAY_MS;
  return {
    resetDelay() {
      delayMs = MIN_RECONNECT_DELAY_MS;
    },
    scheduleRetry() {
      setTimeout(reconnect, delayMs);
      delayMs = Math.min(delayMs * 2, MAX_RECONNECT_DELAY_MS);
    },
  };
}
