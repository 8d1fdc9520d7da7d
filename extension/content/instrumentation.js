// Wraps the asynchronous APIs of a page, so that each timer, request, stream and worker becomes a job.

(() => {
  "use strict";

  const descriptor = Object.getOwnPropertyDescriptor(document, Symbol.for("pagegate"));
  if (!descriptor?.configurable) return;
  /** @type {ContentNamespace} */
  const namespace = descriptor.value;
  const { wrapMethod } = namespace;
  const { ANIMATION_FRAME_MS, now, reserveTimerId, scheduleCallback } = namespace.scheduler;
  const { SHORT_TIMER_MS, addPollingScore, completeJob, isPolling, isPollingKey, pendingJobs, startJob, state } =
    namespace.activity;
  const { Request, eval: indirectEval } = globalThis;

  const MIN_INTERVAL_MS = 4;
  const LOAD_CHECK_INTERVAL_MS = 50;

  /** @template T @param {Job} job @param {Promise<T>} promise */
  const trackPromise = (job, promise) => promise.finally(() => completeJob(job));

  /** @template T @param {Promise<T>} promise */
  const trackStreamRead = (promise) => trackPromise(startJob("stream", [["read", 0.01]]), promise);

  /** @param {"WebSocket" | "EventSource" | "Worker"} name @param {(instance: any, url: unknown) => void} onConstruct */
  function wrapConstructor(name, onConstruct) {
    const proxy = new Proxy(window[name], {
      construct(original, args, newTarget) {
        const instance = Reflect.construct(original, args, newTarget);
        onConstruct(instance, args[0]);
        return instance;
      },
    });
    Object.assign(window, { [name]: proxy });
  }

  function trackTimers() {
    /** @type {Map<unknown, Job>} */
    const jobsById = new Map();

    /**
     * @param {Function} callback @param {number} delayMs @param {boolean} isInterval
     * @param {() => unknown[]} getArgs
     */
    function startTimer(callback, delayMs, isInterval, getArgs) {
      const id = reserveTimerId();
      const key = isInterval
        ? `interval ${id}`
        : `${delayMs} ${Function.prototype.toString.call(callback).slice(0, 200)}`;
      const cost = isInterval ? 1 : Math.min(0.5, Math.max(0.125, delayMs / SHORT_TIMER_MS));
      const job = startJob(isInterval ? "interval" : "timer", [[key, cost]], delayMs);
      if (isInterval && delayMs > SHORT_TIMER_MS / 4) addPollingScore(key, 1);
      jobsById.set(id, job);
      const runTimer = () => {
        if (!jobsById.has(id)) return;
        if (isInterval) scheduleCallback(Math.max(MIN_INTERVAL_MS, delayMs), runTimer);
        else jobsById.delete(id);
        completeJob(job);
        state.runningJob = job;
        try {
          callback.apply(window, getArgs());
        } finally {
          state.runningJob = undefined;
        }
      };
      scheduleCallback(delayMs, runTimer);
      return id;
    }

    for (const name of ["setTimeout", "setInterval"]) {
      wrapMethod(window, name, (_, [handler, delayMs, ...args]) => {
        const callback = typeof handler === "function" ? handler : () => indirectEval(handler);
        return startTimer(callback, Math.max(0, delayMs | 0), name === "setInterval", () => args);
      });
    }
    wrapMethod(window, "requestAnimationFrame", (_, [callback]) =>
      startTimer(callback, ANIMATION_FRAME_MS, false, () => [now()]),
    );
    const idleDeadline = { didTimeout: false, timeRemaining: () => ANIMATION_FRAME_MS };
    wrapMethod(window, "requestIdleCallback", (_, [callback]) => startTimer(callback, 1, false, () => [idleDeadline]));
    for (const name of ["clearTimeout", "clearInterval", "cancelAnimationFrame", "cancelIdleCallback"]) {
      wrapMethod(window, name, (callOriginal, [id]) => {
        const job = jobsById.get(Number(id));
        if (job) pendingJobs.delete(job);
        if (!jobsById.delete(Number(id))) callOriginal(id);
      });
    }
    wrapMethod(Reflect.get(window, "scheduler"), "postTask", async (callOriginal, [callback, options]) => {
      if (options?.delay > 0) await new Promise((resolve) => startTimer(resolve, options.delay | 0, false, () => []));
      return callOriginal(callback, { ...options, delay: 0 });
    });
    // Frameworks split a long render into tasks by posting messages to themselves.
    wrapMethod(MessagePort.prototype, "postMessage", (callOriginal, args) => {
      if (!isPollingKey("messages")) state.lastActivityTime = now();
      addPollingScore("messages", 0.01);
      return callOriginal(...args);
    });
  }

  /** @param {unknown} url @param {unknown} body */
  function startRequestJob(url, body) {
    const key = `${url} ${typeof body === "string" ? body.slice(0, 2000) : ""}`;
    return startJob("request", [
      [key, 1],
      [`similar ${key.replace(/[\d.]+/g, "")}`, 0.02], // A poll often differs only in a timestamp.
    ]);
  }

  function trackFetch() {
    /** @type {WeakMap<Response, Job | null>} Null if the body is not awaited. */
    const requestJobs = new WeakMap();
    wrapMethod(window, "fetch", async (callOriginal, args) => {
      const [input, options] = args;
      const job = startRequestJob(input instanceof Request ? input.url : input, options?.body);
      const isAwaited = !isPolling(job) && !options?.keepalive;
      if (options?.keepalive) pendingJobs.delete(job);
      try {
        const response = await callOriginal(...args);
        requestJobs.set(response, isAwaited ? job : null);
        return response;
      } finally {
        completeJob(job);
      }
    });
    for (const name of ["json", "text", "arrayBuffer", "blob", "bytes"]) {
      wrapMethod(Response.prototype, name, (callOriginal, _, response) => {
        const requestJob = requestJobs.get(response);
        // The page constructed this response, possibly around the body of another.
        if (requestJob === undefined) return trackStreamRead(callOriginal());
        if (requestJob === null) return callOriginal();
        const bodyJob = Object.assign(startJob("request", []), { parentInterval: requestJob.parentInterval });
        return trackPromise(bodyJob, callOriginal()).finally(() => (state.lastJob = requestJob));
      });
    }
    wrapMethod(Response.prototype, "clone", (callOriginal, _, response) => {
      const clone = callOriginal();
      if (requestJobs.has(response)) requestJobs.set(clone, requestJobs.get(response) ?? null);
      return clone;
    });
  }

  function trackStreams() {
    /** @type {MethodWrapper} */
    const wrapper = (callOriginal, args) => trackStreamRead(callOriginal(...args));
    wrapMethod(ReadableStreamDefaultReader.prototype, "read", wrapper);
    wrapMethod(ReadableStream.prototype, "pipeTo", wrapper);
    wrapMethod(Object.getPrototypeOf(new ReadableStream().values()), "next", wrapper);
    for (const prototype of [window.CacheStorage?.prototype, window.Cache?.prototype]) {
      for (const name of ["open", "keys", "has", "match", "put", "add", "addAll"]) wrapMethod(prototype, name, wrapper);
    }
  }

  function trackXmlHttpRequests() {
    /** @type {WeakMap<XMLHttpRequest, {url: unknown, isSynchronous: boolean}>} */
    const openArguments = new WeakMap();
    wrapMethod(XMLHttpRequest.prototype, "open", (callOriginal, args, request) => {
      openArguments.set(request, { url: args[1], isSynchronous: args.length > 2 && !args[2] });
      return callOriginal(...args);
    });
    wrapMethod(XMLHttpRequest.prototype, "send", (callOriginal, args, request) => {
      const opened = openArguments.get(request);
      if (opened && !opened.isSynchronous) {
        const job = startRequestJob(opened.url, args[0]);
        request.addEventListener("loadend", () => completeJob(job), { once: true });
      }
      return callOriginal(...args);
    });
  }

  function trackSockets() {
    for (const name of /** @type {const} */ (["WebSocket", "EventSource"])) {
      wrapConstructor(name, (socket, url) => {
        const job = startJob("stream", [[`socket ${url}`, 0.5]]);
        socket.addEventListener("message", () => {
          completeJob(job);
          // Further messages are awaited only while the page looks incomplete.
          pendingJobs.add(Object.assign(job, { startTime: -Infinity }));
        });
        for (const type of ["error", "close"]) socket.addEventListener(type, () => completeJob(job));
      });
    }
  }

  function trackLoadEvent() {
    if (document.readyState === "complete") return;
    const job = startJob("request", []);
    addEventListener("load", () => completeJob(job));
    const checkReadyState = () => {
      // The load event can wait for a layout, which a background tab performs only on demand.
      if (document.readyState === "interactive") document.documentElement?.getBoundingClientRect();
      if (document.readyState !== "complete") scheduleCallback(LOAD_CHECK_INTERVAL_MS, checkReadyState);
      else pendingJobs.delete(job); // `document.open` removes the listener.
    };
    checkReadyState();
  }

  /** A dedicated worker is awaited from its creation, and from each message to it, until its next message. */
  function trackWorkers() {
    /** @type {WeakMap<Worker, {costs: Job["costs"], job?: Job}>} */
    const workerStates = new WeakMap();
    /** @param {Worker} worker */
    function startWorkerJob(worker) {
      const workerState = workerStates.get(worker);
      if (workerState) workerState.job ??= startJob("stream", workerState.costs);
    }
    /** @param {Worker} worker */
    function completeWorkerJob(worker) {
      const workerState = workerStates.get(worker);
      if (!workerState) return;
      completeJob(workerState.job ?? startJob("stream", workerState.costs));
      workerState.job = undefined;
    }
    wrapMethod(Worker.prototype, "postMessage", (callOriginal, args, worker) => {
      startWorkerJob(worker);
      return callOriginal(...args);
    });
    wrapMethod(Worker.prototype, "terminate", (callOriginal, _, worker) => {
      completeWorkerJob(worker);
      return callOriginal();
    });
    wrapConstructor("Worker", (worker, url) => {
      workerStates.set(worker, { costs: [[`worker ${url}`, 0.125]] });
      startWorkerJob(worker);
      for (const type of ["message", "error"]) worker.addEventListener(type, () => completeWorkerJob(worker));
    });
  }

  namespace.instrumentAsyncApis = () => {
    trackTimers();
    trackFetch();
    trackStreams();
    trackXmlHttpRequests();
    trackSockets();
    trackLoadEvent();
    trackWorkers();
  };
})();
