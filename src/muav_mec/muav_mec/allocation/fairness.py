"""How much more a success is worth to a device that has had fewer."""

from muav_mec.compiled import jit
from muav_mec.model.arrays import Array, Numeric
from muav_mec.model.elementwise import clip, exp

_SETTLING_S = 4.0  # Early rates are mostly luck, so a lead counts in full only well after this.
_LOG_WORTH_LIMIT = 2.5


@jit
def lead(success_rate: Numeric, mean_rate: Numeric, elapsed_s: Numeric) -> Numeric:
    """How far a device's success rate is above the mean over all devices."""
    return (success_rate - mean_rate) * (elapsed_s / (elapsed_s + _SETTLING_S))


@jit
def worth(device_lead: Numeric, gain: float) -> Numeric:
    """At a gain of 2, a device 0.1 below the mean rate is worth exp(0.2) = 1.2 others."""
    return exp(clip(device_lead * -gain, -_LOG_WORTH_LIMIT, _LOG_WORTH_LIMIT))


@jit
def mean(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)
