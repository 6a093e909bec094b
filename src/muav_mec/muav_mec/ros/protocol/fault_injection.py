"""Plays a scenario's faults on the messages that reach one node."""

import copy
import math
import random
from collections.abc import Collection, Sequence
from typing import Any

from muav_mec.config.faults import Fault

Cause = tuple[str, int | None]  # A fault's kind and its UAV.


class FaultInjector:
    def __init__(self, faults: Sequence[Fault], slot_s: float, seed: str) -> None:
        self._faults, self._slot_s, self._chance = faults, slot_s, random.Random(seed)

    def deliveries(self, message: Any, cut_by: Collection[Cause]) -> list[Any]:
        """What arrives in place of a message. Slot 0 is spared, as it waits for every node."""
        arriving, slot = [message], message.stamp.slot
        for fault in self._faults:
            if not (slot and fault.lasts_at(slot * self._slot_s)):
                continue
            strikes = fault.share is not None and self._chance.random() < fault.share
            if (fault.kind, fault.uav) in cut_by or (strikes and fault.kind == "packet_loss"):
                return []
            if strikes:
                arriving.insert(0, self._spoilt(message))
        return arriving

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
