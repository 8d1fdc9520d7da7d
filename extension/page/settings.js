// The settings panel: pause, rendering mode and serving browser. All other settings are in the config file.

import { createElement, createKeyedList, getElement, setContent } from "./dom.js";
import { sanitizeText } from "./format.js";
import { createIncognitoNotice } from "./incognito.js";

/** @import { Browser, CallMethod, RunAction, State } from "./types.js" */
/** @typedef {{value: string, label: string}} SelectOption */

const SHORT_ID_LENGTH = 6;

/**
 * Return the function that updates the settings panel.
 * @param {CallMethod} callMethod
 * @param {RunAction} runAction
 * @param {() => void} updatePage
 */
export function createSettingsView(callMethod, runAction, updatePage) {
  const pauseCheckbox = /** @type {HTMLInputElement} */ (getElement("pause-checkbox"));
  const browserSelect = /** @type {HTMLSelectElement} */ (getElement("browser-select"));
  const modeRadios = [...getElement("rendering-modes").getElementsByTagName("input")];
  const updateOptions = createKeyedList(
    browserSelect,
    (/** @type {SelectOption} */ option) => option.value + option.label,
    ({ value, label }) => ({ element: Object.assign(createElement("option", "", label), { value }) }),
  );
  const updateIncognitoNotice = createIncognitoNotice(getElement("settings-incognito"), runAction);
  // The controls are set only when the settings change, so an unrelated state update cannot revert a pending edit.
  let appliedSettingsJson = "";

  /** @param {object} changes */
  async function saveSettings(changes) {
    if (await callMethod("configure", changes)) return;
    appliedSettingsJson = ""; // Reverts the controls.
    updatePage();
  }
  pauseCheckbox.addEventListener("change", () => saveSettings({ paused: pauseCheckbox.checked }));
  browserSelect.addEventListener("change", () => saveSettings({ browser: browserSelect.value || null }));
  for (const radio of modeRadios) {
    radio.addEventListener("change", () => saveSettings({ js_rendering_mode: radio.value || null }));
  }

  return (/** @type {State} */ { settings, config, browsers = [], version, incognito_blocker }) => {
    if (!settings || !config) return;
    const options = listBrowserOptions(browsers, settings.browser);
    updateOptions(options);
    setContent(getElement("serving-browser"), describeServingBrowser(browsers));
    setContent(getElement("browser-errors"), sanitizeText(browsers.flatMap(({ error }) => error ?? []).join(" ")));
    const incognitoStatuses = browsers.map((browser) => ({
      browserName: formatBrowserName(browser, browsers),
      blocker: browser.incognito_blocker,
    }));
    updateIncognitoNotice(incognitoStatuses, incognito_blocker);
    setContent(getElement("config-mode"), config.mode);
    setContent(getElement("config-path"), config.path);
    setContent(getElement("version"), version);

    const settingsJson = JSON.stringify([settings, options]);
    if (settingsJson === appliedSettingsJson) return;
    appliedSettingsJson = settingsJson;
    pauseCheckbox.checked = settings.paused;
    browserSelect.value = settings.browser ?? "";
    for (const radio of modeRadios) radio.checked = radio.value === (settings.js_rendering_mode ?? "");
  };
}

/**
 * @param {Browser[]} browsers
 * @param {string | null} selectedId
 * @returns {SelectOption[]}
 */
function listBrowserOptions(browsers, selectedId) {
  const options = browsers.map((browser) => ({ value: browser.id, label: formatBrowserName(browser, browsers) }));
  if (selectedId && !browsers.some((browser) => browser.id === selectedId)) {
    options.push({ value: selectedId, label: "A browser that is not attached now" });
  }
  return [{ value: "", label: "Any that is attached" }, ...options];
}

/** @param {Browser[]} browsers */
function describeServingBrowser(browsers) {
  const servingBrowser = browsers.find((browser) => browser.serving);
  return `${servingBrowser ? formatBrowserName(servingBrowser, browsers) : "No extension"} is serving now.`;
}

/**
 * Two profiles of one browser have the same name, so a duplicate name gets a prefix of the id.
 * @param {Browser} browser
 * @param {Browser[]} browsers
 */
function formatBrowserName({ id, name }, browsers) {
  const isDuplicate = browsers.some((other) => other.name === name && other.id !== id);
  return sanitizeText(isDuplicate ? `${name} (${id.slice(0, SHORT_ID_LENGTH)})` : name);
}
