"""Gathers one slot's messages from several senders, and drops and counts all others."""

from collections.abc import Hashable, Iterable
from typing import Any

from muav_mec.model.scenario import Scenario
from muav_mec.ros.convert import fits


class Inbox:
    """One message from each sender for the slot `slot`.

    An inbox that `follows` moves on when a later slot's message comes; any other moves only when told to.
    """

    def __init__(self, scenario: Scenario, run: int, senders: Iterable[Hashable], follows: bool) -> None:
        self._scenario, self._run, self._senders, self._follows = scenario, run, tuple(senders), follows
        self.slot = 0
        self.messages: dict[Any, Any] = {}
        self.dropped = 0

    def put(self, sender: Hashable, message: Any) -> bool:
        """Whether the message was kept."""
        stamp = message.stamp
        sound = stamp.run == self._run and fits(message, self._scenario)
        if sound and self._follows and stamp.slot > self.slot:
            self.move_to(stamp.slot)
        if not sound or stamp.slot != self.slot or sender in self.messages:
            self.dropped += 1
            return False
        self.messages[sender] = message
        return True

    @property
    def missing(self) -> list[Any]:
        return [sender for sender in self._senders if sender not in self.messages]

    def move_to(self, slot: int) -> None:
        self.dropped += len(self.messages)
        self.slot, self.messages = slot, {}

    def close(self) -> dict[Any, Any]:
        """Hand over the slot's messages. Any more for that slot are late."""
        messages, self.messages = self.messages, {}
        self.slot += 1
        return messages
