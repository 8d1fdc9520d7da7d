"""choices.json: grants that expire, late responses, and the settings page's values."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from pagegate.config.editor import list_host_rules
from pagegate.config.settings import RenderingMode, Settings, ToolName, get_list_name
from pagegate.consent.context import Access, Identity
from pagegate.core.errors import SetupError
from pagegate.system.files import write_atomically

FILE_NAME = "choices.json"
TIMED_GRANT_SECONDS = 3600
REQUEST_LIFETIME_SECONDS = 600  # Of an approval request, and of a late response to it.


class _StoredModel(BaseModel):
    """Field names are the stored format."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class TimedGrant(_StoredModel):
    host: str
    tool: ToolName | None  # None for all tools.
    expires: float


class LateResponse(_StoredModel):
    """The user's response to a call that had stopped waiting. The retry of that call consumes it."""

    url: str  # A SHA-256 digest, since a URL may contain secrets.
    tool: ToolName
    identity: Identity
    allow: bool
    expires: float


class StoredState(_StoredModel):
    version: Literal[1] = 1
    grants: tuple[TimedGrant, ...] = ()
    late_answers: tuple[LateResponse, ...] = ()
    js_rendering_mode: RenderingMode | None = None
    browser: str | None = None
    paused: bool = False


class GrantStore:
    """Only the host writes the file, so it is read once."""

    def __init__(self, state_directory: Path) -> None:
        self._path = path = state_directory / FILE_NAME
        try:
            self.state = StoredState.model_validate_json(path.read_bytes()) if path.exists() else StoredState()
        except OSError, ValidationError:
            raise SetupError(f"{path} is damaged or from a later release. Move it away to reset it.") from None

    def list_grants(self) -> tuple[TimedGrant, ...]:
        return tuple(grant for grant in self.state.grants if grant.expires > time.time())

    def get_granted_hosts(self, list_name: ToolName) -> frozenset[str]:
        return frozenset(grant.host for grant in self.list_grants() if grant.tool in (list_name, None))

    def list_with_rules(self, settings: Settings) -> list[dict[str, Any]]:
        """Every timed grant and every rule of `settings`, in the form that is shown to the user."""
        timed = [{"key": "timed", **grant.model_dump()} for grant in self.list_grants()]
        return [*timed, *({**rule._asdict(), "expires": None} for rule in list_host_rules(settings))]

    def add_grant(self, hostname: str, tool: ToolName | None) -> None:
        grant = TimedGrant(host=hostname, tool=tool, expires=time.time() + TIMED_GRANT_SECONDS)
        self.update(grants=[*self._list_other_grants(hostname, tool), grant])

    def revoke_grant(self, hostname: str, tool: ToolName | None) -> None:
        self.update(grants=self._list_other_grants(hostname, tool))

    def add_late_responses(self, accesses: list[Access], allowed: bool) -> None:
        if accesses:
            added = [_create_late_response(access, allowed) for access in accesses]
            self.update(late_answers=[*self._list_late_responses(), *added])

    def consume_late_response(self, access: Access) -> bool | None:
        """Whether the user allowed `access` after an earlier call stopped waiting. None if there is no response."""
        responses = self._list_late_responses()
        expected = _create_late_response(access, allowed=True)
        for response in responses:
            if (response.url, response.tool, response.identity) == (expected.url, expected.tool, expected.identity):
                remaining = tuple(other for other in responses if other is not response)
                self.state = self.state.model_copy(update={"late_answers": remaining})
                with suppress(SetupError):  # It stays consumed in this process even if the disk is full.
                    self.update()
                return response.allow
        return None

    def update(self, **changes: object) -> None:
        """Save before applying `changes`, so that nothing is in effect that a restart would lose."""
        unexpired = {"grants": self.list_grants(), "late_answers": self._list_late_responses()}
        state = StoredState.model_validate(dict(self.state) | unexpired | changes)
        try:
            write_atomically(self._path, state.model_dump_json(indent=1).encode())
        except OSError as error:
            raise SetupError(f"{self._path} could not be saved: {error.strerror}.") from None
        self.state = state

    def _list_other_grants(self, hostname: str, tool: ToolName | None) -> list[TimedGrant]:
        return [grant for grant in self.list_grants() if (grant.host, grant.tool) != (hostname, tool)]

    def _list_late_responses(self) -> tuple[LateResponse, ...]:
        return tuple(response for response in self.state.late_answers if response.expires > time.time())


def _create_late_response(access: Access, allowed: bool) -> LateResponse:
    return LateResponse(
        url=hashlib.sha256(str(access.url).encode()).hexdigest(),
        tool=get_list_name(access.tool),
        identity=access.identity,
        allow=allowed,
        expires=time.time() + REQUEST_LIFETIME_SECONDS,
    )
