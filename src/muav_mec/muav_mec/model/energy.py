"""What a slot costs devices and UAVs (section 2.4 of the paper)."""

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array, ByUav, cast, namespace, row_sum
from muav_mec.model.latency import Timing
from muav_mec.model.records import Action, State

# The paper gives no values for its rotary-wing formula. These make hover cost 168.49 W.
BLADE_POWER_W = 79.86
INDUCED_POWER_W = 88.63
TIP_SPEED_MPS = 120.0
INDUCED_SPEED_MPS = 4.03
FUSELAGE_DRAG_RATIO = 0.6
AIR_DENSITY_KG_M3 = 1.225
ROTOR_SOLIDITY = 0.05
ROTOR_DISC_M2 = 0.503
DRAG_KG_PER_M = 0.5 * FUSELAGE_DRAG_RATIO * AIR_DENSITY_KG_M3 * ROTOR_SOLIDITY * ROTOR_DISC_M2


def propulsion_w(velocity_mps: Array) -> Array:
    speed2 = row_sum(velocity_mps * velocity_mps)
    xp = namespace(speed2)
    ratio = speed2 / (2 * INDUCED_SPEED_MPS**2)
    blade = BLADE_POWER_W * (1 + 3 * speed2 / TIP_SPEED_MPS**2)
    # sqrt(1 + r^2) - r, written so that it does not cancel at speed.
    induced = INDUCED_POWER_W / xp.sqrt(xp.sqrt(1 + ratio * ratio) + ratio)
    return blade + induced + DRAG_KG_PER_M * speed2 * xp.sqrt(speed2)


def device_energy_j(power_w: Array, uplink_s: Array, deadline_s: Array) -> Array:
    """A device stops sending at its deadline."""
    return power_w * namespace(uplink_s).minimum(uplink_s, deadline_s)


def uav_energy_j(
    scenario: Scenario, state: State, action: Action, timing: Timing, flown_mps: Array, by_uav: ByUav
) -> Array:
    """Flight, relaying up to the slot's end, and computing up to each deadline."""
    cpu_hz = action.uav_cpu_hz
    cycles = namespace(cpu_hz).minimum(timing.local_cycles, cpu_hz * state.deadline_s)
    compute_j = by_uav.total(cpu_hz * cpu_hz * scenario.uavs.capacitance * cycles)
    relay_j = action.uav_power_w * timing.relay_s.clip(None, scenario.slot_s)
    return propulsion_w(cast(flown_mps, cpu_hz)) * scenario.slot_s + relay_j + compute_j
