// Types for the JSDoc comments of the background script.

// ---- Firefox APIs that @types/chrome lacks ----

declare namespace chrome.contextualIdentities {
  function create(details: { name: string; color: string; icon: string }): Promise<{ cookieStoreId: string }>;
  function query(details: { name: string }): Promise<{ cookieStoreId: string }[]>;
  function remove(cookieStoreId: string): Promise<unknown>;
}

declare namespace chrome.sessions {
  function forgetClosedTab(windowId: number, sessionId: string): Promise<void>;
}

declare namespace chrome.proxy {
  const onRequest: chrome.events.Event<(details: RequestDetails) => unknown>;
}

// ---- The background script ----

type Authorizer = import("./authorizer.js").Authorizer;
type Tab = import("./tab/base.js").Tab;

interface ReadRequest {
  /** Identifies this read in the extension's calls to the host. */
  read_id: number;
  /** The same for a fetch and the render after it, so that one "Allow once" covers both. */
  ticket: string;
  url: string;
  agent: string;
  signed_in: boolean;
  render: boolean;
  may_render: boolean;
  /** Whether the host has a headless renderer for a read that this browser refuses. */
  has_fallback: boolean;
  max_bytes: number;
  proxy_port: number;
  /** The Accept header of a direct fetch. */
  accept: string;
  /** Domains whose hostnames are always private. */
  local_domains: string[];
}

interface ProxyLogin {
  address: string;
  port: number;
  username: string;
  password: string;
}

interface Hop {
  url: string;
  isPost: boolean;
}

interface RequestFilter {
  blockAll(): Promise<void>;
  /** From the next `blockAll` or `allowHop` on, also block what the pages at `urls` send with no tab. */
  blockTablessRequests(urls: string[]): void;
  /** Allow this hop, and the subresources that its page may load. */
  allowHop(hop: Hop): Promise<void>;
  /** Returns whether the host has allowed an origin that was blocked. It loads after the next `allowHop`. */
  allowBlockedOrigins(): Promise<boolean>;
  remove(): Promise<void>;
}

interface FrameDetails {
  tabId: number;
  frameId: number;
  parentFrameId: number;
  documentId?: string;
  url: string;
  error?: string;
}

interface RequestDetails extends FrameDetails {
  requestId: string;
  type: string;
  method?: string;
  cookieStoreId?: string;
  originUrl?: string;
  ip?: string;
  statusCode?: number;
  redirectUrl?: string;
  isProxy?: boolean;
  challenger?: { host: string; port: number };
  proxyInfo?: { host: string; port: number };
  requestHeaders?: { name: string; value?: string }[];
  responseHeaders?: { name: string; value?: string }[];
}

interface ApprovalRequest {
  id: string;
  identity: string;
  origin: string;
  urls: string[];
}

interface HostState {
  requests: ApprovalRequest[];
  grants: { key: string }[];
  browsers: { id: string; serving: boolean }[];
}
