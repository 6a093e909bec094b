"""The MAVLink 2 connection to one autopilot. It never waits, and opens again by itself when it breaks."""

import contextlib
import hashlib
import os
import re
import socket
import threading
from pathlib import Path
from typing import Any

from muav_mec.config.fleet_file import AutopilotLink
from muav_mec.errors import InputError

os.environ |= {"MAVLINK20": "1", "MAVLINK_DIALECT": "ardupilotmega"}  # pymavlink reads these on import.
from pymavlink import mavutil

mavutil.set_dialect("ardupilotmega")  # In case something else has imported it first.
mavlink = mavutil.mavlink
_MOST_MESSAGES = 2000  # At one go, so that a flood cannot hold up the setpoints.
_BRIEF_S = 0.005  # The longest that opening or writing may hold up the caller.


class Link:
    def __init__(self, settings: AutopilotLink, sender: tuple[int, int] | None = None) -> None:
        """`sender` is our system and component, by default the vehicle's onboard computer."""
        self._settings = settings
        self._sender = sender or (settings.system_id, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._key = _signing_key(Path(settings.signing_key_file)) if settings.signing_key_file else None
        self._connection: Any = None
        self._opener: threading.Thread | None = None
        self.fault = "no heartbeat"  # Why the autopilot is not heard, if it is not.

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    def open(self) -> None:
        """Connect unless it is open. A handshake or a name's look-up can take minutes, so a thread does."""
        if not (self.is_open or (self._opener and self._opener.is_alive())):
            self._opener = threading.Thread(target=self._connect, daemon=True)
            self._opener.start()
            self._opener.join(_BRIEF_S)

    def _connect(self) -> None:
        address, (system, component) = self._settings.link, self._sender
        try:
            if not address.startswith("/"):
                protocol, host, port = address.split(":")
                address = f"{protocol}:{socket.gethostbyname(host)}:{port}"
            connection = mavutil.mavlink_connection(
                address, retries=0, source_system=system, source_component=component
            )
        except (OSError, UnicodeError) as error:
            self.fault = getattr(error, "strerror", None) or str(error)
            return
        connection.handle_eof = connection.handle_disconnect = _hung_up
        if address.startswith("/"):
            connection.port.write_timeout = _BRIEF_S
        if self._key:
            connection.setup_signing(self._key)
        self._connection, self.fault = connection, "no heartbeat"

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def receive(self) -> list[Any]:
        """What our autopilot has sent. Other systems and components may share the link."""
        messages: list[Any] = []
        ours = (self._settings.system_id, mavlink.MAV_COMP_ID_AUTOPILOT1)
        try:
            for _ in range(_MOST_MESSAGES):
                if not (message := self._connection and self._connection.recv_msg()):
                    break
                if message.get_type() == "BAD_DATA":
                    if "signature" in message.reason:
                        hint = "; PX4 signs only from 1.18" * (self._settings.kind == "px4")
                        self.fault = f"its messages are not signed with our key{hint}"
                elif (sender := (message.get_srcSystem(), message.get_srcComponent())) == ours:
                    messages.append(message)
                elif message.get_type() == "HEARTBEAT" and sender[1] == ours[1]:
                    self.fault = f"it has system {sender[0]}, and the fleet file says {ours[0]}"
        except OSError as error:
            self.fault = error.strerror or str(error)
            self.close()
        return messages

    def send(self, message: Any) -> None:
        if self._connection:
            with contextlib.suppress(OSError):  # The next read finds the link broken.
                self._connection.mav.send(message)

    def command(self, number: int, *values: float) -> None:
        target = self._settings.system_id, mavlink.MAV_COMP_ID_AUTOPILOT1
        self.send(mavlink.MAVLink_command_long_message(*target, number, 0, *values, *[0] * (7 - len(values))))

    def stream(self, name: str, rate_hz: float) -> None:
        self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, message_id(name), 1e6 / rate_hz)


def message_id(name: str) -> int:
    return int(getattr(mavlink, f"MAVLINK_MSG_ID_{name}"))


def _hung_up() -> None:
    raise ConnectionError("the other end closed the connection")


def _signing_key(path: Path) -> bytes:
    """64 hexadecimal digits, or a passphrase, which ground stations turn into a key by SHA-256."""
    try:
        text = path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise InputError(f"signing_key_file: {path}: cannot be read as text ({error})") from None
    if not text:
        raise InputError(f"signing_key_file: {path}: is empty; put the passphrase in it")
    return (
        bytes.fromhex(text)
        if re.fullmatch("[0-9a-fA-F]{64}", text)
        else hashlib.sha256(text.encode()).digest()
    )
