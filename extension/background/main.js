// The background script. The browser can stop it at any moment, so it attaches its listeners as it loads, and starts
// by cleaning up after its previous run.

import { PAGE_URL, showPage } from "./approval-window.js";
import { createMutex } from "./async.js";
import { cleanUpPreviousRun } from "./cleanup.js";
import { HostConnection } from "./connection.js";
import { addDirectFetchListeners } from "./direct-fetch.js";
import { Failure, serializeError } from "./failure.js";
import { getIncognitoBlocker, watchIncognitoBlocker } from "./incognito/availability.js";
import { OwnerApi } from "./owner-api.js";
import { getBrowserName, IS_FIREFOX, openUserTab } from "./platform.js";
import { readPage } from "./read.js";
import { addThumbnailListener } from "./thumbnails.js";

const cleanup = cleanUpPreviousRun();
const browserId = loadBrowserId();
const withHelloLock = createMutex();
const connection = new HostConnection(handleCall, onConnectionChange);
const ownerApi = new OwnerApi(connection, browserId);

/** @type {import("./connection.js").CallHandler} */
async function handleCall(method, params, signal) {
  if (method === "state") return ownerApi.setHostState(params);
  if (method === "read") return readPage(connection, params, signal);
  throw new Failure("invalid_arguments", `There is no method '${method}'.`);
}

/** @param {string | null} error */
function onConnectionChange(error) {
  if (error) ownerApi.setConnectionError(error);
  else void sendHello();
}

/** Repeated whenever `incognito_blocker` may have changed. */
function sendHello() {
  return withHelloLock(async () => {
    await cleanup;
    const { version } = chrome.runtime.getManifest();
    const hello = { id: await browserId, name: getBrowserName(), version };
    await connection.call("hello", { ...hello, incognito_blocker: await getIncognitoBlocker() });
  }).catch((error) => ownerApi.setConnectionError(serializeError(error).message));
}

/** Identifies this profile, so that the user's choice of browser persists. */
async function loadBrowserId() {
  const { id = crypto.randomUUID() } = await chrome.storage.local.get("id");
  await chrome.storage.local.set({ id });
  return String(id);
}

chrome.runtime.onConnect.addListener((port) => {
  if (port.name !== "owner-api") return port.disconnect();
  ownerApi.acceptPort(port);
  connection.open();
});
chrome.runtime.onInstalled.addListener(({ reason }) => {
  if (reason === "install") void openUserTab(`${PAGE_URL}#welcome`);
});
chrome.runtime.onStartup.addListener(() => connection.open());
chrome.alarms.onAlarm.addListener(() => connection.open());
chrome.action.onClicked.addListener(() => void showPage());
addDirectFetchListeners();
if (IS_FIREFOX) addThumbnailListener();
else watchIncognitoBlocker(() => void (connection.isConnected ? sendHello() : ownerApi.publishState()));

// The grants are stored here, and no content script needs them.
void chrome.storage.local.setAccessLevel?.({ accessLevel: "TRUSTED_CONTEXTS" });
// Restarts a stopped background script, and retries a relay that did not start.
void chrome.alarms.create("reconnect", { periodInMinutes: 0.5 });
connection.open();
