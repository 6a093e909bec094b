"""What a slot costs devices and UAVs (section 2.4 of the paper)."""

from muav_mec.compiled import jit
from muav_mec.model.arrays import Numeric
from muav_mec.model.elementwise import minimum, sqrt
from muav_mec.model.parameters import Parameters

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


@jit
def propulsion_w(speed_mps: Numeric) -> Numeric:
    ratio = speed_mps**2 / (2 * INDUCED_SPEED_MPS**2)
    blade = BLADE_POWER_W * (1 + 3 * speed_mps**2 / TIP_SPEED_MPS**2)
    # sqrt(1 + r^2) - r, written so that it does not cancel at speed.
    induced = INDUCED_POWER_W / sqrt(sqrt(1 + ratio * ratio) + ratio)
    return blade + induced + DRAG_KG_PER_M * speed_mps**3


@jit
def sending_j(power_w: Numeric, needed_s: Numeric, allowed_s: Numeric) -> Numeric:
    """A device stops sending at its deadline, and a UAV stops relaying at the slot's end."""
    return power_w * minimum(needed_s, allowed_s)


@jit
def computing_j(p: Parameters, cycles: float, cpu_hz: float, deadline_s: float) -> float:
    """A UAV stops computing a task at its deadline."""
    return p.capacitance * cpu_hz * cpu_hz * min(cycles, cpu_hz * deadline_s)
