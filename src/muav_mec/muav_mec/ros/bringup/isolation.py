"""Keeps a run on the local host, apart from any other run there."""

import functools
import os
import socket
import sys
import zlib

from muav_mec.errors import InputError
from muav_mec.resources import CONFIG_DIR

_LAST_DOMAIN = 232  # Beyond it the ports of DDS pass 65535.
_DOMAINS_TRIED = 100  # From domain 102 to 214 those ports are also the kernel's to hand out.
_LOOPBACK_PROFILE = str(CONFIG_DIR / "dds" / "loopback.xml")
_UDP_PROFILE, _TRANSPORTS = str(CONFIG_DIR / "dds" / "loopback_udp.xml"), "FASTDDS_BUILTIN_TRANSPORTS"
_RANGE, _PROFILE = "ROS_AUTOMATIC_DISCOVERY_RANGE", "FASTRTPS_DEFAULT_PROFILES_FILE"

_claims: list[socket.socket] = []


def isolated_environment(discovery: str = "localhost", namespace: str = "") -> dict[str, str]:
    """The variables to set for a run's processes. They name a domain in which `namespace` is free."""
    asked = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not (asked.isdecimal() and int(asked) <= _LAST_DOMAIN):
        raise InputError(f"ROS_DOMAIN_ID: {asked!r} is no domain; give a number from 0 to {_LAST_DOMAIN}")
    domain = _claim_domain(int(asked), namespace)
    if domain != int(asked):
        print(f"another run is in ROS domain {asked}; this one has ROS_DOMAIN_ID={domain}", file=sys.stderr)
    return discovery_variables(domain, discovery)


def discovery_variables(domain: int, discovery: str, in_flight: bool = False) -> dict[str, str]:
    """The variables that set where nodes find each other, and by which transport.

    A flight does not use shared memory. A process that is killed while it holds one of Fast DDS's locks
    there stops the others for a second, which is the whole of an autopilot's timeout.
    """
    # The inherited range says nothing of the user's wish, since sourcing ROS 2 sets it to SUBNET.
    variables = {"ROS_DOMAIN_ID": str(domain), _RANGE: discovery.upper()}
    if discovery != "localhost":
        return variables | ({_TRANSPORTS: os.environ.get(_TRANSPORTS) or "UDPv4"} if in_flight else {})
    variables |= {"ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
    middleware = os.environ.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
    if not middleware.startswith("rmw_fastrtps"):
        return variables
    profile = _UDP_PROFILE if in_flight else _LOOPBACK_PROFILE
    # For LOCALHOST, rmw_fastrtps adds a transport that listens on every interface, whatever a profile says.
    return variables | {
        "RMW_IMPLEMENTATION": middleware,
        _RANGE: "SYSTEM_DEFAULT",
        _PROFILE: profile,
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,  # Its name in Fast DDS 3.
        "SKIP_DEFAULT_XML_FILE": "1",  # A profile in the working folder would be read too.
    }


def is_local() -> bool:
    """Whether this process is kept to the local host."""
    return os.environ.get(_RANGE) == "LOCALHOST" or os.environ.get(_PROFILE) in (
        _LOOPBACK_PROFILE,
        _UDP_PROFILE,
    )


@functools.cache
def _claim_domain(first: int, namespace: str) -> int:
    """Reserves the first domain, from `first` on, in which `namespace` is free, until this process ends."""
    claim, fleet = socket.socket(socket.AF_UNIX), zlib.crc32(namespace.encode())  # An address has 107 bytes.
    for offset in range(_DOMAINS_TRIED):
        domain = (first + offset) % (_LAST_DOMAIN + 1)
        try:
            # An abstract socket is a lock that all users share, and that the kernel frees however we end.
            claim.bind(f"\0muav_mec/domain/{domain}/{fleet}")
        except OSError:
            continue
        _claims.append(claim)
        return domain
    raise InputError(f"{_DOMAINS_TRIED} ROS domains from {first} on are in use; end some other runs")
