"""This computer's addresses. Fast DDS looks for them only once, so a node starts again to use a new one."""

import contextlib
import fcntl
import socket
import struct

_GET_FLAGS, _GET_ADDRESS, _RUNNING = 0x8913, 0x8915, 0x40  # SIOCGIFFLAGS, SIOCGIFADDR and IFF_RUNNING


def addresses() -> set[str]:
    """The IPv4 address of each interface that has a carrier."""
    found = set()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            request = struct.pack("40s", name.encode())
            with contextlib.suppress(OSError):  # It has no address, or has just gone.
                if struct.unpack_from("H", fcntl.ioctl(probe, _GET_FLAGS, request), 16)[0] & _RUNNING:
                    found.add(socket.inet_ntoa(fcntl.ioctl(probe, _GET_ADDRESS, request)[20:24]))
    return found
