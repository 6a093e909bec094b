"""Episodes in a batch: draws each slot's tasks and fading, and plays the actions it is given."""

import numpy as np

from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model import luck
from muav_mec.model.arrays import Doubles2, Doubles3, Floats2, Floats3
from muav_mec.model.channel import mean_gain
from muav_mec.model.motion import DeviceMotion
from muav_mec.model.parameters import Parameters, parameters
from muav_mec.model.queues import Queues
from muav_mec.model.records import Action, Outcome, State
from muav_mec.model.slot import play_slot
from muav_mec.model.vectors import vector
from muav_mec.model.workload import workload


class Simulator:
    """One episode for each seed. Read `state`, pass an action to `step`, and stop when `done`.

    `state` is what the fleet has measured, so its gains carry the scenario's error. Physics uses `truth`.
    """

    def __init__(self, scenario: Scenario, seeds: luck.Seeds) -> None:
        if scenario.faults:
            raise InputError(
                "faults: they are faults of ROS 2 nodes, so only `sim` plays them; use it, or --set faults=[]"
            )
        self.scenario = scenario
        batch, devices, uavs = len(seeds), scenario.devices.count, scenario.uavs.count
        self._sampler = luck.SlotSampler(scenario, seeds)
        self._queues = Queues(scenario, batch) if scenario.tasks_last else None
        places = luck.generators(seeds, luck.Stream.PLACES)
        layouts = [luck.place_devices(scenario, generator) for generator in places]
        self._motion = DeviceMotion(scenario, seeds, layouts) if scenario.devices.motion else None
        undrawn = np.empty((0, 0), np.float32)
        self._begin(
            State(
                slot=0,
                device_position_m=np.array([layout.position_m for layout in layouts], np.float32),
                device_battery_j=np.full((batch, devices), workload(scenario).battery_j, float),
                success_rate=np.zeros((batch, devices), np.float32),
                uav_position_m=np.array([luck.place_uavs(scenario, each) for each in places], float),
                uav_velocity_mps=np.zeros((batch, uavs, 3)),
                uav_battery_j=np.full((batch, uavs), scenario.uavs.battery_j, float),
                bits=undrawn,
                cycles_per_bit=undrawn,
                deadline_s=undrawn,
                gain=undrawn[None],
                backhaul_gain=undrawn,
                arrived=np.zeros((batch, devices), np.float32),
            )
        )

    @property
    def done(self) -> bool:
        return self.state.slot >= self.scenario.slots

    @property
    def truth(self) -> State:
        if not self._sample.error.size:
            return self.state
        gain, backhaul_gain = self._true_gains
        return self.state._replace(gain=gain, backhaul_gain=backhaul_gain)

    def step(self, action: Action) -> Outcome:
        outcome, state = play_slot(self.scenario, self.truth, action)
        if self._queues:
            self._queues.end_slot(self.state, outcome)
        self._begin(state)
        return outcome

    def place_uavs(self, position_m: Doubles3, velocity_mps: Doubles3, battery_j: Doubles2) -> None:
        """Take the UAVs' state from outside, as from real vehicles. The slot keeps its tasks and fading."""
        self._measure(
            self.state._replace(
                uav_position_m=position_m, uav_velocity_mps=velocity_mps, uav_battery_j=battery_j
            )
        )

    def _begin(self, state: State) -> None:
        """Give the state this slot's tasks, and move the devices."""
        self._sample = self._sampler.sample()
        state = State._make(state[:7] + self._sample[:3] + state[10:])
        if self._queues:
            state = self._queues.begin_slot(state)
        if self._motion:
            position_m, velocity_mps = self._motion.step()
            state = state._replace(device_position_m=position_m, device_velocity_mps=velocity_mps)
        self._measure(state)

    def _measure(self, state: State) -> None:
        """Give the state its gains where the UAVs now are."""
        sample = self._sample
        batch, uavs, links = sample.fading.shape
        gain: Floats3 = np.empty((batch, uavs, links - 1), np.float32)
        backhaul_gain: Floats2 = np.empty((batch, uavs), np.float32)
        places = state.uav_position_m, state.device_position_m
        _gains(gain.shape, parameters(self.scenario), *places, sample.fading, gain, backhaul_gain)
        self._true_gains: tuple[Floats3, Floats2] = gain, backhaul_gain
        if sample.error.size:
            gain, backhaul_gain = gain * sample.error[..., :-1], backhaul_gain * sample.error[..., -1]
        self.state = State._make((*state[:10], gain, backhaul_gain, *state[12:]))


@kernel(nanoseconds=25)
def _gains(
    episode: int,
    p: Parameters,
    uav_position_m: Doubles3,
    device_position_m: Floats3,
    fading: Floats3,
    gain: Floats3,
    backhaul_gain: Floats2,
) -> None:
    uavs, devices = gain.shape[1:]
    for uav in range(uavs):
        uav_m = vector(uav_position_m[episode, uav])
        for device in range(devices):
            east_m, north_m = device_position_m[episode, device, 0], device_position_m[episode, device, 1]
            gain[episode, uav, device] = mean_gain(p, uav_m, east_m, north_m) * fading[episode, uav, device]
        to_server = mean_gain(p, uav_m, p.server_x_m, p.server_y_m)
        backhaul_gain[episode, uav] = to_server * fading[episode, uav, devices]
