// Browser settings that stop the traffic which no request filter sees. They apply to the whole profile, so they are
// overridden only while a tab of ours is open in it.

import { RefCountedResource } from "./async.js";

export const WEBRTC_POLICY = "disable_non_proxied_udp";

const { networkPredictionEnabled, webRTCIPHandlingPolicy } = chrome.privacy.network;

/** Disables `preconnect`, `dns-prefetch` and speculative loads. */
export const predictionOverride = new RefCountedResource(
  () => networkPredictionEnabled.set({ value: false }),
  () => networkPredictionEnabled.clear({}),
);

/** Firefox: a page that was loaded through a proxy may use WebRTC only through that proxy. */
export const webRtcOverride = new RefCountedResource(
  async () => {
    const getPolicy = async () => String((await webRTCIPHandlingPolicy.get({})).value);
    if ((await getPolicy()) === "proxy_only") return; // Stricter than ours.
    await webRTCIPHandlingPolicy.set({ value: WEBRTC_POLICY });
    if ((await getPolicy()) !== WEBRTC_POLICY) throw new Error("a policy or another extension controls WebRTC");
  },
  () => webRTCIPHandlingPolicy.clear({}),
);
