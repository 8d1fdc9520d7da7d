// The grants panel: every active rule and grant, each with a Revoke button.

import { createGuardedButton } from "./click-guard.js";
import { createElement, createKeyedList, getElement, setContent } from "./dom.js";
import { createUrlLabel, formatCount, formatRemainingTime } from "./format.js";

/** @import { View } from "./dom.js" */
/** @import { CallMethod, Grant, State } from "./types.js" */
/** @typedef {{title: string, className: string, grants: Grant[]}} GrantGroup */

const MIN_GRANTS_FOR_FILTER = 10;
const MAX_ROWS_PER_GROUP = 200; // The click guard measures each row at every update. The filter finds the others.
const GRANT_GROUPS = [
  { title: "Signed in as you", className: "signed-in", keys: ["signed_in", "pass_through"] },
  { title: "Allowed", className: "", keys: ["timed", "allowed_hosts"] },
  { title: "Local servers", className: "", keys: ["local_hosts"] },
  { title: "Denied", className: "", keys: ["denied_hosts", "signed_in_denied"] },
];
/** @type {Record<string, string>} For the grants that the extension stores, by `key`. */
const SCOPE_LABELS = {
  signed_in: "Read with your logins",
  pass_through: "Single sign-on only",
  signed_in_denied: "Signed-in reads",
};

/**
 * Return the function that updates the grants panel.
 * @param {CallMethod} callMethod
 * @param {() => void} updatePage
 */
export function createGrantsView(callMethod, updatePage) {
  const filterInput = /** @type {HTMLInputElement} */ (getElement("grant-filter"));
  filterInput.addEventListener("input", updatePage);
  const updateGroups = createKeyedList(
    getElement("grant-groups"),
    (/** @type {GrantGroup} */ group) => group.title,
    (group) => createGroup(group, callMethod),
  );

  return (/** @type {State} */ { grants, omitted_grant_count = 0 }) => {
    const query = filterInput.value.trim().toLowerCase();
    const matches = grants.filter((grant) => grant.host.includes(query));
    const groups = GRANT_GROUPS.map(({ keys, ...group }) => ({
      ...group,
      grants: matches.filter((grant) => keys.includes(grant.key)).slice(0, MAX_ROWS_PER_GROUP),
    })).filter((group) => group.grants.length);
    updateGroups(groups);
    const isFilterInUse = Boolean(filterInput.value) || document.activeElement === filterInput;
    filterInput.hidden = grants.length < MIN_GRANTS_FOR_FILTER && !isFilterInUse;

    const omittedCount = omitted_grant_count + matches.length - groups.flatMap((group) => group.grants).length;
    const note = getElement("grants-note");
    if (omittedCount) {
      const command = createElement("code", "", "pagegate policy list");
      setContent(note, `${formatCount(omittedCount, "more rule")} not shown. Run `, command);
    } else if (matches.length) {
      setContent(note);
    } else {
      setContent(note, query ? "No host matches." : "No grants yet. “1 hour” and “Always” each add one.");
    }
  };
}

/**
 * @param {GrantGroup} group
 * @param {CallMethod} callMethod
 * @returns {View<GrantGroup>}
 */
function createGroup({ title, className }, callMethod) {
  const list = createElement("ul", `row-list ${className}`);
  const updateRows = createKeyedList(
    list,
    (/** @type {Grant} */ { key, host, tool }) => [key, host, tool].join(" "),
    (grant) => createRow(grant, callMethod),
  );
  return {
    element: createElement("div", "", createElement("h3", "", title), list),
    update: (group) => updateRows(group.grants),
  };
}

/**
 * @param {Grant} grant
 * @param {CallMethod} callMethod
 * @returns {View<Grant>}
 */
function createRow({ key, host, tool }, callMethod) {
  const scope = SCOPE_LABELS[key] ?? tool ?? "All tools";
  const details = createElement("small", "");
  const revokeButton = createGuardedButton("Revoke", "small", () => callMethod("revoke", { key, host, tool }));
  revokeButton.setAttribute("aria-label", `Revoke ${host}, ${scope}`);
  return {
    element: createElement("li", "", createElement("div", "row-content", createUrlLabel(host), details), revokeButton),
    update: ({ expires }) => setContent(details, `${scope} · ${expires ? formatRemainingTime(expires) : "always"}`),
  };
}
