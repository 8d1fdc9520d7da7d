// Timers that stay accurate in a background tab, where the browser runs its own only once a second.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;

  const nativeSetTimeout = setTimeout.bind(window);
  const now = performance.now.bind(performance);

  /**
   * Chromium does not throttle the timeout of `Atomics.waitAsync`.
   * @returns {(callback: () => void, delayMs: number) => void}
   */
  function createUnthrottledTimeout() {
    try {
      const cell = new Int32Array(new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true }).buffer);
      Atomics.waitAsync(cell, 0, 0, 0);
      return async (callback, delayMs) => {
        await Atomics.waitAsync(cell, 0, 0, Math.max(1, delayMs)).value;
        callback();
      };
    } catch {
      return nativeSetTimeout;
    }
  }

  const setUnthrottledTimeout = createUnthrottledTimeout();

  /** @type {{dueTime: number, callback: () => void}[]} Sorted by `dueTime`. */
  const timers = [];
  /** @type {(() => void)[]} */
  const dueCallbacks = [];
  // A message runs each callback in its own event loop task, as a native timer would.
  const { port1, port2 } = new MessageChannel();
  const postMessage = port2.postMessage.bind(port2, null);
  port1.onmessage = () => dueCallbacks.shift()?.();

  /** @param {number} time */
  function dispatchDueTimers(time) {
    while (timers[0]?.dueTime <= time) {
      dueCallbacks.push(timers.splice(0, 1)[0].callback);
      postMessage();
    }
  }

  /** @param {number} delayMs @param {() => void} callback */
  function scheduleCallback(delayMs, callback) {
    const dueTime = now() + delayMs;
    timers.splice(timers.findLastIndex((timer) => timer.dueTime <= dueTime) + 1, 0, { dueTime, callback });
    setUnthrottledTimeout(() => dispatchDueTimers(dueTime), delayMs);
  }

  // Firefox throttles every timeout, so there background/injection.js sends ticks.
  performance.addEventListener("pagegate-tick", () => dispatchDueTimers(now()));

  namespace.scheduler = {
    ANIMATION_FRAME_MS: 16,
    now,
    scheduleCallback,
    sleep: (delayMs) => new Promise((resolve) => scheduleCallback(delayMs, resolve)),
    reserveTimerId: () => nativeSetTimeout(() => {}),
  };
})();
