"""The testbed's tasks, and the share of them that the simulator expects to succeed."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.config.serving import Serving
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array
from muav_mec.model.luck import episode_seeds, samples
from muav_mec.model.records import UNSERVED
from muav_mec.model.workload import mean_tasks
from muav_mec.policy.catalog import load_policy
from muav_mec.serving.load import Arrival
from muav_mec.serving.messages import WAIT_SHARE, Post
from muav_mec.serving.world import LiveRollout

_LEAD_S = 2.0  # The real fleet too has flown a while when its first task comes.


def at_load(scenario: Scenario, serving: Serving, load: float) -> Scenario:
    """With the first service's tasks, arriving so that their cycles are `load` times those of all CPUs."""
    tasks, cycles_per_bit = mean_tasks(scenario), serving.services[0].cycles_per_bit
    offered_hz = float(tasks.arrivals @ tasks.bits) * cycles_per_bit / scenario.slot_s
    capacity_hz = scenario.server.cpu_hz + scenario.uavs.count * scenario.uavs.cpu_hz
    if load > (most := offered_hz / capacity_hz / scenario.tasks.arrival_probability):
        raise InputError(f"load: a task from every device in every slot is only {most:.3g}; give no more")
    return scenario.updated(
        {"tasks.arrival_probability": load / most, "tasks.cycles_per_bit": [cycles_per_bit] * 2}
    )


def draw_arrivals(
    scenario: Scenario, serving: Serving, load: float, seconds: float, seed: int
) -> list[Arrival]:
    """The simulator's tasks for this seed, in whole items, each at a random moment of its slot."""
    if not load:
        return []
    item_bytes, slot_s, chance = serving.services[0].item_bytes, scenario.slot_s, np.random.default_rng(seed)
    assert item_bytes
    drawn = samples(at_load(scenario, serving, load), episode_seeds(seed, 1), round(seconds / slot_s))
    return sorted(
        Arrival(
            (slot + chance.random()) * slot_s,
            device,
            item_bytes * max(round(sample.bits.item(device) / 8 / item_bytes), 1),
            sample.deadline_s.item(device),
        )
        for slot, sample in enumerate(drawn)
        for device in np.flatnonzero(sample.bits).tolist()
    )


def successes(
    scenario: Scenario, serving: Serving, policy: str, arrivals: Sequence[Arrival], seed: int
) -> Array:
    """[task] whether each succeeds. The broker's rules queue and refuse them, and the model does the rest."""
    seeds, slot_s = episode_seeds(seed, 1), scenario.slot_s
    rollout = LiveRollout(scenario, serving, seeds, lambda *_: None, offline=True)
    player = load_policy(policy, scenario, seeds)
    coming, service = deque(enumerate(arrivals)), serving.services[0].name
    succeeded = np.zeros(len(arrivals), bool)
    for slot in range(math.ceil((_LEAD_S + arrivals[-1].at_s + scenario.tasks.deadline_s[1]) / slot_s)):
        now_s = slot * slot_s
        while coming and coming[0][1].at_s + _LEAD_S <= now_s:
            index, (at_s, device, body_bytes, deadline_s) = coming.popleft()
            post = Post(
                task=str(index), device=device, service=service, body_bytes=body_bytes, deadline_s=deadline_s,
                wait_s=WAIT_SHARE * deadline_s,
            )  # fmt: skip
            if body_bytes <= serving.max_body_bytes:
                rollout.ledger.post(0, post, at_s + _LEAD_S)
        rollout.show(now_s)
        state = rollout.state._replace(slot=slot % scenario.slots)  # As a node counts in a run with no end.
        proposal = player.decide(state)
        rollout.step(player.grant(state, proposal), proposal.bid)
        outcome = rollout.world.modelled
        assert outcome
        for device, task in rollout.world.shown.items():
            is_granted = outcome.action.association[0, device] != UNSERVED
            if is_granted or outcome.action.local[0, device]:  # What stays on its device is a refusal.
                succeeded[int(task.post.task)] = success = bool(is_granted and outcome.success[0, device])
                rollout.ledger.finish(task.post.task, success, now_s)
        rollout.ledger.expire(now_s, now_s + slot_s)
    return succeeded
