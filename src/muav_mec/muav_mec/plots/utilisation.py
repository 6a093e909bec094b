"""How much of each resource a run used: work done, over what the resource could do in the whole time."""

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.model.latency import duration_s
from muav_mec.plots.slots import Slots, stretches
from muav_mec.study.trace import Recording

RESOURCES = {
    "uplink": "Uplink band",
    "backhaul": "Backhaul band",
    "uav_cpu": "UAVs' CPUs",
    "server_cpu": "Server's CPU",
    "device_cpu": "Devices' CPUs",
    "uav_places": "UAVs' places",
}


def utilisation(recording: Recording) -> dict[str, float]:
    """From 0 to 1, over all episodes. What is granted and stands idle does not count; failed work does."""
    return mean_utilisation([utilisation_of_episode(recording, each) for each in range(recording.episodes)])


def mean_utilisation(episodes: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([each[name] for each in episodes])) for name in episodes[0]}


def utilisation_of_episode(recording: Recording, episode: int) -> dict[str, float]:
    parts = [_time_at_work_s(slots) for slots in stretches(recording, episode)]
    run_s = recording.slots * recording.scenario.slot_s
    return {name: float(np.minimum(sum(part[name] for part in parts) / run_s, 1).mean()) for name in parts[0]}


def _time_at_work_s(slots: Slots) -> dict[str, Array]:
    """The time that the work would take all of each resource; for the devices' CPUs, [device]."""
    scenario, p, times = slots.scenario, slots.p, slots.stages
    to_end_s = (len(slots.bits) - slots.number) * scenario.slot_s

    def busy_s(start_s: Array, needed_s: Array, reservation: str) -> Array:
        """Work stops at its deadline, at the end of its reservation, and with the run."""
        end_s = np.minimum(slots.allowed_s(reservation), to_end_s)
        return np.where(slots.served, np.minimum(needed_s, end_s - start_s).clip(0), 0)

    with np.errstate(divide="ignore", invalid="ignore"):
        sent_s = slots.delay_s + times.uplink_s
        sent_s = np.where(sent_s <= slots.allowed_s("uplink_slots"), sent_s, np.inf)
        sending_s = busy_s(slots.delay_s, times.uplink_s, "uplink_slots")
        own_s = duration_s((1 - slots["alpha"]) * slots.bits, slots.of_uav(slots.backhaul_bps))
        # A UAV's bits go one after another, so it relays for no longer than its tasks have.
        longest_s = np.zeros(slots.backhaul_bps.shape)
        np.maximum.at(
            longest_s, (slots.number, slots.uav), busy_s(sent_s, np.full_like(sent_s, np.inf), "cpu_slots")
        )
        relaying_s = np.minimum(slots.by_uav(busy_s(sent_s, own_s, "cpu_slots")), longest_s)
        uav_s = busy_s(sent_s, times.local_s, "cpu_slots")
        server_s = busy_s(sent_s + times.backhaul_s, times.server_s, "cpu_slots")
    used_s = {
        "uplink": (slots["uplink_hz"] * sending_s).sum(1) / p.uplink_hz,
        "backhaul": (slots["backhaul_hz"] * relaying_s).sum(1) / p.backhaul_hz,
        "uav_cpu": (slots["uav_cpu_hz"] * uav_s).sum(1) / (p.uav_cpu_hz * scenario.uavs.count),
        "server_cpu": (slots["server_cpu_hz"] * server_s).sum(1) / p.server_cpu_hz,
    }
    if p.device_cpu_hz:
        computing_s = np.minimum(slots.cycles / p.device_cpu_hz, np.minimum(slots.left_s, to_end_s))
        used_s["device_cpu"] = slots["local"] * computing_s
    used_s["uav_places"] = (slots.by_uav(1.0) + slots["held_tasks"]).mean(1) / p.max_devices * scenario.slot_s
    return {name: time_s[slots.own].sum(0) for name, time_s in used_s.items()}
