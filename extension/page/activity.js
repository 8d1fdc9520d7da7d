// The activity panel: recent decisions, newest first, with a button beside each error that the user can resolve.

import { createSignInButton } from "./approvals.js";
import { createGuardedButton } from "./click-guard.js";
import { createElement, createKeyedList, getElement, releaseFocus, setContent } from "./dom.js";
import { RESPONSE_LABELS, createAgentLabel, createUrlLabel, formatTimestamp, sanitizeText } from "./format.js";
import { isExtensionPage } from "./rpc.js";

/** @import { View } from "./dom.js" */
/** @import { ActivityEntry, ActivityReason, CallMethod, State } from "./types.js" */

const MAX_PATH_LENGTH = 120;
/** @type {Record<string, string>} */
const DECISION_LABELS = { allow: "Allowed", deny: "Denied", ask: "Asked", failed: "Failed" };
/** @type {Partial<Record<ActivityReason, string>>} */
const REASON_LABELS = {
  late_response: "you responded earlier",
  ...Object.fromEntries(
    Object.entries(RESPONSE_LABELS).map(([response, label]) => [`user_${response}`, `you chose “${label}”`]),
  ),
};
/** @type {Set<ActivityReason | null>} Denials of a private address that no `local_hosts` rule overrides. */
const NON_OVERRIDABLE_REASONS = new Set(["own_port", "public_to_private"]);

/**
 * Return the function that updates the activity panel.
 * @param {CallMethod} callMethod
 * @param {() => void} updatePage
 */
export function createActivityView(callMethod, updatePage) {
  const list = getElement("activity-rows");
  /** @type {ActivityEntry[]} */
  let displayedEntries = [];
  let hasDeferredUpdate = false;
  /** @type {Set<string>} */
  let allowedEndpoints = new Set();
  const updateRows = createKeyedList(
    list,
    (/** @type {ActivityEntry} */ entry) => JSON.stringify(entry),
    (entry) => createRow(entry, callMethod, () => allowedEndpoints.has(entry.endpoint)),
  );
  for (const type of ["pointerout", "focusout"]) {
    list.addEventListener(type, () => hasDeferredUpdate && setTimeout(updatePage));
  }

  return (/** @type {State} */ { activity = [], grants }) => {
    const localRules = grants.filter(({ key, tool }) => key === "local_hosts" && !tool);
    allowedEndpoints = new Set(localRules.map(({ host }) => host));
    // Each new row moves the buttons and restarts their click guard, so on a busy host they would stay disabled.
    const isButtonTargeted = Boolean(list.querySelector("li:hover button:not([hidden]), button:focus-visible"));
    if (!isButtonTargeted) displayedEntries = activity;
    hasDeferredUpdate = displayedEntries !== activity;
    updateRows(displayedEntries);
    list.hidden = getElement("activity-note").hidden = !displayedEntries.length;
    getElement("activity-empty").hidden = !list.hidden;
  };
}

/**
 * @param {ActivityEntry} entry
 * @param {CallMethod} callMethod
 * @param {() => boolean} isEndpointAllowed
 * @returns {View<ActivityEntry>}
 */
function createRow(entry, callMethod, isEndpointAllowed) {
  const { endpoint, code, reason, verdict } = entry;
  const allowButton =
    code === "private_address" &&
    !NON_OVERRIDABLE_REASONS.has(reason) &&
    createGuardedButton(`Allow ${sanitizeText(endpoint)}`, "small", () => callMethod("allow_local", { endpoint }));
  const allowedNote = createElement("small", "", "Now allowed as a local server");
  const details = createElement(
    "small",
    "",
    entry.identity !== "anonymous" && createElement("span", "identity-badge", "as you"),
    createAgentLabel(entry.agent),
    ` · ${entry.tool} · `,
    createElement("bdi", "", (reason && REASON_LABELS[reason]) ?? sanitizeText(entry.by)),
  );
  const content = createElement(
    "div",
    "row-content",
    createUrlLabel(entry.url, MAX_PATH_LENGTH),
    details,
    allowButton,
    allowButton && allowedNote,
    code === "sign_in_required" && isExtensionPage && createSignInButton(entry.url, callMethod),
  );
  const decisionBadge = createElement("span", `decision-badge ${verdict}`, DECISION_LABELS[verdict] ?? verdict);
  const timeLabel = createElement("small", "");
  return {
    element: createElement("li", "", decisionBadge, content, timeLabel),
    update() {
      setContent(timeLabel, formatTimestamp(entry.time));
      if (!allowButton) return;
      const isAllowed = isEndpointAllowed();
      if (isAllowed) releaseFocus(allowButton);
      allowButton.hidden = isAllowed;
      allowedNote.hidden = !isAllowed;
    },
  };
}
