// Runs first in the isolated world, and selects the mode of bootstrap.js without a separate call into the tab.

globalThis.pagegateMode = "serialize";
