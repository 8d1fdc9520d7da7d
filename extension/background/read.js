// The host's `read` call: anonymous or signed in, in a tab or by a direct fetch.

import { Authorizer } from "./authorizer.js";
import { fetchSignedIn, readBase64Body } from "./direct-fetch.js";
import { Failure } from "./failure.js";
import { checkIncognitoAvailable } from "./incognito/availability.js";
import { ALL_URLS } from "./platform.js";
import { renderPage } from "./render.js";
import { stripFragment } from "./urls.js";

/** @param {import("./connection.js").HostConnection} connection @param {ReadRequest} request @param {AbortSignal} signal */
export async function readPage(connection, request, signal) {
  // Without that permission the request filter would miss requests.
  if (!(await chrome.permissions.contains({ origins: ALL_URLS }))) {
    throw new Failure("browser_unavailable", "The extension's access to all sites is switched off in the browser.");
  }
  if (!request.signed_in) await checkIncognitoAvailable();
  const completion = new AbortController(); // Ends any download that is still running.
  const authorizer = new Authorizer(connection, request, AbortSignal.any([signal, completion.signal]));
  try {
    await authorizer.authorizeHop(request.url);
    return await (request.signed_in && !request.render
      ? readByFetch(authorizer, request.url, request.may_render)
      : readInTab(authorizer, request.url));
  } finally {
    completion.abort();
  }
}

/** @param {Authorizer} authorizer @param {string} firstUrl @param {boolean} mayUseTab @returns {Promise<object>} */
async function readByFetch(authorizer, firstUrl, mayUseTab) {
  const { url, response, head } = await fetchSignedIn(authorizer, firstUrl);
  // Single sign-on often continues from the identity provider by a script or a self-submitting form.
  if (mayUseTab && head.htmlType && !(await authorizer.isReturnable(url))) return readInTab(authorizer, url);
  await authorizer.checkReturnable(url);
  return { url, ...head.serialize(), body: await readBase64Body(response, authorizer.request.max_bytes) };
}

/** @param {Authorizer} authorizer @param {string} firstUrl @returns {Promise<object>} */
async function readInTab(authorizer, firstUrl) {
  const { head, frame, isIdle } = await renderPage(authorizer, firstUrl);
  if (frame) return { url: frame.url, ...head.serialize(), frame, is_idle: isIdle };
  if (authorizer.request.signed_in) return readByFetch(authorizer, stripFragment(head.url), false);
  if (head.status > 400) return { url: stripFragment(head.url), ...head.serialize(), body: "" };
  throw new Failure("browser_unavailable", "The browser found no HTML page to render.");
}
