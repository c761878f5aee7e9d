"""Which network addresses a tool may connect to."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

AZURE_HOST_AGENT = ip_address("168.63.129.16")  # A public number, answered by the machine's own hypervisor.
GLOBAL_UNICAST = ip_network("2000::/3")
CARRYING_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))


def is_allowed(host: str, address: str, private_hosts: Iterable[str]) -> bool:
    """`address` is what `host` resolved to; `private_hosts` holds names, addresses and networks."""
    real = _real(ip_address(address))
    return _is_public(real) or any(_lists(entry, host, real) for entry in private_hosts)


def _real(address: Address) -> Address:
    if isinstance(address, IPv4Address):
        return address
    if any(address in network for network in CARRYING_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def _is_public(address: Address) -> bool:
    if address.version == 6 and address not in GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and address != AZURE_HOST_AGENT


def _lists(entry: str, host: str, address: Address) -> bool:
    try:
        return address in ip_network(entry, strict=False)
    except ValueError:
        return fnmatchcase(host.lower().rstrip("."), entry.lower())
