"""Diagnostics that test each component, from the config to the browser, with a real round trip."""
