// Opens the confirmation page.

import { createMutex, sleep } from "./async.js";
import { openUserTab } from "./platform.js";

export const PAGE_URL = chrome.runtime.getURL("page/index.html");

const WINDOW_SIZE = { width: 620, height: 720 };
const CLOSE_DELAY_MS = 700;

const withLock = createMutex();

async function findApprovalWindowId() {
  const { approvalWindowId: id } = await chrome.storage.session.get("approvalWindowId");
  return typeof id === "number" ? (await chrome.windows.get(id).catch(() => undefined))?.id : undefined;
}

/** Show the approval requests in one popup window, which closes itself when none is left. */
export function showApprovalWindow() {
  return withLock(async () => {
    const id = await findApprovalWindowId();
    if (id !== undefined) {
      await chrome.windows.update(id, { drawAttention: true }).catch(() => {});
      await sleep(CLOSE_DELAY_MS); // It may have been closing when this request arrived.
      if ((await findApprovalWindowId()) !== undefined) return;
    }
    const created = await chrome.windows.create({ url: `${PAGE_URL}#popup`, type: "popup", ...WINDOW_SIZE });
    await chrome.storage.session.set({ approvalWindowId: created?.id });
  });
}

/** For the toolbar button. */
export async function showPage() {
  const contexts = await chrome.runtime.getContexts({ contextTypes: ["TAB"] });
  const page = contexts.find(({ documentUrl }) => documentUrl?.startsWith(PAGE_URL));
  if (!page) return openUserTab(PAGE_URL);
  await chrome.tabs.update(page.tabId, { active: true });
  await chrome.windows.update(page.windowId, { focused: true });
}
