"""How far a UAV travels before it is at rest: the path that must always be free."""

import math
from typing import TYPE_CHECKING, NamedTuple

from muav_mec.compiled import jit
from muav_mec.model.mobility import braking_time_s
from muav_mec.model.parameters import Parameters

if TYPE_CHECKING:  # Otherwise the kernels would be compiled again whenever the fleet file's reader changes.
    from muav_mec.config.fleet_file import Limits

# The share of the position margin and of the reaction time by which a real vehicle is slowed sooner than it
# must be. Otherwise its lag and the noise in its pose would bring on a full stop several times a second.
CUSHION = 0.5
FRESH_S = 0.4  # In flight, a pose or a policy's wish that is older than this is stale.
_LAG_S = 0.6  # From a zero setpoint to full braking. ArduCopter's stop from 10 m/s amounts to 0.45.


class Margins(NamedTuple):
    """The defaults suit the simulator, whose UAVs obey at once and know where they are."""

    reaction_s: float = 0.0  # A vehicle may fly on for so long before it brakes.
    position_m: float = 0.0  # Its position may be off by so much.
    fresh_s: float = 0.0  # An older pose is that of a silent UAV.


def in_flight(limits: "Limits") -> Margins:
    """With time for a vehicle whose companion dies to fly on until its autopilot stops it."""
    return Margins(limits.setpoint_timeout_s + _LAG_S, limits.position_error_m, FRESH_S)


@jit
def top_speed_mps(p: Parameters) -> float:
    return math.sqrt(p.speed_mps**2 + p.climb_mps**2)


@jit
def apart_m(p: Parameters, margins: Margins) -> float:
    """The separation to keep between reported positions."""
    return p.separation_m + 2 * margins.position_m


@jit
def stopping_s(p: Parameters, margins: Margins, speed_mps: float) -> float:
    """A UAV that is told to stop comes to rest at most its velocity times this further on."""
    return margins.reaction_s + braking_time_s(speed_mps, p.acceleration_mps2)


@jit
def horizon_s(p: Parameters, margins: Margins, speed_mps: float) -> float:
    """As `stopping_s`, for a UAV that is told to stop only in the next slot."""
    return p.slot_s + stopping_s(p, margins, speed_mps)


@jit
def cushioned_horizon_s(p: Parameters, margins: Margins, speed_mps: float) -> float:
    return horizon_s(p, margins, speed_mps) + CUSHION * margins.reaction_s


@jit
def coasting_m(p: Parameters, margins: Margins, speed_mps: float) -> float:
    """How far a UAV can get once it has fallen silent, whatever it was last told."""
    flown_s = p.slot_s + margins.fresh_s + margins.reaction_s
    fastest_mps = max(speed_mps, min(speed_mps + p.acceleration_mps2 * flown_s, top_speed_mps(p)))
    return fastest_mps * (flown_s - margins.reaction_s + stopping_s(p, margins, fastest_mps))
