"""A fake resolver for a host under test. It logs each lookup, and returns the next response listed for the hostname."""

import ipaddress
import json
import os
import socket
from pathlib import Path

real_getaddrinfo = socket.getaddrinfo


def getaddrinfo(host, port, *arguments, **options):
    name = host.decode() if isinstance(host, bytes) else host
    try:
        ipaddress.ip_address(name)
    except ValueError:
        home = Path(os.environ["PAGEGATE_HOME"])
        with (home / "lookups").open("a+") as log:
            log.seek(0)
            lookup_count = log.read().split().count(name)
            print(name, file=log)
        responses = json.loads((home / "names.json").read_text()).get(name)
        if not responses:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known") from None
        addresses = responses[min(lookup_count, len(responses) - 1)].split()
        return [entry for address in addresses for entry in real_getaddrinfo(address, port, *arguments, **options)]
    return real_getaddrinfo(host, port, *arguments, **options)


socket.getaddrinfo = getaddrinfo
