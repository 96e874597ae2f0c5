"""Addresses on this machine. A proxy cannot reach them, and must not see the tokens that are meant for them."""

import ipaddress
import os
import socket
from contextlib import suppress
from urllib.request import getproxies_environment

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def address_in(host: str) -> Address | None:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return getattr(address, "ipv4_mapped", None) or address
    with suppress(OSError, ValueError):
        return ipaddress.IPv4Address(socket.inet_aton(host))  # the system also takes short forms, such as 127.1
    return None


def is_loopback(host: str) -> bool:
    address = address_in(host)
    return host.lower().removesuffix(".") == "localhost" if address is None else address.is_loopback


def is_this_machine(host: str) -> bool:
    """Whether a connection to `host` stays here. One to 0.0.0.0 does, although listening there lets others in."""
    address = address_in(host)
    if address is not None and address.is_unspecified:
        return True
    return is_loopback(host) or host.lower().removesuffix(".").endswith(".localhost")


def exempt_from_proxy(host: str) -> None:
    """Adds a host on this machine to `no_proxy`, which our HTTP libraries obey. Call it before making a client."""
    host = host.strip("[]")
    exempt = [name.strip() for name in getproxies_environment().get("no", "").split(",") if name.strip()]
    if is_this_machine(host) and getproxies_environment() and not {host, "*"} & set(exempt):
        os.environ["no_proxy"] = ",".join([*exempt, host])
