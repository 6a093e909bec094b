"""How much of each resource a run used: work done, over what the resource could do in the whole time."""

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.model.latency import duration_s
from muav_mec.plots.slots import Slots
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
    episodes = [_of_episode(Slots(recording, episode)) for episode in range(recording.episodes)]
    return {name: float(np.mean([each[name] for each in episodes])) for name in episodes[0]}


def _of_episode(slots: Slots) -> dict[str, float]:
    scenario, p, times = slots.scenario, slots.p, slots.stages
    slots_left = len(slots.bits) - slots.number
    to_end_s, run_s = slots_left * scenario.slot_s, len(slots.bits) * scenario.slot_s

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
    used = {
        "uplink": (slots["uplink_hz"] * sending_s).sum() / p.uplink_hz,
        "backhaul": min((slots["backhaul_hz"] * relaying_s).sum() / p.backhaul_hz, run_s),
        "uav_cpu": (slots["uav_cpu_hz"] * uav_s).sum() / (p.uav_cpu_hz * scenario.uavs.count),
        "server_cpu": (slots["server_cpu_hz"] * server_s).sum() / p.server_cpu_hz,
    }
    if p.device_cpu_hz:
        computing_s = np.minimum(slots.cycles / p.device_cpu_hz, np.minimum(slots.left_s, to_end_s))
        used["device_cpu"] = np.minimum((slots["local"] * computing_s).sum(0), run_s).mean()
    places = (slots.by_uav(1.0) + slots["held_tasks"]).mean() / p.max_devices
    return {name: float(time_s / run_s) for name, time_s in used.items()} | {"uav_places": float(places)}
