// Entry point of the confirmation page: passes each state to the views, and selects the visible ones.
//
// Any local program can open this page with any URL, so the fragment selects a layout and carries no data:
// #popup is the popup that closes itself, #welcome is the first-run view, and other values name a panel.

import { createActivityView } from "./activity.js";
import { createApprovalsView } from "./approvals.js";
import { installClickGuard, restartAllDelays, updateWithClickGuard } from "./click-guard.js";
import { getElement, setContent } from "./dom.js";
import { createGrantsView } from "./grants.js";
import { createIncognitoNotice } from "./incognito.js";
import { createRpcClient } from "./rpc.js";
import { createSettingsView } from "./settings.js";

/** @import { CallMethod, DisconnectReason, RunAction, State } from "./types.js" */
/** @typedef {"connecting" | "connected" | DisconnectReason} ConnectionStatus */

const POPUP_CLOSE_DELAY_MS = 600; // An allowed page often redirects at once to a hostname that also needs approval.
const TIME_LABEL_INTERVAL_MS = 20_000;
/** @type {DisconnectReason[]} */
const DISCONNECT_REASONS = ["host-unavailable", "host-stopped", "unauthorized"];
/** @type {State} */
const EMPTY_STATE = { requests: [], grants: [] };

let state = EMPTY_STATE;
/** @type {ConnectionStatus} */
let connectionStatus = "connecting";
/** @type {ReturnType<typeof setTimeout> | undefined} */
let closeTimer;

const sendCall = createRpcClient(
  (newState) => setState(newState, getConnectionStatus(newState)),
  (reason) => setState(EMPTY_STATE, reason),
);
const updateApprovals = createApprovalsView(callMethod);
const updateIncognitoNotice = createIncognitoNotice(getElement("first-run-incognito"), runAction);
const panelViews = {
  grants: createGrantsView(callMethod, updatePage),
  activity: createActivityView(callMethod, updatePage),
  settings: createSettingsView(callMethod, runAction, updatePage),
};

/** @type {CallMethod} */
function callMethod(method, params) {
  return runAction(() => sendCall(method, params));
}

/** @type {RunAction} */
async function runAction(action) {
  try {
    await action();
    setErrorMessage("");
    return true;
  } catch (error) {
    setErrorMessage(error instanceof Error ? error.message : String(error));
    return false;
  }
}

/**
 * @param {State} state
 * @returns {ConnectionStatus}
 */
function getConnectionStatus({ connection }) {
  if (!connection || connection.connected) return "connected";
  return connection.error ? "host-unavailable" : "connecting";
}

/**
 * @param {State} newState
 * @param {ConnectionStatus} newStatus
 */
function setState(newState, newStatus) {
  state = newState;
  connectionStatus = newStatus;
  updatePage();
}

function updatePage() {
  const layout = location.hash.slice(1);
  const isPopup = layout === "popup";
  const isFirstRun = layout === "welcome";
  const isConnected = connectionStatus === "connected";
  updateWithClickGuard(() => {
    document.body.classList.toggle("popup", isPopup);
    updateStatus();
    getElement("approvals").hidden = !isConnected || (isFirstRun && !state.requests.length);
    updateApprovals(state.requests);
    getElement("first-run").hidden = !isConnected || !isFirstRun;
    const blocker = isFirstRun ? state.incognito_blocker : null;
    updateIncognitoNotice([{ browserName: "This browser", blocker }], blocker);
    // Grants that the extension stores can be revoked without a host connection.
    getElement("panels").hidden = isPopup || isFirstRun || (!isConnected && !state.grants.length);
    updatePanels(isConnected && Object.hasOwn(panelViews, layout) ? layout : "grants");
  });
  if (isPopup && isConnected && !state.requests.length) {
    closeTimer ??= setTimeout(() => getElement("error-toast").hidden && window.close(), POPUP_CLOSE_DELAY_MS);
  } else {
    clearTimeout(closeTimer);
    closeTimer = undefined;
  }
}

function updateStatus() {
  const isPaused = Boolean(state.settings?.paused);
  setContent(getElement("status"), getStatusLabel(isPaused));
  getElement("status").classList.toggle("ready", connectionStatus === "connected" && !isPaused);
  for (const reason of DISCONNECT_REASONS) getElement(reason).hidden = reason !== connectionStatus;
  setContent(getElement("connection-error"), state.connection?.error);
  getElement("paused-banner").hidden = !isPaused;
  getElement("config-error-banner").hidden = !state.config?.error;
  setContent(getElement("config-error"), state.config?.error);
}

/** @param {boolean} isPaused */
function getStatusLabel(isPaused) {
  if (connectionStatus === "connecting") return "Connecting…";
  if (connectionStatus !== "connected") return "Not connected";
  return isPaused ? "Paused" : "Connected";
}

/** @param {string} selectedName */
function updatePanels(selectedName) {
  for (const [name, updateView] of Object.entries(panelViews)) {
    getElement(`${name}-panel`).hidden = name !== selectedName;
    if (name === selectedName) updateView(state);
  }
  for (const link of getElement("panel-navigation").getElementsByTagName("a")) {
    link.ariaCurrent = link.hash === `#${selectedName}` ? "page" : null;
    link.hidden = connectionStatus !== "connected" && !link.ariaCurrent;
  }
}

/** @param {string} message An empty string hides the toast. */
function setErrorMessage(message) {
  const toast = getElement("error-toast");
  if (!message && !toast.hidden) restartAllDelays(); // The toast may have covered a button.
  toast.hidden = !message;
  setContent(getElement("error-message"), message);
}

getElement("resume").addEventListener("click", () => callMethod("configure", { paused: false }));
getElement("check-again").addEventListener("click", () => location.reload());
getElement("dismiss-error").addEventListener("click", () => {
  setErrorMessage("");
  closeTimer = undefined; // A timer that fired while the toast was visible left the popup open.
  updatePage();
});
addEventListener("hashchange", updatePage);
setInterval(updatePage, TIME_LABEL_INTERVAL_MS);
installClickGuard();
updatePage();
