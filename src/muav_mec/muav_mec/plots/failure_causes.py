"""What became of each task in a trace. One that arrived either succeeded, or failed for exactly one cause."""

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.model.channel import rate_bps, signal_hz
from muav_mec.model.latency import stages
from muav_mec.model.parameters import parameters
from muav_mec.study.trace import Recording

CAUSES = ("succeeded", "unserved", "uplink", "compute", "backhaul", "battery")
NO_TASK = len(CAUSES)


def causes(recording: Recording, episode: int) -> Array:
    """[slot, device] indices into `CAUSES`, or `NO_TASK`. A late task is put down to its longest stage."""
    p = parameters(recording.scenario)
    slots = {name: values[episode] for name, values in recording.arrays.items()}
    served, uav = slots["association"] >= 0, slots["association"].clip(0)

    def of_own_uav(per_uav: Array) -> Array:
        return np.take_along_axis(per_uav, uav, 1)

    forwarded_bits = np.zeros(slots["backhaul_hz"].shape)
    np.add.at(
        forwarded_bits, (np.arange(len(uav))[:, None], uav), served * (1 - slots["alpha"]) * slots["bits"]
    )
    gain = np.take_along_axis(slots["gain"], uav[:, None], 1)[:, 0]
    uplink_bps = rate_bps(signal_hz(p, slots["device_power_w"], gain), slots["uplink_hz"])
    backhaul_bps = rate_bps(signal_hz(p, slots["uav_power_w"], slots["backhaul_gain"]), slots["backhaul_hz"])
    with np.errstate(divide="ignore", over="ignore"):
        times = stages(
            p, slots["bits"], slots["cycles_per_bit"], slots["alpha"], uplink_bps, slots["uav_cpu_hz"],
            of_own_uav(forwarded_bits), of_own_uav(backhaul_bps), slots["server_cpu_hz"],
        )  # fmt: skip
    # Under leases the server gives nothing to a task that reaches it too late, which is no fault of its CPU.
    arrived_late = p.delay_s + times.uplink_s + times.backhaul_s >= slots["deadline_s"]
    server_s = np.where(arrived_late & (slots["server_cpu_hz"] == 0), 0, times.server_s)
    # Of the two branches, only the slower kept the task waiting.
    remote = times.backhaul_s + server_s > times.local_s
    stages_s = (
        times.uplink_s,
        np.where(remote, server_s, times.local_s),
        np.where(remote, times.backhaul_s, 0),
    )

    def drained(who: str) -> Array:
        spent_j = slots[f"{who}_energy_j"]
        return np.asarray(spent_j >= slots[f"{who}_battery_j"].astype(spent_j.dtype))

    uav_drained = drained("uav")
    battery = drained("device") | np.where(
        served, of_own_uav(uav_drained), uav_drained.all(-1, keepdims=True)
    )
    return np.select(
        [slots["bits"] == 0, slots["success"], battery, ~served],
        [NO_TASK, *map(CAUSES.index, ("succeeded", "battery", "unserved"))],
        CAUSES.index("uplink") + np.argmax(stages_s, axis=0),
    )


def count_causes(recording: Recording) -> dict[str, int]:
    """Over all episodes."""
    counts = [
        np.bincount(causes(recording, episode).ravel(), minlength=NO_TASK + 1)
        for episode in range(recording.episodes)
    ]
    return dict(zip(CAUSES, np.sum(counts, axis=0)[:NO_TASK].tolist(), strict=True))
