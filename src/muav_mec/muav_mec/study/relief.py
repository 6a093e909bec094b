"""What holds a fleet back, found by playing it again with one limit eased at a time.

Unlike the ceiling, this sees distance, the backhaul, delays, the channel's error and batteries. It flies
`heuristic`, since a trained policy may never have seen the eased scenario, and would mislead.
"""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from muav_mec.config.layout import MAX_DEVICES
from muav_mec.config.scenario import Scenario
from muav_mec.study.trial import Player, Trial

POLICY = "policy"
LIMITS = (
    "spectrum", "cpu", "slots_per_uav", "distance", "backhaul", "delay", "channel_error", "device_batteries",
    "uav_batteries",
)  # fmt: skip
_RULE = "heuristic"
_FACTORS = (2, 10, 1000)
_TELLING_SHARE = 0.25  # Of the failures. If no limit explains so many, all are eased further.
FEW_FAILURES = 0.005
_PATH_LOSS_EXPONENT = 3  # Between free space and a town.
_AMPLE_BANDS, _AMPLE_GAIN = 100, 1e4  # So many uplink bands and so much more signal free a backhaul.
_MOST_HZ, _MOST_J, _LEAST_NOISE_DBM_PER_HZ = 1e14, 1e9, -220  # The scenario's limits.


class Relief(NamedTuple):
    limit: str  # One of LIMITS, or POLICY.
    uavs: int
    factor: float  # On spectrum, CPU and slots, and by which the distance shrinks. Other limits are removed.
    as_given: float  # The success rate with nothing eased.
    success_rates: dict[str, float]
    all_others_eased: bool  # Then each rate is with every limit eased but that one.


def explains(eased_rate: float, given_rate: float) -> bool:
    """Whether what was eased accounts for enough of the failures to be called the bottleneck."""
    return eased_rate - given_rate > _TELLING_SHARE * (1 - given_rate)


def find_relief(scenario: Scenario, trial: Trial, player: Player, episodes: int) -> Relief | None:
    """For a policy's `trial` of the scenario. None if next to no task fails, or if nothing helps."""
    uavs, own = trial.uavs, trial.success_rate
    if 1 - own < FEW_FAILURES:
        return None
    known: dict[Scenario, float] = {}

    def success(limits: Collection[str] = (), factor: float = 1) -> float:
        if (easier := eased(scenario, limits, factor)) not in known:
            known[easier] = player._replace(rough_as=scenario).play(easier, _RULE, episodes).success_rate
        return known[easier]

    given = success()
    if explains(given, own):  # On the same episodes, the rule must then save half of the failures.
        by_rule = player.play(scenario, _RULE, trial.episodes).success_rate
        if by_rule - own > (1 - own) / 2:
            return Relief(POLICY, uavs, 1, by_rule, {POLICY: own}, False)
    for factor in _FACTORS:
        rates = {limit: success([limit], factor) for limit in LIMITS}
        best = max(rates, key=rates.__getitem__)
        # More CPU on the UAVs also does away with the backhaul, but the server has CPU that is out of reach.
        if best == "cpu" and rates["backhaul"] - given > (rates["cpu"] - given) / 2:
            best = "backhaul"
        if explains(rates[best], given):
            return Relief(best, uavs, factor, given, rates, False)

    # Several limits each suffice to fail the tasks.
    rates = {limit: success(set(LIMITS) - {limit}, factor) for limit in LIMITS}
    worst = min(rates, key=rates.__getitem__)
    helps = success(LIMITS, factor) - rates[worst] > FEW_FAILURES
    return Relief(worst, uavs, factor, given, rates, True) if helps else None


def eased(scenario: Scenario, limits: Collection[str], factor: float = 1) -> Scenario:
    """A copy in which these limits weigh less, and the others as much as before."""
    uavs, devices, radio = scenario.uavs, scenario.devices, scenario.radio
    # A link gains by less noise, which costs no battery. The other kind of link then sends as much weaker.
    most_gain = 10 ** ((radio.noise_dbm_per_hz - _LEAST_NOISE_DBM_PER_HZ) / 10)
    uplink_gain = min(factor**_PATH_LOSS_EXPONENT, most_gain) if "distance" in limits else 1
    backhaul_gain = min(_AMPLE_GAIN, most_gain) if "backhaul" in limits else 1
    gain = max(uplink_gain, backhaul_gain)
    values: dict[str, Any] = {
        "radio.noise_dbm_per_hz": max(
            radio.noise_dbm_per_hz - 10 * math.log10(gain), _LEAST_NOISE_DBM_PER_HZ
        ),
        "uavs.power_w": uavs.power_w * (backhaul_gain / gain),
        "devices.power_w": [power_w * (uplink_gain / gain) for power_w in devices.power_w],
        "devices.battery_j": devices.battery_j * (uplink_gain / gain),
        "devices.capacitance": devices.capacitance * (uplink_gain / gain),
    }
    by_limit: dict[str, dict[str, Any]] = {
        "spectrum": {"radio.uplink_hz": min(radio.uplink_hz * factor, _MOST_HZ)},
        "cpu": {
            "uavs.cpu_hz": min(uavs.cpu_hz * factor, _MOST_HZ),
            "server.cpu_hz": min(scenario.server.cpu_hz * factor, _MOST_HZ),
            "uavs.capacitance": uavs.capacitance / factor**3,  # The same power.
        },
        "slots_per_uav": {"uavs.max_devices": min(int(uavs.max_devices * factor), MAX_DEVICES)},
        "backhaul": {
            "radio.backhaul_hz": min(_AMPLE_BANDS * max(radio.backhaul_hz, radio.uplink_hz), _MOST_HZ)
        },
        "delay": {"decision_delay_s": 0, "control.link_delay_s": 0},
        "channel_error": {"radio.estimate_error_db": 0, "radio.assumed_error_db": None},
        "device_batteries": {"devices.battery_j": _MOST_J},
        "uav_batteries": {"uavs.battery_j": _MOST_J},
    }
    for limit in limits:
        values |= by_limit.get(limit, {})
    return scenario.updated(values)
