// Waits until a loaded page is idle, and serializes it with those of its frames that may be read.

import { sleep } from "./async.js";
import { createTooLargeError, Failure } from "./failure.js";
import { Frame } from "./injection.js";
import { Redirect } from "./navigation.js";
import { getOrigin, isWebUrl } from "./urls.js";

const MAX_FRAMES = 20;
const FRAME_TIMEOUT_MS = 5000;
const HANG_TIMEOUT_MS = 600; // A frame that has not responded this long after its deadline is omitted.
const SRCDOC_URL = "about:srcdoc";

/** @typedef {import("./navigation.js").Navigation} Navigation */

/**
 * Returns whether `frame` became idle before `deadline`.
 * @param {Tab} tab @param {Navigation} navigation @param {Frame} frame @param {number} deadline
 * @param {string} [refreshHeader]
 */
export async function waitForIdle(tab, navigation, frame, deadline, refreshHeader) {
  const maxTextLength = tab.authorizer.request.max_bytes;
  for (;;) {
    const timeoutMs = Math.max(0, deadline - Date.now());
    const options = { timeoutMs, maxTextLength, ...(refreshHeader && { refreshHeader }) };
    // The result comes from the page's own world, so its types are not trusted.
    const { isIdle, isTooLarge, redirect } = await navigation.raceWithNavigation(frame.waitForIdle(options));
    if (redirect) throw new Redirect(String(redirect.url), !!redirect.isPost);
    if (isTooLarge) throw createTooLargeError(maxTextLength);
    if (Date.now() >= deadline) return !!isIdle;
    if (!(await navigation.waitForResources(deadline))) return !!isIdle && !navigation.hasTimedOutResource;
  }
}

/** @param {Tab} tab @param {Navigation} navigation @param {FrameDetails} mainFrame @param {boolean} isIdle */
export async function capturePage(tab, navigation, mainFrame, isIdle) {
  const { authorizer } = tab;
  const maxHtmlLength = authorizer.request.max_bytes;
  let frameCount = 0;
  let htmlLength = 0;

  /** @param {FrameDetails} frame @returns {Promise<SerializedFrame>} */
  async function serializeFrame(frame) {
    const serialized = await navigation.raceWithNavigation(new Frame(frame).serialize(frame !== mainFrame));
    const { url, html, frames } = serialized;
    const hasNavigated = isWebUrl(url) ? getOrigin(url) !== getOrigin(frame.url) : url !== frame.url;
    if (hasNavigated) throw new Error("the frame navigated");
    if ((htmlLength += html.length) > maxHtmlLength) throw createTooLargeError(maxHtmlLength);
    if (!frames.length) return serialized;
    await navigation.waitForResources(authorizer.deadline); // A busy browser may report a new frame only now.
    const allFrames = (await chrome.webNavigation.getAllFrames({ tabId: tab.id })) ?? [];
    // The content script inlines a srcdoc frame, unless a sandbox denies it access.
    const hasSandboxedSrcdoc = frames.some(({ src }) => src === SRCDOC_URL);
    const childFrames = allFrames.filter(
      ({ parentFrameId, errorOccurred, url }) =>
        parentFrameId === frame.frameId &&
        !errorOccurred &&
        (isWebUrl(url) || (hasSandboxedSrcdoc && url === SRCDOC_URL)),
    );
    const children = await Promise.all(childFrames.map((child) => serializeChild({ ...child, tabId: tab.id })));
    return { ...serialized, children: children.flat() };
  }

  /** @param {FrameDetails} frame @returns {Promise<SerializedFrame[]>} Empty if the frame is omitted. */
  async function serializeChild(frame) {
    const isSrcdoc = frame.url === SRCDOC_URL;
    if (navigation.errorFrameIds.has(frame.frameId) || !(isSrcdoc || (await isReadable(frame.url)))) return [];
    try {
      if (++frameCount > MAX_FRAMES) throw new Error(`the page has more than ${MAX_FRAMES} frames`);
      if (!isSrcdoc && !(await waitForChild(frame))) isIdle = false;
      return [await serializeFrame(frame)];
    } catch (error) {
      if (error instanceof Failure && error.code === "too_large") throw error;
      // A frame that navigated meanwhile is read at its new URL.
      const current = await chrome.webNavigation.getFrame({ tabId: tab.id, frameId: frame.frameId }).catch(() => null);
      if (current && current.url !== frame.url && isWebUrl(current.url) && !current.errorOccurred) {
        return serializeChild({ ...frame, ...current });
      }
      isIdle = false; // If the main frame navigated, `waitForAddressChecks` throws.
      return [];
    }
  }

  /** @param {FrameDetails} frame */
  function waitForChild(frame) {
    const deadline = Math.min(authorizer.deadline, Date.now() + FRAME_TIMEOUT_MS);
    const timeout = sleep(deadline - Date.now() + HANG_TIMEOUT_MS).then(() => {
      throw new Error("the frame is unresponsive");
    });
    return Promise.race([waitForIdle(tab, navigation, new Frame(frame), deadline), timeout]);
  }

  /** @param {string} url */
  async function isReadable(url) {
    if (!(await authorizer.isFrameReadable(url))) return false;
    return getOrigin(url) === getOrigin(mainFrame.url) || authorizer.authorizeSubresource(url);
  }

  const frame = await serializeFrame(mainFrame);
  await navigation.waitForAddressChecks();
  return { frame, isIdle };
}
