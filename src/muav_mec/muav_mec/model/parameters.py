"""A scenario's numbers as one flat record, which is how kernels and formulas read them."""

import math
import weakref

from muav_mec.config.scenario import Scenario
from muav_mec.model.channel_parameters import ChannelParameters, channel_values


class Parameters(ChannelParameters):
    slots: int
    slot_s: float
    task_slot_s: float
    tasks_last: bool
    divisible: bool
    east_m: float
    north_m: float
    delay_s: float  # Before a task is granted, under the scenario's coordination.
    exchange_delay_s: float
    link_delay_s: float
    leases: bool
    shortest_deadline_s: float
    longest_deadline_s: float
    device_min_w: float
    device_max_w: float
    device_cpu_hz: float
    device_capacitance: float
    max_devices: int
    lowest_m: float
    highest_m: float
    speed_mps: float
    climb_mps: float
    acceleration_mps2: float  # Infinite with no inertia.
    uav_cpu_hz: float
    capacitance: float
    uav_max_w: float
    blade_power_w: float
    induced_power_w: float
    tip_speed_mps: float
    induced_speed_mps: float
    drag_kg_per_m: float
    server_x_m: float
    server_y_m: float
    server_cpu_hz: float
    uplink_hz: float
    backhaul_hz: float
    shared_backhaul: bool
    noise_w_per_hz: float
    assumed_error_db: float
    # The factor on a measured gain, so that a task is on time even if the true one is lower.
    gain_margin: float
    latency_weight: float
    fairness_weight: float
    out_of_area_weight: float
    separation_m: float
    reserve_j: float


_KNOWN: dict[int, Parameters] = {}  # By identity, as hashing a scenario takes longer than a slot.


def parameters(scenario: Scenario) -> Parameters:
    if (known := _KNOWN.get(id(scenario))) is None:
        known = _KNOWN[id(scenario)] = _flattened(scenario)
        weakref.finalize(scenario, _KNOWN.pop, id(scenario))
    return known


def margin_db(error_db: float) -> float:
    """A larger error makes each standard deviation of margin dearer, so fewer are worth having.

    The line is fitted to the best margins on `congested_field` and `disaster_field`, from 0.5 to 4 dB.
    """
    return error_db * min(2.15 - 0.3 * math.log(error_db), 3.0) if error_db else 0.0


def _flattened(scenario: Scenario) -> Parameters:
    uavs, radio, airframe = scenario.uavs, scenario.radio, scenario.uavs.airframe
    error_db = radio.estimate_error_db if radio.assumed_error_db is None else radio.assumed_error_db
    return Parameters.of(
        slots=scenario.slots,
        slot_s=scenario.slot_s,
        task_slot_s=scenario.task_slot_s,
        tasks_last=scenario.tasks_last,
        divisible=scenario.tasks.divisible,
        east_m=scenario.extent_m[0],
        north_m=scenario.extent_m[1],
        delay_s=scenario.delay_s,
        exchange_delay_s=scenario.exchange_delay_s,
        leases=scenario.control.coordination == "lease",
        link_delay_s=scenario.control.link_delay_s,
        shortest_deadline_s=scenario.tasks.deadline_s[0],
        longest_deadline_s=scenario.tasks.deadline_s[1],
        device_min_w=scenario.devices.power_w[0],
        device_max_w=scenario.devices.power_w[1],
        device_cpu_hz=scenario.devices.cpu_hz,
        device_capacitance=scenario.devices.capacitance,
        max_devices=uavs.max_devices,
        lowest_m=uavs.altitude_m[0],
        highest_m=uavs.altitude_m[1],
        speed_mps=uavs.speed_mps,
        climb_mps=uavs.climb_mps,
        acceleration_mps2=uavs.acceleration_mps2 or math.inf,
        uav_cpu_hz=uavs.cpu_hz,
        capacitance=uavs.capacitance,
        uav_max_w=uavs.power_w,
        blade_power_w=airframe.blade_power_w,
        induced_power_w=airframe.induced_power_w,
        tip_speed_mps=airframe.tip_speed_mps,
        induced_speed_mps=airframe.induced_speed_mps,
        drag_kg_per_m=airframe.drag_kg_per_m,
        server_x_m=scenario.server.position_m[0],
        server_y_m=scenario.server.position_m[1],
        server_cpu_hz=scenario.server.cpu_hz,
        uplink_hz=radio.uplink_hz,
        backhaul_hz=radio.backhaul_hz,
        shared_backhaul=radio.backhaul_sharing == "shared",
        noise_w_per_hz=radio.noise_w_per_hz,
        assumed_error_db=error_db,
        gain_margin=10 ** (-margin_db(error_db) / 10),
        **channel_values(scenario),
        latency_weight=scenario.reward.latency,
        fairness_weight=scenario.reward.fairness,
        out_of_area_weight=scenario.reward.out_of_area,
        separation_m=scenario.safety.separation_m,
        reserve_j=scenario.safety.battery_reserve * uavs.battery_j,
    )
