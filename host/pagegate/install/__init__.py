"""Register the native messaging host with browsers."""
