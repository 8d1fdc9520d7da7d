// Fakes the `chrome` APIs that the page uses. FakeBackground in driver.py controls them through `fakeBackground`.
{
  const fake = { calls: [], createdTabUrls: [], connectionCount: 0, isWindowClosed: false, errorMessage: null };
  window.fakeBackground = fake;
  window.close = () => (fake.isWindowClosed = true);
  window.chrome.runtime = {
    id: "fake-extension-id",
    connect({ name }) {
      if (name !== "owner-api") throw new Error(`Expected the port name "owner-api", got "${name}".`);
      fake.connectionCount += 1;
      return {
        onMessage: { addListener: (listener) => (fake.sendMessage = listener) },
        onDisconnect: { addListener: (listener) => (fake.disconnectPort = listener) },
        postMessage({ id, method, params }) {
          fake.calls.push([method, params]);
          const error = { code: "setup", message: fake.errorMessage };
          const response = fake.errorMessage ? { id, error } : { id, result: null };
          queueMicrotask(() => fake.sendMessage(response));
        },
      };
    },
  };
  window.chrome.tabs = {
    async create({ url }) {
      if (fake.errorMessage) throw new Error(fake.errorMessage);
      fake.createdTabUrls.push(url);
    },
  };
}
