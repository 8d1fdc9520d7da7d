// Concurrency primitives.

const LINGER_MS = 5000; // Reads come in bursts, and setting a resource up again is slow.

/** @param {number} ms @returns {Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** `Promise.withResolvers`, with no warning if a rejection is never awaited. @template T */
export function createDeferred() {
  const deferred = /** @type {PromiseWithResolvers<T>} */ (Promise.withResolvers());
  deferred.promise.catch(() => {});
  return deferred;
}

/** Returns a function that runs each task after the previous one has resolved or rejected. */
export function createMutex() {
  /** @type {Promise<unknown>} */
  let previous = Promise.resolve();
  return /** @template T @param {() => Promise<T>} task @returns {Promise<T>} */ (task) => {
    const result = previous.then(task);
    previous = result.catch(() => {});
    return result;
  };
}

/** Browser-wide state that is set up while any read holds a reference, and torn down LINGER_MS after the last. */
export class RefCountedResource {
  #withLock = createMutex();
  #referenceCount = 0;
  #isSetUp = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #lingerTimer;
  #setUp;
  #tearDown;

  /** @param {() => Promise<unknown>} setUp @param {() => Promise<unknown>} tearDown */
  constructor(setUp, tearDown) {
    this.#setUp = setUp;
    this.#tearDown = tearDown;
  }

  /** Call `release` even if this rejects. */
  acquire() {
    this.#referenceCount++;
    clearTimeout(this.#lingerTimer);
    return this.#withLock(async () => {
      if (!this.#isSetUp) await this.#setUp();
      this.#isSetUp = true;
    });
  }

  release() {
    if (--this.#referenceCount === 0) this.#lingerTimer = setTimeout(() => this.reset(), LINGER_MS);
  }

  /** Also tears down what an earlier run of the background script set up. */
  reset() {
    return this.#withLock(async () => {
      await this.#tearDown();
      this.#isSetUp = false;
    });
  }
}
