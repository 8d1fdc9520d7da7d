// Keeps one unused incognito session ready after a read, since replacing a session takes longer than most pages do.

import { IncognitoSession } from "./session.js";

const IDLE_TIMEOUT_MS = 10_000;

/** @type {Promise<IncognitoSession | undefined>} Resolves after the previous session has closed. */
let idleSession = Promise.resolve(undefined);
/** @type {(() => void) | undefined} */
let cancelIdleTimeout;

/** @param {number} proxyPort */
async function openSession(proxyPort) {
  const session = new IncognitoSession(proxyPort);
  try {
    await session.open();
    return session;
  } catch (error) {
    await session.close();
    throw error;
  }
}

/** Only one read may hold a session. It must call `releaseSession`. @param {number} proxyPort */
export async function acquireSession(proxyPort) {
  cancelIdleTimeout?.();
  const session = await idleSession;
  idleSession = Promise.resolve(undefined);
  if (session && !session.isAborted && session.proxy.port === proxyPort) return session;
  await session?.close();
  return openSession(proxyPort);
}

/** @param {IncognitoSession} session @param {Promise<unknown>} closing Settles when `session` has closed. */
export function releaseSession(session, closing) {
  let isIdle = true;
  const closeIdleSession = () => {
    if (isIdle) idleSession = idleSession.then((next) => next?.close().then(() => undefined));
  };
  const idleTimer = setTimeout(closeIdleSession, IDLE_TIMEOUT_MS);
  cancelIdleTimeout = () => {
    isIdle = false;
    clearTimeout(idleTimer);
  };
  const shouldReplace = !session.isAborted;
  idleSession = closing
    .then(() => (shouldReplace ? openSession(session.proxy.port) : undefined))
    .catch(() => undefined);
  idleSession.then((next) => next?.aborted).catch(closeIdleSession);
}
