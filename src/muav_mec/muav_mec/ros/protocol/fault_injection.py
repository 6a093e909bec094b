"""Plays a scenario's faults on the messages that reach one node."""

import copy
import math
import random
from collections.abc import Collection, Sequence
from typing import Any

from muav_mec.config.faults import Fault

Cause = tuple[str, int | None]  # A fault's kind and its UAV.
LINK: Cause = ("link", None)  # Marks the messages between a UAV and the ground server.
SERVER_LOST: Cause = ("lose_server", None)


def to_server(uav: int) -> tuple[Cause, ...]:
    """What can interrupt this UAV's messages to the ground server."""
    return LINK, SERVER_LOST, ("partition", uav)


def from_server(uav: int) -> tuple[Cause, ...]:
    return LINK, ("lose_uav", uav), ("partition", uav)


class FaultInjector:
    """Slot 0 is spared, as it waits for every node."""

    def __init__(self, faults: Sequence[Fault], slot_s: float, seed: str) -> None:
        self._faults, self._slot_s, self._chance = faults, slot_s, random.Random(seed)

    def active(self, slot: int) -> list[Fault]:
        return [fault for fault in self._faults if slot and fault.lasts_at(slot * self._slot_s)]

    def deliveries(self, message: Any, cut_by: Collection[Cause]) -> tuple[list[Any], float]:
        """What arrives in place of a message, and how much later."""
        arriving, delay_s = [message], 0.0
        for fault in self.active(message.stamp.slot):
            if fault.kind in ("link_delay", "link_loss") and LINK not in cut_by:
                continue
            strikes = fault.share is not None and self._chance.random() < fault.share
            if (fault.kind, fault.uav) in cut_by or (strikes and fault.kind != "bad_messages"):
                return [], 0.0
            if strikes:
                arriving.insert(0, self._spoilt(message))
            delay_s += fault.delay_s or 0.0
        return arriving, delay_s

    def _spoilt(self, message: Any) -> Any:
        """A copy that is late, has a NaN, is too long, or is just the same."""
        message, how = copy.deepcopy(message), self._chance.randrange(4)
        fields = (getattr(message, name) for name in message.get_fields_and_field_types())
        numbers = next(
            (field for field in fields if getattr(field, "typecode", "") in ("f", "d") and field), None
        )
        if how == 0:
            message.stamp.slot -= 1
        elif how == 1 and numbers:
            numbers[0] = math.nan
        elif how == 2 and numbers:
            numbers.append(0)
        return message
