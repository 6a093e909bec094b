"""Gathers one slot's messages from several senders, and drops and counts all others."""

import math
import time
from collections.abc import Hashable, Iterable
from typing import Any

from muav_mec.config.scenario import Scenario
from muav_mec.ros.protocol.validation import is_valid

_IDLE_S, _IDLE_SLOTS = 1.0, 3


class SlotSynchroniser:
    """One message from each sender for the slot `slot`.

    One that `follows` moves on when a later slot's message comes; any other moves only when told to.
    Once it has been idle for a while it also follows a source that has started again: back to an earlier
    slot and, if it was given run 0, into another run.
    """

    def __init__(self, scenario: Scenario, run: int, senders: Iterable[Hashable], follows: bool) -> None:
        self._scenario, self._senders, self._follows = scenario, tuple(senders), follows
        self._run, self._takes_any_run = run, run == 0
        self._idle_s, self._kept_s = max(_IDLE_S, _IDLE_SLOTS * scenario.slot_s), -math.inf
        self.slot = 0
        self.messages: dict[Any, Any] = {}
        self.dropped = 0

    def put(self, sender: Hashable, message: Any) -> bool:
        """Whether the message was kept."""
        stamp, now_s = message.stamp, time.monotonic()
        run, slot, starts_over = stamp.run, stamp.slot, self._follows and now_s - self._kept_s > self._idle_s
        valid = (run == self._run or (starts_over and self._takes_any_run)) and is_valid(
            message, self._scenario
        )
        if (
            valid
            and self._follows
            and (slot > self.slot or (starts_over and (run, slot) != (self._run, self.slot)))
        ):
            self.move_to(stamp)
        if not valid or slot != self.slot or sender in self.messages:
            self.dropped += 1
            return False
        self.messages[sender], self._kept_s = message, now_s
        return True

    @property
    def missing(self) -> list[Any]:
        return [sender for sender in self._senders if sender not in self.messages]

    @property
    def is_complete(self) -> bool:
        return len(self.messages) >= len(self._senders) and not self.missing

    def move_to(self, stamp: Any) -> None:
        self.dropped += len(self.messages)
        self._run, self.slot, self.messages = stamp.run, stamp.slot, {}

    def close(self) -> dict[Any, Any]:
        """Hand over the slot's messages. Any more for that slot are late."""
        messages, self.messages = self.messages, {}
        self.slot += 1
        return messages
