"""What a slot costs devices and UAVs (section 2.4 of the paper)."""

from muav_mec.compiled import jit
from muav_mec.model.arrays import Numeric
from muav_mec.model.elementwise import minimum, sqrt
from muav_mec.model.parameters import Parameters


@jit
def propulsion_w(p: Parameters, speed_mps: Numeric) -> Numeric:
    ratio = speed_mps**2 / (2 * p.induced_speed_mps**2)
    blade = (1 + 3 * speed_mps**2 / p.tip_speed_mps**2) * p.blade_power_w
    # sqrt(1 + r^2) - r, written so that it does not cancel at speed.
    induced = 1 / sqrt(sqrt(1 + ratio * ratio) + ratio) * p.induced_power_w
    return blade + induced + speed_mps**3 * p.drag_kg_per_m


@jit
def sending_j(power_w: Numeric, needed_s: Numeric, allowed_s: Numeric) -> Numeric:
    """Sending stops when the time for it is up."""
    return power_w * minimum(needed_s, allowed_s)


@jit
def cycle_j(capacitance: float, cpu_hz: float) -> float:
    return capacitance * cpu_hz * cpu_hz


@jit
def computing_j(capacitance: float, cycles: float, cpu_hz: float, deadline_s: float) -> float:
    """A UAV or a device stops computing a task at its deadline."""
    return cycle_j(capacitance, cpu_hz) * min(cycles, cpu_hz * deadline_s)
