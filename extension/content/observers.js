// Emulates a visible tab in which the user scrolls through the page, so that lazy content loads.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;
  const { wrapMethod } = namespace;
  const { ANIMATION_FRAME_MS, now, scheduleCallback } = namespace.scheduler;
  const { SHORT_TIMER_MS, completeJob, pendingJobs, startJob } = namespace.activity;
  const { Event } = globalThis;

  const MAX_LAZY_LOADS = 5; // For each observer callback, so that an infinite feed ends.
  const MAX_SCROLL_STEPS = 20;

  function emulateVisibility() {
    for (const [name, value] of Object.entries({ hidden: false, visibilityState: "visible" })) {
      Object.defineProperty(Document.prototype, name, { get: () => value, configurable: true });
    }
    wrapMethod(Document.prototype, "hasFocus", () => true);

    /** @type {Map<string, number>} */
    const lazyLoadCounts = new Map();
    replaceObserver("IntersectionObserver", (targets, callbackSource) => {
      const rects = targets.map((target) => target.getBoundingClientRect());
      const lazyLoadCount = lazyLoadCounts.get(callbackSource) ?? 0;
      if (rects.some((rect) => rect.top > innerHeight)) lazyLoadCounts.set(callbackSource, lazyLoadCount + 1);
      return targets.map((target, index) => {
        const rect = rects[index];
        const isIntersecting = lazyLoadCount < MAX_LAZY_LOADS || rect.top <= innerHeight;
        const bounds = { boundingClientRect: rect, intersectionRect: rect, rootBounds: rect };
        return { target, time: now(), isIntersecting, isVisible: true, intersectionRatio: +isIntersecting, ...bounds };
      });
    });
    replaceObserver("ResizeObserver", (targets) =>
      targets.map((target) => {
        const { width, height } = target.getBoundingClientRect();
        const size = [{ inlineSize: width, blockSize: height }];
        const sizes = { borderBoxSize: size, contentBoxSize: size, devicePixelContentBoxSize: size };
        return { target, contentRect: new DOMRect(0, 0, width, height), ...sizes };
      }),
    );
  }

  /**
   * Native observers run only when the tab paints. The replacement reports each target once, a frame after `observe`.
   * @param {"IntersectionObserver" | "ResizeObserver"} name
   * @param {(targets: Element[], callbackSource: string) => object[]} createEntries
   */
  function replaceObserver(name, createEntries) {
    const NativeObserver = /** @type {typeof ResizeObserver} */ (window[name]);
    class Observer extends NativeObserver {
      /** @type {Set<Element>} */
      #targets = new Set();
      #callback;

      /** @param {[Function]} args */
      constructor(...args) {
        super(.../** @type {[any]} */ (args));
        this.#callback = args[0];
      }

      /** @param {Element} target */
      observe(target) {
        if (this.#targets.size === 0) {
          const callbackSource = String(this.#callback);
          const job = startJob("timer", [[callbackSource, 0.125]], ANIMATION_FRAME_MS);
          scheduleCallback(ANIMATION_FRAME_MS, () => {
            completeJob(job);
            const targets = [...this.#targets];
            this.#targets.clear();
            if (targets.length) this.#callback(createEntries(targets, callbackSource), this);
          });
        }
        this.#targets.add(target);
      }

      /** @param {Element} target */
      unobserve(target) {
        this.#targets.delete(target);
      }

      disconnect() {
        this.#targets.clear();
      }
    }
    Object.assign(window, { [name]: Observer });
  }

  /** Emulate a mouse move and a scroll to the end. Returns whether there was anything to scroll or load. */
  function triggerLazyLoading() {
    document.body?.dispatchEvent(new MouseEvent("mousemove", { bubbles: true }));
    const lazyFrames = document.querySelectorAll("iframe[loading=lazy]");
    for (const frame of lazyFrames) {
      const job = startJob("stream", []);
      frame.addEventListener("load", () => completeJob(job));
      scheduleCallback(SHORT_TIMER_MS, () => pendingJobs.delete(job));
      frame.setAttribute("loading", "eager");
    }
    const height = document.scrollingElement?.scrollHeight ?? 0;
    if (height <= innerHeight) return lazyFrames.length > 0;
    const step = Math.max(innerHeight, height / MAX_SCROLL_STEPS);
    for (let offset = step; offset < height + step; offset += step) emulateScroll(offset);
    return true;
  }

  /** @param {number} offset */
  function emulateScroll(offset) {
    scrollTo({ top: offset, behavior: "instant" });
    document.dispatchEvent(new Event("scroll", { bubbles: true })); // The native event waits for a paint.
  }

  namespace.observers = { emulateScroll, emulateVisibility, triggerLazyLoading };
})();
