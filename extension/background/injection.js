// Injects the content script into our tabs, and calls its API.

import { RefCountedResource, sleep } from "./async.js";
import { IS_FIREFOX } from "./platform.js";

const TICK_INTERVAL_MS = 12;
const MIN_POLL_DELAY_MS = 5;
const MAX_POLL_DELAY_MS = 60;

/** @typedef {"MAIN" | "ISOLATED"} World */

// Not a JSON module import: with one, Chromium fails to restart the background script after stopping it.
/** @type {Promise<Record<World, string[]>>} */
const contentFiles = fetch("/content/files.json").then((response) => response.json());

/** @param {World} world */
const listScriptPaths = async (world) => (await contentFiles)[world].map((name) => `/content/${name}`);

/**
 * A script cannot be registered for one tab, and an injection on commit runs after the page's own scripts. So it is
 * registered for all pages during a read, and content/bootstrap.js stops it in any tab that is not ours.
 */
export const contentScriptRegistration = new RefCountedResource(
  async () =>
    chrome.scripting.registerContentScripts([
      {
        id: "content",
        js: await listScriptPaths("MAIN"),
        world: "MAIN",
        runAt: "document_start",
        matches: ["http://*/*", "https://*/*"],
        matchOriginAsFallback: true,
        allFrames: true,
        persistAcrossSessions: false,
      },
    ]),
  () => chrome.scripting.unregisterContentScripts(),
);

/** One frame of one of our tabs. */
export class Frame {
  #target;
  #frameId;

  /** With a `documentId`, nothing runs in a later document of the frame. @param {FrameDetails} frame */
  constructor({ tabId, frameId, documentId }) {
    this.#frameId = frameId;
    this.#target = documentId ? { tabId, documentIds: [documentId] } : { tabId, frameIds: [frameId] };
  }

  /** @param {IdleOptions} options @returns {Promise<IdleResult>} */
  async waitForIdle(options) {
    const controller = new AbortController();
    // In Firefox, a call into a frame that is removed stays pending forever, but the ticks fail.
    const ticks = IS_FIREFOX ? [this.#sendTicks(controller.signal)] : [];
    return Promise.race([this.#pollUntilIdle(options), ...ticks]).finally(() => controller.abort());
  }

  /** Drive the timers of content/scheduler.js. @param {AbortSignal} signal @returns {Promise<never>} */
  async #sendTicks(signal) {
    const addTickListener = () => {
      globalThis.pagegateTickListener ??= () => void performance.dispatchEvent(new Event("pagegate-tick"));
      chrome.runtime.onMessage.addListener(globalThis.pagegateTickListener);
    };
    await this.#callFunction("ISOLATED", addTickListener, null);
    for (; ; await sleep(TICK_INTERVAL_MS)) {
      signal.throwIfAborted();
      await chrome.tabs.sendMessage(this.#target.tabId, "tick", { frameId: this.#frameId });
    }
  }

  /** @param {IdleOptions} options @returns {Promise<IdleResult>} */
  async #pollUntilIdle(options) {
    /** @param {IdleOptions} options */
    const pollIdle = (options) => {
      if (Object.hasOwn(globalThis, "__pagegate")) return __pagegate.pollIdle(options);
      // Firefox can run this call before the registered script, and a late injection intercepts no navigation.
      return window === top && document.readyState === "loading" ? "loading" : null;
    };
    let hasInjected = false;
    for (let delayMs = MIN_POLL_DELAY_MS; ; delayMs = Math.min(2 * delayMs, MAX_POLL_DELAY_MS)) {
      const result = await this.#callFunction("MAIN", pollIdle, options);
      if (result === "loading") await sleep(delayMs);
      else if (result || hasInjected) return result ?? { isIdle: false };
      else {
        // A cross-origin frame without a secure context cannot detect our tab, so it is instrumented late.
        await this.#callFunction("MAIN", () => void (globalThis.pagegateMode = "observe"), null);
        await this.#injectContentScript("MAIN");
        hasInjected = true;
      }
    }
  }

  /** The isolated world can access closed shadow roots, and the page cannot modify it. @param {boolean} isChildFrame */
  async serialize(isChildFrame) {
    await this.#injectContentScript("ISOLATED");
    const frame = await this.#callFunction("ISOLATED", (isChild) => __pagegate.serialize(isChild), isChildFrame);
    if (!frame) throw new Error("the frame could not be serialized");
    return frame;
  }

  hasServiceWorker() {
    return this.#callFunction("ISOLATED", () => !!navigator.serviceWorker?.controller, null);
  }

  /** Block every further request. A page cannot remove a policy, and frames that it creates later inherit it. */
  async injectBlockingCsp() {
    const addPolicy = () => {
      const policy = { httpEquiv: "content-security-policy", content: "default-src 'none'" };
      const head = document.head ?? document.documentElement.appendChild(document.createElement("head"));
      return !!head.appendChild(Object.assign(document.createElement("meta"), policy));
    };
    if (!(await this.#callFunction("ISOLATED", addPolicy, null))) throw new Error("the CSP could not be injected");
  }

  /** @param {string} url */
  async submitForm(url) {
    await this.#callFunction("MAIN", (url) => __pagegate.submitForm(url), url);
  }

  /** @param {World} world */
  async #injectContentScript(world) {
    const files = await listScriptPaths(world);
    await chrome.scripting.executeScript({ target: this.#target, world, files, injectImmediately: true });
  }

  /**
   * @template A, R
   * @param {World} world @param {(argument: A) => R} func @param {A} argument
   * @returns {Promise<Awaited<R> | undefined>}
   */
  async #callFunction(world, func, argument) {
    const args = /** @type {[A]} */ ([argument]);
    const injection = { target: this.#target, world, func, args, injectImmediately: true };
    const [injectionResult] = await chrome.scripting.executeScript(injection);
    return /** @type {Awaited<R> | undefined} */ (injectionResult?.result);
  }
}
