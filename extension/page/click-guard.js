// Keeps a key press or click that was intended for another target from activating a button.
//
// A button with `data-guarded` is disabled until it has been visible at one position for ENABLE_DELAY_MS. The
// attribute's value identifies what the button approves, so a change to it restarts the delay.

import { createElement, releaseFocus } from "./dom.js";

const ENABLE_DELAY_MS = 700; // Longer than a double click, and than the reaction time to a new window.

/** @type {Map<HTMLButtonElement, symbol>} Each disabled button, and the token of the only timer that may enable it. */
const timerTokens = new Map();

/**
 * @param {string} label
 * @param {string} className
 * @param {() => unknown} onClick
 */
export function createGuardedButton(label, className, onClick) {
  const button = createElement("button", className, label);
  button.type = "button";
  button.disabled = true;
  button.dataset.guarded = "";
  button.addEventListener("click", onClick);
  return button;
}

/**
 * Call `updateDom`, then restart the delay of each guarded button that it added, moved or gave a new `data-guarded`.
 * @param {() => void} updateDom
 */
export function updateWithClickGuard(updateDom) {
  const oldFingerprints = new Map(listGuardedButtons().map((button) => [button, getFingerprint(button)]));
  updateDom();
  restartDelay(listGuardedButtons().filter((button) => oldFingerprints.get(button) !== getFingerprint(button)));
}

export function restartAllDelays() {
  restartDelay(listGuardedButtons());
}

export function installClickGuard() {
  for (const type of ["focus", "resize", "pageshow"]) addEventListener(type, restartAllDelays);
  document.addEventListener("visibilitychange", restartAllDelays);
  // Input during the delay means that the user has not noticed the change yet.
  for (const type of ["keydown", "pointerdown"]) {
    addEventListener(type, () => restartDelay([...timerTokens.keys()]), { capture: true });
  }
}

function listGuardedButtons() {
  return [...document.getElementsByTagName("button")].filter((button) => "guarded" in button.dataset);
}

/** @param {HTMLButtonElement} button */
function getFingerprint(button) {
  const { top, left, height } = button.getBoundingClientRect();
  return [...[top, left, height].map(Math.round), button.dataset.guarded].join();
}

/**
 * Disable `buttons`, and enable them after ENABLE_DELAY_MS.
 * @param {HTMLButtonElement[]} buttons
 */
function restartDelay(buttons) {
  if (!buttons.length) return;
  const token = Symbol();
  for (const button of buttons) {
    releaseFocus(button);
    button.disabled = true;
    timerTokens.set(button, token);
  }
  const enableButtons = () => {
    for (const button of buttons) {
      if (timerTokens.get(button) !== token) continue;
      timerTokens.delete(button);
      button.disabled = false;
    }
  };
  // The delay starts at the next animation frame, which a hidden or unresponsive window does not get.
  requestAnimationFrame(() => setTimeout(enableButtons, ENABLE_DELAY_MS));
}
