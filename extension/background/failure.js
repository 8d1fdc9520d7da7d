/** An error for the agent. `code` is one of those in the host's core/errors.py. */
export class Failure extends Error {
  /** @param {string} code @param {string} message @param {string} [suggestion] */
  constructor(code, message, suggestion) {
    super(message);
    this.code = code;
    this.suggestion = suggestion;
  }
}

/** An unexpected error becomes `browser_unavailable`, so the host tries its next renderer. @param {unknown} error */
export function serializeError(error) {
  if (error instanceof Failure) return { code: error.code, message: error.message, suggestion: error.suggestion };
  return {
    code: "browser_unavailable",
    message: `The browser failed: ${error instanceof Error ? error.message : error}`,
  };
}

/** @param {string} url @param {string} errorName The browser's name for a network error. */
export function createNetworkError(url, errorName) {
  const { host } = new URL(url);
  if (/CERT|SSL|SEC_ERROR|PKIX|certificate|security/i.test(errorName)) {
    return new Failure("tls", `The browser's TLS connection to ${host} failed (${errorName}).`);
  }
  const code = /BLOCKED|UNSAFE_PORT|ABORT|PROXY/.test(errorName) ? "browser_unavailable" : "network";
  return new Failure(code, `The browser could not load from ${host} (${errorName}).`);
}

/** @param {number} maxBytes */
export const createTooLargeError = (maxBytes) =>
  new Failure("too_large", `The page is larger than ${maxBytes.toLocaleString("en")} bytes.`);
