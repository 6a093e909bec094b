"""What became of each task in a trace. Every task that arrived has exactly one fate."""

import numpy as np

from muav_mec.model.arrays import Array, ByUav
from muav_mec.model.latency import timing
from muav_mec.study.trace import Recording

CAUSES = ("succeeded", "unserved", "uplink", "compute", "backhaul", "battery")
NO_TASK = len(CAUSES)


def causes(recording: Recording, episode: int) -> Array:
    """[slot, device] indices into `CAUSES`, or `NO_TASK`. A late task is put down to its longest stage."""
    state, action = recording.as_batch(episode)
    by_uav, served = ByUav(action.association, recording.scenario.uavs.count), action.association >= 0
    times = timing(recording.scenario, state, action, by_uav)
    # Of the two branches, only the slower kept the task waiting.
    remote = times.backhaul_s + times.server_s > times.local_s
    stages_s = (
        times.uplink_s,
        np.where(remote, times.server_s, times.local_s),
        np.where(remote, times.backhaul_s, 0),
    )

    def drained(who: str) -> Array:
        spent_j = recording.arrays[f"{who}_energy_j"][episode]
        return spent_j >= recording.arrays[f"{who}_battery_j"][episode].astype(spent_j.dtype)

    uav_drained = drained("uav")
    battery = drained("device") | np.where(served, by_uav.spread(uav_drained), uav_drained.all(-1)[:, None])
    return np.select(
        [state.bits == 0, recording.arrays["success"][episode], battery, ~served],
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
