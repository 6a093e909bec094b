"""Random scenarios over a wide range of fleets, loads, channels, areas, batteries and conditions.

The model `general` trains on these, and `benchmarks/generality.py` scores it on others from the same ranges.
"""

import math
from typing import Any, Literal, get_args

import numpy as np

from muav_mec.config.channel import ENVIRONMENTS
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import put

Conditions = Literal["paper", "shared_backhaul", "field"]
_CHANCES = (0.35, 0.15, 0.5)
_TYPICAL_BITS_PER_HZ = 10.0


def random_scenario(generator: np.random.Generator, conditions: Conditions | None = None) -> Scenario:
    """A generator in the same state gives the same site, tasks and fleet under any `conditions`.

    With none given, some also have tasks that last, and devices that move or compute.
    """

    def between(low: float, high: float) -> float:
        """Uniform in the logarithm, to three digits."""
        return float(f"{math.exp(generator.uniform(math.log(low), math.log(high))):.3g}")

    def either(chance: float, value: Any, otherwise: Any) -> Any:
        return value if generator.random() < chance else otherwise

    uavs = round(between(1.6, 8.4))
    devices = min(round(uavs * between(4, 14)), 80)
    side_m, slots = round(between(250, 900) * math.sqrt(uavs)), int(generator.choice([500, 1000, 1500]))
    clusters = {
        "kind": "clusters",
        "clusters": round(uavs * between(0.8, 2.5)),
        "spread_m": side_m * between(0.02, 0.1),
    }
    exponent = {"p1": between(2.8, 4.7), "p2": between(0.04, 0.07)}
    city = {"model": "al_hourani", "environment": str(generator.choice(list(ENVIRONMENTS)))}
    path_loss = either(0.3, {}, either(0.55, exponent, city))
    uplink_hz, uav_cpu_hz = between(0.8e6, 4e6) * uavs, between(2e9, 10e9)
    server_cpu_hz = uavs * uav_cpu_hz * between(0.3, 3)

    # Sizes follow from a load: the share of the band and CPU that the mean tasks would take on good links.
    arrivals, longest_s = either(0.65, 1.0, between(0.25, 1)), between(0.03, 0.04)
    deadline_s, cycles_per_bit = [longest_s * between(0.45, 0.8), longest_s], between(100, 1200)
    band, cpu = 1 / (_TYPICAL_BITS_PER_HZ * uplink_hz), cycles_per_bit / (server_cpu_hz + uavs * uav_cpu_hz)
    bits = (
        between(1.6, 5) * sum(deadline_s) / 2 / (devices * arrivals * (math.sqrt(band) + math.sqrt(cpu)) ** 2)
    )
    bits_spread, cycles_spread = between(0.3, 0.8), between(0.15, 0.6)
    full_power_j = 0.1 * sum(deadline_s) / 2 * slots * arrivals

    values: dict[str, Any] = {
        "area_m": side_m,
        "slots": slots,
        "devices": {
            "count": devices,
            "layout": either(0.5, clusters, {"kind": "uniform"}),
            "battery_j": either(0.75, 10.0, full_power_j * between(0.1, 0.6)),
        },
        "tasks": {
            "bits": [bits * (1 - bits_spread), bits * (1 + bits_spread)],
            "cycles_per_bit": [cycles_per_bit * (1 - cycles_spread), cycles_per_bit * (1 + cycles_spread)],
            "deadline_s": deadline_s,
            "arrival_probability": arrivals,
        },
        "uavs": {
            "count": uavs,
            "max_devices": math.ceil(devices / uavs * between(1.1, 2.2)),
            "altitude_m": either(0.7, [50, 120], [between(20, 60), between(80, 150)]),
            "speed_mps": either(0.7, 20, between(8, 20)),
            "cpu_hz": uav_cpu_hz,
            "power_w": either(0.7, 1, between(0.3, 2)),
        },
        "server": {
            "position_m": (side_m * either(0.6, np.full(2, 0.5), generator.uniform(0.1, 0.9, 2))).tolist(),
            "cpu_hz": server_cpu_hz,
        },
    }
    radio = {"uplink_hz": uplink_hz, "backhaul_hz": uplink_hz * between(0.5, 2), "path_loss": path_loss}
    drawn = generator.choice(get_args(Conditions), p=_CHANCES)
    field = {
        "decision_delay_s": between(0.001, 0.003),
        "control": {"link_delay_s": between(0.002, 0.008), "coordination": either(0.9, "lease", "exchange")},
        "radio": radio | {"estimate_error_db": between(0.5, 2)},
    }
    if not conditions:
        generator = generator.spawn(1)[0]  # So that the next scenario is the same under any `conditions`.
        slots_long, speed_mps = between(2, 10), between(3, 12)
        lasting = {
            "tasks.bits": [each * 2 * slots_long for each in values["tasks"]["bits"]],
            "tasks.deadline_s": [deadline_s[0] * slots_long * between(0.5, 1), longest_s * slots_long],
            "tasks.arrival_probability": arrivals / (2 * slots_long),
            "tasks.divisible": either(0.8, True, False),
        }
        bursts = {"on_s": 2, "off_s": 4}, arrivals * 3 / (2 * slots_long)
        lasting |= either(
            0.5, dict(zip(("tasks.bursts", "tasks.arrival_probability"), bursts, strict=True)), {}
        )
        motion = {"kind": either(0.7, "waypoint", "gauss_markov"), "speed_mps": [speed_mps / 2, speed_mps]}
        extras = either(0.12, lasting, {}) | either(0.15, {"devices.motion": motion}, {})
        extras |= either(0.1, {"devices.cpu_hz": uav_cpu_hz * between(0.05, 0.3)}, {})
        for dotted, value in extras.items():
            put(values, dotted, value, "random scenario")
    if conditions == "field":
        return Scenario.model_validate(values | {"radio": radio})
    if not conditions and drawn == "field":
        return Scenario.model_validate(values | field)
    sharing = "per_task" if (conditions or drawn) == "paper" else "shared"
    return Scenario.model_validate(values | {"format": 1, "radio": radio | {"backhaul_sharing": sharing}})
