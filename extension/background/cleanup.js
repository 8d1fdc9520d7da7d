// Removes what a background script that was stopped during a read left behind.

import { removeStaleRules } from "./filter/session-rules.js";
import { eraseStaleVisits } from "./history.js";
import { closeStaleSession } from "./incognito/session.js";
import { contentScriptRegistration } from "./injection.js";
import { IS_FIREFOX } from "./platform.js";
import { predictionOverride, webRtcOverride } from "./privacy.js";
import { closeStaleTabs, removeStaleContainers } from "./tab/background.js";

/** Tabs close first, while their rules still apply. A step that fails does not stop the later ones. */
export async function cleanUpPreviousRun() {
  const steps = [
    IS_FIREFOX ? removeStaleContainers : closeStaleSession,
    closeStaleTabs,
    () => contentScriptRegistration.reset(),
    () => predictionOverride.reset(),
    IS_FIREFOX ? () => webRtcOverride.reset() : removeStaleRules,
    eraseStaleVisits,
  ];
  for (const step of steps) await step().catch((error) => console.warn("Cleanup failed:", error));
}
