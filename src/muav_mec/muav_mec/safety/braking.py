"""How far a UAV travels before it is at rest: the path that must always be free."""

from dataclasses import dataclass

import numpy as np

from muav_mec.config.fleet_file import Limits
from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array

FRESH_S = 0.4  # In flight, a pose or a policy's wish that is older than this is stale.
_LAG_S = 0.6  # From a zero setpoint to full braking. ArduCopter's stop from 10 m/s amounts to 0.45.


@dataclass(frozen=True)
class Braking:
    """The defaults suit the simulator, whose UAVs obey at once and know where they are."""

    scenario: Scenario
    reaction_s: float = 0.0  # A vehicle may fly on for so long before it brakes.
    margin_m: float = 0.0  # Its position may be off by so much.
    fresh_s: float = 0.0  # An older pose is that of a silent UAV.

    @property
    def top_speed_mps(self) -> float:
        return float(np.hypot(self.scenario.uavs.speed_mps, self.scenario.uavs.climb_mps))

    @property
    def apart_m(self) -> float:
        """The separation to keep between reported positions."""
        return self.scenario.safety.separation_m + 2 * self.margin_m

    def stopping_s(self, speed_mps: Array) -> Array:
        """A UAV that is told to stop comes to rest at most its velocity times this further on."""
        return self.reaction_s + speed_mps * (0.5 / (self.scenario.uavs.acceleration_mps2 or np.inf))

    def coasting_m(self, speed_mps: Array) -> Array:
        """How far a UAV can get once it has fallen silent, whatever it was last told."""
        flown_s = self.scenario.slot_s + self.fresh_s + self.reaction_s
        gained_mps = (self.scenario.uavs.acceleration_mps2 or np.inf) * flown_s
        fastest_mps = np.maximum(speed_mps, np.minimum(speed_mps + gained_mps, self.top_speed_mps))
        return fastest_mps * (flown_s - self.reaction_s + self.stopping_s(fastest_mps))


def in_flight(scenario: Scenario, limits: Limits) -> Braking:
    """With time for a vehicle whose companion dies to fly on until its autopilot stops it."""
    return Braking(scenario, limits.setpoint_timeout_s + _LAG_S, limits.position_error_m, FRESH_S)
