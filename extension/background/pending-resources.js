// The scripts, style sheets and frames that a page is loading. The content script cannot observe these requests.

import { ALL_URLS, IS_FIREFOX } from "./platform.js";
import { isNoContent } from "./responses.js";
import { isWebUrl } from "./urls.js";

const REQUEST_TIMEOUT_MS = 5000;
// Firefox reports no end for a frame that is blocked or removed before its request is sent.
const FRAME_TIMEOUT_MS = IS_FIREFOX ? 1000 : REQUEST_TIMEOUT_MS;
const EXECUTION_DELAY_MS = 50; // A script that arrived this recently may not have run yet.

export class PendingResources {
  /** @type {Map<string, number>} The deadline of each request. */
  #requestDeadlines = new Map();
  /** @type {Map<number, number>} The deadline of each frame that is about to commit. */
  #frameDeadlines = new Map();
  #lastCompletedAt = 0;

  /** @param {number} tabId @param {import("./platform.js").ListenerGroup} listeners */
  constructor(tabId, listeners) {
    const { webRequest, webNavigation } = chrome;
    const filter = { urls: ALL_URLS, tabId, types: ["script", "stylesheet", "sub_frame"] };
    /** @param {RequestDetails} request */
    const onRequest = ({ requestId }) => void this.#requestDeadlines.set(requestId, Date.now() + REQUEST_TIMEOUT_MS);
    /** @param {RequestDetails} request */
    const onCompleted = (request) => this.#endRequest(request, !isNoContent(request.statusCode));
    /** No further event follows a redirect to another scheme. @param {RequestDetails} request */
    const onRedirect = (request) => void (isWebUrl(request.redirectUrl ?? "") || this.#endRequest(request, false));
    listeners.add(webRequest.onBeforeRequest, onRequest, filter);
    listeners.add(webRequest.onBeforeRedirect, onRedirect, filter);
    listeners.add(webRequest.onCompleted, onCompleted, filter);
    listeners.add(webRequest.onErrorOccurred, (request) => this.#endRequest(request, false), filter);

    // A frame commits some time after its request has ended, and one from a service worker has no request.
    /** @param {FrameDetails} frame */
    const isOwnSubframe = (frame) => frame.tabId === tabId && frame.frameId !== 0 && isWebUrl(frame.url);
    /** @param {FrameDetails} frame */
    const onFrameEnd = (frame) => void (isOwnSubframe(frame) && this.#endFrame(frame.frameId));
    listeners.add(webNavigation.onBeforeNavigate, (frame) => isOwnSubframe(frame) && this.#expectFrame(frame.frameId));
    listeners.add(webNavigation.onCommitted, onFrameEnd);
    // Firefox also reports an error when a frame only moves to another process.
    if (!IS_FIREFOX) listeners.add(webNavigation.onErrorOccurred, onFrameEnd);
  }

  get hasPending() {
    const deadlines = [...this.#requestDeadlines.values(), ...this.#frameDeadlines.values()];
    return deadlines.some((deadline) => Date.now() < deadline);
  }

  get hasTimedOut() {
    const deadlines = [...this.#requestDeadlines.values(), ...(IS_FIREFOX ? [] : this.#frameDeadlines.values())];
    return deadlines.some((deadline) => Date.now() >= deadline);
  }

  get hasJustCompleted() {
    return Date.now() - this.#lastCompletedAt <= EXECUTION_DELAY_MS;
  }

  /** @param {RequestDetails} request @param {boolean} hasContent */
  #endRequest({ requestId, type, frameId }, hasContent) {
    if (this.#requestDeadlines.delete(requestId)) this.#lastCompletedAt = Date.now();
    if (type !== "sub_frame" || !this.#frameDeadlines.has(frameId)) return;
    if (hasContent) this.#expectFrame(frameId);
    else this.#endFrame(frameId);
  }

  /** @param {number} frameId */
  #expectFrame(frameId) {
    this.#frameDeadlines.set(frameId, Date.now() + FRAME_TIMEOUT_MS);
  }

  /** @param {number} frameId */
  #endFrame(frameId) {
    if (this.#frameDeadlines.delete(frameId)) this.#lastCompletedAt = Date.now();
  }
}
