// JSDoc types. The host's consent/owner_api.py builds `State`, and the extension's background script adds to it.

/**
 * @typedef {object} ApprovalRequest
 * @property {string} id
 * @property {"anonymous" | "signed_in" | "pass_through"} identity
 * @property {string} host The hostname.
 * @property {string} [registrable_domain] The suffix of `host` that identifies its owner.
 * @property {string} origin
 * @property {boolean} covers_subdomains
 * @property {string[]} urls Append-only, so `shown_count` identifies the URLs that were displayed.
 * @property {string | null} redirected_from
 * @property {string[]} agents Self-reported, unverified names.
 * @property {string[]} tools
 * @property {string} list The tool that a resulting rule or grant applies to.
 * @property {boolean} [late] True if every call has timed out, so the response applies to a retry.
 * @property {number} expires Unix time in seconds.
 */

/**
 * A stored grant, or a rule from the config.
 * @typedef {{key: string, host: string, tool: string | null, expires: number | null}} Grant
 */

/**
 * @typedef {object} ActivityEntry
 * @property {number} time Unix time in seconds.
 * @property {string} url
 * @property {string} endpoint
 * @property {string} agent
 * @property {string} tool
 * @property {string} identity
 * @property {string} verdict
 * @property {string} by The rule, user response or error behind the decision. For display only.
 * @property {ActivityReason | null} reason
 * @property {string | null} code The error code.
 */

/**
 * @typedef {"own_port" | "public_to_private" | "late_response" | `user_${UserResponse}`} ActivityReason
 * @typedef {"once" | "hour" | "always" | "deny" | "always_deny"} UserResponse
 */

/**
 * Why a Chromium browser cannot render anonymous pages in an incognito window.
 * @typedef {"not_allowed" | "proxy_controlled" | "user_window"} IncognitoBlocker
 */

/**
 * @typedef {object} Browser
 * @property {string} id
 * @property {string} name
 * @property {string} version
 * @property {boolean} serving
 * @property {string | null} [error]
 * @property {IncognitoBlocker | null} [incognito_blocker]
 */

/**
 * Without a host connection there are only `connection`, `incognito_blocker`, `grants` and an empty `requests`.
 * @typedef {object} State
 * @property {{connected: boolean, error: string | null}} [connection] Extension only. Both falsy while connecting.
 * @property {IncognitoBlocker | null} [incognito_blocker] Extension only: for the browser that shows this page.
 * @property {ApprovalRequest[]} requests
 * @property {Grant[]} grants
 * @property {number} [omitted_grant_count] The number of grants that the host omitted.
 * @property {ActivityEntry[]} [activity]
 * @property {Browser[]} [browsers]
 * @property {{js_rendering_mode: string | null, browser: string | null, paused: boolean}} [settings]
 * @property {{path: string, error: string | null, mode: string}} [config]
 * @property {string} [version]
 */

/**
 * Call an RPC method, and display its error if it fails. Resolves to true on success.
 * @typedef {(method: string, params?: object) => Promise<boolean>} CallMethod
 */

/**
 * Run `action`, and display its error if it rejects. Resolves to true on success.
 * @typedef {(action: () => Promise<unknown>) => Promise<boolean>} RunAction
 */

/**
 * Each value is also the id of the section in index.html that explains it.
 * @typedef {"host-unavailable" | "host-stopped" | "unauthorized"} DisconnectReason
 */

export {};
