// Grants for signed-in reads. Only a response on the extension's own page adds one.

import { createMutex } from "./async.js";
import { stripFragment } from "./urls.js";

const TIMED_GRANT_SECONDS = 3600;
const SINGLE_USE_GRANT_SECONDS = 600; // As long as an approval request waits for the agent's retry.

// The field names are the stored format. `host` holds an origin.
/** @typedef {"signed_in" | "pass_through" | "signed_in_denied"} GrantKind */
/** @typedef {{key: GrantKind, host: string, expires: number | null}} OriginGrant */
/** @typedef {OriginGrant & {url: string, ticket?: string}} SingleUseGrant For the first read that claims its URL. */

/** @type {GrantKind[]} In order of precedence. */
export const GRANT_KINDS = ["signed_in_denied", "signed_in", "pass_through"];

const withLock = createMutex();
const getEpochSeconds = () => Date.now() / 1000;

/** @param {chrome.storage.StorageArea} area @returns {Promise<any[]>} */
async function loadGrants(area) {
  const { grants = [] } = /** @type {{grants?: OriginGrant[]}} */ (await area.get("grants"));
  return grants.filter(({ expires }) => expires === null || expires > getEpochSeconds());
}

/** @returns {Promise<OriginGrant[]>} */
export const listOriginGrants = () => loadGrants(chrome.storage.local);

/** A URL can contain secrets, so these stay in memory. @returns {Promise<SingleUseGrant[]>} */
const listSingleUseGrants = () => loadGrants(chrome.storage.session);

/** @param {OriginGrant[]} grants */
const getEffectiveKind = (grants) => GRANT_KINDS.find((kind) => grants.some(({ key }) => key === kind)) ?? null;

/** @param {string} origin */
export async function getOriginGrant(origin) {
  return getEffectiveKind((await listOriginGrants()).filter(({ host }) => host === origin));
}

/** The grant for `url`. A single-use grant becomes bound to `ticket`. @param {string} url @param {string} ticket */
export function claimGrant(url, ticket) {
  return withLock(async () => {
    const originGrant = await getOriginGrant(new URL(url).origin);
    if (originGrant && originGrant !== "pass_through") return originGrant;
    const grants = await listSingleUseGrants();
    const claimed = grants.filter((grant) => grant.url === url && (grant.ticket ??= ticket) === ticket);
    if (claimed.length) await chrome.storage.session.set({ grants });
    return getEffectiveKind(claimed) ?? originGrant;
  });
}

/** @param {ApprovalRequest} request @param {string} response @param {number} shownCount */
export function saveGrant({ identity, origin, urls }, response, shownCount) {
  const kind = /** @type {GrantKind} */ (identity);
  return withLock(async () => {
    if (response === "once") {
      const expires = getEpochSeconds() + SINGLE_USE_GRANT_SECONDS;
      const added = urls
        .slice(0, Math.max(0, shownCount))
        .map((url) => ({ key: kind, host: origin, url: stripFragment(new URL(url).href), expires }));
      await chrome.storage.session.set({ grants: [...(await listSingleUseGrants()), ...added] });
    } else if (["hour", "always", "always_deny"].includes(response)) {
      const key = response === "always_deny" ? "signed_in_denied" : kind;
      const others = (await listOriginGrants()).filter((grant) => grant.key !== key || grant.host !== origin);
      const expires = response === "hour" ? getEpochSeconds() + TIMED_GRANT_SECONDS : null;
      await chrome.storage.local.set({ grants: [...others, { key, host: origin, expires }] });
    }
  });
}

/** @param {GrantKind} kind @param {string} origin */
export function revokeGrant(kind, origin) {
  return withLock(async () => {
    for (const area of [chrome.storage.local, chrome.storage.session]) {
      await area.set({ grants: (await loadGrants(area)).filter(({ key, host }) => key !== kind || host !== origin) });
    }
  });
}
