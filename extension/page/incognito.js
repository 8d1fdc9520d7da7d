// Explains why a Chromium browser renders anonymous pages headless, and how to enable "Allow in Incognito".
// The first-run view and the settings panel each have one notice, cloned from a template in index.html.

import { createElement, createKeyedList, getElement } from "./dom.js";

/** @import { IncognitoBlocker, RunAction } from "./types.js" */
/** @typedef {{browserName: string, blocker: IncognitoBlocker | null | undefined}} IncognitoStatus */

const FALLBACK_NOTE = "anonymous pages render in a separate headless instance";
/** @type {Record<IncognitoBlocker, string>} */
const BLOCKER_DESCRIPTIONS = {
  not_allowed: `“Allow in Incognito” is off, so ${FALLBACK_NOTE}.`,
  proxy_controlled:
    `A policy or another extension controls the proxy setting, so ${FALLBACK_NOTE}. ` +
    "“Allow in Incognito” does not change that.",
  user_window: `You have an incognito window open, so ${FALLBACK_NOTE} until you close it.`,
};

/**
 * Append a notice to `container`, and return the function that updates it. `container` is hidden if nothing is blocked.
 * @param {HTMLElement} container
 * @param {RunAction} runAction
 */
export function createIncognitoNotice(container, runAction) {
  const template = /** @type {HTMLTemplateElement} */ (getElement("incognito-template"));
  container.append(template.content.cloneNode(true));
  const getByClass = (/** @type {string} */ className) =>
    /** @type {HTMLElement} */ (container.getElementsByClassName(className)[0]);

  const updateStatuses = createKeyedList(
    getByClass("incognito-statuses"),
    (/** @type {IncognitoStatus} */ status) => JSON.stringify(status),
    (status) => ({ element: createStatusLine(status) }),
  );
  const detailsButton = getByClass("open-extension-details");
  detailsButton.addEventListener("click", () => runAction(openExtensionDetails));

  /**
   * @param {IncognitoStatus[]} statuses
   * @param {IncognitoBlocker | null | undefined} ownBlocker For the current browser. Undefined on loopback.
   */
  return (statuses, ownBlocker) => {
    const blockedStatuses = statuses.filter(({ blocker }) => blocker);
    container.hidden = !blockedStatuses.length;
    updateStatuses(blockedStatuses);
    getByClass("incognito-instructions").hidden = !statuses.some(({ blocker }) => blocker === "not_allowed");
    // The button can open only this browser's settings.
    detailsButton.hidden = ownBlocker !== "not_allowed";
  };
}

/** @param {IncognitoStatus} status */
function createStatusLine({ browserName, blocker }) {
  const nameLabel = createElement("strong", "", createElement("bdi", "", browserName), ": ");
  return createElement("p", "", nameLabel, blocker && BLOCKER_DESCRIPTIONS[blocker]);
}

/** A link cannot navigate to a chrome:// URL, but the tabs API can. */
function openExtensionDetails() {
  return chrome.tabs.create({ url: `chrome://extensions/?id=${chrome.runtime.id}` });
}
