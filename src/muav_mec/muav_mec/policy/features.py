"""From a UAV's observation to what its actor reads.

Features are logs of dimensionless ratios, or geometry, so they mean the same in a fleet of any size. Each is
defined once, here, as a weighted sum of terms. The exported graph takes those sums as matrix products, and
`featurise` takes the same sums for the environments.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from muav_mec.allocation import fairness
from muav_mec.compiled import jit, kernel
from muav_mec.model.arrays import Floats1, Floats2, Floats3, Numeric
from muav_mec.model.elementwise import clip
from muav_mec.policy.observation import COLUMNS, DEVICE_COLUMNS, OWN_COLUMNS, Observation

# A term is the log of the quantity that it names, but for `lead`. The first five are columns of a device.
_DEVICE_TERMS = (
    "bits",
    "cycles_per_bit",
    "deadline_s",
    "device_battery_j",
    "gain",
    "distance2",
    "rivalry",
    "lead",
)
APPENDED_TERMS = ("queued", "cpu_hz", "leased")  # By format 2, whose next columns are a device's velocity.
LIMIT = 4.0  # No feature lies further from zero.
SMALLEST, LARGEST = 1e-30, 1e30  # Of a quantity whose log is taken.
BATTERY_SCALE = 0.7
_OFFSET_M, _SPEED_MPS = 500.0, 10.0
_BITS, _RATE = DEVICE_COLUMNS.index("bits"), DEVICE_COLUMNS.index("success_rate")
_APPENDED, _TERMS = len(DEVICE_COLUMNS), len(_DEVICE_TERMS)
VELOCITY = _APPENDED + len(APPENDED_TERMS)
_SERVER, _ELAPSED, _UAVS = map(OWN_COLUMNS.index, ("server_x_m", "elapsed_s", "uavs"))


class _Feature(NamedTuple):
    """scale * (the weighted sum of the terms - centre), which for typical values is near [-1, 1]."""

    terms: dict[str, float]
    centre: float
    scale: float
    top: float = LIMIT
    pooled: bool = False  # Its device terms are means over all devices, so that fading hardly moves it.
    means: Mapping[str, float] = {}  # More terms, each of which is such a mean.


# Geometry is all that steering reads, so a fleet comes to rest. Given `lead`, UAVs shuttle between clusters.
_PLACE = {
    "one": _Feature({}, -1, 1),  # Serves as the layers' bias, which then needs no operation of its own.
    "distance": _Feature({"distance2": 0.5}, math.log(150), 1.4),
    "rivalry": _Feature({"rivalry": 1}, 1, 0.6),
    "altitude": _Feature({"z_m": 1}, math.log(80), 3),
    "server_distance": _Feature({"server_distance2": 0.5}, math.log(250), 1.6),
}
_TASK = {
    "lead": _Feature({"lead": 1}, 0, 8),
    "snr": _Feature(
        {"gain": 1, "device_max_w": 1, "noise_w_per_hz": -1, "uplink_hz": -1, "devices": 1}, 8, 0.4
    ),
    "uplink_demand": _Feature({"bits": 1, "deadline_s": -1, "uplink_hz": -1, "devices": 1}, 1.8, 2),
    "intensity": _Feature({"cycles_per_bit": 1, "uplink_hz": 1, "uav_cpu_hz": -1, "uavs": -1}, -1.6, 2),
    "deadline": _Feature({"deadline_s": 1, "max_deadline_s": -1}, -0.3, 4),
    "backhaul_snr": _Feature(
        {"backhaul_gain": 1, "uav_max_w": 1, "noise_w_per_hz": -1, "backhaul_hz": -1, "uavs": 1}, 7, 0.4
    ),
    # Zero while the battery would last to the end at full power.
    "battery": _Feature(
        {"device_battery_j": 1, "slots_left": -1, "device_max_w": -1, "max_deadline_s": -1},
        0,
        BATTERY_SCALE,
        0,
    ),
}
# What a policy for many scenarios needs in order to tell them apart. Steering reads these too.
_SETTING = {
    "excess_loss": _Feature({"gain": 1, "distance2": 1}, -11.5, 0.35, pooled=True),
    "mean_snr": _TASK["snr"]._replace(centre=6, scale=0.3, pooled=True),
    "mean_intensity": _TASK["intensity"]._replace(scale=1, pooled=True),
    "server_share": _Feature({"server_cpu_hz": 1, "uav_cpu_hz": -1, "uavs": -1}, 0, 1.2),
    "backhaul_share": _Feature({"backhaul_hz": 1, "uplink_hz": -1}, 0, 2),
    "crowding": _Feature({"devices": 1, "uavs": -1, "max_devices": -1}, -0.5, 2),
    "fleet": _Feature({"uavs": 1}, math.log(4), 1.2),
}
FEATURES = _PLACE | _TASK


def _as_installed(features: dict[str, _Feature]) -> dict[str, _Feature]:
    """In format 2 these read what is installed, which stays the same from slot to slot."""
    return {
        name: feature._replace(terms={_INSTALLED.get(term, term): n for term, n in feature.terms.items()})
        for name, feature in features.items()
    }


# The rest need policy format 2. A quantity of zero puts its feature at the limit, and a flag is 0 or -1.
_INSTALLED = {name: f"all_{name}" for name in ("uplink_hz", "backhaul_hz", "server_cpu_hz", "uav_cpu_hz")}
_FLAG = -1 / math.log(SMALLEST)
_CONDITIONS = {
    "leases": _Feature({"leases": 1}, 0, _FLAG),
    "shared_backhaul": _Feature({"shared_backhaul": 1}, 0, _FLAG),
    "link_delay": _Feature({"link_delay_s": 1, "max_deadline_s": -1}, -2, 0.4),
}
_QUEUES = {
    "deadline": _TASK["deadline"]._replace(centre=-0.4, scale=2.5),
    "battery": _TASK["battery"]._replace(
        terms={"device_battery_j": 1, "slots_left": -1, "device_max_w": -1, "max_upload_s": -1}
    ),
    "leased": _Feature({"leased": 1}, 0, _FLAG),
    "queued": _Feature({"queued": 1}, 0, 1),
    "slots": _Feature({"deadline_s": 1, "slot_s": -1}, 0.5, 0.8),
    "local_time": _Feature({"bits": 1, "cycles_per_bit": 1, "cpu_hz": -1, "deadline_s": -1}, 0, 1, top=1.5),
    "own_uplink": _Feature({"own_uplink_hz": 1, "all_uplink_hz": -1, "uavs": 1}, 0, 1),
    "own_backhaul": _Feature({"own_backhaul_hz": 1, "all_backhaul_hz": -1, "uavs": 1}, 0, 0.7),
    "own_server": _Feature({"own_server_cpu_hz": 1, "all_server_cpu_hz": -1, "uavs": 1}, 0, 0.7),
    "own_cpu": _Feature({"uav_cpu_hz": 1, "all_uav_cpu_hz": -1}, 0, 0.7),
}
# Rare tasks can each have more of a battery. The mean of log `queued` tells the share of idle devices, and
# this many times that share is about the log of the slots between a device's tasks.
_IDLE_GAIN = 1.7
_RATIONED = {"battery": _QUEUES["battery"]._replace(centre=-0.2, means={"queued": -_IDLE_GAIN * _FLAG})}


class FeatureSet(NamedTuple):
    features: dict[str, _Feature]
    steering: int  # Steering reads so many of the first ones.
    format: int  # Of the policy.


# By the setting `features`.
FEATURE_SETS = {
    "basic": FeatureSet(FEATURES, len(_PLACE), 1),
    "extended": FeatureSet(_PLACE | _SETTING | _TASK, len(_PLACE | _SETTING), 1),
    "queues": FeatureSet(_as_installed(FEATURES) | _QUEUES, len(_PLACE), 2),
    "all": FeatureSet(
        _as_installed(_PLACE | _SETTING) | _CONDITIONS | _as_installed(_TASK) | _QUEUES | _RATIONED,
        len(_PLACE | _SETTING | _CONDITIONS),
        2,
    ),
}
BY_FORMAT = {1: "basic", 2: "queues"}  # The set of the environments, and by default of training.


class Features(NamedTuple):
    values: Floats3  # [row, device, feature]
    share: Floats3  # [row, 1, device] soft ownership; sums to 1 for a UAV with its fair part of the devices
    to_device_m: Floats3  # [row, device, 3]
    to_server_m: Floats3  # [row, 1, 3]
    own: Floats3  # [row, 1, the UAV's columns]
    device_mps: Floats3  # [row, device, 2], or in format 1 [row, device, 0]


class Recipe(NamedTuple):
    """Features as matrices [term, feature]. An actor keeps its own copy among its weights."""

    device_weights: Floats2
    own_weights: Floats2
    offset: Floats1
    top: Floats1
    pooled_weights: Floats2

    @property
    def format(self) -> int:
        return 1 + (len(self.device_weights) > len(_DEVICE_TERMS))


def combinations(names: Sequence[str], sums: Sequence[Mapping[str, float]]) -> Floats2:
    """[name, sum] the matrix that takes these weighted sums of named columns."""
    return np.array([[weights.get(name, 0) for weights in sums] for name in names], np.float32)


def recipe(chosen: FeatureSet) -> Recipe:
    terms, *numbers, means = zip(*chosen.features.values(), strict=True)
    own_terms = (*COLUMNS[chosen.format][1], "server_distance2")
    device_terms = _DEVICE_TERMS + APPENDED_TERMS * (chosen.format > 1)
    centre, scale, top, pooled = np.array(numbers, np.float32)
    device, own = (combinations(names, terms) * scale for names in (device_terms, own_terms))
    averaged = device * pooled + combinations(device_terms, means) * scale
    return Recipe(device * (1 - pooled), own, -centre * scale, top, averaged)


_RECIPES = {format: recipe(FEATURE_SETS[name]) for format, name in BY_FORMAT.items()}


@jit
def rival_claim(distance2: Numeric, rival_distance2: Numeric) -> Numeric:
    """A UAV's claim on a device goes by distance to the power of -4. Rivalry is all claims over its own."""
    ratio = distance2 / rival_distance2
    return ratio * ratio


def featurise(observation: Observation) -> Features:
    """Of NumPy arrays: the features that BY_FORMAT names for the observation's format."""
    (rows, devices, _), chosen = observation.devices.shape, _RECIPES[observation.format]
    features = Features(
        np.empty((rows, devices, len(chosen.offset)), np.float32),
        np.empty((rows, 1, devices), np.float32),
        np.empty((rows, devices, 3), np.float32),
        np.empty((rows, 1, 3), np.float32),
        observation.own.reshape(rows, 1, -1),
        observation.devices[..., VELOCITY : VELOCITY + 2].copy(),
    )
    _featurise((rows, devices), chosen, observation, features)
    return features


def vector_size(devices: int, features: int = len(FEATURES), format: int = 1) -> int:
    return devices * features + 2 * (devices + 1) + 2 * devices * (format > 1)


def to_vector(features: Sequence[Numeric], concatenate: Callable[..., Numeric] = np.concatenate) -> Numeric:
    """[row, vector_size] for a plain MLP: each device's features, then the way to each and to the server.

    In format 2 the devices' velocities follow.
    """
    values, _, to_device_m, to_server_m, _, device_mps = features
    parts_m = [to_device_m[..., 0], to_server_m[..., 0], to_device_m[..., 1], to_server_m[..., 1]]
    parts_m += [device_mps[..., axis] * (_OFFSET_M / _SPEED_MPS) for axis in range(device_mps.shape[-1])]
    ways_m = concatenate(parts_m, -1)
    return concatenate([values.reshape(ways_m.shape[0], -1), clip(ways_m / _OFFSET_M, -LIMIT, LIMIT)], -1)


@jit
def _log(value: float) -> np.float32:
    return np.float32(math.log(np.float32(clip(value, SMALLEST, LARGEST))))


@jit
def _distance2(a: Floats1, b: Floats1) -> float:
    return float((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@kernel(nanoseconds=80)
def _featurise(row: int, recipe: Recipe, seen: Observation, features: Features) -> None:
    own, count, (_, devices, _) = seen.own[row], len(recipe.offset), seen.devices.shape
    # Devices come last in these, so that the sums run on vector instructions.
    terms, sums = np.empty((len(recipe.device_weights), devices), np.float32), np.empty(devices, np.float32)
    mean_rate = fairness.mean(seen.devices[row, :, _RATE])
    for device in range(devices):
        columns, rivalry = seen.devices[row, device], 0.0
        distance2 = _distance2(columns, seen.fleet[row, 0])
        for uav in range(seen.fleet.shape[1]):
            rivalry += rival_claim(distance2, _distance2(columns, seen.fleet[row, uav]))
        for term in range(5):
            terms[term, device] = _log(columns[_BITS + term])
        terms[5, device], terms[6, device] = _log(distance2), _log(rivalry)
        terms[7, device] = fairness.lead(columns[_RATE], mean_rate, own[_ELAPSED])
        for term in range(_TERMS, len(terms)):
            terms[term, device] = _log(columns[_APPENDED + term - _TERMS])
        features.share[row, 0, device] = own[_UAVS] / devices / rivalry
        for axis in range(3):
            features.to_device_m[row, device, axis] = columns[axis] - own[axis]
    for axis in range(3):
        features.to_server_m[row, 0, axis] = own[_SERVER + axis] - own[axis]

    for feature in range(count):
        constant = recipe.offset[feature]
        for term, weight in enumerate(recipe.own_weights[:, feature]):
            if weight:
                constant += weight * _log(own[term] if term < len(own) else _distance2(own[_SERVER:], own))
        sums[:] = constant
        for term, weight in enumerate(recipe.device_weights[:, feature]):
            if weight:
                for device in range(devices):
                    sums[device] += weight * terms[term, device]
        for device in range(devices):
            features.values[row, device, feature] = clip(
                sums[device], np.float32(-LIMIT), recipe.top[feature]
            )
