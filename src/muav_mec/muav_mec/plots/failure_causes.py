"""What became of each task in a trace. One that arrived either succeeded, or failed for exactly one cause."""

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.model.reservations import slots_for
from muav_mec.plots.shortage import shortage
from muav_mec.plots.slots import Slots, stretches
from muav_mec.study.trace import Recording

FAILURES = {
    "no_bid": "No bid",
    "uav_full": "UAV full",
    "short_of_spectrum": "Short of spectrum",
    "short_of_cpu": "Short of CPU",
    "short_of_backhaul": "Short of backhaul",
    "uplink": "Late: uplink",
    "compute": "Late: compute",
    "backhaul": "Late: backhaul",
    "device_battery": "Device's battery",
    "uav_battery": "UAV's battery",
    "queue_full": "Queue full",
    "expired_in_queue": "Expired in the queue",
    "unfinished": "Waiting at the end",
}
CAUSES = ("succeeded", *FAILURES)
NO_TASK = len(CAUSES)
_index = CAUSES.index


def _causes(slots: Slots) -> Array:
    """[slot, device] indices into `CAUSES`, or `NO_TASK`, in the slot in which the task arrived."""
    started = slots.served | slots["local"]
    verdict = np.where(started, _why_late(slots), _why_turned_away(slots))
    verdict[_drained(slots, "device")] = _index("device_battery")
    if slots.lasting:
        verdict = _over_the_wait(slots, verdict, started)
    return np.select([slots["bits"] == 0, slots["success"]], [NO_TASK, _index("succeeded")], verdict)


def causes_by_device(recording: Recording, episode: int) -> Array:
    """[device, cause] counts of tasks."""
    devices = recording.scenario.devices.count
    counts = np.zeros(devices * (NO_TASK + 1), int)
    for slots in stretches(recording, episode):
        pairs = _causes(slots)[slots.own] + np.arange(devices) * (NO_TASK + 1)
        counts += np.bincount(pairs.ravel(), minlength=len(counts))
    return counts.reshape(devices, -1)[:, :NO_TASK]


def count_causes(recording: Recording) -> dict[str, int]:
    """Over all episodes."""
    return total_causes([causes_by_device(recording, episode) for episode in range(recording.episodes)])


def total_causes(episodes: list[Array]) -> dict[str, int]:
    return dict(zip(CAUSES, np.sum(episodes, axis=(0, 1)).tolist(), strict=True))


def _drained(slots: Slots, who: str) -> Array:
    return np.asarray(slots[f"{who}_energy_j"] >= slots[f"{who}_battery_j"].astype(np.float32))


def _why_late(slots: Slots) -> Array:
    """The longest stage; or the upload, if that alone overran its time."""
    times, sent_s = slots.stages, slots.delay_s + slots.stages.uplink_s
    # Under leases the server gives nothing to a task that reaches it too late, which is no fault of its CPU.
    arrived_late = sent_s + times.backhaul_s >= slots.allowed_s("cpu_slots")
    server_s = np.where(arrived_late & (slots["server_cpu_hz"] == 0), 0, times.server_s)
    # Of the two branches, only the slower kept the task waiting.
    remote = times.backhaul_s + server_s > times.local_s
    stages_s = (
        times.uplink_s,
        np.where(remote, server_s, times.local_s),
        np.where(remote, times.backhaul_s, 0),
    )
    return np.select(
        [slots["local"], slots.of_uav(_drained(slots, "uav")), sent_s > slots.allowed_s("uplink_slots")],
        [_index("compute"), _index("uav_battery"), _index("uplink")],
        _index("uplink") + np.argmax(stages_s, axis=0),
    )


def _why_turned_away(slots: Slots) -> Array:
    uav, stages_s = shortage(slots)
    drained, leased = _drained(slots, "uav"), slots["lease_holder"] >= 0
    full = slots.by_uav(1.0) + slots["held_tasks"] >= slots.p.max_devices
    # In the exchange another UAV could have taken it, unless it lacked more than a place.
    would_fit = stages_s.sum(0) + slots.delay_s <= slots.left_s
    no_place = slots.of_uav(full, uav) & (leased | would_fit | (full | drained).all(1, keepdims=True))
    no_uav = np.where(leased, slots.of_uav(drained, uav), drained.all(1, keepdims=True))
    return np.select(
        [no_uav, ~slots["wanted"], no_place],
        [_index("uav_battery"), _index("no_bid"), _index("uav_full")],
        _index("short_of_spectrum") + stages_s.argmax(0),
    )


def _over_the_wait(slots: Slots, verdict: Array, started: Array) -> Array:
    """A task that was never started fails for what held it up in most of its slots."""
    slot, device = (slots.bits > 0).nonzero()
    arrival, verdict, started = slots.arrival[slot, device], verdict[slot, device], started[slot, device]
    votes = np.zeros((*slots.bits.shape, NO_TASK), np.int16)
    np.add.at(votes, (arrival, device, verdict), 1)
    life = np.zeros(slots.bits.shape, int)
    life[slots["bits"] > 0] = [
        slots_for(slots.p, time_s) for time_s in slots["deadline_s"][slots["bits"] > 0].tolist()
    ]
    # In its remaining slots it waited behind other tasks of its device.
    votes[..., _index("expired_in_queue")] = life - votes.sum(-1)
    fate = votes.argmax(-1)
    # With no battery, nothing else matters.
    for cause in map(_index, ("uav_battery", "device_battery")):
        fate[votes[..., cause] > 0] = cause
    fate[slots.number + life > len(life)] = _index("unfinished")
    fate[arrival[started], device[started]] = verdict[started]
    fate[slots["queue_full"]] = _index("queue_full")
    return np.asarray(fate)
