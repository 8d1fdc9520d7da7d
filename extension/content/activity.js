// Tracks the pending work and the text growth of a page.
//
// Each timer, request and stream read is a job. Every run of a job raises the polling scores of its keys, and new
// text resets them. A job with a score of 1 is polling (a clock, an animation, a status check) and is not awaited.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;
  const { shadowRoots, wrapMethod } = namespace;
  const { now } = namespace.scheduler;
  const { Element } = globalThis;

  const SHORT_TIMER_MS = 1000;
  const JOB_TIMEOUT_MS = 5000; // For a slow request or a long timer, once the page has content.

  /** @type {Set<Job>} */
  const pendingJobs = new Set();
  /** @type {Map<string, number>} */
  const pollingScores = new Map();
  /** @type {ActivityState} */
  const state = {
    runningJob: undefined,
    lastJob: undefined,
    lastActivityTime: now(),
    lastGrowthTime: now(),
    textLength: 0,
  };

  /** @param {string} key */
  const isPollingKey = (key) => (pollingScores.get(key) ?? 0) >= 1;

  /** @param {Job["costs"]} costs */
  const hasPollingKey = (costs) => costs.some(([key]) => isPollingKey(key));

  /** @param {string} key @param {number} cost */
  function addPollingScore(key, cost) {
    pollingScores.set(key, (pollingScores.get(key) ?? 0) + cost);
  }

  /** @param {Job} job @returns {boolean} */
  function isPolling(job) {
    if (job.parentInterval && pendingJobs.has(job.parentInterval) && isPolling(job.parentInterval)) return true;
    return !job.isExempt && hasPollingKey(job.costs);
  }

  /** @param {Job["kind"]} kind @param {Job["costs"]} costs @returns {Job} */
  function startJob(kind, costs, delayMs = 0) {
    const parentInterval = state.runningJob?.kind === "interval" ? state.runningJob : undefined;
    const isExempt = kind !== "interval" && !hasPollingKey(costs);
    const job = { kind, costs, delayMs, parentInterval, startTime: now(), isExempt };
    pendingJobs.add(job);
    return job;
  }

  /** Record one run of `job`. Only an interval stays pending. @param {Job} job */
  function completeJob(job) {
    if (!isPolling(job)) state.lastActivityTime = now();
    if (job.kind !== "interval") pendingJobs.delete(job);
    const durationCost = job.kind === "request" ? (now() - job.startTime) / JOB_TIMEOUT_MS : 0;
    for (const [key, cost] of job.costs) addPollingScore(key, Math.max(cost, durationCost));
    state.lastJob = job;
  }

  /** @param {NodeList} nodes */
  const sumTextLength = (nodes) => [...nodes].reduce((sum, node) => sum + (node.textContent?.length ?? 0), 0);

  function trackMutations() {
    let maxTextLength = 0;
    /** @type {WeakMap<Node, number>} */
    const mutationCounts = new WeakMap();
    const observer = new MutationObserver((records) => {
      const { lastJob } = state;
      const isFromPollingInterval = lastJob?.kind === "interval" && isPolling(lastJob);
      for (const { type, target, oldValue, addedNodes, removedNodes } of records) {
        const mutationCount = mutationCounts.get(target) ?? 0;
        mutationCounts.set(target, mutationCount + 1);
        if (mutationCount < 2 && !isFromPollingInterval) state.lastActivityTime = now();
        if (type === "characterData") state.textLength += (target.nodeValue?.length ?? 0) - (oldValue?.length ?? 0);
        else state.textLength += sumTextLength(addedNodes) - sumTextLength(removedNodes);
      }
      if (state.textLength <= maxTextLength) return;
      maxTextLength = state.textLength;
      state.lastActivityTime = state.lastGrowthTime = now();
      for (const [key] of [...(lastJob?.costs ?? []), ...(lastJob?.parentInterval?.costs ?? [])]) {
        pollingScores.delete(key);
      }
    });
    const options = { subtree: true, childList: true, characterData: true, characterDataOldValue: true };
    observer.observe(document, options);
    wrapMethod(Element.prototype, "attachShadow", (callOriginal, args, host) => {
      const shadowRoot = callOriginal(...args);
      shadowRoots.set(host, shadowRoot);
      observer.observe(shadowRoot, options);
      return shadowRoot;
    });
  }

  namespace.activity = {
    JOB_TIMEOUT_MS,
    SHORT_TIMER_MS,
    addPollingScore,
    completeJob,
    isPolling,
    isPollingKey,
    pendingJobs,
    startJob,
    state,
    trackMutations,
  };
})();
