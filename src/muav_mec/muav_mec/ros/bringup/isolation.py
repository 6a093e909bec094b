"""Keeps a run on the local host, in a ROS domain that no other run there is using."""

import os
import socket
import sys

from muav_mec.errors import InputError

_LAST_DOMAIN = 232  # Beyond it the ports of DDS pass 65535.
_DOMAINS_TRIED = 100  # From domain 102 to 214 those ports are also the kernel's to hand out.

_claims: list[socket.socket] = []


def isolated_environment(discovery: str = "localhost") -> dict[str, str]:
    """The variables to set for a run's processes. The domain stays claimed until this process ends."""
    asked = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not (asked.isdecimal() and int(asked) <= _LAST_DOMAIN):
        raise InputError(f"ROS_DOMAIN_ID: {asked!r} is no domain; give a number from 0 to {_LAST_DOMAIN}")
    domain = _claim_domain(int(asked))
    if domain != int(asked):
        print(f"another run is in ROS domain {asked}; this one has ROS_DOMAIN_ID={domain}", file=sys.stderr)
    return discovery_variables(domain, discovery)


def discovery_variables(domain: int, discovery: str) -> dict[str, str]:
    # The inherited range says nothing of the user's wish, since sourcing ROS 2 sets it to SUBNET.
    variables = {"ROS_DOMAIN_ID": str(domain), "ROS_AUTOMATIC_DISCOVERY_RANGE": discovery.upper()}
    return variables | ({"ROS_STATIC_PEERS": ""} if discovery == "localhost" else {})


def _claim_domain(first: int) -> int:
    claim = socket.socket(socket.AF_UNIX)
    for offset in range(_DOMAINS_TRIED):
        domain = (first + offset) % (_LAST_DOMAIN + 1)
        try:
            # An abstract socket is a lock that all users share, and that the kernel frees however we end.
            claim.bind(f"\0muav_mec/domain/{domain}")
        except OSError:
            continue
        _claims.append(claim)
        return domain
    raise InputError(f"{_DOMAINS_TRIED} ROS domains from {first} on are in use; end some other runs")
