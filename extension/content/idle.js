// Waits until a page is idle: it has no pending job that could add content, and shows no loading indicator.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;
  const { NON_CONTENT_TAG, closest, getFlatTreeChildren, isElement, isText, matches } = namespace;
  const { navigation, observers, visibility } = namespace;
  const { now, sleep } = namespace.scheduler;
  const { JOB_TIMEOUT_MS, SHORT_TIMER_MS, isPolling, pendingJobs, state } = namespace.activity;

  const CHECK_INTERVAL_MS = 10;
  const IDLE_MS = 50;
  const INCOMPLETE_IDLE_MS = 500; // Covers untracked work, such as IndexedDB or compiling WebAssembly.
  const MAX_INSPECTION_AGE_MS = 250;
  const LATE_INJECTION_DELAY_MS = 1200;
  const MIN_CONTENT_LENGTH = 200;
  const MIN_CONTENT_FRAME_PIXELS = 100;
  const PLACEHOLDER_SELECTOR =
    "[aria-busy=true], [class*=spinner i], [class*=skeleton i], :is(main, #root, #app, #__next):empty";
  const LOADING_TEXT = /^(?:loading|please wait|fetching)\b.{0,24}$|^\p{L}[\p{L} ]{1,24}(?:…|\.\.\.)$/iu;

  // A late injection has missed the page's first timers, which take a second in a background tab.
  const earliestIdleTime = document.body ? now() + LATE_INJECTION_DELAY_MS : 0;
  /** @type {"initial" | "scrolled" | "finished"} */
  let scrollPhase = "initial";
  let remainingAnimationRounds = 3; // An animation can restart itself indefinitely.
  /** @type {{promise: Promise<IdleResult>, isDone: boolean} | undefined} */
  let polledWait;

  /** @param {Element} element */
  const isVisible = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });

  /** Returns whether the page displays almost no text, and whether it displays a loading indicator. */
  function inspectContent() {
    let textLength = 0;
    let isLoading = false;
    /** @param {Element} element */
    function inspectElement(element) {
      if (NON_CONTENT_TAG.test(element.localName)) return;
      if (!element.checkVisibility() && getComputedStyle(element).display !== "contents") return;
      if (matches(element, PLACEHOLDER_SELECTOR) && isVisible(element)) isLoading = true;
      if (matches(element, "iframe, frame") && element.clientHeight > MIN_CONTENT_FRAME_PIXELS) {
        textLength += MIN_CONTENT_LENGTH;
      }
      for (const child of getFlatTreeChildren(element)) {
        if (isElement(child)) inspectElement(child);
        else if (isText(child)) {
          const text = child.data.trim();
          textLength += text.length;
          isLoading ||=
            LOADING_TEXT.test(text) && !closest(element, "a, button, option, pre, code") && isVisible(element);
        }
      }
    }
    if (document.body) inspectElement(document.body);
    return { time: now(), isEmpty: textLength < MIN_CONTENT_LENGTH, isLoading };
  }

  /** @param {Job} job */
  function isAwaited(job) {
    const ageMs = now() - job.startTime;
    if (job.kind === "request") return ageMs < JOB_TIMEOUT_MS && !isPolling(job);
    return (job.kind === "stream" ? ageMs : job.delayMs) <= SHORT_TIMER_MS && !isPolling(job);
  }

  /** For a page that looks incomplete, long timers and polling jobs count too. @param {boolean} isPageEmpty */
  function canPendingJobAddContent(isPageEmpty) {
    const elapsedMs = now() - state.lastGrowthTime - IDLE_MS;
    return [...pendingJobs].some((job) => {
      const timeoutMs = isPageEmpty || !isPolling(job) ? JOB_TIMEOUT_MS : JOB_TIMEOUT_MS / 2;
      return job.delayMs <= JOB_TIMEOUT_MS && elapsedMs < timeoutMs;
    });
  }

  /** @param {number} maxTextLength */
  function isTextTooLong(maxTextLength) {
    if (state.textLength <= maxTextLength) return false;
    // The running total counts nested insertions more than once, so it only triggers this measurement.
    state.textLength = document.documentElement.textContent?.length ?? 0;
    return state.textLength > maxTextLength;
  }

  /** The next check is due when IDLE_MS ends, and again immediately, for a page that had nothing to scroll. */
  function getCheckDelay() {
    const remainingMs = state.lastActivityTime + IDLE_MS - now();
    return remainingMs > -CHECK_INTERVAL_MS ? Math.min(CHECK_INTERVAL_MS, Math.max(1, remainingMs)) : CHECK_INTERVAL_MS;
  }

  /** @param {IdleOptions} options @returns {Promise<IdleResult>} */
  async function waitForIdle({ timeoutMs, maxTextLength = Infinity, refreshHeader }) {
    const deadline = now() + timeoutMs;
    state.lastActivityTime = now();
    let content;
    for (; ; await sleep(getCheckDelay())) {
      const redirect = navigation.getPendingRedirect();
      if (redirect) return { isIdle: false, redirect };
      if (isTextTooLong(maxTextLength)) return { isIdle: false, isTooLarge: true };
      if (now() >= deadline) return { isIdle: false };
      const inactiveMs = now() - state.lastActivityTime;
      if (inactiveMs < IDLE_MS || now() < earliestIdleTime || [...pendingJobs].some(isAwaited)) continue;

      if (!content || content.time < state.lastActivityTime || now() - content.time > MAX_INSPECTION_AGE_MS) {
        content = inspectContent();
      }
      const { isEmpty, isLoading } = content;
      const refreshUrl = navigation.isIntercepting && navigation.findRefreshUrl(refreshHeader, isEmpty);
      if (refreshUrl) return { isIdle: false, redirect: { url: refreshUrl, isPost: false } };
      const hasSlowRequest = [...pendingJobs].some((job) => job.kind === "request" && !isPolling(job));
      if (hasSlowRequest && (isEmpty || document.readyState === "loading")) continue;
      // A page may build its next view only after the previous one has faded out.
      if (remainingAnimationRounds > 0 && visibility.finishAnimations(SHORT_TIMER_MS)) {
        remainingAnimationRounds--;
        state.lastActivityTime = now();
        continue;
      }
      if (scrollPhase === "initial") {
        scrollPhase = observers.triggerLazyLoading() ? "scrolled" : "finished";
        if (scrollPhase === "scrolled") state.lastActivityTime = now() + IDLE_MS; // Scroll handlers are often debounced.
        continue;
      }
      if ((isEmpty || isLoading) && (inactiveMs < INCOMPLETE_IDLE_MS || canPendingJobAddContent(isEmpty))) continue;
      if (scrollPhase === "finished") return { isIdle: !hasSlowRequest && !(isEmpty && isLoading) };
      scrollPhase = "finished";
      observers.emulateScroll(0); // A virtual list contains only the rows in the viewport.
      state.lastActivityTime = now();
    }
  }

  /** @param {IdleOptions} options */
  function pollIdle(options) {
    /** @type {NonNullable<typeof polledWait>} */
    const wait = (polledWait ??= { promise: waitForIdle(options).finally(() => (wait.isDone = true)), isDone: false });
    if (!wait.isDone && document.readyState !== "complete") return "loading";
    polledWait = undefined;
    return wait.promise;
  }

  namespace.idle = { pollIdle, waitForIdle };
})();
