"""A flight with no last slot: its success rates cover the latest slots, and its devices are recharged."""

import numpy as np

from muav_mec.model.records import Outcome, State
from muav_mec.model.simulator import Simulator
from muav_mec.model.slot import jain_index


class RollingWindow:
    def __init__(self, world: Simulator, window_slots: int) -> None:
        self._world, self._full_j = world, world.state.device_battery_j.copy()
        devices = world.scenario.devices.count
        self._ring = np.zeros((window_slots, 2, devices), np.int8)  # Successes, and tasks.
        self._totals = np.zeros((2, devices), np.float32)

    def carry_on(self, state: State, outcome: Outcome) -> Outcome:
        """After the slot that started in `state`. Returns its outcome, with the rates of the window."""
        oldest = self._ring[state.slot % len(self._ring)]
        self._totals -= oldest
        oldest[:] = outcome.success[0], state.new_tasks()[0][0] > 0
        self._totals += oldest
        successes, arrived = self._totals[:, None].copy()
        # A task that waited may succeed in the window, and have arrived before it.
        rate = (successes / arrived.clip(1, None)).clip(None, 1)

        after = self._world.state._replace(success_rate=rate)
        if after.slot % self._world.scenario.slots == 0:
            after = after._replace(device_battery_j=self._full_j.copy())
        self._world.state = after
        jain = np.array([jain_index(rate[0], arrived[0])], np.float32)
        return outcome._replace(success_rate=rate, jain=jain, arrived=arrived)
