"""The clients of the host: the Python API, the MCP bridge, the owner client and the native messaging relay."""
