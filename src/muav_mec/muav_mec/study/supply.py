"""What both ceilings may draw on: the fleet's resources, and the devices' own CPUs."""

from typing import NamedTuple

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.luck import Sample

ROUNDING = 1e-5  # A bound allows so much more than there is, so that rounding never breaks it.


class Supply(NamedTuple):
    """Factors on what the scenario has, to ask what more of one resource would bring."""

    spectrum: float = 1
    cpu: float = 1
    slots_per_uav: float = 1


def fits_on_device(scenario: Scenario, sample: Sample) -> Array:
    """[batch, device]"""
    most_cycles = scenario.devices.cpu_hz * (1 + ROUNDING) * sample.deadline_s
    return (sample.bits > 0) & (sample.bits * sample.cycles_per_bit <= most_cycles)
