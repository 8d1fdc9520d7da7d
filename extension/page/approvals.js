// The pending approval requests: one card for each, with its agents, URLs, identity and response buttons.

import { createGuardedButton, restartAllDelays } from "./click-guard.js";
import { createElement, createKeyedList, getElement, setContent } from "./dom.js";
import {
  RESPONSE_LABELS,
  createAgentLabel,
  createUrlLabel,
  formatCount,
  formatRemainingTime,
  sanitizeText,
} from "./format.js";
import { isExtensionPage } from "./rpc.js";

/** @import { View } from "./dom.js" */
/** @import { ApprovalRequest, CallMethod } from "./types.js" */

const MAX_URL_LENGTH_WITHOUT_WARNING = 300;
const SUBRESOURCE_NOTE = "A rendered page loads its scripts and data from other hosts, as in any browser.";
const EXTENSION_ONLY_NOTE =
  "To allow this, click the Pagegate button in your browser’s toolbar. Here it can only be denied.";
const PUNYCODE_WARNING = "This hostname has non-ASCII characters, shown as Punycode. It may imitate a site you know.";
const IDENTITY_LABELS = {
  anonymous: {
    title: "Anonymous read",
    description: "None of your cookies or logins are sent.",
  },
  signed_in: {
    title: "Signed in as you",
    description: "Your cookies and logins are used, so the agent sees what you would see there.",
  },
  pass_through: {
    title: "Single sign-on, as you",
    description: "Your logins are used here, but this site’s pages are never returned to the agent.",
  },
};

/**
 * Return the function that updates the list of approval requests.
 * @param {CallMethod} callMethod
 */
export function createApprovalsView(callMethod) {
  const updateCards = createKeyedList(
    getElement("approval-cards"),
    (/** @type {ApprovalRequest} */ request) => request.id,
    (request) => createCard(request, callMethod),
  );
  getElement("deny-all").addEventListener("click", () => callMethod("deny_all"));

  return (/** @type {ApprovalRequest[]} */ requests) => {
    const count = requests.length;
    document.title = count ? `(${count}) Pagegate` : "Pagegate";
    const title = count ? `${formatCount(count, "request")} waiting` : "Nothing is waiting";
    setContent(getElement("approvals-title"), title);
    getElement("deny-all").hidden = count < 2;
    getElement("approvals-empty").hidden = count > 0;
    updateCards(requests);
  };
}

/**
 * The button opens only the root of `url`. The agent chose the path, and a signed-in GET of it can have side effects.
 * @param {string} url
 * @param {CallMethod} callMethod
 */
export function createSignInButton(url, callMethod) {
  const openRootUrl = () => callMethod("open_to_sign_in", { url: new URL("/", url).href });
  return createGuardedButton("Open to sign in", "small", openRootUrl);
}

/**
 * @param {ApprovalRequest} request
 * @param {CallMethod} callMethod
 * @returns {View<ApprovalRequest>}
 */
function createCard(request, callMethod) {
  const isAnonymous = request.identity === "anonymous";
  const { title, description } = IDENTITY_LABELS[request.identity];
  const identityLabel = createElement("strong", "", title);
  const expiryLabel = createElement("span", "");
  const heading = createElement("h3", "", ...createHeadingContent(request));
  const summary = createElement("p", "");
  const urlList = createElement("ul", "url-list");
  const footer = createCardFooter(request, (response, isForAllTools) => {
    restartAllDelays();
    const params = { id: request.id, response, shown_count: urlList.childElementCount, all_tools: isForAllTools };
    return callMethod("respond", params);
  });

  const body = createElement(
    "div",
    "card-body",
    heading,
    /(^|\.)xn--/.test(request.host) && createElement("p", "warning", PUNYCODE_WARNING),
    summary,
    urlList,
    request.redirected_from && createElement("p", "", "Sent here by ", createUrlLabel(request.redirected_from)),
    createElement("p", "identity-description", createElement("strong", "", description), " ", SUBRESOURCE_NOTE),
    !isAnonymous &&
      isExtensionPage &&
      createElement("p", "sign-in", "Not signed in there yet?", createSignInButton(request.origin, callMethod)),
  );
  const header = createElement("div", "card-header", identityLabel, expiryLabel);
  const element = createElement("article", isAnonymous ? "card" : "card signed-in", header, body, footer);
  heading.id = `heading-${request.id}`;
  identityLabel.id = `identity-${request.id}`;
  element.tabIndex = -1;
  element.setAttribute("aria-labelledby", `${identityLabel.id} ${heading.id}`);

  return {
    element,
    update(current) {
      setContent(expiryLabel, current.late && "Kept for the agent’s retry · ", formatRemainingTime(current.expires));
      setContent(summary, ...createSummaryContent(current));
      urlList.append(...current.urls.slice(urlList.childElementCount).map(createUrlRow));
      for (const button of footer.getElementsByTagName("button")) {
        button.dataset.guarded = `${current.urls.length},${current.agents.length}`;
      }
    },
  };
}

/**
 * @param {ApprovalRequest} request
 * @param {(response: string, isForAllTools: boolean) => unknown} onResponse
 */
function createCardFooter(request, onResponse) {
  const isAnonymous = request.identity === "anonymous";
  const canAllow = isAnonymous || isExtensionPage;
  const allToolsCheckbox = createElement("input", "");
  allToolsCheckbox.type = "checkbox";
  const allToolsLabel = createElement("span", "", "For all tools, not only ", createElement("code", "", request.list));

  /**
   * @param {"allow" | "deny"} className
   * @param {(keyof typeof RESPONSE_LABELS)[]} responses
   */
  function createButtonGroup(className, responses) {
    const buttons = responses.map((response) =>
      createGuardedButton(RESPONSE_LABELS[response], className, () => onResponse(response, allToolsCheckbox.checked)),
    );
    return createElement("div", "button-group", ...buttons);
  }

  const buttonGroups = canAllow
    ? [createButtonGroup("allow", ["once", "hour", "always"]), createButtonGroup("deny", ["deny", "always_deny"])]
    : [createButtonGroup("deny", ["deny"])];
  return createElement(
    "div",
    "card-footer",
    !canAllow && createElement("p", "", EXTENSION_ONLY_NOTE),
    createElement("div", "response-buttons", ...buttonGroups),
    canAllow && createElement("p", "hint", `“1 hour” and “Always” cover ${describeScope(request)}.`),
    isAnonymous && createElement("label", "option", allToolsCheckbox, allToolsLabel),
  );
}

/**
 * The hostname or origin that a grant would cover, with its registrable domain in bold.
 * @param {ApprovalRequest} request
 */
function createHeadingContent({ identity, host, origin, registrable_domain: domain = host }) {
  const text = sanitizeText(identity === "anonymous" ? host : origin);
  const domainIndex = Math.max(0, text.lastIndexOf(domain));
  return [text.slice(0, domainIndex), createElement("b", "", text.slice(domainIndex))];
}

/** @param {ApprovalRequest} request */
function createSummaryContent({ agents, tools, urls, identity }) {
  const hasSeveralAgents = agents.length > 1;
  const operation = identity === "pass_through" ? "pass through" : "read";
  const target = urls.length > 1 ? `these ${urls.length} pages` : "this page";
  return [
    hasSeveralAgents ? "Agents that call themselves " : "An agent that calls itself ",
    ...insertListSeparators(agents.map(createAgentLabel)),
    ` ${hasSeveralAgents ? "want" : "wants"} to ${operation} ${target} with `,
    ...insertListSeparators(tools.map((tool) => createElement("code", "", tool))),
  ];
}

/**
 * Separate `elements` as in "a, b and c".
 * @param {HTMLElement[]} elements
 */
function insertListSeparators(elements) {
  const lastIndex = elements.length - 1;
  return elements.flatMap((element, index) => (index ? [index === lastIndex ? " and " : ", ", element] : [element]));
}

/** @param {string} url */
function createUrlRow(url) {
  if (url.length <= MAX_URL_LENGTH_WITHOUT_WARNING) return createElement("li", "", createUrlLabel(url));
  const scrollContainer = createElement("div", "long-url", createUrlLabel(url));
  scrollContainer.tabIndex = 0;
  const warning = `This URL is ${formatCount(url.length, "character")} long. Everything in it is sent to the site.`;
  return createElement("li", "", scrollContainer, createElement("p", "warning", warning));
}

/** @param {ApprovalRequest} request */
function describeScope({ identity, covers_subdomains }) {
  if (identity !== "anonymous") return "exactly this origin, for every agent and tool";
  return covers_subdomains ? "this whole host and its subdomains" : "this whole host";
}
