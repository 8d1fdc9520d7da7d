"""The authorization state of a host, for tests that run a renderer or the proxy in their own process."""

import time

from pagegate.consent.context import ReadContext
from pagegate.consent.services import ConsentServices


def create_consent(directory, config):
    (directory / "config.toml").write_text(config)
    return ConsentServices(directory / "config.toml", directory)


def create_authorizer(consent):
    limits = consent.policy.get_settings().limits["web_retrieve"]
    return consent.create_authorizer(ReadContext("test", "web_retrieve", limits, time.monotonic() + 60))
