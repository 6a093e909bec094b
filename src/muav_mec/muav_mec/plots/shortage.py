"""Which resource was short, for a task that had a bid and was turned away.

Sending, computing and relaying share one deadline, so more of any would help. The task is timed as if it
had been admitted too, with an equal share of all that was free. Its longest stage is the one to blame.
"""

from typing import NamedTuple

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.latency import awaited_bits, earlier_bits_s
from muav_mec.plots.slots import Slots

_LEAST_HZ = 1.0  # Keeps times finite where nothing is free.


class Shortage(NamedTuple):
    uav: Array  # [slot, device] the lease's holder, or else the nearest UAV in service
    stages_s: Array  # [uplink | computing | backhaul, slot, device]


def shortage(slots: Slots) -> Shortage:
    p, uav, granted = slots.p, _likely_uav(slots), slots.by_uav(1.0)
    leased = slots["lease_holder"] >= 0

    def own(per_uav: Array) -> Array:
        return slots.of_uav(per_uav, uav)

    def share_hz(resource: str, whole_hz: float) -> Array:
        held_hz = slots[f"held_{resource}_hz"]
        of_fleet = (whole_hz - held_hz.sum(1, keepdims=True)) / (granted.sum(1, keepdims=True) + 1)
        of_lease = own((slots[f"lease_{resource}_hz"] - held_hz) / (granted + 1))
        return np.where(leased, of_lease, of_fleet).clip(_LEAST_HZ)

    # A trace has no power for a task that was turned away, so take that of the device's last grant.
    power_w = np.where(slots["latest_power_w"] > 0, slots["latest_power_w"], p.device_max_w)
    signal = signal_hz(p, power_w, slots.gain(uav))
    uplink_s = slots.bits / (rate_bps(signal, share_hz("uplink", p.uplink_hz)) + _LEAST_HZ)
    uav_hz = own((p.uav_cpu_hz - slots["held_uav_cpu_hz"]) / (granted + 1)).clip(_LEAST_HZ)
    server_hz = share_hz("server_cpu", p.server_cpu_hz)
    if p.divisible:
        cpu_s, forwarded = slots.cycles / (uav_hz + server_hz), server_hz / (uav_hz + server_hz)
    else:
        cpu_s, forwarded = slots.cycles / np.maximum(uav_hz, server_hz), server_hz > uav_hz

    in_service = (slots["uav_battery_j"] > 0).sum(1, keepdims=True).clip(1)
    band_hz = np.where(leased, own(slots["lease_backhaul_hz"]), p.backhaul_hz / in_service)
    band_hz = np.maximum(band_hz, own(slots["backhaul_hz"]))
    bps = rate_bps(signal_hz(p, own(slots["uav_power_w"]), own(slots["backhaul_gain"])), band_hz) + _LEAST_HZ
    bits = forwarded * slots.bits
    relay_s = awaited_bits(p, bits, own(slots.forwarded_bits) + bits) / bps + p.link_delay_s
    relay_s = relay_s + earlier_bits_s(p, uplink_s, own(slots["backhaul_busy_s"]))
    # A backhaul costs at most the time that the UAV would take to do without it.
    return Shortage(uav, np.stack([uplink_s, cpu_s, np.minimum(relay_s, slots.cycles / uav_hz - cpu_s)]))


def _likely_uav(slots: Slots) -> Array:
    moves = slots.scenario.devices.motion
    device_m = slots["device_track_m"][:, None] if moves else slots["device_position_m"]
    east_m, north_m = (device_m[..., axis] - slots["uav_position_m"][..., axis, None] for axis in range(2))
    nearest = np.where(slots["uav_battery_j"][..., None] > 0, np.hypot(east_m, north_m), np.inf).argmin(1)
    return np.where(slots["lease_holder"] >= 0, slots["lease_holder"], nearest)
