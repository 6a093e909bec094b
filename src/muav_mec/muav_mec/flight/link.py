"""The MAVLink 2 connection to one autopilot. It never waits, and opens again by itself when it breaks."""

import contextlib
import hashlib
import os
import re
from pathlib import Path
from typing import Any

from muav_mec.config.fleet_file import AutopilotLink
from muav_mec.errors import InputError

os.environ |= {"MAVLINK20": "1", "MAVLINK_DIALECT": "common"}  # pymavlink reads these when it is imported.
from pymavlink import mavutil

mavlink = mavutil.mavlink
_MOST_MESSAGES = 2000  # At one go, so that a flood cannot hold up the setpoints.


class Link:
    def __init__(self, settings: AutopilotLink) -> None:
        self._settings = settings
        self._key = _signing_key(Path(settings.signing_key_file)) if settings.signing_key_file else None
        self._connection: Any = None
        self.fault = "no heartbeat"  # Why the autopilot is not heard, if it is not.

    def open(self) -> None:
        """Does nothing if the link is open."""
        if self._connection:
            return
        ids = {
            "source_system": self._settings.system_id,
            "source_component": mavlink.MAV_COMP_ID_ONBOARD_COMPUTER,
        }
        try:
            self._connection = mavutil.mavlink_connection(self._settings.link, retries=0, **ids)
        except OSError as error:
            self.fault = error.strerror or str(error)
            return
        self.fault = "no heartbeat"
        self._connection.handle_eof = self._connection.handle_disconnect = _hung_up
        if self._key:
            self._connection.setup_signing(self._key)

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
                        self.fault = "its messages are not signed with our key"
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
