"""A web reader for local AI agents that contacts only the hosts you approve."""

# Lazy, because the command line and the relays start in a fraction of the time that these modules take to import.
from pagegate.version import __version__
lazy from pagegate.client.async_client import AsyncClient
lazy from pagegate.client.sync_client import Client
lazy from pagegate.core.errors import Failure, SetupError
lazy from pagegate.extraction import extract

__all__ = ["AsyncClient", "Client", "Failure", "SetupError", "__version__", "extract"]
