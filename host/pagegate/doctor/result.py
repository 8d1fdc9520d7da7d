"""The result of one check, and the remedies that several checks share."""

from dataclasses import dataclass
from typing import Literal

INSTALL_REMEDY = "Run `pagegate install`."
REINSTALL_REMEDY = "If installed files are corrupt, `./install.sh --fresh` replaces them."
RESTART_REMEDY = "Run `pagegate stop`, then `pagegate start`."


@dataclass(frozen=True)
class CheckResult:
    name: str
    state: Literal["ok", "note", "broken", "skipped"]  # "note": absent or disabled, possibly on purpose.
    detail: str
    remedy: str = ""

    def serialize(self) -> dict[str, str]:
        """Return the documented fields of `pagegate doctor --json`."""
        return {"link": self.name, "state": self.state, "detail": self.detail, "mend": self.remedy}
