"""The host process and its WebSocket server."""
