"""Constructs the authorization state of one host."""

from pathlib import Path

from pagegate.config.loader import ConfigFile
from pagegate.consent.activity import ActivityLog
from pagegate.consent.approvals import ApprovalQueue
from pagegate.consent.authorizer import Authorizer
from pagegate.consent.context import ReadContext
from pagegate.consent.grants import GrantStore
from pagegate.consent.notifier import ChangeNotifier
from pagegate.consent.provider import PolicyProvider


class ConsentServices:
    def __init__(self, config_file: Path, state_directory: Path) -> None:
        self.notifier = ChangeNotifier()
        self.grants = GrantStore(state_directory)
        self.policy = PolicyProvider(ConfigFile(config_file), self.grants)
        self.activity = ActivityLog(state_directory, self.notifier)
        self.approvals = ApprovalQueue(self.policy, self.grants, self.activity, self.notifier)

    def create_authorizer(self, context: ReadContext) -> Authorizer:
        return Authorizer(self.policy, self.approvals, self.activity, context)
