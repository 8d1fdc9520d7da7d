// Formatting of names, URLs and times. Names and URLs are untrusted: an agent or a web page chose them.

import { createElement } from "./dom.js";

/** The button label for each value of the `response` parameter of `respond`. */
export const RESPONSE_LABELS = {
  once: "Allow once",
  hour: "Allow for 1 hour",
  always: "Always allow",
  deny: "Deny",
  always_deny: "Always deny",
};

/**
 * Replace control, format and line separator characters, which can hide or reorder adjacent text, with U+FFFD.
 * @param {string} text
 */
export function sanitizeText(text) {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, "\ufffd");
}

/**
 * The border and the bidi isolation keep `name` from imitating or reversing the surrounding text.
 * @param {string} name
 */
export function createAgentLabel(name) {
  return createElement("bdi", "agent-name", sanitizeText(name));
}

/**
 * Show `url` with its authority in bold. It is split as text, because a parser could display another URL than is sent.
 * @param {string} url
 * @param {number} [maxPathLength]
 */
export function createUrlLabel(url, maxPathLength = Infinity) {
  const [, scheme, authority, path = ""] = /^(\w+:\/\/)?([^/?#]*)(.*)$/.exec(sanitizeText(url)) ?? [];
  const truncatedPath = path.length > maxPathLength ? `${path.slice(0, maxPathLength)}…` : path;
  return createElement("span", "url", scheme, createElement("b", "", authority), truncatedPath);
}

/**
 * @param {number} count
 * @param {string} singularNoun
 */
export function formatCount(count, singularNoun) {
  return `${count.toLocaleString("en")} ${singularNoun}${count === 1 ? "" : "s"}`;
}

/** @param {number} deadline Unix time in seconds. */
export function formatRemainingTime(deadline) {
  return `${Math.max(1, Math.round((deadline - Date.now() / 1000) / 60))} min left`;
}

/** @param {number} timestamp Unix time in seconds. */
export function formatTimestamp(timestamp) {
  const date = new Date(timestamp * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], isToday ? { timeStyle: "short" } : { dateStyle: "short", timeStyle: "short" });
}
