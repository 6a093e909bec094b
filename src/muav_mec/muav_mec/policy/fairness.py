"""How much more a success is worth to a device that has had fewer. Planner and learner share it."""

from muav_mec.model.arrays import Array, namespace, row_sum

SETTLING_S = 4.0  # Early rates are mostly luck, so a lead counts in full only well after this.
_LOG_WORTH_LIMIT = 2.5


def lead(success_rate: Array, elapsed_s: Array) -> Array:
    """Each device's success rate less the mean over the last axis."""
    mean = row_sum(success_rate)[..., None] / success_rate.shape[-1]
    return (success_rate - mean) * (elapsed_s / (elapsed_s + SETTLING_S))


def worth(device_lead: Array, gain: float) -> Array:
    """At a gain of 2, a device 0.1 below the mean rate is worth exp(0.2) = 1.2 others."""
    return namespace(device_lead).exp((-gain * device_lead).clip(-_LOG_WORTH_LIMIT, _LOG_WORTH_LIMIT))
