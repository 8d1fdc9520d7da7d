// Limits the number of open tabs. A free slot goes to the waiting agent that holds the fewest.

export class TabQueue {
  /** @type {string[]} The agent of each occupied slot. */
  #holders = [];
  /** @type {{agent: string, start: () => void}[]} */
  #waiters = [];
  #slotCount;

  /** @param {number} slotCount */
  constructor(slotCount) {
    this.#slotCount = slotCount;
  }

  /** Wait for a slot, and return the function that releases it. @param {string} agent @param {AbortSignal} signal */
  async acquire(agent, signal) {
    signal.throwIfAborted();
    await new Promise((resolve, reject) => {
      const waiter = { agent, start: () => resolve(undefined) };
      this.#waiters.push(waiter);
      signal.addEventListener("abort", () => {
        this.#waiters = this.#waiters.filter((other) => other !== waiter);
        reject(signal.reason);
      });
      this.#startNext();
    });
    return () => {
      this.#holders.splice(this.#holders.indexOf(agent), 1);
      this.#startNext();
    };
  }

  #startNext() {
    if (this.#holders.length >= this.#slotCount || !this.#waiters.length) return;
    const heldCounts = this.#waiters.map(({ agent }) => this.#holders.filter((holder) => holder === agent).length);
    const [next] = this.#waiters.splice(heldCounts.indexOf(Math.min(...heldCounts)), 1);
    this.#holders.push(next.agent);
    next.start();
  }
}
