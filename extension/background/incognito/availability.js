// Whether Chromium's one incognito session can be used for an anonymous read.

import { Failure } from "../failure.js";
import { IS_FIREFOX } from "../platform.js";
import { hasUserTab } from "./session.js";

/** @returns {Promise<"not_allowed" | "proxy_controlled" | "user_window" | null>} */
export async function getIncognitoBlocker() {
  if (IS_FIREFOX) return null;
  const [isAllowed, { levelOfControl, value }, isInUse] = await Promise.all([
    chrome.extension.isAllowedIncognitoAccess(),
    chrome.proxy.settings.get({}),
    hasUserTab(),
  ]);
  // An extension that was installed before ours shows only in the mode.
  const hasCustomProxy = value.mode === "fixed_servers" || value.mode === "pac_script";
  if (hasCustomProxy || !levelOfControl.endsWith("by_this_extension")) return "proxy_controlled";
  if (!isAllowed) return "not_allowed";
  return isInUse ? "user_window" : null;
}

/** The message omits the blocker: an agent must not learn that the user is browsing in incognito. */
export async function checkIncognitoAvailable() {
  if (await getIncognitoBlocker()) {
    throw new Failure("browser_unavailable", "The browser cannot isolate an anonymous read. See `pagegate doctor`.");
  }
}

/** Chromium reloads the extension when "Allow in Incognito" changes, so that needs no listener. @param {() => void} onChange */
export function watchIncognitoBlocker(onChange) {
  /** @type {string | null | undefined} */
  let previous;
  const notifyIfChanged = async () => {
    const blocker = await getIncognitoBlocker();
    if (blocker !== previous) onChange();
    previous = blocker;
  };
  // These listeners also restart a stopped background script, whose cleanup releases the user's new incognito window.
  chrome.tabs.onCreated.addListener(({ incognito }) => void (incognito && notifyIfChanged()));
  chrome.windows.onRemoved.addListener(() => void notifyIfChanged());
  chrome.proxy.settings.onChange.addListener(() => void notifyIfChanged());
}
