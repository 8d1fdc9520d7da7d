// The address and credentials of the host's render proxy.

/** The proxy accepts any password for this URL and sends 204, so that Chromium caches it. */
export const LOGIN_URL = "http://proxy.invalid/";

/** A password gives no access until `Authorizer.openProxy` has sent it to the host. @param {number} port */
export const createProxyLogin = (port) => ({
  address: "127.0.0.1",
  port,
  username: "pagegate",
  password: crypto.randomUUID(),
});
