"""A host whose DNS is a table, so that tests can use hostnames without any query leaving the machine."""

import json
from pathlib import Path

from support.host import Host


class FakeDnsHost(Host):
    def __init__(self, home):
        super().__init__(home)
        self.env["PYTHONPATH"] = str(Path(__file__).with_name("resolver"))
        self.set_dns_records({})

    def set_dns_records(self, records):
        """Maps each hostname to its responses for successive lookups, each a space-separated list of addresses."""
        (self.home / "names.json").write_text(json.dumps(records))
        (self.home / "lookups").write_text("")

    @property
    def lookups(self):
        return (self.home / "lookups").read_text().split()
