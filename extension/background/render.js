// Renders a page in a tab. Every hop is a navigation that we start, and only after the hop is authorized.

import { sleep } from "./async.js";
import { capturePage, waitForIdle } from "./capture.js";
import { Failure } from "./failure.js";
import { Frame } from "./injection.js";
import { EmptyErrorResponse, Navigation, Redirect } from "./navigation.js";
import { IS_FIREFOX } from "./platform.js";
import { BackgroundTab } from "./tab/background.js";
import { IncognitoTab } from "./tab/incognito.js";
import { addMarker } from "./urls.js";

const MAX_RELOADS = 2;
const CLOSE_TIMEOUT_MS = 100;
const EVENT_DELAY_MS = 200;

/** @typedef {{head: import("./responses.js").ResponseHead, frame?: SerializedFrame, isIdle?: boolean}} RenderResult */

/**
 * Render an authorized URL. The result has no `frame` if the URL leads to something other than HTML.
 * @param {Authorizer} authorizer @param {string} url @returns {Promise<RenderResult>}
 */
export async function renderPage(authorizer, url) {
  const TabClass = IS_FIREFOX || authorizer.request.signed_in ? BackgroundTab : IncognitoTab;
  const releaseSlot = await TabClass.acquireSlot(authorizer);
  const tab = new TabClass(authorizer);
  /** @type {RenderResult | Hop} */
  let outcome;
  try {
    await authorizer.raceWithCancellation(Promise.race([tab.open(), tab.aborted]));
    await (tab.proxy ? authorizer.openProxy(tab.proxy) : authorizer.recheckHop(url));
    outcome = await Promise.race([followHops(tab, { url, isPost: false }), tab.aborted]);
  } finally {
    const closing = tab.close().finally(releaseSlot);
    // A tab in the user's window should close before the response is sent. A busy page can delay that.
    if (tab instanceof BackgroundTab) await Promise.race([closing, sleep(CLOSE_TIMEOUT_MS)]);
  }
  return "head" in outcome ? outcome : renderPage(authorizer, outcome.url);
}

/**
 * Returns a hop if it crosses between public and private. That needs a new tab, since the old page's scripts and
 * connections would otherwise reach both.
 * @param {Tab} tab @param {Hop} hop @returns {Promise<RenderResult | Hop>}
 */
async function followHops(tab, hop) {
  const { authorizer } = tab;
  /** @type {Frame | undefined} */
  let page;
  for (let reloadCount = 0, bypassServiceWorker = false; ;) {
    const url = addMarker(hop.url);
    if (hop.isPost || bypassServiceWorker) await authorizer.raceWithCancellation(tab.injectBlockingCsp());
    else await authorizer.raceWithCancellation(tab.reset(url));
    const navigation = new Navigation(tab);
    try {
      await tab.allowHop({ ...hop, url });
      // A form is submitted by the page that created it, which navigates and so may never respond.
      if (hop.isPost) page?.submitForm(url).catch(() => {});
      else await navigation.raceWithNavigation(bypassServiceWorker ? tab.reload() : tab.navigate(url));
      bypassServiceWorker = false;
      const frame = await navigation.waitForCommit();
      page = frame && new Frame(frame);
      // The user's service worker has responded, and the content script has stopped the page.
      if (frame && page && !tab.proxy && (await navigation.raceWithNavigation(page.hasServiceWorker()))) {
        if (hop.isPost || !IS_FIREFOX || reloadCount++ >= MAX_RELOADS) throw new Redirect(frame.url);
        bypassServiceWorker = true;
        continue;
      }
      const head = await navigation.waitForResponse();
      if (head.location && hop.isPost && head.status >= 307) {
        throw new Failure("browser_unavailable", "The site redirected a form, and Pagegate does not submit one twice.");
      }
      if (head.location) throw new Redirect(head.location);
      if (!frame || !page || !head.htmlType) return { head };

      let isIdle = await waitForIdle(tab, navigation, page, authorizer.deadline, head.headers.get("refresh"));
      if (await tab.filter.allowBlockedOrigins()) {
        if (!hop.isPost && reloadCount++ < MAX_RELOADS && Date.now() < authorizer.deadline) continue;
        isIdle = false;
      }
      await authorizer.checkReturnable(head.url);
      return { head, ...(await capturePage(tab, navigation, frame, isIdle)) };
    } catch (error) {
      const cause = await findCause(error, navigation);
      if (cause instanceof EmptyErrorResponse) return { head: cause.head };
      if (!(cause instanceof Redirect)) throw cause;
      hop = cause.hop;
    } finally {
      navigation.removeListeners();
    }
    // The old page must not keep sending under the rules of the next hop. A form still needs its page.
    if (!hop.isPost) await authorizer.raceWithCancellation(tab.blockTraffic());
    if (await authorizer.authorizeHop(hop.url, hop.isPost)) return hop;
  }
}

/** A call into an unloading page can fail before the browser reports why. @param {unknown} error @param {Navigation} navigation */
async function findCause(error, navigation) {
  if (error instanceof Redirect || error instanceof Failure) return error;
  return navigation.raceWithNavigation(sleep(EVENT_DELAY_MS)).then(
    () => error,
    (cause) => cause,
  );
}
