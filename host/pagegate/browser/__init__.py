"""The two renderers, and the proxy and frame handling that they share."""
