"""The headless renderer: a Chromium whose every connection is authorized by the policy."""
