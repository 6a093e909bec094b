"""Episodes in a batch: draws each slot's tasks and fading, and plays the actions it is given."""

from typing import Literal

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model import luck
from muav_mec.model.arrays import Array, cast
from muav_mec.model.channel import mean_backhaul_gain, mean_gain
from muav_mec.model.records import Action, Outcome, State
from muav_mec.model.slot import play_slot
from muav_mec.model.workload import workload


class Simulator:
    """One episode for each seed. Read `state`, pass an action to `step`, and stop when `done`."""

    def __init__(self, scenario: Scenario, seeds: luck.Seeds) -> None:
        if scenario.faults:
            raise InputError(
                "faults: they befall ROS 2 nodes, so only `sim` plays them; use it, or --set faults=[]"
            )
        self.scenario = scenario
        batch, devices, uavs = len(seeds), scenario.devices.count, scenario.uavs.count
        self.luck = luck.SlotSampler(scenario, seeds)
        places = luck.generators(seeds, luck.Stream.PLACES)
        devices_m = [luck.place_devices(scenario, generator) for generator in places]
        undrawn = np.empty(0)
        self.state = self._draw(
            State(
                slot=0,
                device_position_m=np.array(devices_m, np.float32, order="F"),
                device_battery_j=np.full((batch, devices), workload(scenario).battery_j),
                success_rate=np.zeros((batch, devices), np.float32),
                uav_position_m=np.array([luck.place_uavs(scenario, generator) for generator in places]),
                uav_velocity_mps=np.zeros((batch, uavs, 3)),
                uav_battery_j=np.full((batch, uavs), scenario.uavs.battery_j),
                bits=undrawn,
                cycles_per_bit=undrawn,
                deadline_s=undrawn,
                gain=undrawn,
                backhaul_gain=undrawn,
                idle_slots=np.zeros((batch, devices), np.float32),
            )
        )

    @property
    def done(self) -> bool:
        return bool(self.state.slot >= self.scenario.slots)

    def step(self, action: Action) -> Outcome:
        outcome, state = play_slot(self.scenario, self.state, action)
        self.state = self._draw(state)
        return outcome

    def place_uavs(self, position_m: Array, velocity_mps: Array, battery_j: Array) -> None:
        """Take the UAVs' state from outside, as from real vehicles. The slot keeps its tasks and fading."""
        state = self.state._replace(
            uav_position_m=position_m, uav_velocity_mps=velocity_mps, uav_battery_j=battery_j
        )
        self.state = with_sample(self.scenario, state, self._drawn)

    def _draw(self, state: State) -> State:
        self._drawn = self.luck.draw()
        return with_sample(self.scenario, state, self._drawn)


def with_sample(scenario: Scenario, state: State, draw: luck.Sample) -> State:
    """The state with a slot's tasks, and its gains where the UAVs now are."""
    uav_m = _in_order(cast(state.uav_position_m, draw.fading), "F")
    return state._replace(
        bits=draw.bits,
        cycles_per_bit=draw.cycles_per_bit,
        deadline_s=draw.deadline_s,
        gain=_in_order(mean_gain(scenario, uav_m, state.device_position_m), "C") * draw.fading,
        backhaul_gain=_in_order(mean_backhaul_gain(scenario, uav_m), "C") * draw.backhaul_fading,
    )


def _in_order(array: Array, order: Literal["C", "F"]) -> Array:
    """With the batch innermost in memory, NumPy broadcasts in long loops and not in many short ones."""
    return np.asarray(array, order=order) if isinstance(array, np.ndarray) else array
