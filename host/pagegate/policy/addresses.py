"""Classifies IP addresses and hostnames that are not on the public internet."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

type IpAddress = IPv4Address | IPv6Address

# From the IANA special-purpose registries. `is_global` is insufficient: it accepts multicast and NAT64 loopback.
_SPECIAL_NETWORKS = {
    ip_network(network): kind
    for kind, networks in {
        "a loopback address": ["0.0.0.0/8", "127.0.0.0/8", "::/127"],
        "a private address": ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"],
        "a link-local address": ["169.254.0.0/16", "fe80::/10"],
        "in 100.64.0.0/10, which Tailscale and carrier networks use (see private_ranges)": ["100.64.0.0/10"],
        "in 198.18.0.0/15, which some VPNs assign to every hostname (see private_ranges)": ["198.18.0.0/15"],
        "a cloud platform's internal address": ["168.63.129.16/32"],
        "a multicast address": ["224.0.0.0/4", "ff00::/8"],
        "a reserved address": [
            *["192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4"],
            *["2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"],
        ],
    }.items()
    for network in networks
}
_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
LOCAL_DOMAINS = ("localhost", "local", "internal", "home.arpa", "localdomain")


@lru_cache(1024)
def parse_address(host: str) -> IpAddress | None:
    """Return None if `host` is not an IP address. An IPv4-mapped or NAT64 address is returned as IPv4."""
    if ":" not in host and not host[-1:].isdigit():  # Fast path: a failed parse raises two exceptions.
        return None
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return None
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


@lru_cache(1024)
def describe_special_host(host: str) -> str | None:
    """Describe a non-public address or hostname, for an error message. Return None if `host` is public."""
    address = parse_address(host)
    if address is None:
        return "a local hostname" if any(f".{host}".endswith(f".{domain}") for domain in LOCAL_DOMAINS) else None
    for network, kind in _SPECIAL_NETWORKS.items():
        if address in network:
            return kind
    return "a reserved address" if address.version == 6 and address not in _GLOBAL_IPV6 else None


def is_local_machine(host: str) -> bool:
    address = parse_address(host)
    if address is None:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified
