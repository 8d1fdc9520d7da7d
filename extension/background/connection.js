// The RPC connection to the host, through the relay that the browser starts. See docs/extension-protocol.md.

import { createTooLargeError, Failure, serializeError } from "./failure.js";

const NATIVE_HOST_NAME = "pagegate";
const MAX_PART_LENGTH = 500_000; // Firefox is very slow past 4 MiB a message, and a character can take six bytes.
const MAX_MESSAGE_BYTES = 64 << 20; // Past this the host closes the connection, which would end every other read.

/** @typedef {(method: string, params: any, signal: AbortSignal) => Promise<unknown>} CallHandler */

export class HostConnection {
  /** @type {chrome.runtime.Port | undefined} */
  #port;
  #isConnected = false;
  #lastCallId = 0;
  /** @type {Map<number, PromiseWithResolvers<any>>} */
  #outgoingCalls = new Map();
  /** @type {Map<number, AbortController>} */
  #incomingCalls = new Map();
  /** @type {string[]} */
  #receivedParts = [];
  #handleCall;
  #onStatusChange;

  /**
   * @param {CallHandler} handleCall
   * @param {(error: string | null) => void} onStatusChange Gets null when the host is connected.
   */
  constructor(handleCall, onStatusChange) {
    this.#handleCall = handleCall;
    this.#onStatusChange = onStatusChange;
  }

  get isConnected() {
    return this.#isConnected;
  }

  /** Idempotent. While the port is open, the browser keeps the background script running. */
  open() {
    if (this.#port) return;
    const port = (this.#port = chrome.runtime.connectNative(NATIVE_HOST_NAME));
    port.onMessage.addListener((message) => this.#receive(message));
    port.onDisconnect.addListener(() => {
      const { error = chrome.runtime.lastError } = /** @type {{error?: Error}} */ (port);
      this.#port = undefined;
      const message = `The browser could not run Pagegate's relay. Run \`pagegate install\`. ${error?.message ?? ""}`;
      this.#onDisconnect(message.trim());
    });
  }

  /** @param {string} method @param {object} params @returns {Promise<any>} */
  async call(method, params) {
    if (!this.#isConnected) throw createDisconnectedError(); // The relay would drop the call.
    const id = ++this.#lastCallId;
    const response = Promise.withResolvers();
    this.#outgoingCalls.set(id, response);
    try {
      this.#send({ id, method, params });
      return await response.promise;
    } finally {
      this.#outgoingCalls.delete(id);
    }
  }

  /** @param {string} error */
  #onDisconnect(error) {
    this.#isConnected = false;
    this.#receivedParts = [];
    for (const response of this.#outgoingCalls.values()) response.reject(createDisconnectedError());
    for (const controller of this.#incomingCalls.values()) controller.abort();
    this.#incomingCalls.clear();
    this.#onStatusChange(error);
  }

  /** @param {any} message */
  #receive(message) {
    const { id, method, params, error } = message;
    if ("part" in message) {
      this.#receivedParts.push(message.part);
      if (message.last) this.#receive(JSON.parse(this.#receivedParts.splice(0).join("")));
    } else if (method === "link") {
      this.#isConnected = params.connected;
      if (params.connected) this.#onStatusChange(null);
      else this.#onDisconnect(params.error);
    } else if (method === "cancel") this.#incomingCalls.get(params.id)?.abort();
    else if (method) void this.#dispatch(id, method, params);
    else if (error) this.#outgoingCalls.get(id)?.reject(new Failure(error.code, error.message, error.suggestion));
    else this.#outgoingCalls.get(id)?.resolve(message.result);
  }

  /** @param {number | undefined} id @param {string} method @param {unknown} params */
  async #dispatch(id, method, params) {
    const controller = new AbortController();
    if (id !== undefined) this.#incomingCalls.set(id, controller);
    const response = await this.#handleCall(method, params, controller.signal).then(
      (result) => ({ result }),
      (error) => ({ error: serializeError(error) }),
    );
    // After a reconnection, the same ID may belong to a call from the next host process.
    if (id === undefined || this.#incomingCalls.get(id) !== controller) return;
    this.#incomingCalls.delete(id);
    if (!controller.signal.aborted) this.#send({ id, ...response });
  }

  /** @param {{id: number} & Record<string, unknown>} message @returns {void} */
  #send(message) {
    const text = JSON.stringify(message);
    if (text.length <= MAX_PART_LENGTH) return this.#port?.postMessage(message);
    if (new Blob([text]).size > MAX_MESSAGE_BYTES) {
      return this.#send({ id: message.id, error: serializeError(createTooLargeError(MAX_MESSAGE_BYTES)) });
    }
    for (let start = 0, end; start < text.length; start = end) {
      end = start + MAX_PART_LENGTH;
      if (/[\ud800-\udbff]/.test(text.charAt(end - 1))) end++; // A lone surrogate cannot be encoded as UTF-8.
      this.#port?.postMessage({ part: text.slice(start, end), last: end >= text.length });
    }
  }
}

const createDisconnectedError = () => new Failure("browser_unavailable", "Pagegate's host is not connected.");
