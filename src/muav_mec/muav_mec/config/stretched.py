"""A scenario in fewer, longer slots, for training and for sampling a mission."""

from collections.abc import Mapping
from typing import Any

from muav_mec.config.scenario import Scenario


class StretchedScenario(Scenario):
    """UAVs and devices move for `slot_s` in a slot. Tasks and queues keep the slots that they had."""

    real_slot_s: float

    @property
    def task_slot_s(self) -> float:
        return self.real_slot_s


def stretched(scenario: Scenario, values: Mapping[str, Any]) -> Scenario:
    """A copy with other `values`, among them the longer `slot_s`."""
    return StretchedScenario(**dict(scenario.updated(values)), real_slot_s=scenario.slot_s)


def stretched_slots(scenario: Scenario, real_slots: int) -> int:
    """As many of the scenario's slots as last as long, and at least one."""
    return max(round(real_slots * scenario.task_slot_s / scenario.slot_s), 1)
